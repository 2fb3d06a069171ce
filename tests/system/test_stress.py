"""The program generators and the reducer of src/stress and tools/stress_cuda."""

import itertools
import os
import random
import re
import shlex
import shutil
import sys

import pytest

# ptxas 13.0 miscompiles statements of these families.
PTXAS_FAULTS = "extremes,halves,fields,irreducible,mazes"


@pytest.fixture(scope="module")
def stress(built):
    return built("ptx-stress")


def test_a_seed_means_one_program_wherever_it_falls(stress, tmp_path):
    stress("generate", tmp_path / "many", "--count", 300, "--per-module", 1)
    stress("generate", tmp_path / "one", "--seed", 77, "--count", 1)
    for name in ("k77.ptx", "k77.out"):
        assert (tmp_path / "many" / name).read_bytes() == (tmp_path / "one" / name).read_bytes()


def test_the_interpreter_agrees_with_ptxas(stress, warpsmith, ptxas, tmp_path):
    """ptxas gets about one program in a hundred wrong, and which those are changes with every new recipe."""
    stress("generate", tmp_path, "--count", 40, "--without", PTXAS_FAULTS)
    options = ["--compiler", ptxas.path, "--on", "cpu", "--step-limit", 20_000_000]
    assert int(re.search(r"(\d+) passed", warpsmith("replay", tmp_path, *options, status=None).stdout)[1]) >= 38


def test_programs_with_any_arithmetic_compile_here_and_under_ptxas(stress, warpsmith_ptxas, ptxas, tmp_path):
    stress("generate", tmp_path, "--count", 20, "--any-arithmetic")
    (module,) = tmp_path.glob("*.ptx")
    warpsmith_ptxas("-arch=sm_90a", "--validate", module, "-o", tmp_path / "ours.cubin")
    ptxas("-arch=compute_90a", module)


def test_reducing_keeps_the_fault_and_little_else(stress, tmp_path):
    has_no_stores = f"! grep -q st.global.v4 {shlex.quote(str(tmp_path))}/k5.ptx"
    lines = stress("reduce", tmp_path, "--seed", 5, "--command", has_no_stores).stdout.splitlines()
    assert any("st.global.v4" in line for line in lines)
    assert len(lines) < 25


def test_reducing_needs_a_failure(stress, tmp_path):
    assert "does not fail" in stress("reduce", tmp_path, "--command", "true", status=1).stderr


@pytest.mark.parametrize("flags", ["-O3", "-O0"])
def test_random_programs_compile_right(stress, warpsmith, warpsmith_ptxas, tmp_path, flags):
    stress("generate", tmp_path, "--count", 500)
    compiler = f"{shlex.quote(str(warpsmith_ptxas.path))} --validate {flags}"
    assert "500 passed" in warpsmith("replay", tmp_path, "--compiler", compiler, "--on", "cpu").stdout


# Each with a word that its programs must hold.
RARE_FAMILIES = {
    "mazes": "bra",
    "relays,outlining": "signal",
    "pipelines": "mbarrier.try_wait",
    "partings,outlining": ".noreturn",
    "locks": "cas.b16",
    "lockstep": ".target sm_60",
    "clusters": "mapa",
    "aliases": ".alias",
    "uniform-survivors,outlining": "alloca",
    "budgets,calls,outlining": "setmaxnreg.inc",
    "budgets,matrices,new-tiles": "m64n256k16",
}


@pytest.mark.parametrize("families", RARE_FAMILIES)
def test_rare_families_compile_right(stress, warpsmith, tmp_path, families):
    stress("generate", tmp_path, "--count", 100, "--with", families)
    assert any(RARE_FAMILIES[families] in module.read_text() for module in tmp_path.glob("*.ptx"))
    assert "100 passed" in warpsmith("replay", tmp_path, "--on", "cpu", "--seed", 1).stdout


def test_a_sweep_counts_every_program(program, root, build_folder):
    done = program(root / "tools/stress/sweep")(
        build_folder / "bin", "cpu", 1000, 85, env={**os.environ, "BATCH": "10"}
    )
    assert done.stdout.startswith("85 passed, 0 failed")


