"""`warpsmith exec`: each door by which PTX reaches a compiler, against a mock driver and NVIDIA's real tools."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent / "exec"
OUR_MARK = b"\0warpsmith\0"
CUDA_SOURCE = 'extern "C" __global__ void scale(float* x, float a) { x[threadIdx.x] = a * x[threadIdx.x] + 1; }'
LOAD = "assert cuda.cuModuleLoadData(out, read('in.ptx')) == 0"


def compile_c(*arguments):
    subprocess.run(["cc", *map(str, arguments)], check=True)


@pytest.fixture(scope="session")
def mock_driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    compile_c(
        "-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1", HERE / "driver.c", "-o", folder / "libcuda.so.1"
    )
    return folder


@pytest.fixture
def toolkit(nvcc, monkeypatch):
    """Lets programs load NVRTC and nvJitLink."""
    folder = nvcc.path.resolve().parents[1] / "lib64"
    if not all((folder / name).exists() for name in ("libnvrtc.so.13", "libnvJitLink.so.13")):
        pytest.skip("the toolkit has no NVRTC or no nvJitLink")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, mock_driver, saxpy):
    """Each test runs in a folder of its own that holds in.ptx, with the mock driver and an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARPSMITH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_driver))
    monkeypatch.setenv("PYTHONPATH", str(HERE))
    shutil.copy(saxpy, "in.ptx")


@pytest.fixture
def under(warpsmith):
    """under(CODE, *FLAGS) runs Python code that has client.py's names."""
    return lambda code, *flags, **options: warpsmith(
        "exec", *flags, "--", sys.executable, "-BSc", "from client import *\n" + code, **options
    )


@pytest.fixture
def offline(warpsmith_ptxas):
    def compile(*flags, ptx="in.ptx"):
        warpsmith_ptxas(*flags, ptx, "-o", "offline.cubin")
        return read("offline.cubin")

    return compile


def read(path):
    return Path(path).read_bytes()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def break_ptx():
    edit("in.ptx", "offset, i, 4", "offset, j, 4")


