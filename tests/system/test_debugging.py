"""Line tables and code for a debugger: their sections, and what NVIDIA's tools make of them on a GPU."""

import random
import re
import shutil
import struct
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "debugging"

# The text has the loop's exit before its body. `count` is in %r1 (0x257231), and then by a list in %r2.
PTX = """.version 8.0
.target sm_90
.address_size 64
.file 1 "sum.cu"
.func (.reg .b32 total) sum(.reg .b32 n) {
.reg .b32 %r<4>; .reg .pred %p; .local .align 4 .b8 depot[8];
.loc 1 1 0
begin: mov.b32 %r1, n; mov.b32 %r2, 0;
.loc 1 2 0
test: setp.ne.u32 %p, %r1, 0; @%p bra body;
.loc 1 3 0
after: mov.b32 total, %r2; ret;
.loc 1 4 0
body: add.u32 %r2, %r2, %r1; sub.u32 %r1, %r1, 1; bra test;
end: }
KERNELS
.section .debug_abbrev { .b8 1, 17, 1, 0, 0, 2, 46, 1, 17, 1, 18, 1, 0, 0, 3, 52, 0, 2, 10, 51, 11, 0, 0
.b8 4, 52, 0, 2, 6, 0, 0, 5, 15, 0, 73, 19, 0, 0, 0 }
.section .debug_loc { .b64 after, body
.b8 5, 0, 144, 178, 228, 149, 1
.b64 0, 0 }
.section .debug_info { .b32 stop-start
start: .b8 2, 0
.b32 .debug_abbrev
.b8 8, 1, 5
.b32 59
.b8 2
.b64 begin, end
.b8 3, 5, 144, 177, 228, 149, 1, 2, 3, 9, 3
.b64 depot
.b8 6, 4
.b32 .debug_loc
.b8 5
.b32 12
.b8 0, 0
stop: }
"""
KERNEL = """.entry NAME(.param .u64 out) { .reg .b32 %r; .reg .b64 %rd;
.loc 1 9 0
mov.u32 %r, %tid.x; call (%r), sum, (%r); ld.param.u64 %rd, [out]; red.global.add.u32 [%rd], %r; }
"""
PTX = PTX.replace("KERNELS", KERNEL.replace("NAME", "one") + KERNEL.replace("NAME", "two"))


def sections_of(path: Path) -> dict[str, bytes]:
    file = path.read_bytes()
    (table,), (count, names) = struct.unpack_from("<Q", file, 0x28), struct.unpack_from("<HH", file, 0x3C)
    headers = [struct.unpack_from("<I20xQQ", file, table + 64 * i) for i in range(count)]
    text = file[headers[names][1] :]
    return {text[name : text.index(0, name)].decode(): file[at : at + size] for name, at, size in headers}


def addresses(relocations: bytes) -> list[tuple[int, int]]:
    """Each one's symbol and addend."""
    return [entry[1:] for entry in sorted(struct.iter_unpack("<Q4xIq", relocations))]


@pytest.fixture
def build(warpsmith_ptxas, tmp_path):
    def run(text: str, *flags: str) -> str:
        (tmp_path / "k.ptx").write_text(text)
        return warpsmith_ptxas(*flags, "k.ptx", "-o", "k.cubin", cwd=tmp_path).stderr

    return run


@pytest.mark.parametrize("kernel", ["one", "two"])
def test_statements_lie_in_the_order_of_the_text_and_still_run(warpsmith, build, tmp_path, kernel):
    assert build(PTX, "-g", "--validate") == ""
    cubin = tmp_path / "k.cubin"
    assert "[20]" in warpsmith("run", cubin, "-k", kernel, "-b", 5, "zeros:u32:1", "--on", "cpu").stdout
    report = warpsmith("explain", cubin, "-e", kernel, "--code").stdout
    assert re.findall(r"^    sum.cu:(\d)", report, re.MULTILINE) == ["9", "1", "2", "3", "4"]


