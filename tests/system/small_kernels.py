"""Runs a short PTX body on the emulator. Each test also runs on ptxas's code, which checks what it expects."""

import numpy as np
import pytest

# The body finds its buffer in %m, the word of that buffer that is its thread's in %own, and its thread's number in %t.
MODULE = """.version 8.8
.target {target}
.address_size 64
{outside}
.visible .entry k(.param .u64 m, .param .u32 n) {directives} {{
  .reg .b16 %h<4>; .reg .b32 %r<20>, %t, %n; .reg .f32 %f<20>; .reg .b64 %d<10>, %m, %own; .reg .pred %p<10>;
  .shared .align 16 .b8 tile[1024];
  ld.param.u64 %m, [m]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %m;
  {body}
  ret;
}}
"""
SEEDS = 4


def subroutine(name, body, directives=""):
    """A function of (%m, %t) that is never inlined, since it has a dynamic stack."""
    return f""".func {name}(.reg .b64 %m, .reg .b32 %t) {directives} {{
      .reg .b32 %r<20>; .reg .b64 %d<4>, %own; .reg .pred %p<10>;
      alloca.u64 %d0, 16; mad.wide.u32 %own, %t, 4, %m;
      {body}
    }}\n"""


class Kernels:
    def __init__(self, ws, compiler, flags, folder):
        self.ws, self.compiler, self.flags, self.folder = ws, compiler, flags, folder

    def skip_ptxas(self, reason):
        if self.compiler.path.name == "ptxas":
            pytest.skip(reason)

    def compile(self, body, outside="", target="sm_90a", directives=""):
        (self.folder / "k.ptx").write_text(
            MODULE.format(body=body, outside=outside, target=target, directives=directives)
        )
        self.compiler("-arch=sm_90a", *self.flags, "k.ptx", "-o", "k.cubin", cwd=self.folder)
        return (self.folder / "k.cubin").read_bytes()

    def run(self, body, memory=None, n=0, block=32, grid=1, **module):
        """Gives the buffer afterwards, which must be the same under each schedule."""
        cubin = self.compile(body, **module)
        results = [np.zeros(128, np.uint32) if memory is None else memory.copy() for _ in range(SEEDS)]
        for seed, result in enumerate(results):
            self.ws.run(cubin, result, n, block=block, grid=grid, on="cpu", seed=seed, step_limit=500_000)
            assert result.tobytes() == results[0].tobytes(), f"seed {seed}"
        return results[0].tolist()


@pytest.fixture(params=["-O3", "-O0", "ptxas"])
def kernels(request, ws, warpsmith_ptxas, tmp_path):
    if request.param == "ptxas":
        return Kernels(ws, request.getfixturevalue("ptxas"), [], tmp_path)
    return Kernels(ws, warpsmith_ptxas, [request.param], tmp_path)
