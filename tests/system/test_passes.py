"""`warpsmith opt`: the file tests of tests/passes, and IR text that goes in and out."""

import random
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUNNER = runpy.run_path(str(ROOT / "tests" / "passes" / "run.py"))
TESTS = RUNNER["find_tests"]()
KERNEL = "kernel @k {\nb0:\n  %t:b32 = special %tid.x\n  store<shared, bytes=4> %t, 1\n  exit\n}\n"


@pytest.fixture(scope="module")
def passes(warpsmith):
    """The lowest level of each."""
    return dict(line.split() for line in warpsmith("opt", "--list").stdout.splitlines())


@pytest.mark.parametrize("path", TESTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_file(path):
    fault = RUNNER["check"](path)
    assert not fault, f"{fault}\nIf that is right, run: python3 tests/passes/run.py --update"


def test_every_pass_has_tests_of_what_it_must_not_do(passes):
    refraining = {path.parent.name for path in TESTS if path.name.startswith(("not_", "keeps_"))}
    assert set(passes) - refraining == set()


def test_the_manual_lists_every_pass_with_its_level(passes):
    rows = re.findall(r"^\| `([a-z-]+)` \| (-O\d) \|", (ROOT / "docs/internals/passes.md").read_text(), re.MULTILINE)
    assert rows == [("translate", "-O0"), *passes.items(), ("link", "-O0")]


def survives(warpsmith, module, *options):
    text = warpsmith("opt", module, *options).stdout
    return "kernel" in text and warpsmith("opt", "-", input=text).stdout == text


def test_the_corpus_survives_print_parse_print(warpsmith, small_corpus):
    modules = sorted(small_corpus.rglob("*.ptx"))
    assert len(modules) > 100
    assert [module.name for module in modules if not survives(warpsmith, module)] == []


def test_optimised_code_survives_print_parse_print(warpsmith, built, passes, tmp_path):
    built("ptx-stress")("generate", tmp_path, "--count", 60)
    names = list(passes)
    middle_end = ",".join(names[: names.index("uniformity")])
    assert all(survives(warpsmith, module, "--passes", middle_end) for module in tmp_path.glob("*.ptx"))


def test_the_output_goes_to_a_file_and_never_over_the_input(warpsmith, saxpy, tmp_path):
    warpsmith("opt", saxpy, "-o", tmp_path / "a.wir")
    text = (tmp_path / "a.wir").read_text()
    assert "special %tid.x" in text
    warpsmith("opt", tmp_path / "a.wir", "-o", tmp_path / "a.wir", "--passes", "simplify", status=1)
    assert (tmp_path / "a.wir").read_text() == text


@pytest.mark.parametrize(
    "variant",
    [KERNEL.replace("\n", "\r\n"), "\ufeff" + KERNEL, KERNEL.replace(" ", "\t"), KERNEL.rstrip(), KERNEL + "\n\n"],
)
def test_line_ends_a_byte_order_mark_and_tabs_change_nothing(warpsmith, variant):
    assert warpsmith("opt", "-", input=variant, encoding="utf-8").stdout == KERNEL


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("special", "speshal", ":3:12: error: there is no operation 'speshal'"),
        ("%tid.x", "%tid.w", ":3:20: error: expected a special register"),
        ("%tid.x", "%clock", ":3: error: 'special' cannot read that register"),
        ("%t, 1", "%u, 1", ":4:26: error: '%u' is never defined"),
        ("%t, 1", "%t, 0x100000000", ":4:30: error: '0x100000000' is no value"),
        ("%t, 1", "%t, 1L", ":4: error: 'store' has an operand of the wrong type"),
        ("bytes=4", "bytes=8", ":4: error: 'store' has more or fewer words than its bytes"),
        ("shared,", "shared, relu,", ":4:17: error: 'store' cannot have the attribute 'relu'"),
        ("  exit\n", "", ":5:1: error: block 'b0' needs a jump"),
        ("exit", "jump b0", "error: nothing may lead to the first block"),
        ("exit", "jump b9", ":5:8: error: there is no block 'b9'"),
        ("exit", "exit\nb1:\n  exit", ":6:1: error: nothing leads to block 'b1'"),
        ("exit", "call @f\n  exit", ":5:8: error: this kernel has no function '@f'"),
        ("special %tid.x", "add %t, 1", ":3: error: 'add' has an operand whose definition does not dominate it"),
        ("}\n", "", "error: the text ends inside 'k'"),
    ],
)
def test_bad_text_gets_a_located_error(warpsmith, old, new, message):
    assert message in warpsmith("opt", "-", input=KERNEL.replace(old, new), status=1).stderr


def test_a_bad_list_of_passes_is_refused(warpsmith):
    for names, message in (("simplfy", "no pass named 'simplfy'"), ("select,hoist", "cannot run after 'select'")):
        assert message in warpsmith("opt", "-", "--passes", names, input=KERNEL, status=1).stderr


def mutated(text, rng, words):
    pieces = re.findall(r"[\w%.@=-]+|.|\n", text)
    at = rng.choice([i for i, piece in enumerate(pieces) if piece != " "])
    pieces[at] = rng.choice(["", rng.choice(pieces), rng.choice(words)])
    return "".join(pieces)


def test_damaged_text_never_crashes_a_pass(warpsmith, passes):
    rng = random.Random(1)
    texts = [re.sub(r"//.*\n", "", path.read_text()) for path in TESTS if path.suffix == ".wir"]
    words = sorted({word for text in texts for word in re.findall(r"[\w%.@=-]+", text)})
    statuses = set()
    for _ in range(500):
        text = mutated(rng.choice(texts), rng, words)
        done = warpsmith("opt", "-", "--passes", ",".join(passes), input=text, status=None, timeout=20)
        assert done.returncode in (0, 1), text
        statuses.add(done.returncode)
    assert statuses == {0, 1}
