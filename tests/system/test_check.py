"""`warpsmith check`: each planted fault is found on its line, and its innocent twin is not."""

import re

import pytest

HEADER = """.version 8.0
.target sm_90a
.address_size 64
.const .align 4 .b8 table[16];
.global .align 4 .b8 counts[16];
.extern .shared .align 16 .b8 dynamic[];
"""
REGISTERS = ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<9>; .reg .pred %p<4>;"
START = f"""{REGISTERS}
.shared .align 16 .b8 tile[512];
.local .align 8 .b8 own[16];
ld.param.u64 %rd0, [out];
mov.u32 %r0, %tid.x;
"""
WGMMA = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0,%f1,%f2,%f3}, %rd0, %rd0, 1, 1, 1, 0, 0;"
ZEROS = "mov.f32 %f0, 0.0; mov.f32 %f1, 0.0; mov.f32 %f2, 0.0; mov.f32 %f3, 0.0;"
FENCE, COMMIT, WAIT = (f"wgmma.{step}.sync.aligned" for step in ("fence", "commit_group", "wait_group"))
STORE = "st.global.u32 [%rd0], %r0;"
REMOTE = "mov.u32 %r1, tile; mapa.shared::cluster.u32 %r2, %r1, 1;"
MEET = "barrier.cluster.arrive; barrier.cluster.wait;"
INDEXED = "mov.u32 %r1, tile; mad.lo.u32 %r2, %r0, {}, %r1;"

# `// KIND` marks each line on which a finding is due.
BODIES = [
    "mov.u64 %rd1, tile; cvta.shared.u64 %rd2, %rd1;\n ld.global.u32 %r1, [%rd2]; // space",
    "mov.u64 %rd1, tile;\n ld.u32 %r1, [%rd1+4]; // space",
    "mov.u64 %rd1, own;\n st.shared.u32 [%rd1], %r0; // space",
    "cvta.to.global.u64 %rd1, %rd0;\n ld.shared.u32 %r1, [%rd1]; // space",
    "cvta.local.u64 %rd1, own; cvta.to.global.u64 %rd2, %rd1;\n atom.global.add.u32 %r1, [%rd2], 1; // space",
    "cvta.shared.u64 %rd1, tile;\n ld.shared.u32 %r1, [%rd1]; // space",
    "mov.u64 %rd1, own;\n cvta.shared.u64 %rd2, %rd1; // space",
    f"{REMOTE}\n st.shared.u32 [%r2], %r0; // space\n {MEET}",
    f"{REMOTE} st.shared::cluster.u32 [%r2], %r0; {MEET}",
    "cvta.shared.u64 %rd1, tile; isspacep.global %p0, %rd1; @!%p0 bra L; ld.global.u32 %r1, [%rd1]; L:",
    "cvta.shared.u64 %rd1, tile; ld.u32 %r1, [%rd1]; cvta.to.shared.u64 %rd2, %rd1; st.shared.u32 [%rd2], %r1;",
    "cvta.const.u64 %rd1, table;\n st.u32 [%rd1+4], %r0; // constant",
    "cvta.local.u64 %rd1, own;\n st.global.u64 [%rd0], %rd1; // lifetime",
    "cvta.shared.u64 %rd1, tile;\n st.u64 [%rd0], %rd1; // lifetime",
    "cvta.shared.u64 %rd1, tile; st.local.u64 [own], %rd1;",
    f"{REMOTE}\n ld.shared::cluster.u32 %r3, [%r2]; // lifetime",
    "st.shared.u32 [tile+512], %r0; // bounds",
    "ld.const.u32 %r1, [table+16]; // bounds",
    "ld.param.u32 %r1, [out+8]; // bounds",
    "mov.u64 %rd1, counts; add.s64 %rd2, %rd1, -4;\n ld.global.u32 %r1, [%rd2]; // bounds",
    "cvta.local.u64 %rd1, own; add.s64 %rd2, %rd1, 16;\n st.u32 [%rd2], %r0; // bounds",
    "ld.global.u32 %r1, [%rd0]; and.b32 %r2, %r1, 60; mov.u32 %r3, tile; add.u32 %r4, %r3, %r2;\n"
    "st.shared.u32 [%r4+512], %r0; // bounds\n st.shared.u32 [%r4+500], %r0;",
    INDEXED.format(8) + "\n st.shared.u32 [%r2], %r0; // bounds",
    INDEXED.format(8) + "setp.lt.u32 %p0, %r0, 64; @%p0 st.shared.u32 [%r2], %r0;",
    INDEXED.format(8) + "cvt.u32.u64 %r3, %rd0; setp.lt.u32 %p0, %r0, %r3; @%p0 st.shared.u32 [%r2], %r0;",
    INDEXED.format(4) + "st.shared.u32 [%r2], %r0; st.shared.u32 [dynamic+4096], %r0;",
    "ld.shared.v4.u32 {%r1,%r2,%r3,%r4}, [tile+8]; // alignment",
    INDEXED.format(2) + "\n st.shared.u32 [%r2], %r0; // alignment",
    f"{STORE}\n st.global.u32 [%rd0+6], %r0; // alignment",
    "st.global.u16 [%rd0], 0; st.global.u32 [%rd0+2], %r0;",
    "add.u32 %r2, %r1, 1; // uninitialised\n st.global.u32 [%rd0], %r2;",
    "@%p0 bra L; // uninitialised\n L:",
    "L: add.f32 %f1, %f1, 1.0; // uninitialised\n ld.global.u32 %r1, [%rd0]; setp.ne.u32 %p0, %r1, 0; @%p0 bra L;",
    "setp.eq.u32 %p0, %r0, 0; @%p0 mov.u32 %r1, 1; @%p0 st.global.u32 [%rd0], %r1;",
    "mov.b64 %rd1, {%r0, %r1}; cvt.u32.u64 %r2, %rd1; st.global.u32 [%rd0], %r2;",
    f"setp.ge.u32 %p0, %r0, 48; @%p0 bra L;\n bar.sync 0; // barrier\n L: {STORE}",
    f"mov.u32 %r1, %laneid; setp.eq.u32 %p0, %r1, 0;\n @%p0 barrier.sync.aligned 0; // barrier\n {STORE}",
    "and.b32 %r1, %r0, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra L;\n bar.sync 0; // barrier\n L:",
    f"setp.ge.u32 %p0, %r0, 64; @%p0 bra L; bar.sync 1, 64; L: {STORE}",
    f"setp.ge.u32 %p0, %r0, 48; @%p0 bra L; barrier.sync 0; L: {STORE}",
    f"setp.ge.u32 %p0, %r0, 48; @%p0 bra L; bar.sync 0; {STORE} L:",
    f"{ZEROS} {FENCE}; {WGMMA} {WGMMA} {COMMIT}; {WAIT} 0; st.global.f32 [%rd0], %f0;",
    f"{ZEROS} {FENCE}; {WGMMA} {COMMIT};\n st.global.f32 [%rd0], %f0; // wgmma\n {WAIT} 0;",
    f"{ZEROS} {FENCE}; {WGMMA} {COMMIT}; {WAIT} 1; mov.f32 %f4, %f1;\n add.f32 %f5, %f4, %f4; // wgmma",
    f"{ZEROS} {FENCE}; {WGMMA} {WAIT} 0;\n mov.f32 %f2, 1.0; // wgmma",
    f"{ZEROS}\n {WGMMA} // wgmma\n {COMMIT}; {WAIT} 0;",
    f"{ZEROS} {FENCE}; add.f32 %f0, %f0, 1.0;\n {WGMMA} // wgmma\n {COMMIT}; {WAIT} 0;",
]


