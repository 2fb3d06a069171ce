"""Litmus tests for the waits that only a GPU can confirm: the emulator has no timing, caches or proxies.

Each kernel in ordering/litmus takes the first few of (out, n, data, maps, rows), and counts wrong values in out[0].
"""

import ctypes
import struct
from pathlib import Path

import pytest
from cuda_driver import Driver

LITMUS = Path(__file__).parent / "ordering" / "litmus"
DATA_BYTES = 128 << 20
MAPS, MAP_BYTES, MAP_ALIGNMENT = 4096, 128, 64
UINT32_ELEMENTS = 2

# The file, the blocks, their threads, and n.
LAUNCHES = [
    ("atom_acquire.ptx", 128, 256, 0),
    ("atom_acquire.ptx", 128, 256, 8),
    ("exit_uncommitted.ptx", 20000, 128, 0),
    ("exit_uncommitted.ptx", 20000, 128, 1),
    ("fence_wgmma.cu", 528, 256, 2000),
    ("tensormap_publish.ptx", 528, 64, 4),
    ("tensormap_publish.ptx", 528, 64, 32),
    ("trywait_acquire.ptx", 132, 64, 0),
]


@pytest.fixture(scope="module")
def gpu():
    return Driver()


@pytest.fixture
def cubin_of(request, warpsmith_ptxas, tmp_path):
    def build(name):
        ptx, cubin = LITMUS / name, tmp_path / "k.cubin"
        if ptx.suffix == ".cu":
            ptx = tmp_path / "k.ptx"
            request.getfixturevalue("nvcc")("-arch=sm_90a", "-ptx", LITMUS / name, "-o", ptx)
        warpsmith_ptxas("-arch=sm_90a", ptx, "-o", cubin)
        return cubin

    return build


def tensor_map(gpu, address):
    """The map of four words at that address."""
    room = ctypes.create_string_buffer(MAP_BYTES + MAP_ALIGNMENT)
    start = ctypes.addressof(room) + -ctypes.addressof(room) % MAP_ALIGNMENT
    size, stride, box, step = (struct.pack("<Q", number) for number in (4, 16, 4, 1))
    gpu.call("cuTensorMapEncodeTiled", start, UINT32_ELEMENTS, 1, address, size, stride, box, step, 0, 0, 0, 0)
    return ctypes.string_at(start, MAP_BYTES)


@pytest.fixture
def memory(gpu):
    """out, data, maps and rows. Row i holds four copies of i, and every map points to row 0."""
    out, data, maps, rows = buffers = [gpu.allocate(size) for size in (4, DATA_BYTES, MAPS * MAP_BYTES, MAPS * 16)]
    gpu.write(rows, b"".join(struct.pack("<I", row) * 4 for row in range(MAPS)))
    gpu.write(maps, tensor_map(gpu, rows) * MAPS)
    yield out, data, maps, rows
    for buffer in buffers:
        gpu.call("cuMemFree_v2", buffer)


@pytest.mark.parametrize("name", sorted(path.name for path in LITMUS.iterdir()))
def test_each_program_verifies(warpsmith, cubin_of, name):
    assert "no hazards" in warpsmith("verify", cubin_of(name)).stdout


@pytest.mark.parametrize(("name", "blocks", "threads", "n"), LAUNCHES)
def test_no_value_is_wrong(gpu, cubin_of, memory, name, blocks, threads, n):
    out, *others = memory
    gpu.launch(gpu.kernel(cubin_of(name).read_bytes(), "k"), out, n, *others, blocks=blocks, threads=threads)
    assert gpu.read(out, 1) == [0]


def test_the_next_grid_starts_only_after_the_barrier(gpu, cubin_of, memory):
    out, data, *_ = memory
    kernel = gpu.kernel(cubin_of("preexit.ptx").read_bytes(), "k")
    gpu.finish()
    gpu.launch(kernel, out, 0, data, threads=64)
    gpu.launch(kernel, out, 1, data, threads=64, overlap=True)
    assert gpu.read(out, 1) == [0]