class TestCommand:
    def test_passes_on_arguments_streams_and_status(self, warpsmith):
        done = warpsmith("exec", "--", "sh", "-c", 'cat; echo "$@"; exit 7', "-", "--only", "a b", input="x", status=7)
        assert done.stdout == "x--only a b\n"
        assert done.stderr == "warpsmith: compiled 0 modules (0 kernels) in 0.000 s; refused 0\n"

    def test_a_missing_program_is_status_127(self, warpsmith):
        assert "cannot start 'absent'" in warpsmith("exec", "--", "absent", status=127).stderr

    def test_passes_on_a_signal_and_still_reports(self, warpsmith):
        command = [warpsmith.path, "exec", "--", "sh", "-c", "echo; exec sleep 60"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            process.stdout.readline()
            process.terminate()
            assert process.wait(30) == 128 + signal.SIGTERM
            assert "refused 0" in process.stderr.read()

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (["--only", "("], "'(' is no regular expression"),
            (["--override", "absent"], "--override needs a folder"),
            (["--dump", "in.ptx"], "cannot make 'in.ptx'"),
            (["--ptxas", "absent"], "--ptxas needs a program's path"),
        ],
    )
    def test_refuses_bad_options_before_it_starts(self, warpsmith, flags, message):
        done = warpsmith("exec", *flags, "--", "echo", "ran", status=1)
        assert message in done.stderr and done.stdout == ""

    def test_keeps_clients_caches_apart_and_leaves_nothing_else(self, warpsmith, monkeypatch, tmp_path):
        (tmp_path / "tmp").mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
        monkeypatch.setenv("CUPY_CACHE_DIR", "theirs")
        modes = [[], [], ["--fallback"], ["--no-cache"]]
        usual, again, fallback, fresh = (
            warpsmith("exec", *m, "--", "printenv", "CUPY_CACHE_DIR").stdout for m in modes
        )
        assert usual == again != fallback and usual.startswith(str(tmp_path / "cache"))
        assert fresh.startswith(str(tmp_path / "tmp")) and not os.listdir("tmp")

    def test_drops_only_the_caches_of_builds_long_unused(self, warpsmith):
        warpsmith("exec", "--", "true")
        for name, age in (("0" * 16, 1), ("1" * 16 + "-fallback", None), ("mine", 1)):
            Path("cache/clients", name).mkdir()
            os.utime(Path("cache/clients", name), age and (age, age))
        warpsmith("exec", "--", "true")
        left = os.listdir("cache/clients")
        assert len(left) == 3 and "0" * 16 not in left

    def test_works_from_a_path_with_a_space(self, warpsmith, offline):
        for part in ("bin/warpsmith", "bin/warpsmith-ptxas", "lib/libwarpsmith-hook.so"):
            Path("my tools", part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(warpsmith.path.parents[1] / part, Path("my tools", part))
        program = [sys.executable, "-BSc", f"from client import *\n{LOAD}"]
        subprocess.run(["my tools/bin/warpsmith", "exec", "--", *program], check=True)
        assert read("received") == offline()


class TestDriver:
    @pytest.mark.parametrize(
        "call",
        [
            "cuda.cuModuleLoadData(out, read('in.ptx'))",
            "cuda.cuModuleLoadDataEx(out, read('in.ptx'), 0, None, None)",
            "cuda.cuModuleLoad(out, b'in.ptx')",
            "cuda.cuLibraryLoadData(out, read('in.ptx'), None, None, 0, None, None, 0)",
            "cuda.cuLibraryLoadFromFile(out, b'in.ptx', None, None, 0, None, None, 0)",
        ],
    )
    def test_ptx_arrives_as_the_offline_cubin(self, under, offline, call):
        assert "compiled 1 module (1 kernel)" in under(f"assert {call} == 0").stderr
        assert read("received") == offline()

    def test_follows_cu_get_proc_address_through_itself(self, under, offline):
        under("""
cuda.cuGetProcAddress_v2(b"cuGetProcAddress", out, 13000, 0, None)
find = ctypes.CFUNCTYPE(c_int, c_char_p, c_void_p, c_int, c_size_t, c_void_p)(handle.value)
assert find(b"cuModuleLoadData", out, 13000, 0, None) == 0
assert ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p)(handle.value)(out, read("in.ptx")) == 0""")
        assert read("received") == offline()

    def test_reaches_a_private_library_that_is_linked_to_the_driver(self, warpsmith, offline, mock_driver):
        Path("plugin.c").write_text(
            "int cuModuleLoadData(void**, char*); int load(char* s) { void* m; return cuModuleLoadData(&m, s); }"
        )
        compile_c("-shared", "-fPIC", "plugin.c", mock_driver / "libcuda.so.1", "-o", "plugin.so")
        code = "import ctypes; assert ctypes.CDLL('./plugin.so').load(open('in.ptx', 'rb').read()) == 0"
        warpsmith("exec", "--", sys.executable, "-Sc", code)
        assert read("received") == offline()

    def test_dlsym_answers_as_it_would_without_us(self, warpsmith):
        Path("probe.c").write_text("""
#define _GNU_SOURCE
#include <dlfcn.h>
int close(int file) { return -1; }
int probe(void) {
  if (dlsym(RTLD_DEFAULT, "cuModuleLoadData") || !dlerror()) return 1;
  if (dlsym(RTLD_DEFAULT, "nvJitLinkCreate")) return 2;
  if (dlsym(RTLD_DEFAULT, "probe") != probe) return 3;
  if (dlsym(RTLD_NEXT, "probe")) return 4;
  return dlerror(), !dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuModuleLoadData") || dlerror() ? 5 : 0;
}""")
        compile_c("-shared", "-fPIC", "probe.c", "-o", "probe.so")
        warpsmith(
            "exec", "--", sys.executable, "-Sc", "import ctypes, sys; sys.exit(ctypes.CDLL('./probe.so').probe())"
        )

    @pytest.mark.parametrize(
        ("chosen", "flags"),
        [
            ("{7: 0, 13: 1}", "-O0 -lineinfo"),
            ("{9: 0x1005a, 14: 1}", "-arch=sm_90a -dlcm=cg"),
            ("{32: 128, 31: 2}", "-maxntid=128 -minnctapersm=2"),
            ("{0: 200, 1: 1024, 33: 1}", "-maxrregcount=64 -override-directive-values"),
        ],
    )
    def test_honours_jit_options(self, under, offline, chosen, flags):
        under(f"assert cuda.cuModuleLoadDataEx(out, read('in.ptx'), *options({chosen})) == 0")
        assert read("received") == offline(*flags.split()) != offline()

    def test_the_programs_rounding_mode_changes_no_code(self, under, offline):
        edit("in.ptx", "st.global", "div.full.f32 y_value, y_value, 0.7; mul.f32 x_value, 0.1, 0.3; st.global")
        downward = "ctypes.CDLL('libm.so.6').fesetround(0x400)"
        under(f"{downward}; {LOAD}; assert ctypes.CDLL('libm.so.6').fegetround() == 0x400")
        assert read("received") == offline()

    def test_fills_the_logs_and_the_time(self, under):
        under("""
log = create_string_buffer(b"x" * 40)
jit = options({3: log, 4: 30, 12: 1, 2: 0})
assert cuda.cuModuleLoadDataEx(out, read("in.ptx"), *jit) == 0
assert log.raw[:31] == b"ptxas info    : Compiling ent\\0x" and jit[2][1] == 29 and jit[2][3] != None""")

    def test_a_refusal_is_the_drivers_error_and_is_reported(self, under):
        break_ptx()
        done = under("""
log = create_string_buffer(500)
assert cuda.cuModuleLoadDataEx(out, read("in.ptx"), *options({5: log, 6: 500})) == 218
assert cuda.cuModuleLoadData(out, read("in.ptx").replace(b".version ", b".version 9")) == 222
assert cuda.cuModuleLoadData(out, None) == 1
print(log.value.decode())""")
        assert done.stdout.startswith("ptxas application ptx input, line 21; error   : ")
        assert "refused 2" in done.stderr and "warpsmith: refused saxpy: line 21; " in done.stderr
        assert not Path("received").exists()

    @pytest.mark.parametrize(
        ("variable", "value", "why"), [("MAJOR", "8", "another GPU"), ("VERSION", "12080", "older")]
    )
    def test_hands_on_ptx_for_what_we_do_not_support(self, under, monkeypatch, variable, value, why):
        monkeypatch.setenv("MOCK_" + variable, value)
        assert re.search(rf"left 1 module \(1 kernel\) to NVIDIA's compiler: .*{why}", under(LOAD).stderr)
        assert read("received") == read("in.ptx")

    def test_counts_the_kernels_that_are_loaded(self, under, offline):
        Path("other.cubin").write_bytes(offline().replace(OUR_MARK, b"\0other one\0"))
        done = under("""
for path, names in (("in.ptx", "aab"), ("offline.cubin", "c"), ("other.cubin", "d")):
    cuda.cuModuleLoadData(out, read(path))
    for name in names:
        cuda.cuModuleGetFunction(byref(c_void_p()), handle, name.encode())
    cuda.cuModuleUnload(handle)""")
        assert "the program loaded 4 kernels: 3 ours, 1 not" in done.stderr

    def test_a_link_of_one_module_is_ours(self, under, offline):
        assert under("assert link('in.ptx', chosen={7: 0}) == 0").stdout == ""
        assert read("linked") == offline("-O0")

    def test_a_link_of_several_gets_our_objects_in_order(self, under, offline):
        offline()
        done = under("assert link('in.ptx', 'offline.cubin', './in.ptx', chosen={7: 0}) == 0")
        assert done.stdout == "linking in.ptx\nlinking offline.cubin\nlinking ./in.ptx\n"
        assert read("received") == offline("-c", "-O0") and read("linked") == b"linked"
        assert "compiled 2 modules" in done.stderr and "NVIDIA" not in done.stderr

    def test_a_link_of_several_is_refused_or_falls_back(self, under):
        break_ptx()
        logged = "log = create_string_buffer(200); status = link('in.ptx', 'in.ptx', chosen={5: log, 6: 200})"
        assert re.fullmatch(r"218 .*line 21; error.*\n", under(logged + "; print(status, log.value)").stdout)
        under("assert link('in.ptx', 'in.ptx') == 0", "--fallback")
        assert read("received") == read("in.ptx") + b"\0"

    def test_symbols_that_the_program_supplies_stay_extern(self, under, offline):
        under("assert link('in.ptx', chosen={19: 1}) == 0")
        assert read("received") == offline("-c")
        under("assert cuda.cuModuleLoadDataEx(out, read('in.ptx'), *options({19: 1})) == 0")
        assert read("received") == read("in.ptx")

    @pytest.mark.parametrize("packing", ["none", "speed", "size"])
    def test_compiles_a_fat_binary_of_ptx_with_its_own_flags(self, under, offline, nvcc, packing):
        targets = ["-gencode=arch=compute_90,code=compute_90", "-gencode=arch=compute_100,code=compute_100"]
        nvcc("-fatbin", *targets, f"--compress-mode={packing}", "-Xptxas=-dlcm=cg", "in.ptx", "-o", "in.fatbin")
        done = under("""
data = create_string_buffer(read("in.fatbin"))
wrapper = (c_size_t * 3)(0x1466243B1, ctypes.addressof(data), 0)
count, names, values = options({0: 8, 1: 1})
assert cuda.cuLibraryLoadData(out, wrapper, None, None, 0, names, values, count) == 0""")
        assert read("received") == offline("-dlcm=cg")
        assert done.stdout == "library option 0\n"  # our cubin is not preserved

    def test_compiles_the_parts_that_the_driver_would_link(self, under, offline, nvcc, cuobjdump):
        nvcc("-fatbin", "-rdc=true", "-gencode=arch=compute_90,code=compute_90", "in.ptx")
        done = under("""
data, empty = create_string_buffer(read("in.fatbin")), (c_size_t * 2)(0x100001BA55ED50, 0)
parts = (c_size_t * 3)(ctypes.addressof(data), ctypes.addressof(data), 0)
wrapper = (c_size_t * 3)(0x2466243B1, ctypes.addressof(empty), ctypes.addressof(parts))
assert cuda.cuLibraryLoadData(out, wrapper, None, None, 0, None, None, 0) == 0""")
        assert "compiled 2 modules" in done.stderr and offline("-c") in read("received")
        assert "sm_90.cubin" in cuobjdump("--list-elf", "received").stdout

    def test_leaves_a_fat_binary_that_has_a_cubin_unless_jit_is_forced(self, under, offline, nvcc, monkeypatch):
        nvcc("-fatbin", "-arch=sm_90", "in.ptx", "-o", "in.fatbin")
        load = "assert cuda.cuModuleLoadFatBinary(out, read('in.fatbin')) == 0"
        under(load)
        assert read("in.fatbin").startswith(read("received"))
        monkeypatch.setenv("CUDA_FORCE_PTX_JIT", "1")
        under(load)
        assert read("received") == offline()


@pytest.mark.usefixtures("toolkit")
class TestLibraries:
    @pytest.mark.parametrize(
        ("words", "flags"),
        [
            (["-arch=sm_90"], ""),
            (["--gpu-architecture", "sm_90a", "-lineinfo", "--fmad=false"], "-arch=sm_90a -lineinfo --fmad=false"),
            (["-arch=sm_90", "-Xptxas", "-dlcm=cg", "--ptxas-options=-O0"], "-dlcm=cg -O0"),
        ],
    )
    def test_nvrtc_gives_our_cubin_of_its_ptx(self, under, offline, words, flags):
        under(f"assert nvrtc({CUDA_SOURCE!r}, *{words}) == 0")
        assert read("out.cubin") == offline(*flags.split(), ptx="out.ptx")

    def test_nvrtc_keeps_its_own_errors_and_other_gpus(self, under):
        done = under(f"assert nvrtc('oops', '-arch=sm_90') == 6; assert nvrtc({CUDA_SOURCE!r}, '-arch=sm_80') == 0")
        assert "k.cu(1): error" in done.stdout and "(1 kernel) to NVIDIA's compiler: for another GPU" in done.stderr
        assert read("out.cubin").startswith(b"\x7fELF")

    def test_nvrtc_refuses_or_falls_back(self, under):
        call = f"nvrtc({CUDA_SOURCE!r}, '-arch=sm_90', '-Xptxas=-sp-bounds-check')"
        assert "not implemented in Warpsmith" in under(f"assert {call} == 6").stdout
        assert "gave it to NVIDIA's compiler" in under(f"assert {call} == 0", "--fallback").stderr
        assert b".text.scale" in read("out.cubin") and OUR_MARK not in read("out.cubin")

    def test_nvjitlink_gives_our_cubin_of_one_module(self, under, offline):
        under("assert nvjitlink(['in.ptx'], '-arch=sm_90', '-O0') == 0")
        assert read("linked") == offline("-O0")
        break_ptx()
        assert "line 21; error" in under("assert nvjitlink(['in.ptx'], '-arch=sm_90') == 4").stdout

    @pytest.mark.parametrize(("flags", "ours"), [([], True), (["--skip", "scale"], False)])
    def test_nvjitlink_optimises_at_link_time_and_we_compile(self, under, flags, ours):
        link = "assert nvjitlink(['out.ltoir'], '-arch=sm_90', '-lto') == 0"
        under(f"nvrtc({CUDA_SOURCE!r}, '-arch=sm_90', '-dlto'); {link}", *flags)
        assert b".text.scale" in read("linked") and (OUR_MARK in read("linked")) == ours

    @pytest.mark.parametrize("second", ["out.ptx", "out.cubin", "out.fatbin"])
    def test_nvjitlink_links_our_objects(self, warpsmith, under, offline, nvcc, second):
        caller = '__device__ int twice(int); extern "C" __global__ void k(int* x) { *x = twice(*x) + 1; }'
        under(f"assert nvrtc({caller!r}, '-arch=sm_90', '-rdc=true') == 0")
        assert read("out.cubin") == offline("-c", ptx="out.ptx")
        shutil.move("out.ptx", "caller.ptx")
        under("assert nvrtc('__device__ int twice(int x) { return 2 * x; }', '-arch=sm_90', '-dc') == 0")
        nvcc("-fatbin", "-rdc=true", "-gencode=arch=compute_90,code=compute_90", "out.ptx")
        done = under(f"assert nvjitlink(['caller.ptx', {second!r}], '-arch=sm_90') == 0")
        assert f"compiled {1 if second == 'out.cubin' else 2} module" in done.stderr and "NVIDIA" not in done.stderr
        assert "3" in warpsmith("run", "linked", "--on", "cpu", "--block", "1", "ones:i32:1").stdout.split(":")[-1]

    def test_reaches_a_program_that_is_linked_to_them(self, warpsmith, nvcc, offline):
        Path("main.cpp").write_text("""
#include <nvJitLink.h>
#include <stdio.h>
int main() {
  static char cubin[1 << 16];
  const char* options[] = {"-arch=sm_90"};
  nvJitLinkHandle link;
  size_t size;
  return nvJitLinkCreate(&link, 1, options) || nvJitLinkAddFile(link, NVJITLINK_INPUT_ANY, "in.ptx") ||
         nvJitLinkComplete(link) || nvJitLinkGetLinkedCubinSize(link, &size) || nvJitLinkGetLinkedCubin(link, cubin) ||
         !fwrite(cubin, size, 1, fopen("linked", "wb"));
}""")
        nvcc("main.cpp", "-lnvJitLink", "--cudart=none", "--no-device-link")
        warpsmith("exec", "--", "./a.out")
        assert read("linked") == offline()


class TestPtxas:
    def test_nvcc_gets_our_code_for_hopper_only(self, warpsmith, nvcc, offline):
        done = warpsmith("exec", "--", nvcc.path, "-cubin", "-arch=sm_90", "in.ptx")
        assert read("in.cubin") == offline() and "compiled 1 module" in done.stderr
        done = warpsmith("exec", "--", nvcc.path, "-cubin", "-arch=sm_100", "in.ptx")
        assert OUR_MARK not in read("in.cubin") and "for another GPU" in done.stderr

    def test_a_hidden_refusal_is_reported_even_when_quiet(self, warpsmith):
        break_ptx()
        done = warpsmith("exec", "-q", "--", "sh", "-c", "$TRITON_PTXAS_PATH in.ptx -o out 2>/dev/null; true")
        assert re.fullmatch(r"warpsmith: refused saxpy: line 21; .*'j'.*\n", done.stderr)

    @pytest.mark.parametrize("flags", [[], ["--fallback"]])
    def test_triton_compiles_with_us(self, warpsmith, flags):
        pytest.importorskip("triton")
        Path("kernel.py").write_text("""
import triton, triton.language as tl
@triton.jit
def double(x):
    tl.store(x, 2 * tl.load(x))
target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
open("out", "wb").write(triton.compile(triton.compiler.ASTSource(double, {"x": "*fp32"}), target).asm["cubin"])""")
        assert "compiled 1 module" in warpsmith("exec", *flags, "--", sys.executable, "kernel.py").stderr
        assert OUR_MARK in read("out")

    def test_ccache_keeps_our_objects_apart(self, warpsmith, nvcc, monkeypatch):
        monkeypatch.setenv("CCACHE_DIR", "ccache")
        Path("k.cu").write_text(CUDA_SOURCE)
        line = [shutil.which("ccache") or pytest.skip("ccache is not on PATH"), nvcc.path, "-arch=sm_90", "-c", "k.cu"]
        subprocess.run(line, check=True)
        warpsmith("exec", "--", *line)
        assert OUR_MARK in read("k.o")

    def test_xlas_probe_is_no_refusal(self, warpsmith, ptxas):
        done = warpsmith("exec", "--fallback", "--", ptxas.path, "--input-as-string", ".version 99.99", status=255)
        assert "refused 0" in done.stderr and done.stderr.split("'")[1:-1] == ["9.0"]

    def test_falls_back_on_the_ptxas_that_was_asked_for(self, warpsmith, ptxas):
        line = [ptxas.path, "-arch=sm_90", "-sp-bounds-check", "in.ptx", "-o", "out"]
        warpsmith("exec", "--", *line, status=255)
        assert "gave it to NVIDIA's compiler: Option" in warpsmith("exec", "--fallback", "--", *line).stderr
        assert b".text.saxpy" in read("out") and OUR_MARK not in read("out")

    def test_falls_back_where_it_cannot_tell_the_input(self, warpsmith, ptxas):
        Path("flags").write_text("-arch=sm_90 in.ptx -o out")
        warpsmith("exec", "--fallback", "--", ptxas.path, "--options-file", "flags")
        assert b".text.saxpy" in read("out")

    def test_claims_no_newer_release_than_the_ptxas_to_fall_back_on(self, warpsmith, warpsmith_ptxas):
        Path("old").write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.8, V12.8.93'\n")
        Path("old").chmod(0o755)
        text = warpsmith("exec", "--fallback", "--ptxas", "old", "--", warpsmith_ptxas.path, "--version").stdout
        assert "Warpsmith" in text and "release 12.8, V12.8.93\n" in text


class TestWayOut:
    @pytest.mark.parametrize(
        ("flags", "ours"), [("--only ^sax", True), ("--only dax", False), ("--skip py$", False), ("--skip z", True)]
    )
    def test_only_and_skip_choose_the_compiler(self, under, flags, ours):
        under(LOAD, *flags.split())
        assert (read("received") != read("in.ptx")) == ours

    def test_fallback_gives_the_driver_what_we_refuse(self, under):
        break_ptx()
        assert "refused saxpy, and gave it to NVIDIA's compiler" in under(LOAD, "--fallback").stderr
        assert read("received") == read("in.ptx")

    def test_only_picks_one_kernel_of_a_module(self, warpsmith, warpsmith_ptxas, ptxas, nvcc):
        Path("two.cu").write_text("""
__device__ int unused, table[2] = {5, 6}, other = 3;
__constant__ int step = 10;
namespace space { __global__ void first(int* x) { x[0] = other * step; } }
__global__ void second(int* x) { x[0] = table[x[0]] + step + other; }""")
        nvcc("-ptx", "-arch=sm_90", "two.cu")
        line = ["-arch=sm_90", "two.ptx", "-o"]
        done = warpsmith("exec", "--only", "space::first", "--", ptxas.path, *line, "mixed.cubin")
        assert "compiled 1 module (1 kernel)" in done.stderr and "left 1 module (1 kernel)" in done.stderr
        for kernel, result in (("first", 30), ("second", 19)):
            assert f"[{result}]" in warpsmith("run", "mixed.cubin", "--on=cpu", "-k", kernel, "ones:i32:1").stdout
        ptxas(*line, "theirs.cubin")
        warpsmith_ptxas(*line, "ours.cubin")

        def opcodes(cubin, kernel):
            text = warpsmith("disasm", cubin).stdout
            return re.findall(r"\b[A-Z][A-Z0-9.]{2,}\b|stall=\d+", text[text.index(kernel) :].split("EXIT")[0])

        for kernel, source, other in (("first", "ours", "theirs"), ("second", "theirs", "ours")):
            assert (
                opcodes("mixed.cubin", kernel)
                == opcodes(f"{source}.cubin", kernel)
                != opcodes(f"{other}.cubin", kernel)
            )

    def test_edited_sass_runs_in_the_program(self, under, warpsmith):
        under(LOAD, "--dump", "code")
        (sass,) = Path("code").glob("saxpy-*.sass")
        assert read(sass.with_suffix(".ptx")) == read("in.ptx")
        edit(sass, "FFMA R", "FFMA.SAT R")
        edit("in.ptx", ".version", "// A comment does not change the name.\n.version")
        assert "1 overridden" in under(LOAD, "--dump", "code", "--override", "code").stderr
        assert "FFMA.SAT" in warpsmith("disasm", "received").stdout
        under(LOAD, "--dump", "code")
        assert "FFMA.SAT" in sass.read_text()

        edit(sass, "FFMA.SAT", "FFMB")
        assert re.search(
            rf"refused .*{sass.name}:\d+: ", under(LOAD, "--override", "code", "--fallback", status=1).stderr
        )
        sass.unlink()
        assert "no file in" in under(LOAD, "--override", "code").stderr


class TestCache:
    @pytest.fixture(autouse=True)
    def large_module(self, workplace):
        edit("in.ptx", "ret;", "add.f32 x_value, x_value, y_value;\n" * 2000 + "ret;")

    def test_is_keyed_on_content_and_options(self, under, offline):
        assert "from the cache" not in under(LOAD).stderr
        assert "1 from the cache" in under(LOAD).stderr and read("received") == offline()
        assert "from the cache" not in under(LOAD, "--no-cache").stderr
        assert "from the cache" not in under("cuda.cuModuleLoadDataEx(out, read('in.ptx'), *options({7: 0}))").stderr
        edit("in.ptx", "i, 4", "i, 8")
        assert "from the cache" not in under(LOAD).stderr and read("received") == offline()

    def test_is_private_or_unused(self, under, offline):
        under(LOAD)
        assert Path("cache/jit").stat().st_mode & 0o777 == 0o700
        Path("cache/jit").chmod(0o777)
        done = under(LOAD)
        assert "running without a cache" in done.stderr and "from the cache" not in done.stderr
        assert read("received") == offline()

    def test_survives_a_full_disk(self, under):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
        assert "compiled 1 module" in under(f"{limit}; cuda.cuModuleLoadData(out, read('in.ptx'))").stderr
        assert not os.listdir("cache/jit")
