"""What the tests of `warpsmith exec` share. Their fixtures are in conftest.py."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent / "exec"
OUR_MARK = b"\0warpsmith\0"
CUDA_SOURCE = 'extern "C" __global__ void scale(float* x, float a) { x[threadIdx.x] = a * x[threadIdx.x] + 1; }'
LOAD = "assert cuda.cuModuleLoadData(out, read('in.ptx')) == 0"


def compile_c(*arguments):
    subprocess.run(["cc", *map(str, arguments)], check=True)


def read(path):
    return Path(path).read_bytes()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def break_ptx():
    edit("in.ptx", "offset, i, 4", "offset, j, 4")
