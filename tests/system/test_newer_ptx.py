"""What PTX 9.1 to 9.5 add for Hopper. The newest ptxas, where there is one, must meet the same expectations."""

import re
import sys
from pathlib import Path

import numpy as np
import other_releases
import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools" / "ptx_probe"))
import compare  # noqa: E402

NEWEST = (13, 5), (99, 0)
ROW = 16  # the words that each thread has


def module(body, directives="", after=""):
    """`a` points to the thread's row of the array, `base` to the first, `s` to shared memory and `m` to an mbarrier."""
    return f""".version 9.5 .target sm_90a .address_size 64
.file 1 "k.cu"
.visible .entry k(.param .u64 array) {directives} {{
.shared .align 128 .b8 data[1024]; .shared .align 8 .b64 barrier;
.reg .b32 t, s, m, r<8>; .reg .b64 base, a, d<5>; .reg .pred p, q; .reg .b8 byte; .reg .b128 wide;
ld.param.u64 base, [array]; mov.u32 t, %tid.x; mad.wide.u32 a, t, {4 * ROW}, base; mov.u32 s, data; mov.u32 m, barrier;
{body}
ret; }}
{after}"""


@pytest.fixture(params=["warpsmith", "ptxas"])
def run(request, ws, program, tmp_path, on):
    """run(text, rows) gives what a block with a thread for each row leaves in them."""

    def compile_text(text):
        if request.param == "warpsmith":
            return ws.compile(text, "--validate")
        if on == "cpu":
            pytest.skip("the emulator lacks some of ptxas's instructions for these")
        program(other_releases.between("ptxas", *NEWEST)[-1])("-arch=sm_90a", "-ias", text, "-o", tmp_path / "out")
        return (tmp_path / "out").read_bytes()

    def run(text, rows, **launch):
        rows = np.array(rows, np.uint32)
        ws.run(compile_text(text), rows, block=len(rows), on=on, **launch)
        return rows

    return run


def random_rows(count):
    return np.random.default_rng(9).integers(0, 2**32, (count, ROW), np.uint32)


def test_carryless_products(run):
    rows = random_rows(64)
    rows[0] = 2**32 - 1
    body = """ld.global.v2.u64 {d0, d1}, [a]; ld.global.u64 d2, [a+16];
              clmad.lo.u64 d3, d0, d1, d2; clmad.hi.u64 d4, d0, d1, d2; st.global.v2.u64 [a+32], {d3, d4};"""
    for a, b, c, _, low, high, *_ in run(module(body), rows).view(np.uint64).tolist():
        product = 0
        for bit in range(64):
            product ^= (a >> bit & 1) * b << bit
        assert (high ^ c, low ^ c) == divmod(product, 2**64)


def test_angles_in_turns(run):
    rows = np.zeros((32, ROW), np.float32)
    rows[:, 0] = np.linspace(-1, 1, 32)
    body = """ld.global.f32 r0, [a]; sin.approx.2pi.ftz.f32 r1, r0; cos.approx.2pi.ftz.f32 r2, r0;
              sin.approx.2pi.ftz.f32 r3, 0.25; st.global.v4.f32 [a], {r0, r1, r2, r3};"""
    turns, sine, cosine, one = run(module(body), rows.view(np.uint32)).view(np.float32).T[:4]
    expected = [np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns), np.ones(32)]
    assert np.allclose([sine, cosine, one], expected, atol=2e-6)


def test_matrices_of_nibbles(run):
    rows = random_rows(32)
    body = """ld.global.v4.u32 {r0, r1, r2, r3}, [a]; mad.lo.u32 r4, t, 32, s; st.shared.v4.u32 [r4], {r0, r1, r2, r3};
              bar.sync 0; ldmatrix.sync.aligned.m8n16.x4.shared.s8.s4 {r0, r1, r2, r3}, [r4];
              st.global.v4.u32 [a], {r0, r1, r2, r3};"""
    packed = rows.view(np.int8)[:, :8]
    elements = np.stack([packed << 4 >> 4, packed >> 4], -1).reshape(4, 32, 4)  # by matrix, lane and byte
    assert np.array_equal(run(module(body), rows).view(np.int8)[:, :16], elements.transpose(1, 0, 2).reshape(32, 16))


