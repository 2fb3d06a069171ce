"""Runs a few kernels through the JIT client that the argument names, and prints their results."""

import sys


def triton():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def scale(x, n, size: tl.constexpr):
        at = tl.program_id(0) * size + tl.arange(0, size)
        tl.store(x + at, 3 * tl.load(x + at, mask=at < n) + 1, mask=at < n)

    x = torch.arange(5000, device="cuda", dtype=torch.float32)
    for _ in range(3):
        scale[(20,)](x, 5000, 256)
    return x.cpu().sum().item()


def inductor():
    import torch

    step = torch.compile(lambda x: torch.softmax(x @ x, 1) + x.sin(), mode="reduce-overhead")
    x = torch.linspace(0, 1, 1 << 16, device="cuda").reshape(256, 256)
    return [step(x).cpu().sum().item() for _ in range(4)]


def jax():
    import jax

    x = jax.numpy.arange(1 << 16, dtype="float32").reshape(256, 256)
    return float(jax.jit(lambda x: jax.nn.softmax(x / 1000).max(0).sum())(x))


def cupy():
    import cupy

    x = cupy.arange(5000, dtype="float32")
    x += cupy.sqrt(x)
    return float(x.sum())


def numba():
    import numpy

    numpy.row_stack = numpy.vstack  # numba-cuda uses this name, which NumPy has dropped
    from numba import cuda

    @cuda.jit
    def scale(x):
        x[cuda.grid(1)] += 3

    x = cuda.to_device(numpy.arange(512, dtype="float32"))
    scale[2, 256](x)
    return float(x.copy_to_host().sum())


print(globals()[sys.argv[1]]())
