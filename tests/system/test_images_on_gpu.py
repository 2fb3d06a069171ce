"""Textures, surfaces and im2col, which only the driver can set up, against ptxas's code on a GPU."""

import ctypes
import random
import re
import struct
import sys

import pytest
from cuda_driver import Driver

FLOAT, UNSIGNED = 0x20, 0x03
LAYERED, SURFACE, CUBE, GATHER = 1, 2, 4, 8
WORDS = 2
SIDE = 16

# The width, height, depth and flags of each geometry's array.
ARRAYS = {
    "1d": (SIDE, 0, 0, 0),
    "2d": (SIDE, SIDE, 0, 0),
    "3d": (SIDE, SIDE, 4, 0),
    "a1d": (SIDE, 0, 4, LAYERED),
    "a2d": (SIDE, SIDE, 4, LAYERED),
    "cube": (SIDE, SIDE, 6, CUBE),
    "acube": (SIDE, SIDE, 12, CUBE | LAYERED),
}


@pytest.fixture(scope="module")
def gpu():
    return Driver()


def describe_array(gpu, geometry, element, flags):
    """The description of a new array with four random channels."""
    width, height, depth, own_flags = ARRAYS[geometry]
    array = gpu.make("cuArray3DCreate_v2", struct.pack("<3Q3I4x", width, height, depth, element, 4, own_flags | flags))
    rows, planes = max(height, 1), max(depth, 1)
    rng = random.Random(geometry + str(flags))
    texels = ctypes.create_string_buffer(
        b"".join(struct.pack("<f", rng.random()) for _ in range(4 * width * rows * planes))
    )
    source = struct.pack("<11Q", 0, 0, 0, 0, 1, ctypes.addressof(texels), 0, 0, 0, 16 * width, rows)
    destination = struct.pack("<11Q", 0, 0, 0, 0, 3, 0, 0, array, 0, 0, 0)
    gpu.call("cuMemcpy3D_v2", source + destination + struct.pack("<3Q", 16 * width, rows, planes))
    return struct.pack("<QQ128x", 0, array)


def describe_line(gpu):
    """Integer coordinates in one dimension are for plain memory."""
    address = gpu.allocate(1024)
    gpu.write(address, random.Random(1).randbytes(1024))
    return struct.pack("<QQIIQ112x", 2, address, FLOAT, 4, 1024)


def map_for_columns(gpu, rank, address):
    """Eight words a pixel, four pixels each way, and a border of one."""
    storage = ctypes.create_string_buffer(192)
    aligned = -ctypes.addressof(storage) % 64
    sizes = [8] + [4] * (rank - 1)
    strides = [32 * 4**i for i in range(rank - 1)]
    shape = (struct.pack(f"<{rank}Q", *sizes), struct.pack(f"<{rank - 1}Q", *strides))
    corner = struct.pack("<3i", -1, -1, -1)
    steps = struct.pack("<5I", *[1] * 5)
    place = ctypes.addressof(storage) + aligned
    gpu.call("cuTensorMapEncodeIm2col", place, WORDS, rank, address, *shape, corner, corner, 8, 8, steps, 0, 0, 0, 0)
    return storage.raw[aligned : aligned + 128]


def run_case(gpu, module, name, geometry, case):
    inputs, memory, output = (gpu.allocate(buffer.size) for buffer in case.buffers)
    gpu.write(inputs, case.buffers[0].before)
    if case.name.startswith("im2col"):
        gpu.write(memory, map_for_columns(gpu, int(geometry[0]), inputs))
    elif case.name == "reference":
        line = gpu.make("cuModuleGetTexRef", module, f"{name}_line".encode())
        gpu.call("cuTexRefSetFormat", line, FLOAT, 4)
        gpu.make("cuTexRefSetAddress_v2", line, inputs, 1024)
    else:
        gpu.write(memory, struct.pack("<2Q", *make_images(gpu, case.name, geometry)))
    gpu.launch(gpu.make("cuModuleGetFunction", module, name.encode()), inputs, memory, output)
    return gpu.read(output, case.buffers[2].size // 8, "Q")


def make_images(gpu, name, geometry):
    """Two, so that threads can differ in which they name."""
    if name.startswith("su"):
        return [gpu.make("cuSurfObjectCreate", describe_array(gpu, geometry, UNSIGNED, SURFACE)) for _ in range(2)]
    if name == "tex-integer-1d":
        return [gpu.make("cuTexObjectCreate", describe_line(gpu), bytes(104), 0) for _ in range(2)]
    flags = GATHER if name.startswith("tld4") and geometry == "2d" else 0
    filters = (0, 0) if "integer" in name else (0, 1)
    samplers = [struct.pack("<5I84x", 1, 1, 1, mode, 0) for mode in filters]
    return [
        gpu.make("cuTexObjectCreate", describe_array(gpu, geometry, FLOAT, flags), sampler, 0) for sampler in samplers
    ]


def with_samplers(text):
    """Each lookup names a second handle for its sampler."""
    text = text.replace(".target sm_90a", ".target sm_90a, texmode_independent")
    return re.sub(r"(\b(?:tex|tld4)\.[^;\[]*\[\w+), ", r"\1, x1, ", text)


@pytest.mark.parametrize("mode", [str, with_samplers])
def test_images_match_ptxas(gpu, mode, root, ptxas, warpsmith_ptxas, tmp_path):
    sys.path.insert(0, str(root))
    from tests.conformance.families.image import programs
    from tests.conformance.suite import HEADER

    cases = [pair for pair in programs() if mode is str or pair[1].name.startswith(("tex", "tld4"))]
    source = tmp_path / "images.ptx"
    source.write_text(
        mode(HEADER + "\n".join(case.kernel.replace("KERNEL", f"k{i}") for i, (_, case) in enumerate(cases)))
    )
    results = []
    for compiler in (ptxas, warpsmith_ptxas):
        compiler("-arch=sm_90a", source, "-o", tmp_path / "images.cubin")
        module = gpu.make("cuModuleLoadData", (tmp_path / "images.cubin").read_bytes())
        results.append(
            {case.name: run_case(gpu, module, f"k{i}", shape, case) for i, (shape, case) in enumerate(cases)}
        )
    assert all(any(words) for words in results[0].values())
    assert [name for name in results[0] if results[0][name] != results[1][name]] == []