def test_atomics_that_keep_subnormals(run):
    body = """atom.global.add.noftz.f32 r0, [a], 0f00000001; red.add.noftz.f32 [a+4], 0f00000001;
              mov.b32 r1, 1; red.global.add.noftz.v2.f32 [a+8], {r1, r1}; red.global.add.f32 [a+16], r1;"""
    assert run(module(body), [[2] * ROW])[0, :5].tolist() == [3, 3, 3, 3, 0]


@pytest.mark.parametrize("layout", [0, 1])
def test_mbarrier_layouts_and_reports(run, layout):
    check = "mbarrier.check_layout.layout::v{0}.shared::cta.b64 p, [m]; selp.u32 r{1}, 1, 0, p;".format
    body = f"""mbarrier.init.layout::v{layout}.shared.b64 [m], 1; {check(0, 0)} {check(1, 1)}
               mbarrier.test_wait.parity.phase_type::conditional.shared.b64 p, [m], 0; selp.u32 r2, 1, 0, p;
               mbarrier.arrive.shared.b64 d0, [m]; {check(1, 3)} setp.eq.u32 q, t, 0; cvt.u8.u32 byte, 9;
               @q mbarrier.try_wait.phase_type::primary.shared.b64 p|q, byte, [m], d0, 1000;
               selp.u32 r4, 1, 0, p; selp.u32 r5, 1, 0, q; cvt.u32.u8 r6, byte;
               st.global.v4.u32 [a], {{r0, r1, r2, r3}}; st.global.v4.u32 [a+16], {{r4, r5, r6, r6}};"""
    assert run(module(body), [[7] * ROW])[0, :7].tolist() == [1 - layout, layout, 0, layout, 1, 0, 0]


WAIT = "wait: mbarrier.try_wait.parity.shared.b64 p, [m], 0; @!p bra wait;"
EXPECT = "mbarrier.init.shared.b64 [m], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [m], 16;"
TX = "mbarrier::complete_tx::bytes"


@pytest.mark.parametrize(
    "copy",
    [
        f"cp.async.bulk.weak.shared::cta.global.{TX}.ignore_oob [s], [a], 16, 0, t, [m];",
        f"cp.async.bulk.relaxed.gpu.shared::cta.global.{TX}.b128 [s], [a], 16, [m];",
        f"cp.async.bulk.shared::cluster.global.{TX}.multicast::cluster::16b [s], [a], 16, [m], 1;",
        f"ld.global.b128 wide, [a]; st.async.shared::cluster.{TX}.b128 [s], wide, [m];",
    ],
)
def test_copies_to_shared_memory(run, copy):
    body = f"{EXPECT} {copy} {WAIT} ld.shared.v2.u64 {{d0, d1}}, [s]; st.global.v2.u64 [a+16], {{d0, d1}};"
    text = module(body, ".explicitcluster .reqnctapercluster 1")
    assert run(text, [range(ROW)])[0, :9].tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 8]


@pytest.mark.parametrize(
    ("copy", "result"),
    [
        ("cp.async.bulk.relaxed.sys.b128", 1),
        ("multimem.cp.async.bulk", 1),
        ("cp.reduce.async.bulk.relaxed.cta.add.u32", 3),
        ("cp.reduce.async.bulk.add.noftz.f32", 3),
        ("multimem.cp.reduce.async.bulk.add.u32", 3),
    ],
)
def test_copies_to_global_memory(run, copy, result):
    body = f"""st.shared.v4.u32 [s], {{1, 1, 1, 1}}; fence.proxy.async;
               {copy}.global.shared::cta.bulk_group [a], [s], 16; cp.async.bulk.commit_group;
               cp.async.bulk.wait_group 0;"""
    assert run(module(body), [[2] * ROW])[0, :5].tolist() == [result] * 4 + [2]


