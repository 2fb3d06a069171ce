"""Declarations that few programs use, against ptxas: by their results where they can run, else by the cubin."""

import re
import struct

import numpy as np
import pytest
from cuda_driver import CudaError, Driver

UNSIGNED, READ_AS_INTEGER = 3, 1
INDEPENDENT = "sm_90, texmode_independent"
TEXTURE = ["channel_data_type", "channel_order", "array_size", "normalized_coords", "num_mipmap_levels", "num_samples"]
SAMPLER = ["filter_mode", "addr_mode_0", "addr_mode_1", "addr_mode_2"]
SURFACE = ["channel_data_type", "channel_order", "array_size", "memory_layout"]


def module(before, body, target="sm_90", version="9.0", more="", directives=""):
    return (
        f".version {version}\n.target {target}\n{'.address_size 64' * (version >= '2.3')}\n{before}\n"
        f".visible .entry k(.param .u64 out{more}) {directives} {{\n"
        ".reg .b32 r<9>; .reg .f32 f<9>; .reg .b64 a, x<4>; .reg .pred p; ld.param.u64 a, [out];\n"
        f"{body}\nret; }}\n"
    )


@pytest.fixture
def both(ptxas, warpsmith_ptxas, nvlink, tmp_path):
    """ptxas's cubin, and then ours. With -c they are linked."""

    def both(text, *flags):
        (tmp_path / "in.ptx").write_text(text)
        cubins = []
        for compiler, own in ((ptxas, []), (warpsmith_ptxas, ["--validate"])):
            compiler("-arch=sm_90", *own, *flags, "in.ptx", "-o", "out.cubin", cwd=tmp_path)
            if "-c" in flags:
                nvlink(
                    "-arch=sm_90",
                    (tmp_path / "out.cubin").rename(tmp_path / "in.cubin"),
                    "-o",
                    "out.cubin",
                    cwd=tmp_path,
                )
            cubins.append((tmp_path / "out.cubin").read_bytes())
        return cubins

    return both


@pytest.fixture
def results(ws, both, on):
    """What k leaves in an array that starts as `words`. Both compilers must agree."""

    def results(text, words, *flags, **launch):
        arrays = [np.array(words, np.uint32) for _ in range(2)]
        for cubin, array in zip(both(text, *flags), arrays, strict=True):
            ws.run(cubin, array, kernel="k", on=on, **launch)
        assert arrays[1].tolist() == arrays[0].tolist()
        return arrays[1].tolist()

    return results


@pytest.mark.parametrize("flags", [[], ["-c"]])
def test_addresses_in_packed_data(results, flags):
    targets = ["generic(g)+4", "generic(c)", "f"]
    packed = ", ".join(f"{0xFF << 8 * i:#x}({target})" for target in targets for i in range(8))
    before = ".global .u32 g[2] = {1, 2}; .const .u32 z = 0, c = 3; .func (.reg .b32 r) f() { mov.b32 r, 4; ret; }"
    before += f".global .u8 packed[] = {{9, {packed}}};"
    body = "prototype: .callprototype (.reg .b32 _) _ ();"
    for n, use in enumerate(["ld.u32 r0, [x0];"] * 2 + ["call (r0), x0, prototype;"]):
        for i in reversed(range(8)):
            body += f"ld.volatile.global.u8 x1, [packed+{1 + 8 * n + i}]; shl.b64 x0, x0, 8; or.b64 x0, x0, x1;\n"
        body += f"{use} st.u32 [a+{4 * n}], r0;"
    assert results(module(before, "mov.u64 x0, 0;" + body), [0] * 3, *flags) == [2, 3, 4]


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-c"]])
@pytest.mark.parametrize("recursion", ["", "call (s), sum, (m, more); ld.param.u32 t, [s]; add.u32 v, v, t;"])
def test_a_variadic_function(results, flags, recursion):
    before = f""".visible .func (.param .u32 r) sum(.param .u32 n, .param .align 8 .b8 rest[]) {{
  .reg .b32 v, t, i; .reg .b64 q; .reg .pred p; .param .u32 s, m; .param .align 8 .b8 more[4];
  ld.param.u32 i, [n]; mov.u64 q, rest; mov.u32 v, 0; setp.lt.u32 p, i, 2; @p bra next;
  st.param.u32 [m], 1; st.param.u32 [more], 1000; {recursion}
next: setp.eq.u32 p, i, 0; @p bra done;
  ld.local.u32 t, [q]; add.u32 v, v, t; add.u64 q, q, 4; sub.u32 i, i, 1; bra next;
done: st.param.u32 [r], v; ret; }}"""
    body = ""
    for at, count in enumerate([0, 1, 20, 3]):
        stores = "".join(f"st.param.u32 [rest+{4 * i}], {i + 1};" for i in range(count))
        body += f"{{ .param .u32 n, r; .param .align 8 .b8 rest[{4 * count or 4}]; st.param.u32 [n], {count}; {stores}"
        body += f"call (r), sum, (n{', rest' * (count > 0)}); ld.param.u32 r0, [r]; st.u32 [a+{4 * at}], r0; }}\n"
    extra = 1000 * bool(recursion)
    assert results(module(before, body), [9] * 4, *flags) == [0, 1, 210 + extra, 6 + extra]


