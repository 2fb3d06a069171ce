"""Addresses of functions, offsets at the edge of what an instruction holds, and pointers that leave their space."""

import pytest
from small_kernels import MODULE

ALIASES = """.func (.reg .b32 r) f() { mov.u32 r, 1; ret; }
  .func (.reg .b32 r) h() { mov.u32 r, 2; ret; }
  .func (.reg .b32 r) g(); .alias g, f;
  .global .u64 table[3] = {f, h, g};"""


@pytest.mark.parametrize(
    "targets", [".calltargets f, h", ".calltargets g, h", ".calltargets f, g, h", ".callprototype (.reg .b32 _) _ ()"]
)
def test_an_alias_is_the_function_that_it_names(kernels, targets):
    body = f"""mov.u64 %d0, table; mad.wide.u32 %d0, %t, 8, %d0; ld.global.u64 %d0, [%d0];
      T: {targets}; call (%r0), %d0, (), T; st.global.u32 [%own], %r0;
      mov.u64 %d1, g; setp.eq.u64 %p0, %d0, %d1; selp.u32 %r0, 1, 0, %p0; st.global.u32 [%own+12], %r0;"""
    assert kernels.run(body, block=3, outside=ALIASES)[:6] == [1, 2, 1, 1, 0, 1]


@pytest.mark.parametrize("offset", [32744, 32752, 32760, 32768, -32768, -32776])
def test_a_wide_constant_load_at_the_edge_of_its_offset(kernels, offset):
    place = 32800 if offset > 0 else 16
    table = f".const .align 16 .u32 table[8204] = {{{', '.join(map(str, range(8204)))}}};"
    body = f"""mov.u32 %r0, table; add.u32 %r0, %r0, %n; ld.const.v4.u32 {{%r1, %r2, %r3, %r4}}, [%r0+{offset}];
      st.global.v4.u32 [%m], {{%r1, %r2, %r3, %r4}};"""
    assert kernels.run(body, n=place - offset, outside=table)[:4] == [place // 4 + i for i in range(4)]


EIGHT = "{%f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7}"


@pytest.mark.parametrize(
    "access",
    [
        f"wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%m], {EIGHT}, %n;",
        f"wmma.store.d.sync.aligned.col.m16n16k16.f32 [%m], {EIGHT}, %n;",
        f"wmma.load.c.sync.aligned.row.m16n16k16.global.f32 {EIGHT}, [%m], %n; st.global.f32 [%own], %f0;",
    ],
)
def test_the_rows_of_a_matrix_may_lie_4_gib_apart(kernels, ws, access):
    with pytest.raises(ws.Error, match=f"at byte {2**32 * (2 if '.col' in access else 1)} "):
        kernels.run("".join(f"mov.f32 %f{i}, 1.0;" for i in range(8)) + access, n=2**30)


NARROWED = "cvt.u32.u64 %r3, %d2; cvt.s64.s32 %d2, %r3;"


@pytest.mark.parametrize(
    "distance",
    [
        f"mapa.u64 %d1, %d0, %r1; sub.s64 %d2, %d1, %d0; {NARROWED}",
        "sub.s32 %r3, %r1, %r0; mul.wide.s32 %d2, %r3, 0x1000000;",
        "mov.u32 %r4, tile; mapa.shared::cluster.u32 %r3, %r4, %r1; sub.s32 %r3, %r3, %r4;"
        "st.volatile.shared.u32 [tile+4], %r3; ld.volatile.shared.s32 %d2, [tile+4];",
    ],
    ids=["mapa", "ranks", "memory"],
)
def test_a_word_can_carry_a_shared_pointer_to_another_block(kernels, distance):
    meet = "barrier.cluster.arrive; barrier.cluster.wait;"
    body = f"""mov.u32 %r0, %cluster_ctarank; xor.b32 %r1, %r0, 1; add.u32 %r2, %r0, 100; st.shared.u32 [tile], %r2;
      {meet} cvta.shared.u64 %d0, tile; {distance} add.s64 %d0, %d0, %d2; ld.u32 %r2, [%d0];
      mad.wide.u32 %m, %r0, 4, %m; st.global.u32 [%m], %r2; {meet}"""
    assert kernels.run(body, block=1, grid=2, directives=".reqnctapercluster 2")[:2] == [101, 100]


def test_the_distance_between_two_pointers_can_carry_one_to_the_other_s_space(kernels):
    body = """cvta.shared.u64 %d0, tile; sub.s64 %d2, %m, %d0; mov.b64 {%r0, %r1}, %d2;
      cvt.u64.u32 %d1, %r0; mul.wide.u32 %d2, %r1, 65536; shl.b64 %d2, %d2, 16;
      add.s64 %d0, %d0, %d1; add.s64 %d0, %d0, %d2; st.u32 [%d0], 7;"""
    assert kernels.run(body, block=1)[0] == 7


@pytest.mark.parametrize("kind", ["u8", "u16", "u32", "u64"])
def test_a_kernel_s_parameter_is_refused_as_an_argument(warpsmith_ptxas, tmp_path, kind):
    outside = f".func f(.param .{kind} x) {{ ret; }}"
    text = MODULE.format(target="sm_90a", outside=outside, directives="", body="call f, (b);")
    (tmp_path / "k.ptx").write_text(text.replace(".param .u32 n", f".param .u32 n, .param .u8 a, .param .{kind} b"))
    done = warpsmith_ptxas("-arch=sm_90a", "k.ptx", cwd=tmp_path, status=255)
    assert "line 9" in done.stderr
    assert "'b'" in done.stderr


EDGES = [
    sign * (1 << bits) + step for bits in (11, 12, 15, 19, 20, 23, 24, 30) for sign in (1, -1) for step in (-16, 0)
]
SHARED = "mov.u32 %r0, tile; mad.lo.u32 %r0, %n, {back}, %r0;"
GLOBAL = "mad.wide.s32 %d0, %n, {back}, %m;"
ADD_SHARED = "ld.shared.u32 %r1, [tile]; st.shared.u32 [tile], 0; add.u32 %r9, %r9, %r1;"
ADD_GLOBAL = "ld.global.u32 %r1, [%m]; st.global.u32 [%m], 0; add.u32 %r9, %r9, %r1;"
ADD = "add.u32 %r9, %r9, %r1;"
# Each adds 1 to %r9, through an address whose base lies `at` bytes before its object.
ACCESSES = {
    "st.global": f"{GLOBAL} st.global.v4.u32 [%d0+{{at}}], {{{{%n, %n, %n, %n}}}}; {ADD_GLOBAL}",
    "st": f"{GLOBAL} st.u32 [%d0+{{at}}], 1; {ADD_GLOBAL}",
    "red.global": f"{GLOBAL} red.global.add.u32 [%d0+{{at}}], 1; {ADD_GLOBAL}",
    "atom.cas": f"{GLOBAL} atom.cas.b32 %r1, [%d0+{{at}}], 0, 1; {ADD_GLOBAL}",
    "atom.cas.b16": f"{GLOBAL} atom.global.cas.b16 %h0, [%d0+{{at}}], 0, 1; {ADD_GLOBAL}",
    "st.shared": f"{SHARED} st.shared.u32 [%r0+{{at}}], 1; {ADD_SHARED}",
    "atom.shared": f"{SHARED} atom.shared.exch.b32 %r1, [%r0+{{at}}], 1; {ADD_SHARED}",
    "atom.shared.u64": f"{SHARED} atom.shared.add.u64 %d1, [%r0+{{at}}], 1; {ADD_SHARED}",
    "st.shared::cluster": f"{SHARED} st.shared::cluster.u32 [%r0+{{at}}], 1; {ADD_SHARED}",
    "st.local": "mov.u32 %r0, own; mad.lo.u32 %r0, %n, {back}, %r0; st.local.u32 [%r0+{at}], 1;"
    f"ld.local.u32 %r1, [own]; st.local.u32 [own], 0; {ADD}",
    "ld.const": f"mov.u32 %r0, one; mad.lo.u32 %r0, %n, {{back}}, %r0; ld.const.u32 %r1, [%r0+{{at}}]; {ADD}",
    "cp.async": f"{GLOBAL} {SHARED} st.global.u32 [%m], 1; cp.async.ca.shared.global [%r0+{{at}}], [%d0+{{at}}], 4;"
    f"cp.async.wait_all; {ADD_SHARED}",
    "mbarrier": f"{SHARED} mbarrier.init.shared.b64 [%r0+{{at}}], 1; mbarrier.arrive.shared.b64 %d1, [%r0+{{at}}];"
    f"mbarrier.test_wait.shared.b64 %p0, [tile], %d1;"
    f"mbarrier.inval.shared.b64 [%r0+{{at}}]; selp.u32 %r1, 1, 0, %p0; {ADD}",
}


@pytest.mark.parametrize("access", ACCESSES.values(), ids=ACCESSES)
def test_an_offset_on_either_side_of_a_field_s_limit(kernels, access):
    if "cluster" in access:
        kernels.skip_ptxas("ptxas lets the offset carry into the high word")
    body = ".local .align 16 .b8 own[16]; mov.u32 %r9, 0; st.shared.u64 [tile], 0;"
    body += "".join(access.format(at=at, back=-at) for at in EDGES) + "st.global.u32 [%m+64], %r9;"
    assert kernels.run(body, n=1, block=1, outside=".const .u32 one = 1;")[16] == len(EDGES)