def test_allocation_classes(run):
    query = "tensormap.query.alloc_class_large.global.b1024 p, [a]; selp.u32 r{}, 1, 0, p;".format
    replace = "tensormap.replace.tile.{}.global.b1024".format
    body = f"""{replace("alloc_large")} [a]; {query(0)} {replace("global_address.alloc_same")}.b64 [a], 16; {query(1)}
               ld.global.u32 r3, [a+8]; {replace("global_address")}.b64 [a], 32; {query(2)}
               st.global.v4.u32 [a+16], {{r0, r1, r2, r3}};"""
    assert run(module(body), [[1] * ROW])[0, :8].tolist() == [32, 0, 1, 1, 1, 1, 0, 1 << 21 | 1]


def test_hints_fences_and_debugging_directives_change_no_result(run):
    body = """.local .u32 own; .pragma "mma_throughput";
              .loc 1 2 3
              .loc_intermediate 1 4 5
              prefetch.global.L1::32B.valid_addr [a]; ld.global.u32.proxy::readonly r0, [a+4];
              st.volatile.local.u32 [own], r0; fence.proxy.alias.release.sys; fence.proxy.alias.acquire.sys;
              fence.proxy.async::generic.release.sync_restrict::shared::cluster::read.cluster;
              fence.alias.sync_restrict::read.release.sys; ld.volatile.local.u32 r1, [own]; st.global.u32 [a], r1;"""
    source = """.nv_intermediate_source_section { .code_block { .ir_name: "TileIR" .sourceFileName: 1
                .source_begin\n } /* " # \n.source_end\n} }"""
    assert run(module(body, '.language "cuda c++", 7', source), [range(ROW)])[0, :2].tolist() == [1, 1]


def test_per_block_memory_comes_from_the_driver(ws):
    body = "mov.u64 d0, %perctamemoryoffset; st.u64 [a], d0;"
    text = ws.disassemble(ws.compile(module(body, ".minperctamemory 64")))
    assert all(part in text for part in ("c[0x0][0x1c0]", "c[0x0][0x1c8]", "SR_VIRTUALSMID", "SR_VIRTID"))


def test_scopes_reach_the_bulk_instructions(ws):
    for copy, suffix in ("cp.async.bulk.relaxed.cta.b128", "SM"), ("multimem.cp.reduce.async.bulk.add.u32", "SYS"):
        text = ws.disassemble(ws.compile(module(f"{copy}.global.shared::cta.bulk_group [a], [s], 16;")))
        assert re.search(rf"UBLK\S+\.STRONG\.{suffix} ", text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (module("clmad.lo.u64 d0, d0, d0, d0;").replace("9.5", "9.2"), "needs .version 9.3"),
        (module("add.u8x4 r0, r0, r0;"), "needs a GPU later than Hopper"),
        (module("", after=".nv_intermediate_source_section { .code_block {"), "Expected .ir_name"),
    ],
)
def test_what_is_refused_says_why(ws, text, message):
    with pytest.raises(ws.Error, match=message):
        ws.compile(text)


@pytest.mark.parametrize("version", ["9.1", "9.2", "9.3", "9.4", "9.5"])
def test_every_form_gets_the_verdict_of_the_newest_ptxas(built, monkeypatch, version):
    monkeypatch.setenv("PATH", str(other_releases.between("ptxas", *NEWEST)[-1].parent))
    probe = built("ptx-probe").path
    lines = compare.samples(probe, 6)
    newer = sorted(compare.our_errors(probe, compare.Target(), lines))
    assert len(newer) > 100
    assert compare.disagreements(probe, compare.Target(version), newer) == ([], [])
