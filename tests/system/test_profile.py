"""`warpsmith profile`: counts that can be worked out on paper, samples, findings, and reports from a GPU."""

import json
import re

import numpy as np
import pytest

BODY_LINE = 12


def kernel(body):
    """`t` is the thread's index, `s` the address of 8 KiB of shared memory, and `g` that of the array."""
    return f""".version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 array) {{
.shared .align 128 .b8 tile[8192];
.local .align 4 .b8 stack[128];
.reg .u32 t, s, a, x, y, z, w, r<40>; .reg .u64 g, p; .reg .pred q;
mov.u32 t, %tid.x; mov.u32 s, tile;
ld.param.u64 g, [array];
mov.u32 x, t; mov.u32 y, t; mov.u32 z, t; mov.u32 w, t;
// The body:
{body}
add.u32 x, x, y; add.u32 z, z, w; add.u32 x, x, z; st.global.u32 [g], x;
}}
"""


@pytest.fixture
def profile(warpsmith, tmp_path):
    def run(body, *options, block=32, status=0):
        (tmp_path / "k.ptx").write_text(kernel(body))
        options = options if "--on" in options else ("--on", "cpu", *options)
        return warpsmith("profile", "k.ptx", "-b", block, "iota:u32:4096", *options, cwd=tmp_path, status=status)

    return run


@pytest.fixture
def figures(profile):
    return lambda *arguments, **options: json.loads(profile(*arguments, "--json", "-", **options).stdout)["launches"][0]


def body_total(launch, count):
    return sum(each[count] for each in launch["instructions"] if each["line"] == BODY_LINE)


LOAD_64, LOAD_128 = "ld.shared.v2.u32 {x, y}, [a];", "ld.shared.v4.u32 {x, y, z, w}, [a];"


@pytest.mark.parametrize(
    ("address", "access", "wavefronts", "ideal"),
    [
        ("mad.lo.u32 a, t, 4, s;", "ld.shared.u32 x, [a];", 1, 1),
        ("mad.lo.u32 a, t, 8, s;", "ld.shared.u32 x, [a];", 2, 1),
        ("mad.lo.u32 a, t, 128, s;", "ld.shared.u32 x, [a];", 32, 1),
        ("mad.lo.u32 a, t, 132, s;", "st.shared.u32 [a], x;", 1, 1),
        ("shr.u32 a, t, 3; mad.lo.u32 a, a, 128, s;", "ld.shared.u32 x, [a];", 4, 1),
        ("add.u32 a, t, s;", "ld.shared.u8 x, [a];", 1, 1),
        ("mad.lo.u32 a, t, 8, s;", LOAD_64, 2, 2),
        ("shr.u32 a, t, 1; mad.lo.u32 a, a, 8, s;", LOAD_64, 1, 1),
        ("mad.lo.u32 a, t, 16, s;", LOAD_128, 4, 4),
        ("mad.lo.u32 a, t, 32, s;", LOAD_128, 8, 4),
        ("shr.u32 a, t, 4; mad.lo.u32 a, a, 16, s;", LOAD_128, 2, 2),
        ("mad.lo.u32 a, t, 128, s;", "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {x, y}, [a];", 16, 2),
        ("and.b32 a, t, 3; mad.lo.u32 a, a, 4, s;", "atom.shared.exch.b32 x, [a], t;", 8, 1),
        ("mad.lo.u32 a, t, 128, s; setp.lt.u32 q, t, 5;", "@q st.shared.u32 [a], x;", 5, 1),
        ("mad.lo.u32 a, t, 16, s; mad.wide.u32 p, t, 16, g;", "cp.async.cg.shared.global [a], [p], 16;", 4, 4),
        ("mad.lo.u32 a, t, 16, s; mad.wide.u32 p, t, 16, g;", "cp.async.cg.shared.global [a], [p+64], 16;", 8, 4),
    ],
)
def test_wavefronts(figures, address, access, wavefronts, ideal):
    total = figures(f"{address} {access}")["total"]
    assert (total["wavefronts"], total["ideal_wavefronts"]) == (wavefronts, ideal)


@pytest.mark.parametrize(
    ("stride", "offset", "kind", "sectors", "ideal"),
    [(4, 0, "u32", 4, 4), (4, 4, "u32", 5, 4), (0, 0, "u32", 1, 1), (128, 0, "u32", 32, 4), (4, 0, "u8", 4, 1)],
)
def test_sectors(figures, stride, offset, kind, sectors, ideal):
    launch = figures(f"mad.wide.u32 p, t, {stride}, g; ld.global.{kind} x, [p+{offset}];")
    assert (body_total(launch, "sectors"), body_total(launch, "ideal_sectors")) == (sectors, ideal)


# Thread t goes round t + 1 times.
UNEVEN_LOOP = 'again: .pragma "nounroll"; mad.lo.u32 x, x, x, y; sub.u32 z, z, 1; setp.ge.s32 q, z, 0; @q bra again;'


