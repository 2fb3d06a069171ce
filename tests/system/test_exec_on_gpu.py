"""`warpsmith exec` with the real driver: its linker takes our objects, and our kernels call its functions."""

import sys
from pathlib import Path

import pytest
from cuda_driver import HEADER, Driver

HERE = Path(__file__).parent / "exec"
START = ".visible .entry k(.param .b64 out) { .reg .b32 x; .reg .b64 a; ld.param.b64 a, [out];"
TWICE = ".func (.param .b32 r) twice(.param .b32 v)"
MODULES = {
    "caller.ptx": f".extern {TWICE}; {START} call (x), twice, (21); st.u32 [a], x; }}",
    "callee.ptx": f".visible {TWICE} {{ .reg .b32 x; ld.param.b32 x, [v]; add.s32 x, x, x; st.param.b32 [r], x; }}",
}
PARENT = """__global__ void child(int* out) { *out = 42; }
extern "C" __global__ void k(int* out) { if (threadIdx.x == 0) child<<<1, 1>>>(out); }"""
RUN = """
gpu.launch(gpu.kernel(read("linked"), "k"), cell)
assert gpu.read(cell, 1) == [42]"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    Driver()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{HERE}:{HERE.parent}", prepend=":")


@pytest.fixture
def link_and_run(warpsmith):
    def link_and_run(code):
        start = "from client import *; import cuda_driver; gpu = cuda_driver.Driver(); cell = gpu.allocate(8)\n"
        return warpsmith("exec", "--no-cache", "--", sys.executable, "-Bc", start + code + RUN).stderr

    return link_and_run


@pytest.mark.parametrize("target", ["sm_90", "sm_90a"])
def test_the_driver_links_our_objects(link_and_run, target):
    for name, text in MODULES.items():
        Path(name).write_text(HEADER.replace("sm_90a", target) + text)
    summary = link_and_run(f"assert link(*{list(MODULES)}) == 0")
    assert "compiled 2 modules" in summary and "NVIDIA" not in summary


def test_a_function_pointer_passes_between_links_of_one_module(link_and_run):
    Path("gives.ptx").write_text(
        f"{HEADER}{MODULES['callee.ptx']} {START} .reg .b64 f; mov.u64 f, twice; st.u64 [a], f; }}"
    )
    call = "P: .callprototype (.param .b32 _) _ (.param .b32 _); call (x), f, (21), P;"
    Path("calls.ptx").write_text(f"{HEADER}{START} .reg .b64 f; ld.u64 f, [a]; {call} st.u32 [a], x; }}")
    first = "assert link('gives.ptx') == 0; gpu.launch(gpu.kernel(read('linked'), 'k'), cell)"
    assert "compiled 2 modules" in link_and_run(f"{first}; assert link('calls.ptx') == 0")


@pytest.mark.parametrize(("mode", "modules"), [("LAZY", "1 module"), ("EAGER", "2 modules")])
def test_only_the_libraries_that_are_needed_compile(warpsmith, nvcc, monkeypatch, mode, modules):
    Path("unused.cu").write_text("__global__ void unused(int* x) { *x = 1; }")
    nvcc("-gencode=arch=compute_90,code=compute_90", HERE / "lazy.cu", "unused.cu")
    monkeypatch.setenv("CUDA_MODULE_LOADING", mode)
    monkeypatch.setenv("CUDA_DISABLE_PTX_JIT", "1")
    done = warpsmith("exec", "--no-cache", "--", "./a.out")
    assert done.stdout == "126 cudaSuccess\n" and f"compiled {modules}" in done.stderr


def test_the_driver_links_our_object_to_the_device_runtime(link_and_run, nvcc):
    Path("k.cu").write_text(PARENT)
    nvcc("-arch=sm_90", "-rdc=true", "-ptx", "k.cu")
    runtime = nvcc.path.resolve().parents[1] / "lib64" / "libcudadevrt.a"
    assert "compiled 1 module" in link_and_run(f"assert link('k.ptx', '{runtime}') == 0")


def test_the_driver_links_a_program_that_has_only_ptx(warpsmith, nvcc, monkeypatch):
    Path("twice.cu").write_text("__device__ int twice(int x) { return 2 * x; }")
    Path("main.cu").write_text("""__device__ int twice(int), g = 21; __global__ void k() { g = twice(g); }
int main() { int seen = 0; k<<<1, 1>>>(); cudaMemcpyFromSymbol(&seen, g, 4); return seen; }""")
    nvcc("-rdc=true", "-gencode=arch=compute_90,code=compute_90", "main.cu", "twice.cu")
    summary = warpsmith("exec", "--no-cache", "--", "./a.out", status=42).stderr
    assert "compiled 2 modules" in summary and "1 ours" in summary


def test_kernels_steer_graphs(warpsmith, nvcc, program):
    done = warpsmith("exec", "--no-cache", "--", nvcc.path, "-arch=sm_90", HERE / "graphs.cu", "-o", "graphs")
    assert "compiled 1 module" in done.stderr
    assert program(Path.cwd() / "graphs")().stdout == "5 7 cudaSuccess\n"