def test_an_extern_variable_that_nobody_defines_is_zero(results):
    body = "ld.global.u32 r0, [g]; ld.const.u32 r1, [c]; st.v2.u32 [a], {r0, r1};"
    assert results(module(".extern .global .u32 g; .extern .const .u32 c;", body), [1, 1]) == [0, 0]


def test_a_constant_of_128_bits_has_zeros_above(results):
    body = "st.b128 [a], -2; .reg .b128 old; atom.exch.b128 old, [a+16], 3;"
    assert results(module("", body), [1] * 8) == [2**32 - 2, 2**32 - 1, 0, 0, 3, 0, 0, 0]


@pytest.mark.parametrize("declaration", [".global {} .u32 g;", ".func {} g() {{ ret; }}"])
def test_unified_addresses_are_refused(ws, declaration):
    with pytest.raises(ws.Error, match="line 4.*'g' is .unified"):
        ws.compile(module(declaration.format(".attribute(.unified(1, 2))"), ""), "-c")


def test_the_grid_may_count_clusters(results):
    body = "mov.u32 r0, %ctaid.x; mad.wide.u32 a, r0, 4, a; mov.u32 r1, %nctaid.x; st.u32 [a], r1;"
    text = module("", body, directives=".blocksareclusters .reqntid 32 .reqnctapercluster 2")
    assert results(text, [0] * 7, grid=3, block=32) == [6] * 6 + [0]


@pytest.mark.parametrize(("version", "target"), [("1.4", "sm_13"), ("2.3", "sm_13"), ("3.0", "sm_20")])
def test_old_modules_imply_modifiers(results, version, target):
    lines = [f"{op}.f32 f0, f1, f1;" for op in ("add", "min", "max", "div.full", "div.approx")]
    lines += [f"{op}.f32 f0, f1;" for op in ("abs", "neg", "sqrt.approx", "lg2.approx", "cvt.rpi.f32", "cvt.sat.f32")]
    lines += ["mul.f32 f0, f1, f2;", "mad.f32 f0, f1, f2, f1;", "set.gt.f32.f32 f0, f1, 0.0;"]
    lines += ["setp.gt.f32 p, f1, 0.0; selp.f32 f0, 1.0, 2.0, p;", "slct.f32.f32 f0, 1.0, 2.0, f3;"]
    lines += ["cvt.f64.f32 x0, f1; mov.b64 {r0, f0}, x0;", "cvt.rpi.s32.f32 r0, f1; mov.b32 f0, r0;"]
    body = "ld.global.f32 f1, [a]; ld.global.f32 f2, [a+4]; ld.global.f32 f3, [a+8];"
    body += "".join(f"{line} st.global.f32 [a+{4 * i}], f0;\n" for i, line in enumerate(lines))
    words = [5, 0x50000000, 0x80000005] + [0] * len(lines)
    assert results(module("", body, target, version), words)[0] == (0 if target == "sm_13" else 10)


def described(ws, cubin):
    """What the loader is told of images and of the driver's functions, without the names of parameters."""
    pattern = r"\.(?:texture|sampler|surface|independent_samplers|param|handle|relocation \w+ (?:\.nv|__cuda|cuda)).*"
    return {re.sub(r"\$k\$(\w+)\$\d+", r"\1", line) for line in re.findall(pattern, ws.disassemble(cubin))}


