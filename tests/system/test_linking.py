"""Objects from -c, linked by nvlink with each other and with ptxas's. ptxas's alone give the results to expect."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

SOURCES = Path(__file__).with_name("linking")
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


@pytest.fixture
def link(nvlink, ptxas, warpsmith_ptxas, tmp_path):
    """Gives the cubin of some modules. `ours` says of each whether Warpsmith compiles it."""

    def link(modules, ours, *flags):
        objects = [tmp_path / f"{i}.cubin" for i in range(len(modules))]
        for text, is_ours, path in zip(modules, ours, objects, strict=True):
            path.with_suffix(".ptx").write_text(text)
            command = "-arch=sm_90", "-c", *flags, path.with_suffix(".ptx"), "-o", path
            warpsmith_ptxas("--validate", *command) if is_ours else ptxas(*command)
        done = nvlink("-arch=sm_90", *objects, "-o", tmp_path / "linked.cubin")
        assert all("Stack size" in line for line in done.stderr.splitlines())  # recursion is worth a warning
        return (tmp_path / "linked.cubin").read_bytes()

    return link


@pytest.fixture(scope="module")
def program_modules(nvcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    nvcc("-arch=sm_90", "-rdc=true", "-ptx", "-lineinfo", SOURCES / "kernel.cu", SOURCES / "library.cu", cwd=folder)
    return [(folder / name).read_text() for name in ("kernel.ptx", "library.ptx")]


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-lineinfo", "--maxrregcount=32"]])
def test_a_program_in_two_files(ws, link, program_modules, on, flags, capfd):
    def run(cubin, seed):
        out = np.zeros((64, 16), np.int32)
        ws.run(cubin, out, block=64, shared=256, on=on, seed=seed)
        return out.tolist()

    expected = run(link(program_modules, [False, False]), 0)
    assert expected[9][2] == 243 and expected[9][6] == sum(range(64))
    for seed, ours in enumerate([(True, True), (True, False), (False, True)]):
        assert run(link(program_modules, ours, *flags), seed) == expected, ours
    assert on == "gpu" or capfd.readouterr().out == "linked 243\n" * 4


class Value:
    """A random parameter or result."""

    def __init__(self, rng, unusual=False):
        self.alignment = rng.choice([1, 2, 4, 4, 8, 8, 16] + [64] * unusual)
        self.size = self.alignment * rng.randint(1, rng.choice([2, 60 // self.alignment + 1]))
        self.scalar = rng.choice([None, None, "b32", "f32", "b64", "f64"])
        if self.scalar:
            self.size = self.alignment = int(self.scalar[1:]) // 8

    def declare(self, name):
        return (
            f".param .{self.scalar} {name}"
            if self.scalar
            else f".param .align {self.alignment} .b8 {name}[{self.size}]"
        )

    def each_piece(self, name, statement):
        width = min(self.alignment, 4)
        return "".join(statement.format(f"b{8 * width}", f"[{name}+{at}]") for at in range(0, self.size, width))


def random_calls(rng, count, unusual):
    """A module of functions that hash their arguments into their results, and one with a kernel that calls them.

    `unusual` adds arguments that are aligned beyond the stack, and an alloca that must outlive the calls.
    """
    write, read = "mad.lo.u32 x, x, 69069, 1; st.param.{} {}, x;\n", "ld.param.{} y, {}; mad.lo.u32 x, x, 31, y;\n"
    functions = declarations = calls = ""
    for i in range(count):
        result, parameters = Value(rng), {f"p{n}": Value(rng, unusual) for n in range(rng.randint(0, 9))}
        head = f".func ({result.declare('r')}) f{i}({', '.join(p.declare(name) for name, p in parameters.items())})"
        body = "".join(p.each_piece(name, read) for name, p in parameters.items()) + result.each_piece("r", write)
        functions += f".visible {head} {{ .reg .b32 x, y; mov.b32 x, {i};\n{body} ret; }}\n"
        declarations += f".extern {head};\n"
        arguments = "".join(f"{p.declare(name)};{p.each_piece(name, write)}" for name, p in parameters.items())
        call = f"{result.declare('r')}; call (r), f{i}, ({', '.join(parameters)});"
        calls += f"{{ {arguments} {call} {result.each_piece('r', read)} st.u32 [a+{4 * i}], x; }}\n"
    start = ".reg .b32 x, y; .reg .b64 a; ld.param.b64 a, [out]; ld.u32 x, [a];"
    if unusual:
        start += ".reg .b64 own; alloca.u64 own, 24; st.local.u32 [own], 7;"
        calls += "ld.local.u32 y, [own]; add.u32 x, x, y; st.u32 [a], x;"
    return f"{HEADER}{declarations}.visible .entry k(.param .b64 out) {{ {start}\n{calls} }}", HEADER + functions


@pytest.mark.parametrize("seed", range(3))
def test_arguments_go_where_ptxas_puts_them(ws, link, on, seed):
    modules, results = random_calls(random.Random(seed), 30, unusual=seed == 2), []
    for ours in itertools.product([False, True], repeat=2):
        ws.run(link(modules, ours), out := np.ones(30, np.uint32), on=on)
        results.append(out.tolist())
    assert len(set(results[0])) == 30 and results == [results[0]] * 4


def test_strong_definitions_win_and_aliases_link(ws, link, on):
    def function(linkage, name, value):
        return f"{linkage} .func (.param .b32 r) {name}() {{ st.param.b32 [r], {value}; ret; }}\n"

    calls = "".join(
        f"{{ .param .b32 r; call (r), {name}, (); ld.param.b32 x, [r]; st.u32 [a+{4 * i}], x; }}"
        for i, name in enumerate(["f", "other"])
    )
    kernel = f".visible .entry k(.param .b64 out) {{ .reg .b32 x; .reg .b64 a; ld.param.b64 a, [out]; {calls} }}"
    first = HEADER + function(".weak", "f", 1) + ".extern .func (.param .b32 r) other();\n" + kernel
    alias = ".visible .func (.param .b32 r) other();\n.alias other, g;\n"
    second = HEADER + function(".visible", "f", 2) + function(".visible", "g", 3) + alias
    ws.run(link([first, second], [True, True]), out := np.zeros(2, np.uint32), on=on)
    assert list(out) == [2, 3]


def test_a_function_keeps_to_its_callers_registers(ws, link):
    loads = "".join(f"ld.volatile.global.u32 r{i}, [a+{4 * i}];" for i in range(100))
    stores = "".join(f"st.volatile.global.u32 [a+{4 * i}], r{99 - i};" for i in range(100))
    start = "(.param .b64 p) {} {{ .reg .b64 a; .reg .b32 r<100>; ld.param.b64 a, [p];"
    call = ".param .b64 q; st.param.b64 [q], a; call f, (q);"
    text = f"{HEADER}.weak .func f{start.format('')}{loads}{stores} ret; }}\n"
    text += f".visible .entry k{start.format('.maxntid 1024')}{call} }}"
    cubin = link([text], [True])
    ws.run(cubin, words := np.arange(100, dtype=np.uint32), on="cpu")
    assert ws.kernels(cubin)["k"].registers <= 64 and list(words) == list(reversed(range(100)))


def test_nvcc_builds_with_the_device_runtime(warpsmith, nvcc, tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }\nint main() {}"
    )
    done = warpsmith("exec", "--no-cache", "--", nvcc.path, "-arch=sm_90", "-rdc=true", "k.cu", "-o", "k", cwd=tmp_path)
    assert "compiled 1 module" in done.stderr and (tmp_path / "k").exists()


def test_common_variables_take_the_largest_size(ws, link, on):
    body = "st.global.u32 [c+12], 5; ld.volatile.global.u32 x, [c+12]; st.u32 [a], x;"
    kernel = f".visible .entry k(.param .b64 out) {{ .reg .b32 x; .reg .b64 a; ld.param.b64 a, [out]; {body} }}"
    modules = [f"{HEADER}.common .global .u32 c[1];{kernel}", f"{HEADER}.common .global .u32 c[4];"]
    ws.run(link(modules, [True, True]), out := np.zeros(1, np.uint32), on=on)
    assert out[0] == 5


def test_an_object_does_not_run(ws, saxpy):
    with pytest.raises(ws.Error, match="link it"):
        ws.run(ws.compile(saxpy.read_text(), "-c"), 0, 0.0, None, None, on="cpu")