def test_a_sweep_reports_a_failure(program, root, build_folder, tmp_path):
    for name in ("ptx-stress", "warpsmith"):
        (tmp_path / name).symlink_to(build_folder / "bin" / name)
    (tmp_path / "warpsmith-ptxas").symlink_to(shutil.which("false"))
    lines = program(root / "tools/stress/sweep")(tmp_path, "cpu", 7, 1, status=1).stdout.splitlines()
    assert lines[0].startswith("FAIL stress/k7") and lines[-1].startswith("0 passed, 1 failed")


def test_random_cuda_agrees_with_ptxas(program, root, warpsmith, nvcc, ptxas, tmp_path):
    program(sys.executable)("-B", root / "tools/stress_cuda/generate.py", tmp_path, "--count", 40)
    assert "40 passed" in warpsmith("replay", tmp_path, "--against", ptxas.path, "--on", "cpu").stdout


def test_random_cuda_reaches_past_4_gib(program, root, warpsmith, warpsmith_ptxas, nvcc, ptxas, tmp_path):
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 6 << 30:
        pytest.skip("there is no room for the addresses of a 5 GiB variable")
    program(sys.executable)("-B", root / "tools/stress_cuda/generate.py", tmp_path, "--count", 10, "--vast")
    assert "m8n32k16" in (tmp_path / "k1.ptx").read_text()
    assert "10 passed" in warpsmith("replay", tmp_path, "--against", warpsmith_ptxas.path, "--on", "cpu").stdout


def test_random_programs_fit_the_smallest_register_file(stress, warpsmith, warpsmith_ptxas, tmp_path):
    stress("generate", tmp_path, "--count", 500, "--without", "matrices,new-tiles,budgets")
    compiler = f"{shlex.quote(str(warpsmith_ptxas.path))} --validate -maxrregcount=24"
    assert "500 passed" in warpsmith("replay", tmp_path, "--compiler", compiler, "--on", "cpu").stdout


# Each gets `a` and `b` as parameters and leaves `d`.
REDUCED = {
    "absolute value, then a maximum": ("neg.s32 n, a; max.s32 n, a, n; max.s32 d, n, b;", -9, -3, 9),
    "negating the least half": ("cvt.u16.u32 h, a; neg.s16 h, h; cvt.s32.s16 d, h;", 0x8000, 0, -32768),
    "a field past the top": ("bfe.s32 d, a, 33, 12;", 5, 0, 0),
    "a field longer than a word": ("bfi.b32 d, 1, a, 30, 33;", -1, 0, 0x7FFFFFFF),
    "a guarded test": ("mov.pred p, 0; mov.pred q, 0; @p testp.number.f64 q, 1.0; selp.b32 d, 7, 2, q;", 0, 0, 2),
    "a parameter that no call uses": ("{ .param .b32 lone; ld.param.b32 n, [lone]; } mov.b32 d, a;", 4, 0, 4),
    "a folded way into a loop": (
        "mov.b32 n, 2; mov.pred p, 1; @p bra B; A: sub.s32 n, n, 1; setp.lt.s32 q, n, 0; @q bra C; B: bra A;"
        "C: mov.b32 d, a; setp.lt.s32 q, a, b; @q bra D; mov.b32 d, 1; @p bra D; trap; D:",
        3,
        4,
        3,
    ),
}


