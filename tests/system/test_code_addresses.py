"""Edited SASS keeps every code address right: in ptxas's whole programs, in linked ones, and in our own."""

import re
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "tools"
INSTRUCTION = re.compile(r"^  /\*\w+\*/.*\n", re.MULTILINE)


def insert(text, every, before):
    """A NOP before or after every so many instructions."""

    def edit(match):
        chosen = int(match[0].split("*")[1], 16) // 16 % every == 0
        return match[0] if not chosen else f"NOP ;\n{match[0]}" if before else f"{match[0]}NOP ;\n"

    return INSTRUCTION.sub(edit, text)


@pytest.fixture(scope="module")
def ptx_of(nvcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ptx")

    def make(*flags):
        path = folder / f"pointers{''.join(flags)}.ptx"
        if not path.exists():
            nvcc("-arch=sm_90", "-ptx", *flags, CASES / "pointers.cu", "-o", path)
        return path

    return make


@pytest.mark.parametrize("flags", [(), ("-DSECOND_KERNEL",)], ids=["one kernel", "two kernels"])
@pytest.mark.parametrize("maker", ["ptxas", "ptxas -O0", "nvlink", "warpsmith"])
def test_results_survive_edits(warpsmith, ptxas, nvlink, ptx_of, tmp_path, maker, flags):
    cubin, sass, again = tmp_path / "k.cubin", tmp_path / "k.sass", tmp_path / "again.cubin"
    if maker == "warpsmith":
        warpsmith("compile", ptx_of(*flags), "-o", cubin)
    elif maker == "nvlink":
        ptxas("-arch=sm_90", "-c", ptx_of(*flags), "-o", tmp_path / "object.cubin")
        nvlink("-arch=sm_90", tmp_path / "object.cubin", "-o", cubin)
    else:
        ptxas("-arch=sm_90", *maker.split()[1:], ptx_of(*flags), "-o", cubin)

    def result():
        return warpsmith("run", cubin, "-k", "k", "--on", "cpu", "-b", 9, "zeros:f32:9").stdout

    wanted = result()
    for every, before in [(1000, False), (3, True), (7, False)]:  # each edits what the last left
        text = warpsmith("disasm", cubin).stdout
        assert ".pinned" not in text
        sass.write_text(insert(text, every, before))
        warpsmith("asm", sass, "-o", cubin)
        assert result() == wanted
    warpsmith("disasm", cubin, "-o", sass)
    warpsmith("asm", sass, "-o", again)
    assert warpsmith("disasm", again).stdout == sass.read_text()


def test_vtables_in_text_of_version_1_follow_too(warpsmith, nvcc, tmp_path):
    nvcc("-arch=sm_90", "-cubin", CASES / "vtable_offsets.cu", "-o", tmp_path / "k.cubin")
    text = warpsmith("disasm", tmp_path / "k.cubin").stdout
    assert text.startswith(".sass 2") and "address=" in text
    old = re.sub(r" address=\w+", "", text).replace(".sass 2", ".sass 1")
    for each in (text, old):
        (tmp_path / "k.sass").write_text(insert(each, 2, True))
        for pick, values in enumerate(["[1, 2, 3, 4]", "[0, 2, 4, 6]"]):
            assert values in warpsmith("run", tmp_path / "k.sass", "--on", "cpu", "-b", 4, "iota:f32:4", pick).stdout


def test_linked_functions_may_share_a_name(warpsmith, ptxas, nvlink, tmp_path):
    for name in "ab":
        ptxas("-arch=sm_90", "-c", CASES / f"link_{name}.ptx", "-o", tmp_path / f"{name}.cubin")
    nvlink("-arch=sm_90", tmp_path / "a.cubin", tmp_path / "b.cubin", "-o", tmp_path / "k.cubin")
    (tmp_path / "k.sass").write_text(insert(warpsmith("disasm", tmp_path / "k.cubin").stdout, 2, True))
    for file in ("k.cubin", "k.sass"):
        for kernel, value in {"a": "[3]", "b": "[6]"}.items():
            assert value in warpsmith("run", tmp_path / file, "-k", kernel, "--on", "cpu", "zeros:u32:1").stdout


def test_an_object_with_a_common_variable_disassembles(warpsmith, warpsmith_ptxas, tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n.common .global .u32 tally;\n"
        ".visible .entry bump() { red.global.add.u32 [tally], 1; ret; }"
    )
    warpsmith_ptxas("-c", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin")
    assert ".relocation 0x38 tally" in warpsmith("disasm", tmp_path / "k.cubin").stdout
