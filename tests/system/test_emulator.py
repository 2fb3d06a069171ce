"""The emulator on what NVIDIA's compiler makes of CUDA's run-time features."""

import hashlib

import numpy as np
import pytest

SOURCE = r"""
#include <cooperative_groups.h>
#include <cassert>
#include <cstdio>

__device__ int total;
__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

extern "C" __global__ void everything(int limit) {
  auto grid = cooperative_groups::this_grid();
  volatile int* mine = static_cast<int*>(malloc(sizeof(int)));
  *mine = fibonacci(threadIdx.x % 8);
  atomicAdd(&total, *mine);
  free(const_cast<int*>(mine));
  grid.sync();
  assert(total < limit);
  if (grid.thread_rank() == 0) printf("%s %5d %.1f %llx\n", "total", total, total / 2.0, 1ULL << 40);
}
"""
LAUNCH = ("--on", "cpu", "--grid", 20, "--block", 64, "--cooperative")


@pytest.fixture(scope="module")
def cubin(nvcc, tmp_path_factory):
    source = tmp_path_factory.mktemp("emulator") / "everything.cu"
    source.write_text(SOURCE)
    nvcc("-arch=sm_90", "-cubin", "-lineinfo", source, "-o", source.with_suffix(".cubin"))
    return source.with_suffix(".cubin")


@pytest.mark.parametrize("seed", range(3))
def test_recursion_the_heap_a_grid_barrier_and_printf(warpsmith, cubin, seed):
    assert "total  5280 2640.0 10000000000\n" in warpsmith("run", cubin, *LAUNCH, "--seed", seed, 9999).stdout


def test_a_failed_assertion_names_its_line(warpsmith, cubin):
    report = warpsmith("run", cubin, *LAUNCH, 5, status=1).stderr
    assert "assertion `total < limit` failed" in report
    assert "everything.cu:16)" in report


@pytest.mark.parametrize("seed", range(3))
def test_lanes_that_overtake_others_finish_as_on_an_h100(ws, ptxas, root, tmp_path, seed):
    ptxas("-arch=sm_90a", root / "tests/system/tools/false_deadlock.ptx", "-o", tmp_path / "k.cubin")
    rng = np.random.default_rng(2197)
    data, kind = rng.integers(0, 2**32, 256, dtype=np.uint32), rng.random(256)
    data[kind < 0.3] &= 0xFF
    edges = np.array([0, 1, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0x8000, 0xFFFF, 0x80], np.uint32)
    data[kind < 0.12] = rng.choice(edges, (kind < 0.12).sum())
    out, memory = np.zeros(128 * 128, np.uint64), rng.integers(0, 2**32, 128 * 8, dtype=np.uint32)
    scalars = int(rng.integers(2**32)), int(rng.integers(-(2**40), 2**40)), rng.bytes(32)
    arrays = data, out, memory, np.zeros(8, np.uint32)
    ws.run(
        (tmp_path / "k.cubin").read_bytes(), *arrays, *scalars, kernel="k2197", grid=2, block=64, on="cpu", seed=seed
    )
    assert hashlib.md5(out.tobytes()).hexdigest().startswith("45d7130e")