def kernel(body, directives=".reqntid 128", functions=""):
    return f"{HEADER}{functions}\n.entry k(.param .u64 out) {directives} {{\n{START}{body}\nret;\n}}\n"


def findings(warpsmith, tmp_path, text, *options):
    path = tmp_path / "k.ptx"
    path.write_text(text)
    done = warpsmith("check", path, *options, status=None)
    found = [(int(line), kind) for line, kind in re.findall(r"k\.ptx:(\d+):\d+: error: .* \[(\w+)\]", done.stdout)]
    assert (done.returncode, done.stderr) == (1 if found else 0, "")
    return found


def planted(text):
    lines = enumerate(text.splitlines(), 1)
    return [(number, line.split("// ")[1]) for number, line in lines if "// " in line]


@pytest.mark.parametrize("body", BODIES, ids=range(len(BODIES)))
def test_finds_what_was_planted_and_no_more(warpsmith, tmp_path, body):
    assert findings(warpsmith, tmp_path, kernel(body)) == planted(kernel(body))


def test_follows_a_local_address_out_of_its_function(warpsmith, tmp_path):
    leak = f""".func (.param .b64 result) leak() {{ {REGISTERS} .local .u32 x; cvta.local.u64 %rd1, x;
    st.param.b64 [result], %rd1; // lifetime
    ret; }}"""
    body = "{ .param .b64 got; call (got), leak, (); ld.param.b64 %rd1, [got]; }\n st.u32 [%rd1], %r0; // lifetime"
    text = kernel(body, functions=leak)
    assert findings(warpsmith, tmp_path, text) == planted(text)