def test_executions_and_lanes(figures):
    launch = figures(UNEVEN_LOOP, "-g", 3)
    busiest = max(launch["instructions"], key=lambda each: each["executions"])
    assert (busiest["executions"], busiest["lanes"]) == (3 * 32, 3 * 32 * 33 // 2)
    assert launch["instructions"][0]["executions"] == 3
    assert launch["findings"][0]["problem"].startswith("lanes are idle")


def test_spills_are_told_from_variables(figures):
    variable = "mov.u64 p, stack; mad.wide.u32 p, t, 4, p; st.local.u32 [p], t;"
    launch = figures(variable + " xor.b64 p, p, 4; ld.local.u32 x, [p];")
    assert (launch["total"]["local_sectors"], launch["total"]["spill_sectors"]) == (64, 0)
    assert "local memory" in launch["findings"][0]["problem"]

    loads = "".join(f"ld.volatile.global.u32 r{i}, [p+{4 * i}];" for i in range(40))
    stores = "".join(f"st.volatile.global.u32 [p], r{i};" for i in range(40))
    launch = figures(f"mad.wide.u32 p, t, 4, g; {loads} {stores}", "--max-registers", 24)
    assert launch["total"]["spill_sectors"] == launch["total"]["local_sectors"] > 0
    assert any("spill" in finding["problem"] for finding in launch["findings"])


CONFLICT = "mad.lo.u32 a, t, 128, s; ld.shared.u32 x, [a];"


def test_the_report_ends_with_findings(profile):
    report = profile(CONFLICT).stdout
    assert re.search(rf"Findings\n  1\. k.ptx:{BODY_LINE}: a load in shared memory has 32-way .*\n +Lanes.*Pad", report)
    assert "LDS" not in report
    assert re.search(r"\d+% +1 +32\.0 +31 +\w{4}  LDS", profile(CONFLICT, "--code").stdout)
    assert profile("").stdout.endswith("Nothing stands out.\n")


def test_the_compilers_prefetches_are_no_finding(profile):
    copies = "".join(f"ld.global.u32 x, [p+{1024 * i}]; st.global.u32 [g+{1024 * i}], x;" for i in range(4))
    report = profile(f"mad.wide.u32 p, t, 4, g; xor.b32 a, t, 1; mad.wide.u32 g, a, 4, g; {copies}", "--code").stdout
    assert "LDG.E.U8 RZ" in report and report.endswith("Nothing stands out.\n"), report


def test_a_vast_grid_is_sampled_evenly(figures):
    # Block b goes round b / 65536 + 1 times, so the first blocks would be a poor sample.
    launch = figures("mov.u32 z, %ctaid.x; shr.u32 z, z, 16;" + UNEVEN_LOOP, "-g", 1 << 24)
    assert launch["blocks_run"] < launch["blocks"] // 100
    assert max(each["executions"] for each in launch["instructions"]) == pytest.approx((1 << 24) * 128.5, rel=0.005)


def test_blocks_that_wait_for_each_other_all_run(figures):
    arrive = "setp.eq.u32 q, t, 0; @q red.global.add.u32 [g+4], 1;"
    wait = "wait: ld.volatile.global.u32 a, [g+4]; nanosleep.u32 10; setp.le.u32 q, a, 20; @q bra wait;"
    assert figures(arrive + wait, "-g", 20)["blocks_run"] == 20


def test_a_fault_is_an_error(profile):
    assert "out of bounds" in profile("ld.global.u32 x, [g+65536];", status=1).stderr


def test_a_recording_gives_a_profile_for_each_launch(warpsmith, built, tmp_path):
    built("ptx-stress")("generate", tmp_path, "--seed", 1, "--count", 12)
    done = warpsmith("profile", tmp_path, "--on", "cpu", "--only", "k1", "--json", tmp_path / "p.json")
    names = [launch["name"] for launch in json.loads((tmp_path / "p.json").read_text())["launches"]]
    assert names == ["stress/k1", "stress/k10", "stress/k11", "stress/k12"]
    assert all(f"{name}: " in done.stdout for name in names)
    assert "its own launches" in warpsmith("profile", tmp_path, "-g", 2, status=1).stderr


def csv_for(launch, stalled="STG"):
    """As `ncu --page source --csv` prints it, with 1,200 samples that wait at one instruction."""
    rows = ['"Kernel Name","k(int, int)",', '"Address","Source","stall_long_sb","stall_wait","stall_wait (Not Issued)"']
    for i, text in enumerate([each["text"] for each in launch["instructions"]] + ["NOP"]):
        rows.append(f'"{0x7F00 + 16 * i:#x}","      {text}","{"1,200" if text.startswith(stalled) else 0}","1","1"')
    return "\n".join(rows) + "\n"


def test_a_report_adds_stall_reasons(profile, figures, tmp_path):
    launch = figures(CONFLICT)
    text = csv_for(figures("")) + csv_for(launch)
    for variant in (text, "\ufeff" + text.replace("\n", "\r\n")):
        (tmp_path / "r.csv").write_bytes(variant.encode())
        stalls = figures(CONFLICT, "--report", "r.csv")["total"]["stalls"]
        assert stalls == {"long_sb": 1200, "wait": len(launch["instructions"])}
    report = profile(CONFLICT, "--report", "r.csv").stdout
    assert re.search(rf"k.ptx:{BODY_LINE + 1}: warps wait for global or local memory \(99% of the samples\)", report)


def test_a_wrong_report_is_refused(profile, figures, tmp_path):
    for text, complaint in [
        (csv_for(figures("")), "no kernel with the code of 'k'"),
        (csv_for(figures(CONFLICT)).replace("1,200", "many"), r"r.csv:\d+.*'many' is no count"),
        (csv_for(figures(CONFLICT)).replace("stall_", "other_"), "no stall reasons"),
        ("", "no table of SASS"),
    ]:
        (tmp_path / "r.csv").write_text(text)
        assert re.search(complaint, profile(CONFLICT, "--report", "r.csv", status=1).stderr)


# Stands in for Nsight Compute: it runs what it should profile, and its every report is r.csv.
NCU = """#!/bin/bash
if [[ $1 == --import ]]; then cp r.csv "${@: -1}"; else "${@:7}" && touch "$6"; fi
"""


def test_a_gpu_adds_time_and_stalls(profile, figures, build_folder, tmp_path, monkeypatch):
    (tmp_path / "r.csv").write_text(csv_for(figures(CONFLICT)))
    (tmp_path / "ncu").write_text(NCU)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build_folder / "tests" / "emulated-driver"))
    launch = figures(CONFLICT, "--on", "gpu", "--ncu", "bash ncu")
    assert launch["gpu"] and launch["microseconds"] > 0
    assert launch["total"]["stalls"]["long_sb"] == 1200
    done = profile(CONFLICT, "--on", "auto", "--ncu", "false")
    assert "µs on" in done.stdout and "no stall reasons" in done.stderr


