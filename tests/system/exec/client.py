"""Calls to NVIDIA's libraries through ctypes, for the small programs that the tests run under `warpsmith exec`."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")
handle = c_void_p()
out = byref(handle)


def read(path):
    return Path(path).read_bytes()


def options(chosen):
    """The count, names and values of a call's CU_JIT options."""
    values = [value if isinstance(value, int) else ctypes.addressof(value) for value in chosen.values()]
    return len(chosen), (c_int * len(chosen))(*chosen), (c_void_p * len(chosen))(*values)


def strings(words):
    return len(words), (c_char_p * len(words))(*map(str.encode, words))


def fetch(library, getter, of):
    size = c_size_t()
    getattr(library, getter + "Size")(of, byref(size))
    data = create_string_buffer(size.value)
    getattr(library, getter)(of, data)
    return data.raw


def link(*inputs, chosen=None):
    """Links files with the driver, and saves the result as "linked"."""
    jit, cubin, size = options(chosen or {}), c_void_p(), c_size_t()
    assert cuda.cuLinkCreate_v2(*jit, out) == 0
    for path in inputs:
        data = read(path)
        kind = {".cubin": 0, ".ptx": 1, ".a": 4}[Path(path).suffix]
        if status := cuda.cuLinkAddData_v2(handle, kind, data, c_size_t(len(data)), path.encode(), 0, None, None):
            return status
    status = cuda.cuLinkComplete(handle, byref(cubin), byref(size))
    Path("linked").write_bytes(ctypes.string_at(cubin, size.value))
    cuda.cuLinkDestroy(handle)
    return status


def nvrtc(source, *words):
    """Saves the outputs as "out.cubin", "out.ptx" and "out.ltoir", and prints the log."""
    library, program = ctypes.CDLL("libnvrtc.so.13"), c_void_p()
    assert library.nvrtcCreateProgram(byref(program), source.encode(), b"k.cu", 0, None, None) == 0
    status = library.nvrtcCompileProgram(program, *strings(words))
    for kind in ("CUBIN", "PTX", "LTOIR"):
        Path("out." + kind.lower()).write_bytes(fetch(library, "nvrtcGet" + kind, program))
    Path("out.ptx").write_bytes(read("out.ptx").rstrip(b"\0"))
    print(fetch(library, "nvrtcGetProgramLog", program).rstrip(b"\0").decode())
    assert library.nvrtcDestroyProgram(byref(program)) == 0
    return status


def nvjitlink(inputs, *words):
    """Saves the result as "linked", and prints the errors."""
    library, state = ctypes.CDLL("libnvJitLink.so.13"), c_void_p()
    assert getattr(library, "__nvJitLinkCreate_13_0")(byref(state), *strings(words)) == 0
    status = 0
    for path in inputs:
        data = read(path)
        kind = {".cubin": 1, ".ptx": 2, ".ltoir": 3, ".fatbin": 4}[Path(path).suffix]
        status = status or library.nvJitLinkAddData(state, kind, data, c_size_t(len(data)), path.encode())
    if status == 0:
        status = library.nvJitLinkComplete(state)
        Path("linked").write_bytes(fetch(library, "nvJitLinkGetLinkedCubin", state))
    print(fetch(library, "nvJitLinkGetErrorLog", state).rstrip(b"\0").decode())
    assert library.nvJitLinkDestroy(byref(state)) == 0
    return status