LOOKUP = "ld.u32 r0, [a]; tex.1d.v4.u32.s32 {{r0, r1, r2, r3}}, [{}, {{r0}}]; st.u32 [a], r0;"
SLOPE = "{f0, f0, f0, f0}"
GRADIENT = "ld.u64 x0, [a]; tex.grad.cube.v4.u32.f32 {{r0, r1, r2, r3}}, [{}, {s}], {s}, {s}, f0; st.u32 [a], r0;"
SAMPLERS = ".global .texref t; .global .samplerref u = {addr_mode_1 = clamp_to_border, filter_mode = linear};"
SAMPLERS += ".global .samplerref unused = {force_unnormalized_coords = 1};"
ALLOCA = "ld.u64 x1, [a+8]; alloca.u64 x1, x1; st.u64 [a+8], x1;"
GRAPH = ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);"
IMAGES = {
    "reference": module(".global .texref t, unused;", LOOKUP.format("t")),
    "old": module(
        ".tex .u32 t;",
        LOOKUP.format("t").replace(".u32 r0, [a]", ".global.u32 r0, [a]").replace("st.", "st.global."),
        "sm_13",
        "1.4",
    ),
    "parameters": module("", LOOKUP.format("t"), more=", .param .surfref s, .param .texref t, .param .u32 n"),
    "sampler": module(SAMPLERS, LOOKUP.format("t, u"), INDEPENDENT),
    "passed-sampler": module("", LOOKUP.format("t, u"), INDEPENDENT, more=", .param .texref t, .param .samplerref u"),
    "gradient": module("", ALLOCA + GRADIENT.format("x0", s=SLOPE)),
    "sampler-gradient": module(SAMPLERS, GRADIENT.format("t, u", s=SLOPE), INDEPENDENT),
    "graph": module(GRAPH, "call cudaGraphSetConditional, (a, 1);"),
}


@pytest.mark.parametrize("command", [*IMAGES, *(f"{name} -c" for name in IMAGES if name != "old")])
def test_the_loader_is_told_what_ptxas_tells_it(ws, both, command):
    name, *flags = command.split()
    theirs, ours = both(IMAGES[name], *flags)
    assert len(described(ws, theirs)) > 1 and described(ws, ours) == described(ws, theirs)
    assert described(ws, ws.assemble(ws.disassemble(ours))) == described(ws, ours)


@pytest.mark.parametrize("target", ["sm_90", INDEPENDENT])
def test_queries_read_where_ptxas_reads(ws, both, target):
    def place(cubin):
        text = ws.disassemble(cubin)
        offset = re.search(r"(?:IMAD R\d+, R\d+, R\d+, |LDG.*\+)(0x\w+)", text.replace(".reuse", ""))
        return (
            re.findall(r"\.nv\S+DescSize", text),
            re.search(r"c\[0x0\]\[(0xf[08]|0x100)\]", text)[1],
            offset and offset[1],
        )

    queries = TEXTURE + SAMPLER + ["force_unnormalized_coords"] * (target == INDEPENDENT)
    for query in [f"txq.{name}" for name in queries] + [f"suq.{name}" for name in SURFACE]:
        theirs, ours = both(module("", f"ld.u64 x0, [a]; {query}.b32 r0, [x0]; st.u32 [a], r0;", target))
        assert place(ours) == place(theirs), query


def test_a_kernel_lists_only_the_functions_that_it_calls(both, cuobjdump, tmp_path):
    before = GRAPH + ".extern .func free(.param .b64 p); .visible .entry other() { call free, (0); }"
    both(module(before, "call cudaGraphSetConditional, (a, 1);"))
    lists = re.findall(r"externs:(.*)", cuobjdump("-elf", tmp_path / "out.cubin").stdout)
    assert [re.findall(r"(\w+)\(", names) for names in lists] == [["free"], ["cudaGraphSetConditional"]]


def test_the_driver_loads_what_it_loads_from_ptxas(both):
    """CUDA's has no tables to query, no named samplers and no images as parameters: those are for OpenCL."""
    gpu = Driver()

    def outcome(cubin):
        try:
            return bool(gpu.kernel(cubin, "k"))
        except CudaError as error:
            return str(error)

    query = module("", "ld.u64 x0, [a]; txq.filter_mode.b32 r0, [x0]; st.u32 [a], r0;")
    for text in [query, *IMAGES.values()]:
        theirs, ours = both(text)
        assert outcome(ours) == outcome(theirs), text


def test_a_linked_reference_reads_its_texture(both):
    gpu = Driver()
    loaded = gpu.make("cuModuleLoadData", both(IMAGES["reference"], "-c")[1])
    gpu.write(texels := gpu.allocate(512), struct.pack("<I", 42))
    gpu.call("cuTexRefSetFormat", texture := gpu.make("cuModuleGetTexRef", loaded, b"t"), UNSIGNED, 4)
    gpu.call("cuTexRefSetFlags", texture, READ_AS_INTEGER)
    gpu.make("cuTexRefSetAddress_v2", texture, texels, 512)
    gpu.launch(gpu.make("cuModuleGetFunction", loaded, b"k"), out := gpu.allocate(4), threads=1)
    assert gpu.read(out, 1) == [42]