def test_python(ws):
    array = np.arange(64, dtype=np.uint32)
    profile = ws.profile(ws.compile(kernel(CONFLICT)), array, grid=2, block=32)
    assert (profile.total["wavefronts"], profile.blocks_run) == (64, 2)
    assert "32-way" in profile.findings[0]["problem"] and "32-way" in str(profile)
    assert list(array) == list(range(64))


TWO_LOOPS = """mov.u32 z, 3;
first: .pragma "nounroll"; mad.lo.u32 x, x, x, y; sub.u32 z, z, 1; setp.ge.s32 q, z, t; @q bra first;
mov.u32 z, 90;
second: .pragma "nounroll"; mad.lo.u32 x, x, x, w; sub.u32 z, z, 1; setp.ge.s32 q, z, t; @q bra second;"""


def test_explain_puts_the_hottest_loop_first(warpsmith, profile, tmp_path):
    profile(TWO_LOOPS, "--json", "p.json")
    text = warpsmith("explain", "k.ptx", "--profile", "p.json", "--code", cwd=tmp_path).stdout
    loops = re.findall(r"-\w{4} +(\d+)% of the cost\. \D*(\d+)", text)
    assert [int(line) for _, line in loops] == [BODY_LINE + 3, BODY_LINE + 1], text
    assert int(loops[0][0]) > 80
    assert sum(map(float, re.findall(r"^ *([\d.]+)% \w{4} ", text, re.MULTILINE))) == pytest.approx(100, abs=1.5)


def test_explain_refuses_a_profile_of_other_code(warpsmith, profile, tmp_path):
    profile(TWO_LOOPS, "--json", "p.json")
    (tmp_path / "k.ptx").write_text(kernel(CONFLICT))
    good = (tmp_path / "p.json").read_text()
    for text, complaint in [
        (good, "other code for 'k'"),
        (good[:200], "it is no profile"),
        (good.replace('"version":1', '"version":2'), "version 2"),
    ]:
        (tmp_path / "p.json").write_text(text)
        assert complaint in warpsmith("explain", "k.ptx", "--profile", "p.json", cwd=tmp_path, status=1).stderr


def test_one_word_of_several_blocks_is_no_conflict(figures):
    body = """and.b32 a, t, 1; mapa.shared::cluster.u32 a, s, a; st.shared.u32 [s], 1; barrier.cluster.arrive;
      barrier.cluster.wait; ld.shared::cluster.u32 x, [a]; barrier.cluster.arrive; barrier.cluster.wait;"""
    total = figures(body, "--grid", 2, "--cluster", 2)["total"]
    assert total["wavefronts"] == total["ideal_wavefronts"] == 4