@pytest.mark.parametrize(
    ("directives", "options", "fits"),
    [
        ("", ["--shared", 227 * 1024 - 512], True),
        ("", ["--shared", 227 * 1024], False),
        ("", ["--block", "32,33"], False),
        (".reqntid 2048", [], False),
        (".reqntid 128", ["--block", 64], False),
        (".maxntid 128", ["--block", 256], False),
        (".reqnctapercluster 32", [], False),
    ],
)
def test_says_what_does_not_fit(warpsmith, tmp_path, directives, options, fits):
    found = findings(warpsmith, tmp_path, kernel("st.shared.u32 [tile], %r0;", directives), *options)
    assert [kind for _, kind in found] == ([] if fits else ["fit"])


def test_registers_are_held_to_the_machine(warpsmith, tmp_path):
    (tmp_path / "small.toml").write_text("format = 1\nregisters = 32768\n")
    values = ",".join(f"%v{i}" for i in range(64))
    text = kernel(
        f".reg .f32 %v<64>; {FENCE}; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {{{values}}},"
        f"%rd0, %rd0, 0, 1, 1, 0, 0; {COMMIT}; {WAIT} 0; st.global.f32 [%rd0], %v0;",
        "",
    )
    assert findings(warpsmith, tmp_path, text, "--block", 512) == []
    assert findings(warpsmith, tmp_path, text, "--block", 512, "--machine", tmp_path / "small.toml") == [(8, "fit")]


def test_dynamic_shared_memory_has_bounds_once_its_size_is_given(warpsmith, tmp_path):
    text = kernel("st.shared.u32 [dynamic+64], %r0; // bounds")
    assert findings(warpsmith, tmp_path, text, "--shared", 64) == planted(text)


def test_names_the_source_line(warpsmith, tmp_path):
    (tmp_path / "k.ptx").write_text(kernel(".loc 1 42 0\nst.shared.u32 [tile+512], %r0;") + '.file 1 "model.py"\n')
    assert "model.py:42: note" in warpsmith("check", tmp_path / "k.ptx", status=1).stdout


def test_the_corpus_is_clean(warpsmith, small_modules):
    for module in small_modules:
        warpsmith("check", module)


@pytest.mark.parametrize(
    ("pointer", "access"),
    [
        ("cvta.shared.u64 %rd1, tile;", "STS"),
        ("cvta.local.u64 %rd1, own;", "STL"),
        ("mov.u64 %rd1, %rd0;", "STG"),
        ("cvta.shared.u64 %rd2, tile; setp.eq.u32 %p0, %r0, 0; selp.u64 %rd1, %rd2, %rd0, %p0;", "ST"),
        ("cvta.shared.u64 %rd2, tile; sub.u64 %rd3, %rd0, %rd2; add.u64 %rd1, %rd2, %rd3;", "ST"),
    ],
)
def test_the_compiler_makes_generic_accesses_direct(warpsmith, tmp_path, pointer, access):
    body = f"""{pointer} mul.wide.u32 %rd4, %r0, 4; add.u64 %rd5, %rd1, %rd4; add.u32 %r1, %r0, 7;
    st.u32 [%rd5], %r1; bar.sync 0; st.u32 [%rd5+8], %r0; ld.u32 %r2, [%rd5]; add.u64 %rd6, %rd0, %rd4;
    red.global.add.u32 [%rd6+16], %r2;"""
    (tmp_path / "k.ptx").write_text(kernel(body, ".reqntid 2"))
    warpsmith("compile", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin", "--validate")
    stores = set(re.findall(r"\b(ST[SLG]?)\b", warpsmith("disasm", tmp_path / "k.cubin", "-o", "-").stdout))
    assert stores == {access}
    assert re.search(r"\b7,? 8\]", warpsmith("run", tmp_path / "k.cubin", "zeros:u32:6", "--on", "cpu").stdout)


@pytest.mark.parametrize("options", [[], ["--shared", 4096]])
def test_one_byte_may_stand_for_dynamic_shared_memory(warpsmith, root, options):
    warpsmith("check", root / "tests/system/tools/mosaic_shared.ptx", *options)


def test_that_byte_has_the_dynamic_size(warpsmith, root):
    assert (
        "[bounds]"
        in warpsmith("check", root / "tests/system/tools/mosaic_shared.ptx", "--shared", 512, status=1).stdout
    )


@pytest.mark.parametrize("name", ["check_virtual.cu", "dead_accesses.cu", "pointers.cu"])
def test_code_that_never_runs_has_no_findings(warpsmith, nvcc, root, name):
    warpsmith("check", root / "tests/system/tools" / name, "--nvcc", nvcc.path)


def test_an_extern_variable_is_defined_as_the_compiler_does(warpsmith, tmp_path):
    text = kernel("ld.global.u32 %r1, [elsewhere]; st.global.u32 [%rd0], %r1;")
    (tmp_path / "k.ptx").write_text(text.replace(".const ", ".extern .global .u32 elsewhere;\n.const ", 1))
    warpsmith("check", tmp_path / "k.ptx")
