"""Textures, surfaces and im2col. Only the driver can set them up: see tests/system/test_images_on_gpu.py."""

from collections.abc import Iterator

from ..program import each, program, run
from ..suite import Case, Proof
from . import asynchronous

# x0 is a handle that all threads share, and x1 one of two. o10 to o12 are floats from -8 to 8 and o20 to o22 their
# sizes as integers, o13 is a layer, and o14 and o15 are small offsets.
START = "ld.global.b64 x0, [memory]; ld.global.b64 x1, [memory + 8]; selp.b64 x1, x0, x1, p0;\n"
START += "".join(
    f"cvt.rn.f32.s32 o1{i}, r{i}; mul.f32 o1{i}, o1{i}, 0f31800000;\n"
    f"abs.f32 o2{i}, o1{i}; cvt.rzi.s32.f32 o2{i}, o2{i};\n"
    for i in range(3)
)
START += "and.b32 o13, r3, 3; shr.s32 o14, r4, 29; shr.s32 o15, r5, 29;\n"

TEXELS = "{o0, o1, o2, o3}"
KEEP = "=> o0, o1, o2, o3;"

# The coordinates of each geometry, with # for the digit that says whether they are floats, and an offset.
GEOMETRIES = {
    "1d": ("{o#0}", "{o14}"),
    "2d": ("{o#0, o#1}", "{o14, o15}"),
    "3d": ("{o#0, o#1, o#2, o#2}", "{o14, o15, o14, o14}"),
    "a1d": ("{o13, o#0}", "{o14}"),
    "a2d": ("{o13, o#0, o#1, o#1}", "{o14, o15}"),
    "cube": ("{o#0, o#1, o#2, o#2}", ""),
    "acube": ("{o13, o#0, o#1, o#2}", ""),
}


def filtered(geometry: str) -> str:
    coordinates, offset = GEOMETRIES[geometry]
    place = f"[(x0|x1), {coordinates.replace('#', '1')}]"
    options = f"(|, {offset})" if offset else ""
    body = each(f"tex(|.base).{geometry}.v4.f32.f32 {TEXELS}, {place}{options}; {KEEP}")
    body += each(f"(|@p1 )tex.level.{geometry}.v4.f32.f32 {TEXELS}, {place}, o12{options}; {KEEP}")
    body += each(f"tex.{geometry}.v2.f16x2.f32 {{o0, o1}}, {place}; => o0, o1;")
    body += each(f"tex.{geometry}.v4.f16.f32 {{g0, g1, g2, g3}}, {place}; => g0, g1, g2, g3;")
    body += each(f"tex.{geometry}.v4.f32.f32 {TEXELS}&q0, {place}; => o0, q0;")

    slope = "{o11}" if "1d" in geometry else "{o11, o12}" if "2d" in geometry else "{o11, o12, o10, o10}"
    body += each(f"(|@p1 )tex.grad.{geometry}.v4.f32.f32 {TEXELS}, {place}, {slope}, {slope}{options}; {KEEP}")
    body += each(f"tex.grad.{geometry}.v4.f16.f32 {{g0, g1, g2, g3}}&q0, {place}, {slope}, {slope}; => g0, g3, q0;")
    return body + each("txq(.width.b32 o0, [x0]|.height.b32 o0, [x1]|.level.depth.b32 o0, [x0], 0); => o0;")


def compared(geometry: str) -> str:
    coordinates, offset = GEOMETRIES[geometry]
    options = f"(|, {offset})" if offset else ""
    operands = f"{geometry}.v4.f32.f32 {TEXELS}, [x0, {coordinates.replace('#', '1')}]"
    slope = "{o11, o12}" if offset else "{o11, o12, o10, o10}"
    return each(f"(tex|tld4.r).{operands}{options}, o12; {KEEP}") + each(
        f"tex.grad.{operands}, {slope}, {slope}{options}, o12; {KEEP}"
    )


def fetched(geometry: str) -> str:
    coordinates, offset = GEOMETRIES[geometry]
    place = f"[(x0|x1), {coordinates.replace('#', '2')}]"
    body = each(f"tex.{geometry}.v4.(f32|u32).s32 {TEXELS}, {place}(|, {offset}); {KEEP}")
    return body + each(f"tex.level.{geometry}.v4.f32.s32 {TEXELS}, {place}, 0; {KEEP}")


def gathered(geometry: str) -> str:
    coordinates, offset = GEOMETRIES[geometry]
    options = f"(|, {offset})" if offset else ""
    return each(
        f"tld4.(r|g|b|a).{geometry}.v4.f32.f32 {TEXELS}, [x1, {coordinates.replace('#', '1')}]{options}; {KEEP}"
    )