@pytest.mark.parametrize("name", REDUCED)
def test_reduced_programs(warpsmith, tmp_path, name):
    body, a, b, expected = REDUCED[name]
    (tmp_path / "k.ptx").write_text(
        ".version 9.0 .target sm_90a .address_size 64 .entry k(.param .u32 pa, .param .u32 pb, .param .u64 out) {"
        ".reg .b32 a, b, d, n; .reg .b16 h; .reg .b64 at; .reg .pred p, q; ld.param.u32 a, [pa]; ld.param.u32 b, [pb];"
        f"{body} ld.param.u64 at, [out]; st.global.u32 [at], d; ret; }}"
    )
    printed = warpsmith("run", tmp_path / "k.ptx", "--on", "cpu", f"i32:{a}", f"i32:{b}", "ones:i32:1").stdout
    assert f"[{expected}]" in printed


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("inside", "after"), ["nv", "vn"])
def test_spilled_values_pass_from_one_carried_register_to_another(warpsmith, tmp_path, inside, after, seed):
    """The back edge overwrites a value's slot while its neighbours still need what was there."""
    choose = random.Random(seed)
    count, passes = choose.randrange(24, 60), 3
    every = range(count)
    sources = [[(i + choose.randint(-2, 2)) % count for _ in range(choose.randint(1, 2))] for i in every]

    def for_each(text):
        return " ".join(text.format(i=i, a=f"v{a}", b=f"v{b[0]}" if b else 7) for i, (a, *b) in enumerate(sources))

    def add_up(name):
        return " ".join(f"mad.lo.s32 sum, sum, 3, {name}{i};" for i in every)

    (tmp_path / "k.ptx").write_text(f"""
        .version 9.0 .target sm_90a .address_size 64
        .entry k(.param .u32 passes, .param .u64 out) .maxnreg 24 {{
          .reg .b32 t, left, sum, v<{count}>, n<{count}>; .reg .b64 at; .reg .pred p;
          mov.u32 t, %tid.x; mov.b32 sum, 0; ld.param.u32 left, [passes]; {for_each("mad.lo.s32 v{i}, t, {i}, {i};")}
        again: {for_each("add.s32 n{i}, {a}, {b};")} {add_up(inside)}
          sub.s32 left, left, 1; setp.eq.s32 p, left, 0; @p bra done;
          {for_each("mov.b32 v{i}, n{i};")} bra again;
        done: {add_up(after)} ld.param.u64 at, [out]; st.global.u32 [at], sum; ret;
        }}""")
    rows = [list(every)]
    for _ in range(passes):
        rows.append([rows[-1][a] + (rows[-1][b[0]] if b else 7) for a, *b in sources])
    total = 0
    for value in itertools.chain(*([*rows[1:], rows[-2]] if inside == "n" else rows)):
        total = (total * 3 + value) % 2**32
    done = warpsmith("run", tmp_path / "k.ptx", "--on", "cpu", "--block", 1, passes, "zeros:u32:1")
    assert f"[{total}]" in done.stdout


def test_threads_may_leave_a_recursive_call_in_several_groups(warpsmith, tmp_path):
    """An irreducible loop splits the callers for good, and each group then has its own reconvergence point."""
    (tmp_path / "k.ptx").write_text("""
        .version 9.0 .target sm_90a .address_size 64
        .func (.reg .b32 calls) f(.reg .b32 n, .reg .b32 bits) {
          .reg .b32 i, x; .reg .pred p;
          mov.b32 i, 0; mov.b32 calls, 0;
          and.b32 x, bits, 4; setp.eq.s32 p, x, 0; @p bra B;
        A: mad.lo.s32 bits, bits, 5, i;
        B: add.s32 i, i, 1; setp.lt.s32 p, i, 3; @p bra A;
          setp.eq.s32 p, n, 0; @p bra done;
          sub.s32 n, n, 1; shr.u32 bits, bits, 1; call (calls), f, (n, bits);
        done: add.s32 calls, calls, 1; ret;
        }
        .entry k(.param .u64 out) {
          .reg .b32 t, n, calls; .reg .b64 at; .reg .pred p;
          mov.u32 t, %tid.x; and.b32 n, t, 3; mov.b32 calls, 0; setp.eq.s32 p, t, 31; @p bra join;
          call (calls), f, (n, t);
        join: ld.param.u64 at, [out]; red.global.add.u32 [at], calls; ret;
        }""")
    for seed in range(4):
        done = warpsmith("run", tmp_path / "k.ptx", "--on", "cpu", "--seed", seed, "--block", 32, "zeros:i32:1")
        assert f"[{sum(t % 4 + 1 for t in range(31))}]" in done.stdout
