"""CUDA 12's cubin format, against CUDA 12's own tools."""

import ctypes
import re
from pathlib import Path

import numpy as np
import other_releases
import pytest

SOURCES = Path(__file__).with_name("linking")
ABI_VERSION = 8  # its place in the file
CUDA_12 = (12, 0), (12, 9)


def saxpy_result(ws, cubin, on):
    ws.run(cubin, 4, 2.5, np.arange(4, dtype=np.float32), y := np.ones(4, np.float32), block=32, on=on)
    return y.tolist()


def test_every_door_writes_the_format_that_it_is_asked_for(warpsmith, warpsmith_ptxas, ws, saxpy, tmp_path, on):
    warpsmith("compile", saxpy, "--cubin-format", "12", cwd=tmp_path)
    warpsmith_ptxas(saxpy, "--cubin-format", "12", cwd=tmp_path)
    cubin = ws.compile(saxpy.read_text(), "--cubin-format=12")
    assert cubin == (tmp_path / "saxpy.cubin").read_bytes() == (tmp_path / "elf.o").read_bytes()
    assert cubin[ABI_VERSION] == 7 and ws.compile(saxpy.read_text())[ABI_VERSION] == 8
    assert saxpy_result(ws, cubin, on) == [1, 3.5, 6, 8.5]


def test_the_cubins_of_cuda_12_are_read(ws, program, saxpy, tmp_path, on):
    for ptxas in other_releases.between("ptxas", *CUDA_12):
        program(ptxas)("-arch=sm_90a", saxpy, "-o", tmp_path / "theirs")
        cubin = (tmp_path / "theirs").read_bytes()
        assert cubin[ABI_VERSION] == 7 and ".target sm_90a" in ws.disassemble(cubin)
        assert saxpy_result(ws, cubin, on) == [1, 3.5, 6, 8.5]


@pytest.fixture(scope="module")
def objects(nvcc, ws, tmp_path_factory):
    """Two that share barriers, shared memory, variables and function pointers."""
    folder = tmp_path_factory.mktemp("objects")
    nvcc("-arch=sm_90", "-rdc=true", "-ptx", "-lineinfo", SOURCES / "kernel.cu", SOURCES / "library.cu", cwd=folder)
    for ptx in folder.glob("*.ptx"):
        ptx.with_suffix(".cubin").write_bytes(ws.compile(ptx.read_text(), "-c", "-lineinfo", "--cubin-format=12"))
    return sorted(folder.glob("*.cubin"))


def check_linked(ws, cubin, on):
    ws.run(cubin, out := np.zeros((64, 16), np.int32), block=64, shared=256, on=on)
    assert out[9][2] == 243 and out[9][6] == sum(range(64))


def test_every_nvlink_takes_our_objects(ws, program, objects, tmp_path, on):
    for nvlink in other_releases.between("nvlink", (12, 0), (99, 0)):
        program(nvlink)("-arch=sm_90", *objects, "-o", tmp_path / "linked")
        check_linked(ws, (tmp_path / "linked").read_bytes(), on)


def test_our_objects_link_with_those_of_cuda_12(ws, program, objects, tmp_path, on):
    ptxas, nvlink = (program(other_releases.between(tool, *CUDA_12)[-1]) for tool in ("ptxas", "nvlink"))
    for ours, theirs in objects, reversed(objects):
        text = re.sub(r"\.version \S+", ".version 8.0", theirs.with_suffix(".ptx").read_text())
        ptxas("-arch=sm_90", "-c", "-ias", text, "-o", tmp_path / "theirs.cubin")
        nvlink("-arch=sm_90", ours, tmp_path / "theirs.cubin", "-o", tmp_path / "linked")
        check_linked(ws, (tmp_path / "linked").read_bytes(), on)


def test_nvjitlink_12_takes_our_objects(ws, objects, on):
    for path in other_releases.files_named("libnvJitLink.so.12") or pytest.skip("there is no nvJitLink 12"):
        library, handle, size = ctypes.CDLL(path), ctypes.c_void_p(), ctypes.c_size_t()
        assert library["__nvJitLinkCreate_12_0"](ctypes.byref(handle), 1, (ctypes.c_char_p * 1)(b"-arch=sm_90")) == 0
        for cubin in objects:
            assert library["__nvJitLinkAddFile_12_0"](handle, 1, bytes(cubin)) == 0
        assert library["__nvJitLinkComplete_12_0"](handle) == 0
        library["__nvJitLinkGetLinkedCubinSize_12_0"](handle, ctypes.byref(size))
        library["__nvJitLinkGetLinkedCubin_12_0"](handle, linked := ctypes.create_string_buffer(size.value))
        check_linked(ws, linked.raw, on)
