"""The PTX front end against ptxas's verdicts, the corpus and the fuzzer."""

import re
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools" / "ptx_probe"))
import compare  # noqa: E402


@pytest.mark.parametrize(
    ("version", "target"), [("9.0", "sm_90a"), ("8.0", "sm_90a"), ("7.8", "sm_90"), ("6.3", "sm_75")]
)
def test_every_form_gets_the_verdict_of_ptxas(built, ptxas, version, target):
    probe = built("ptx-probe").path
    lines = compare.samples(probe, 4)
    assert len(lines) > 1000
    assert compare.disagreements(probe, compare.Target(version, target), lines) == ([], [])


def test_every_form_that_parses_compiles(built, ws):
    """With each odd operand in each place. Registers are loaded first and stored after, so that nothing folds away."""
    target, compiled, refused = compare.Target(), 0, []
    for sample in compare.samples(built("ptx-probe").path, 1):
        registers = list(re.finditer(r"%([a-z0-9]+)_\d+", sample))
        typed = {found[0]: re.sub(r"^f16(x2)?", lambda m: "b32" if m[1] else "b16", found[1]) for found in registers}
        typed = {name: kind for name, kind in typed.items() if kind != "pred"}
        loads = "".join(f"ld.volatile.global.{kind} {name}, [global_data];" for name, kind in typed.items())
        stores = "".join(f"st.volatile.global.{kind} [global_data], {name};" for name, kind in typed.items())
        odd = [sample[: r.start()] + o + sample[r.end() :] for r in registers[-4:] for o in compare.ODD_OPERANDS[:12]]
        for line in [sample, *odd]:
            text = target.module([loads + line + stores])
            try:
                ws.compile(text, "-arch=compute_90a")
            except ws.Error:
                continue
            try:
                compiled += bool(ws.compile(text, "--validate", "-w"))
            except ws.Error as error:
                refused += [f"{line} {error}"] * ("texmode_independent" not in str(error))
    assert compiled > 3000 and refused == []


def test_the_grammar_sample_is_valid(root, ptxas):
    ptxas("-arch=compute_90a", root / "tests/ptx/grammar.ptx")


def test_the_corpus_parses(built, small_modules):
    assert set(built("ptx-probe")(*small_modules).stdout.split()) == {"ok"}


def test_damaged_text_gets_a_located_error_or_a_sound_module(root, built):
    assert "of 20000" in built("ptx-fuzz")(1, 20000, root / "tests/ptx/grammar.ptx").stdout