def test_each_copy_of_a_function_is_described_with_its_own_addresses(warpsmith, build, tmp_path):
    build(PTX, "-g")
    sections = sections_of(tmp_path / "k.cubin")
    entries, bounds = sections[".debug_info"], addresses(sections[".rela.debug_info"])
    assert struct.unpack_from("<I", entries) == (len(entries) - 4,)
    assert len(re.findall(rb"\x09\x91.\x96{7}", entries, re.DOTALL)) == 2  # the local array is in the frame
    ranges = addresses(sections[".rela.debug_loc"])
    assert len({symbol for symbol, _ in bounds}) == 2
    assert [symbol for symbol, _ in ranges] == [symbol for symbol, _ in bounds]
    assert entries.endswith(struct.pack("<IBBIH", len(sections[".debug_loc"]) // 2, 6, 5, 12, 0))  # its own list
    assert struct.unpack_from("<I", entries, 13) == (60,) and entries[60] == 5  # a link past the added address class

    report = warpsmith("explain", tmp_path / "k.cubin", "-e", "one", "--code").stdout
    starts = {line: int(at, 16) for line, at in re.findall(r"^    sum.cu:(\d).*\n.*\n +(\w{4}) ", report, re.MULTILINE)}
    assert [bounds[0][1], ranges[0][1], ranges[1][1]] == [starts["1"], starts["3"], starts["4"]]


def test_a_named_register_lives_where_the_map_says(warpsmith, build, tmp_path):
    build(PTX, "-g")
    sections = sections_of(tmp_path / "k.cubin")
    homes = re.findall(rb"(%\w+)\0(..)\x01\x07", sections[".nv_debug_info_reg_sass"], re.DOTALL)
    assert [name for name, _ in homes] == [b"%r1", b"%r2"]
    report = warpsmith("explain", tmp_path / "k.cubin", "-e", "one", "--code").stdout
    stores = re.findall(r"STL \[R1\+(\w+)\]", report.split("sum.cu:4")[-1])
    assert [int(at, 16) for at in reversed(stores)] == [int.from_bytes(at, "little") for _, at in homes]
    frame = int(re.search(r"IADD3 R1, R1, -(\w+)", report)[1], 16)
    first, second = (bytes([0x91, (at[0] - frame) & 0x7F]) + b"\x96" * 3 for _, at in homes)
    assert first + b"\x06" in sections[".debug_info"] and second in sections[".debug_loc"]


def test_the_target_can_ask_for_it(build, tmp_path):
    build(PTX.replace("sm_90", "sm_90, debug"))
    assert ".debug_frame" in sections_of(tmp_path / "k.cubin")


@pytest.mark.parametrize(("target", "flags"), [("sm_90", ["-g"]), ("sm_90, debug", [])])
def test_suppressing_the_description_changes_no_result(warpsmith, build, tmp_path, target, flags):
    text = f""".version 8.0 .target {target} .address_size 64
    .entry k(.param .u64 p, .param .f32 q) {{ .reg .f32 a; .reg .b64 at; ld.param.u64 at, [p]; ld.param.f32 a, [q];
    mul.f32 a, a, a; sub.f32 a, a, 16785408.0; st.global.f32 [at], a; }}"""
    build(text, *flags, "--suppress-debug-info")
    assert not any("debug" in name for name in sections_of(tmp_path / "k.cubin"))
    assert "[0]" in warpsmith("run", tmp_path / "k.cubin", "ones:f32:1", "4097.0", "--on", "cpu").stdout  # 1 if fused


def with_entries(text: str, abbreviations: str, entries: str) -> str:
    """Abbreviation 1 is the unit's."""
    return f"""{text.split(".section")[0]}
    .section .debug_abbrev {{ .b8 1, 17, 1, 0, 0, {abbreviations}, 0 }}
    .section .debug_info {{ .b32 stop-start start: .b8 2, 0 .b32 .debug_abbrev .b8 8, 1 {entries} .b8 0 stop: }}
    """


@pytest.mark.parametrize(("size", "first"), [(8, 0x160), (8000, 0x1A80)])
def test_long_parameters_are_described_where_ampere_keeps_them(build, tmp_path, size, first):
    text = f".version 8.1 .target sm_80 .address_size 64 .entry k(.param .align 8 .b8 p[{size}]) {{ ret; }}"
    abbreviations = "2, 46, 1, 17, 1, 0, 0, 3, 5, 0, 2, 10, 0, 0"
    build(with_entries(text, abbreviations, ".b8 2 .b64 k .b8 3, 9, 3 .b64 p .b8 0"), "-g", "-arch=sm_80")
    assert sections_of(tmp_path / "k.cubin")[".debug_info"].endswith(struct.pack("<BQH", 3, first, 0))


def recursive(registers: int, others: str = "") -> str:
    """Kernel k recurses as deep as its argument says. Each level has so many variables, of which none is in use."""
    names = [f"%r{i}" for i in range(registers)]
    text = f""".version 8.0 .target sm_90 .address_size 64
    .visible .func down(.param .b32 depth) {{ .reg .b32 n, %r<10>; .reg .pred p; .param .b32 next;
    ld.param.b32 n, [depth]; setp.eq.u32 p, n, 0; @p ret; sub.u32 n, n, 1; st.param.b32 [next], n; call down, (next); }}
    .visible .entry k(.param .b32 q) {{ .reg .b32 n; .param .b32 first;
    ld.param.b32 n, [q]; st.param.b32 [first], n; call down, (first); }} {others}"""
    numbers = [int.from_bytes(name.encode(), "big") for name in names]
    digits = [f"{n & 127 | 128}, {n >> 7 & 127 | 128}, {n >> 14 & 127 | 128}, {n >> 21}" for n in numbers]
    entries = ".b8 2 .b64 down" + "".join(f" .b8 3, 5, 144, {each}, 2" for each in digits) + " .b8 0"
    return with_entries(text, "2, 46, 1, 17, 1, 0, 0, 3, 52, 0, 2, 10, 51, 11, 0, 0", entries)


def test_variables_leave_room_to_recurse(warpsmith, build, tmp_path):
    assert "left out" not in build(recursive(10), "-g")
    warpsmith("run", tmp_path / "k.cubin", 60, "--on", "cpu")  # ptxas's frames, of 16 bytes, fit the default stack


def test_in_an_object_only_the_caller_has_room_for_arguments(build, tmp_path):
    def code(others: str) -> bytes:
        build(recursive(1, others), "-g", "-c")
        return sections_of(tmp_path / "k.cubin")[".text.down"]

    caller = ".visible .func caller() { .param .align 8 .b8 big[256]; call far, (big); }"
    assert code(".extern .func far(.param .align 8 .b8 big[256]); " + caller) == code("")


def test_a_collectives_routine_is_no_part_of_the_last_function(build, tmp_path):
    text = """.version 8.0 .target sm_80 .address_size 64 .file 1 "k.cu"
    .func last() {
    .loc 1 1 0
    ret; }
    .entry k() { .reg .b32 n; .reg .pred p;
    .loc 1 2 0
    mov.b32 n, %tid.x; setp.eq.u32 p, n, 1; @p bra other; shfl.sync.up.b32 n, n, 1, 0, n; call last;
    other: shfl.sync.up.b32 n, n, 1, 0, n; }"""
    build(text, "-g", "-arch=sm_80")
    assert sections_of(tmp_path / "k.cubin")[".debug_frame"].count(b"\xff" * 8 + b"\x03") == 3


def test_line_information_changes_no_code(build, tmp_path):
    build(PTX)
    plain = sections_of(tmp_path / "k.cubin")
    build(PTX, "-lineinfo")
    listed = sections_of(tmp_path / "k.cubin")
    assert not any("debug" in name for name in plain) and listed[".text.one"] == plain[".text.one"]
    assert listed[".nv_debug_ptx_txt"].split(b"\0")[9].startswith(b"test: setp")


def test_sections_that_make_no_sense_cost_only_a_warning(build):
    assert re.search(r"line 26; warning.*debug sections are left out", build(PTX.replace("5, 0, 144", "5 ! 0"), "-g"))
    start, chance = PTX.index(".section"), random.Random(1)
    numbers = list(re.compile(r"(?<= )\d+").finditer(PTX, start))
    for number in chance.sample(numbers, 40):
        build(f"{PTX[: number.start()]}{chance.choice([0, 1, 3, 46, 144, 255])}{PTX[number.end() :]}", "-g")


def test_a_function_may_repeat_an_attribute(build):
    assert build(with_entries(PTX, "2, 46, 0, 17, 1, 17, 1, 0, 0", ".b8 2 .b64 begin, begin"), "-g") == ""


def test_entries_that_share_one_long_list_are_left_out(build):
    entries = ".b8 2 .b64 begin" + " .b8 3 .b32 .debug_loc" * 2000 + " .b8 0"
    text = with_entries(PTX, "2, 46, 1, 17, 1, 0, 0, 3, 52, 0, 2, 6, 0, 0", entries)
    lists = ".section .debug_loc {" + " .b64 begin, end .b8 5, 0, 144, 178, 228, 149, 1" * 2000 + " .b64 0, 0 }"
    assert "too many entries share" in build(text + lists, "-g")


def test_the_corpus_runs_as_code_for_a_debugger(warpsmith, warpsmith_ptxas, small_corpus):
    ours = warpsmith_ptxas.path
    warpsmith("replay", small_corpus, "--on", "cpu", "--compiler", f"'{ours}' -g", "--against", f"'{ours}' -fmad=false")


@pytest.mark.parametrize("flags", [[], ["-c"]])
def test_inlined_calls_read_as_ptxas_has_them(warpsmith_ptxas, nvcc, ptxas, nvdisasm, tmp_path, flags):
    nvcc("-arch=sm_90", "-lineinfo", "-ptx", CASES / "variables.cu", "-o", "k.ptx", cwd=tmp_path)

    def chains(compiler) -> set[str]:
        compiler("-arch=sm_90", "-lineinfo", *flags, "k.ptx", "-o", "k.cubin", cwd=tmp_path)
        return set(re.findall(r"line \d+ inlined at .*", nvdisasm("-gi", "-c", tmp_path / "k.cubin").stdout))

    assert len(chains(ptxas)) > 4 and chains(warpsmith_ptxas) >= chains(ptxas)


def test_explain_asks_for_no_lines_that_linked_objects_have(warpsmith, warpsmith_ptxas, nvlink, tmp_path):
    for name in "ab":
        text = f'.version 8.0 .target sm_90 .address_size 64 .file 1 "{name}.cu"\n'
        (tmp_path / "k.ptx").write_text(text + f".visible .entry {name}() {{\n.loc 1 7 0\nret; }}")
        warpsmith_ptxas("-c", "-lineinfo", "k.ptx", "-o", f"{name}.cubin", cwd=tmp_path)
    nvlink("-arch=sm_90", "a.cubin", "b.cubin", "-o", "both.cubin", cwd=tmp_path)
    report = warpsmith("explain", tmp_path / "both.cubin", "-e", "b", "--code").stdout
    assert "b.cu:7" in report and "-lineinfo" not in report


@pytest.fixture
def tool(program, warpsmith, saxpy):
    """tool(NAME) is one of NVIDIA's that need a GPU."""
    if "cannot use a GPU" in warpsmith("run", saxpy, 0, "0.0", 0, 0, "--on", "gpu", status=None).stderr:
        pytest.skip("there is no Hopper GPU")
    return lambda name: program(shutil.which(name) or pytest.skip(f"{name} is not on PATH"))


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
def test_cuda_gdb_prints_what_it_does_for_ptxas(warpsmith, nvcc, tool, tmp_path, flags):
    """With -rdc, ptxas's own build shows wrong values for whatever is on the stack, so the reference is without it."""
    arguments = ["-arch=sm_90", "-G", CASES / "variables.cu", "-o", tmp_path / "program"]

    def session() -> list[str]:
        text = tool("cuda-gdb")("-q", "-batch", "-x", CASES / "variables.gdb", tmp_path / "program").stdout
        return re.findall(r"^(?:[#$]\d+ |\d+\t|\w+ = |RESULT).*", text, re.MULTILINE)

    nvcc(*arguments)
    theirs = session()
    warpsmith("exec", "--", nvcc.path, *flags, *arguments)
    assert session() == theirs and theirs[-1].startswith("RESULT")


def test_the_sanitizer_shows_the_call_site_and_the_profiler_the_ptx(warpsmith, nvcc, tool, tmp_path):
    program = tmp_path / "program"
    warpsmith("exec", "--", nvcc.path, "-arch=sm_90", "-lineinfo", CASES / "inlined.cu", "-o", program)
    report = tool("compute-sanitizer")(program, "wrongly", status=None).stdout
    assert re.search(r"at fetch.*inlined.cu:2\n(.*\n)*?.*Device Frame.*copy.*inlined.cu:5", report)
    profiler = tool("ncu")
    profiler("--clock-control", "none", "--section", "SourceCounters", "-o", tmp_path / "k", program)
    assert "ld.global" in profiler("-i", tmp_path / "k.ncu-rep", "--page", "source", "--print-source", "ptx").stdout
