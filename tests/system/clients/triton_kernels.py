"""Compiles Triton kernels without a GPU: `triton_kernels.py FOLDER NAME:SM...` writes FOLDER/NAME-SM.{ptx,cubin}."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def increment(x, y):
    i = tl.arange(0, 128)
    tl.store(y + i, tl.load(x + i) + 1)


describe = getattr(tl, "make_tensor_descriptor", None) or tl._experimental_make_tensor_descriptor


@triton.jit
def corner(x, y):
    """Copies the last 8 by 32 of a 16 by 64 matrix, through a tensor map that the kernel makes."""
    tile = describe(x, [16, 64], [64, 1], [8, 32]).load([8, 32])
    tl.store(y + tl.arange(0, 8)[:, None] * 32 + tl.arange(0, 32)[None, :], tile)


@triton.jit
def matmul(a, b, c, size):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    inner = tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, size, 32):
        left = tl.load(a + rows * size + k + inner[None, :])
        total = tl.dot(left, tl.load(b + (k + inner[:, None]) * size + columns), total)
    tl.store(c + rows * size + columns, total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, size):
    steps = tl.arange(0, 64)
    tile = steps[:, None] * 64 + steps[None, :]
    first = tl.program_id(0) * 64
    queries = tl.load(q + first * 64 + tile)
    top = tl.full((64,), -float("inf"), tl.float32)
    weight = tl.zeros((64,), tl.float32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, min(size, first + 64), 64):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * 64 + tile))) * 0.125
        scores = tl.where(first + steps[:, None] >= start + steps[None, :], scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        shares, scale = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        weight = weight * scale + tl.sum(shares, 1)
        total = tl.dot(shares.to(tl.float16), tl.load(v + start * 64 + tile), total * scale[:, None])
        top = new_top
    tl.store(out + first * 64 + tile, (total / weight[:, None]).to(tl.float16))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, sm in (word.split(":") for word in sys.argv[2:]):
        kernel = globals()[name]
        types = {argument: "i32" if argument == "size" else "*fp16" for argument in kernel.arg_names}
        aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(types))}
        source = triton.compiler.ASTSource(kernel, types, attrs=aligned)
        compiled = triton.compile(source, target=GPUTarget("cuda", int(sm), 32))
        (folder / f"{name}-{sm}.ptx").write_text(compiled.asm["ptx"])
        (folder / f"{name}-{sm}.cubin").write_bytes(compiled.asm["cubin"])
        print(name, sm, "needs", compiled.metadata.shared, "bytes of shared memory")
