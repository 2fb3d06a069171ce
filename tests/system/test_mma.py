"""Products by mma.sync, which random programs never have, on the emulator, against results worked out here."""

import numpy as np
import pytest


def multiply(a, b, c):
    """m16n8k32 of signed bytes. Each argument, and the result, has a row of words for each thread."""
    a = np.ascontiguousarray(a).view(np.int8).reshape(8, 4, 2, 2, 4).transpose(3, 0, 2, 1, 4).reshape(16, 32)
    b = np.ascontiguousarray(b).view(np.int8).reshape(8, 4, 2, 4).transpose(2, 1, 3, 0).reshape(32, 8)
    product = a.astype(np.int32) @ b.astype(np.int32)
    return product.reshape(2, 8, 4, 2).transpose(1, 2, 0, 3).reshape(32, 4).astype(np.uint32) + c


@pytest.mark.parametrize(
    ("a", "b", "c"),
    [
        ([0, 2, 1, 3], [4, 6], [7, 6, 5, 4]),
        ([0, 0, 5, 5], [1, 0], [0, 1, 2, 3]),
        ([0, 1, 2, 3], [3, 4], [1, 2, 3, 0]),
    ],
    ids=["reordered", "repeated", "shifted"],
)
def test_operands_may_regroup_the_words_of_wide_results(kernels, a, b, c):
    """The first round takes words from two loads, and the second from one of those and from the first's product."""
    operands = ", ".join("{" + ", ".join(f"%r{word}" for word in words) + "}" for words in (a, b, c))
    mma = f"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {{%r0, %r1, %r2, %r3}}, {operands};"
    body = f"""mad.wide.u32 %d0, %t, 32, %m;
      ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%d0]; ld.global.v4.u32 {{%r4, %r5, %r6, %r7}}, [%d0+16];
      {mma} {mma} st.global.v4.u32 [%d0], {{%r0, %r1, %r2, %r3}};"""
    words = np.random.default_rng(0).integers(2**32, size=(32, 8), dtype=np.uint32)
    got = kernels.run(body, words)
    for _ in range(2):
        words[:, :4] = multiply(words[:, a], words[:, b], words[:, c])
    assert got == words.tolist()
