"""The PTX that reaches `exec` through the driver and NVIDIA's libraries, against a mock driver."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from exec_files import CUDA_SOURCE, LOAD, OUR_MARK, break_ptx, compile_c, edit, read

pytestmark = pytest.mark.usefixtures("exec_workplace")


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

    @pytest.mark.parametrize("call", ["cuda.cuModuleLoadData(out, read('in.ptx'))", "link('in.ptx')"])
    def test_a_small_stack_is_enough(self, under, call):
        edit("in.ptx", "offset, i, 4", f"offset, i, {'(' * 199}4{')' * 199}")
        code = f"import threading as t; t.stack_size(48 << 10); t.Thread(target=lambda: print({call})).start()"
        assert under(code).stdout == "0\n"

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
        ("variable", "value", "why"),
        [("MAJOR", "7", "another GPU"), ("MAJOR", "8", "not qualified"), ("VERSION", "11080", "older")],
    )
    def test_hands_on_ptx_for_what_we_do_not_support(self, under, monkeypatch, variable, value, why):
        monkeypatch.setenv("MOCK_" + variable, value)
        assert re.search(rf"left 1 module \(1 kernel\) to NVIDIA's compiler: .*{why}", under(LOAD).stderr)
        assert read("received") == read("in.ptx")

    @pytest.mark.parametrize("call", [LOAD, "assert link('in.ptx', 'in.ptx') == 0"])
    def test_compiles_for_the_gpu_at_hand_if_asked(self, under, offline, monkeypatch, call):
        monkeypatch.setenv("MOCK_MAJOR", "8")
        Path("in.ptx").write_text(re.sub(r"sm_90a?", "sm_75", Path("in.ptx").read_text()))
        under(call, "--targets", "sm_80")
        assert read("received") == offline("-arch=sm_80", *["-c"] * ("link" in call))

    @pytest.mark.parametrize("call", [LOAD, "assert link('in.ptx', 'in.ptx') == 0"])
    def test_a_cuda_12_driver_gets_its_format(self, under, offline, monkeypatch, call):
        monkeypatch.setenv("MOCK_VERSION", "12080")
        assert "warning" not in under(call).stderr
        assert read("received") == offline("--cubin-format=12", *(["-c"] if "link" in call else []))

    def test_says_why_nothing_reached_us(self, under, offline, monkeypatch):
        monkeypatch.setenv("MOCK_STARTS", "1")
        Path("other.cubin").write_bytes(offline().replace(OUR_MARK, b"\0other one\0"))
        use = "cuda.cuInit(0); cuda.cuModuleLoadData(out, read('{}')); cuda.cuModuleGetFunction(out, handle, b'k')"
        assert "nothing reached Warpsmith: 1 kernel came already compiled" in under(use.format("other.cubin")).stderr
        assert "nothing reached Warpsmith: the program started the driver" in under("cuda.cuInit(0)").stderr
        for code in (use.format("in.ptx"), use.format("offline.cubin"), "pass"):
            assert "nothing reached" not in under(code).stderr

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

    def test_a_link_of_one_module_keeps_real_function_addresses(self, under, offline):
        with open("in.ptx", "a") as ptx:
            ptx.write(".func f() { ret; }\n.visible .global .u64 pointer = f;\n")
        assert under("assert link('in.ptx') == 0").stdout == "linking in.ptx\n"
        assert read("received") == offline("-c")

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


class TestLazyLoading:
    LOAD = """
data = create_string_buffer(read("in.fatbin"))
assert cuda.cuLibraryLoadData(out, data, None, None, 0, None, None, 0) == 0
ctypes.memset(data, 0, len(data))  # it did not promise to keep it
got = c_void_p()
"""

    @pytest.fixture(autouse=True)
    def lazy(self, exec_workplace, monkeypatch, nvcc):
        monkeypatch.setenv("MOCK_LAZY", "1")
        nvcc("-fatbin", "--compress-mode=none", "-gencode=arch=compute_90,code=compute_90", "in.ptx")

    def test_an_unused_library_is_never_compiled(self, under):
        done = under(self.LOAD + "assert cuda.cuLibraryUnload(handle) == 0")
        assert "compiled 0 modules" in done.stderr and done.stdout == "unloading\n"

    @pytest.mark.parametrize(
        "use",
        [
            "cuLibraryGetKernel(byref(got), handle, b'saxpy')",
            "cuLibraryGetModule(byref(got), handle)",
            "cuLibraryGetGlobal(byref(got), None, handle, b'x')",
            "cuLibraryEnumerateKernels(byref(got), 1, handle)",
        ],
    )
    def test_the_first_use_compiles_it_once(self, under, offline, use):
        done = under(f"""{self.LOAD}
assert cuda.{use} == 0 and cuda.{use} == 0 and got.value != handle.value
assert cuda.cuKernelGetLibrary(byref(got), got) == 0 and got.value == handle.value
assert cuda.cuLibraryUnload(handle) == 0""")
        assert "compiled 1 module" in done.stderr and done.stdout == "unloading\n" * 2
        assert read("received") == offline()

    def test_a_refusal_comes_with_the_first_use(self, under):
        Path("in.fatbin").write_bytes(read("in.fatbin").replace(b"offset, i, 4", b"offset, j, 4"))
        use = self.LOAD + "print(cuda.cuLibraryGetKernel(byref(got), handle, b'saxpy'), got.value == handle.value)"
        assert under(use).stdout == "218 False\n"
        assert under(use, "--fallback").stdout == "0 True\n"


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
        done = under(f"assert nvrtc('oops', '-arch=sm_90') == 6; assert nvrtc({CUDA_SOURCE!r}, '-arch=sm_75') == 0")
        assert "k.cu(1): error" in done.stdout and "(1 kernel) to NVIDIA's compiler: for another GPU" in done.stderr
        assert read("out.cubin").startswith(b"\x7fELF")

    def test_nvrtc_refuses_or_falls_back(self, under):
        call = f"nvrtc({CUDA_SOURCE!r}, '-arch=sm_90', '-Xptxas=-fastimul')"
        assert "Unknown option" in under(f"assert {call} == 6").stdout
        assert "gave it to NVIDIA's compiler" in under(f"assert {call} == 0", "--fallback").stderr
        assert b".text.scale" in read("out.cubin") and OUR_MARK not in read("out.cubin")

    def test_nvjitlink_gives_our_cubin_of_one_module(self, under, offline):
        under("assert nvjitlink(['in.ptx'], '-arch=sm_90', '-O0') == 0")
        assert read("linked") == offline("-O0")
        break_ptx()
        assert "line 21; error" in under("assert nvjitlink(['in.ptx'], '-arch=sm_90') == 4").stdout

    def test_nvjitlink_answers_xlas_probe_itself(self, under):
        Path("probe.ptx").write_text(".version 99.99")
        done = under("assert nvjitlink(['probe.ptx'], '-arch=sm_90') != 0 and not Path('linked').exists()")
        assert "current version is" in done.stdout and "refused 0" in done.stderr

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
