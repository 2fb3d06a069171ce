"""The chains of approximate instructions that ptxas rewrites, and their neighbours that it leaves."""

import numpy as np
import pytest
from small_kernels import Kernels

EX2, RCP = "ex2.approx.ftz.f32", "rcp.approx.ftz.f32"
POWER, INVERSE = f"{EX2} %f2, %f0;", f"{RCP} %f2, %f0;"
INVERT = f"{RCP} %f9, %f2;"
KEEP = "st.global.f32 [%own+1024], %f2;"
# Each takes %f0 and %f1 to %f9, with this many instructions of the special function unit.
CHAINS = [
    (f"{POWER} {INVERT}", 1),
    (f"{POWER} abs.f32 %f2, %f2; {INVERT}", 1),
    (f"{POWER} neg.f32 %f2, %f2; neg.f32 %f2, %f2; {INVERT}", 1),
    (f"{POWER} mul.f32 %f2, %f2, 1.0; {INVERT}", 1),
    (f"{POWER} add.f32 %f3, %f2, %f1; {INVERT}", 1),
    (f"{POWER} div.approx.ftz.f32 %f9, %f1, %f2;", 1),
    (f"{POWER} {RCP} %f2, %f2; {INVERT}", 1),
    (f"{POWER} setp.gt.f32 %p0, %f1, 0.0; @%p0 bra on; membar.gl; on: {INVERT}", 1),
    (f"{INVERSE} {INVERT}", 0),
    (f"{INVERSE} {KEEP} {INVERT}", 1),
    (f"{INVERSE} div.approx.ftz.f32 %f9, %f1, %f2;", 0),
    (f"mul.f32 %f0, %f0, %f1; {INVERSE} {INVERT} add.f32 %f9, %f9, %f1;", 0),
    (f"{POWER} {EX2} %f3, %f0; {INVERT} add.f32 %f9, %f9, %f3;", 2),
    (f"{POWER} {KEEP} {INVERT}", 2),
    (f"{POWER} {RCP} %f3, %f2; {INVERT} add.f32 %f9, %f9, %f3;", 2),
    (f"{POWER} {RCP} %f2, %f2; {KEEP} {INVERT}", 2),
    (f"{POWER} neg.f32 %f2, %f2; {INVERT}", 2),
    (f"{POWER} abs.ftz.f32 %f2, %f2; {INVERT}", 2),
    (f"{POWER} rcp.approx.f32 %f9, %f2;", 2),
    (f"{POWER} div.approx.f32 %f9, %f1, %f2;", 2),
    (f"{POWER} div.full.ftz.f32 %f9, %f1, %f2;", 2),
    (f"ex2.approx.f32 %f2, %f0; {INVERT}", 2),
    (f"{INVERSE} abs.f32 %f2, %f2; {INVERT}", 2),
    (f"{INVERSE} div.approx.f32 %f9, %f1, %f2;", 2),
    (f"sqrt.approx.ftz.f32 %f2, %f0; {INVERT}", 2),
    (f"cvt.sat.f32.f32 %f0, %f0; {POWER} sqrt.approx.ftz.f32 %f9, %f2;", 2),
]
NUMBERS = np.random.default_rng(3).normal(0, 20, 512).astype(np.float32)
NUMBERS[:8] = [0, -0.0, 1e-40, 127.5, -127.5, 3e38, np.inf, np.nan]


def whole(chain):
    return f"ld.global.f32 %f0, [%own]; ld.global.f32 %f1, [%own+512]; {chain} st.global.f32 [%own], %f9;"


@pytest.mark.parametrize(("chain", "count"), CHAINS)
def test_only_some_chains_are_shortened(ws, warpsmith_ptxas, tmp_path, chain, count):
    assert ws.disassemble(Kernels(ws, warpsmith_ptxas, [], tmp_path).compile(whole(chain))).count("MUFU") == count


@pytest.mark.parametrize("chain", [chain for chain, _ in CHAINS])
def test_a_chain_gives_ptxas_s_bits_at_each_level(ws, warpsmith_ptxas, ptxas, tmp_path, chain):
    def bits(compiler, *flags):
        return Kernels(ws, compiler, flags, tmp_path).run(whole(chain), NUMBERS.view(np.uint32), block=128)

    assert bits(warpsmith_ptxas) == bits(warpsmith_ptxas, "-O0") == bits(ptxas)