def surface(geometry: str) -> str:
    """Each thread has eight bytes of its own, or for a formatted store the texel that two of them share."""
    body = "shl.b32 o20, t, 3; and.b32 o30, o20, 0xf0; shr.u32 o40, t, 1; and.b32 o22, o22, 3;\n"
    place, whole, texel = (
        f"[x1, {GEOMETRIES[geometry][0].replace('#0', x).replace('#', '2')}]" for x in ("20", "30", "40")
    )
    look = f"bar.sync 0; suld.b.{geometry}.v4.b32.trap {TEXELS}, {whole}; {KEEP} bar.sync 0;"
    body += each(f"suld.b.{geometry}(|.cg|.cs).b32.(trap|clamp|zero) {{o0}}, {place}; => o0;")
    body += each(f"suld.b.{geometry}.v4.(b8|b16).trap {{g0, g1, g2, g3}}, {place}; => g0, g3;")
    body += f"suld.b.{geometry}.b64.trap {{x2}}, {place}; => x2;\n"
    for kind, data in (("b8", "h0"), ("v2.b16", "h1, h2"), ("cg.b32", "r7"), ("v2.b32", "r8, r9")):
        body += f"sust.b.{geometry}.{kind}.trap {place}, {{{data}}}; {look}\n"
    if not geometry.startswith("a"):
        body += each(f"sured.b.(add.{geometry}.u32|min.{geometry}.s32|and.{geometry}.b32).trap {place}, r6; {look}")
        body += f"sust.p.{geometry}.v4.b32.trap {texel}, {{o40, o40, 1, 2}}; {look}\n"
    return (
        body + each("suq.(width|height|depth).b32 o0, [x0]; => o0;") + each("istypep.(texref|surfref) q0, w0; => q0;")
    )


def image_columns(rank: int) -> Case:
    """The memory holds the tensor's map. Eight pixels of eight words are loaded from a corner."""
    inner = rank - 2
    body = (
        asynchronous.START
        + asynchronous.initialise(1)
        + "@!q3 bra issued; mov.b16 g0, 1; mov.b16 g1, 2; mov.b16 g2, 3;\n"
    )
    corner, offsets = f"[memory, {{0, {'-1, ' * inner}0}}]", f"{{{run('g', inner)}}}"
    body += f"cp.async.bulk.prefetch.tensor.{rank}d.L2.global.im2col {corner}, {offsets};\n"
    body += "mbarrier.arrive.expect_tx.shared.b64 _, [o21], 256;\n"
    body += f"cp.async.bulk.tensor.{rank}d.shared::cluster.global.im2col.{asynchronous.COMPLETES}"
    body += f" [o20], {corner}, [o21], {offsets};\nissued: {asynchronous.wait()}"
    body += "mad.lo.u32 o0, t, 8, o20; ld.shared.b64 x0, [o0]; => x0;\n"
    return program(f"im2col-{rank}d", body, proof=Proof.ON_ITS_OWN)


def reference() -> Case:
    body = "tex.1d.v4.f32.s32 {o0, o1, o2, o3}, [KERNEL_line, {t}]; => o0, o3;\n"
    body += (
        "mov.u64 x0, KERNEL_line; istypep.texref q0, x0; tex.1d.v4.f32.s32 {o0, o1, o2, o3}, [x0, {3}]; => q0, o1;\n"
    )
    return program("reference", body, before=".global .texref KERNEL_line;", proof=Proof.ON_ITS_OWN)


def programs() -> Iterator[tuple[str, Case]]:
    """Each with its geometry."""
    for geometry in GEOMETRIES:
        bodies = {"tex": filtered(geometry)}
        if "cube" not in geometry:
            bodies |= {"tex-integer": fetched(geometry), "surface": surface(geometry)}
        if geometry in ("2d", "a2d", "cube", "acube"):
            bodies["tld4"] = gathered(geometry)
            bodies["tld4-depth"] = compared(geometry)
        for name, body in bodies.items():
            yield geometry, program(f"{name}-{geometry}", START + body, proof=Proof.ON_ITS_OWN)
    yield from ((f"{rank}d", image_columns(rank)) for rank in (3, 4, 5))
    yield "1d", reference()


def cases(thorough: bool) -> Iterator[Case]:
    yield from (case for _, case in programs())
    samples = each(f"tex.(2dms|a2dms).v4.f32.s32 {TEXELS}, [x0, {{o13, o20, o21, o22}}]; {KEEP}")
    common = "channel_data_type|channel_order|array_size"
    sampling = "normalized_coords|num_mipmap_levels|num_samples|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2"
    queries = each(f"txq.({common}|{sampling}).b32 o0, [x0]; => o0;")
    queries += each(f"suq.({common}|memory_layout).b32 o0, [x1]; => o0;")
    yield program("tables", START + queries, proof=Proof.ASSEMBLED)  # see tests/system/test_directives.py
    yield program("multisample", START + samples, proof=Proof.ASSEMBLED)
