"""The C API and the stand-in for nvPTXCompiler, from C."""

import os
import sys
from pathlib import Path

import pytest

CLIENTS = Path(__file__).with_name("libraries")
ARCHIVE = "libnvptxcompiler_static.a"


@pytest.fixture
def run_client(program, tmp_path):
    def run(source, *flags, **options):
        program("cc")("-std=c99", "-Wall", "-Wextra", "-Werror", CLIENTS / source, *flags, "-o", tmp_path / "client")
        return program(tmp_path / "client")(**options).stdout

    return run


@pytest.fixture
def ours(build_folder):
    return build_folder / "lib/warpsmith" / ARCHIVE


@pytest.fixture
def nvidia():
    """The folder with include/ and lib/ of CUDA 13.0's nvPTXCompiler."""
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "targets/x86_64-linux")
    return folder if (folder / "lib" / ARCHIVE).exists() else pytest.skip(f"CUDA_HOME has no {ARCHIVE}")


@pytest.fixture
def c_api(root, build_folder):
    lib = build_folder / "lib"
    return "-pedantic", f"-I{root}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lwarpsmith"


def test_c_api(run_client, c_api):
    assert run_client("client.c", *c_api) == "passed\n"


def deepest_module():
    """Expressions, initialisers, scopes, loops, inlined calls and a C++ name, each nested as far as is allowed."""
    head = ".func (.reg .b32 y) f{}(.reg .b32 x)".format
    calls = "".join(f"{head(i + 1)} {{ call (y), f{i}, (x); add.u32 y, y, 1; ret; }}\n" for i in range(100))
    loops = "".join(f"L{i}: add.u32 r, r, 1;" for i in range(1000))
    loops += "".join(f"ld.volatile.u32 s, [a]; setp.ne.u32 p, s, 0; @p bra L{i};" for i in reversed(range(1000)))
    return f""".version 8.0 .target sm_90 .address_size 64
        .global .u32 table{"[1]" * 32} = {"{" * 32}{"(" * 199}5{")" * 199}{"}" * 32};
        {head(0)} {{ div.u32 y, x, x; ret; }} {calls}
        .visible .entry _Z1k{"P" * 1000}i(.param .u64 out) {{ .reg .b32 r, s; .reg .b64 a; .reg .pred p;
        ld.param.u64 a, [out]; ld.global.u32 r, [table]; {"{" * 10000} call (r), f100, (r); {"}" * 10000}
        {loops} st.u32 [a], r; }}"""


def test_c_api_on_a_small_stack(run_client, c_api):
    assert run_client("small_stack.c", *c_api, "-lpthread", input=deepest_module()) == "1101\n"


def test_nvptxcompiler(run_client, root, ours):
    assert run_client("nvptx_client.c", f"-I{root}/include/warpsmith", ours, "-lm", "-lpthread") == "passed\n"


def test_nvptxcompiler_under_the_toolkits_header(run_client, nvidia, ours):
    assert run_client("nvptx_client.c", f"-I{nvidia}/include", ours, "-lm", "-lpthread") == "passed\n"


def test_nvidias_library_meets_the_same_expectations(run_client, root, nvidia):
    flags = "-DNVIDIA", f"-I{root}/include/warpsmith", nvidia / "lib" / ARCHIVE, "-lm", "-lpthread"
    assert run_client("nvptx_client.c", *flags) == "passed\n"


def test_libraries_show_only_their_interface(program, build_folder, ours):
    def symbols(*arguments):
        return program("nm")("--defined-only", "--format=just-symbols", *arguments).stdout.split()

    assert all(name.lower().startswith("warpsmith_") for name in symbols("-D", build_folder / "lib/libwarpsmith.so"))
    assert [name[:13] for name in symbols("-g", ours)] == ["nvPTXCompiler"] * 13


def test_benchmark_times_every_module(program, root, ours):
    arguments = root / "examples", "--warpsmith", ours, "--nvidia", ours, "--runs=1"
    done = program(sys.executable)(root / "bench/in_process.py", *arguments)
    assert (
        done.stdout.startswith(f"{len(list((root / 'examples').rglob('*.ptx')))} modules") and "geomean" in done.stdout
    )
