"""`warpsmith audit` on a GPU, with CUDA C++ and with each JIT client."""

import json
import re
import sys
from pathlib import Path

import pytest
from cuda_driver import Driver

HERE = Path(__file__).parent / "audit"
PTX_ONLY = ["-gencode", "arch=compute_90a,code=compute_90a"]
BUILD = [HERE / "features.cu", "-std=c++17", "-lcuda", "-o"]


@pytest.fixture(scope="module", autouse=True)
def gpu():
    Driver()


@pytest.fixture(scope="module")
def features(nvcc, tmp_path_factory):
    path = tmp_path_factory.mktemp("audit") / "features"
    nvcc(*PTX_ONLY, *BUILD, path)
    return path


@pytest.fixture
def audit(warpsmith, program, tmp_path, monkeypatch):
    """Gives the rows by name, once the program is seen to print what it does by itself."""
    monkeypatch.setenv("WARPSMITH_CACHE_DIR", str(tmp_path / "cache"))

    def audit(*command, options=(), status=0):
        done = warpsmith("audit", "--json", tmp_path / "report.json", *options, "--", *command, status=status)
        print(done.stderr)
        assert done.stdout == program(command[0])(*command[1:]).stdout
        rows = json.loads((tmp_path / "report.json").read_text())["kernels"]
        return {re.sub(r"^void |\(.*", "", row["name"]): row for row in rows}

    return audit


def verdicts(rows):
    return {name: row["verdict"] for name, row in rows.items()}


@pytest.mark.parametrize(
    ("part", "kernels"),
    [("allocations", 12), ("variables", 1), ("launches", 3), ("threads", 3), ("graph", 1), ("ordered", 1)],
)
def test_every_kernel_is_the_same(audit, features, part, kernels):
    rows = audit(features, part)
    assert list(verdicts(rows).values()) == ["same"] * kernels
    assert all(row["speedup"] > 0 for row in rows.values())


def test_verdicts_are_told_apart(audit, features):
    rows = audit(features, "verdicts")
    assert verdicts(rows) == {
        "prints": "same",
        "writes_nothing": "wrote nothing",
        "reads_clock": "varies",
        "adds_floats": "varies",
        "calls_pointer": "same",
        "stores_pointer": "skipped",
        "calls_stored": "skipped",
        "takes_from_heap": "skipped",
        "writes_to_heap": "skipped",
    }


def test_a_pool_that_takes_most_of_the_gpu(audit, features):
    rows = audit(features, "huge")
    assert verdicts(rows) == {"bump<Small>": "same", "fills": "skipped"}
    assert "no room" in rows["fills"]["detail"]


def test_a_kernel_that_waits_for_the_program_and_a_reset(audit, features):
    rows = audit(features, "waiting", options=["--timeout", 0.5])
    assert verdicts(rows) == {"waits": "skipped", "bump<AfterReset>": "same", "chase<AfterReset>": "same"}


def plant(audit, features, folder, old, new):
    """Gives the options under which `chase` has its first match of `old` replaced."""
    audit(features, "plain", options=["--dump", folder])
    (sass,) = folder.glob("*.sass")
    before, name, after = sass.read_text().partition(".kernel _Z5chaseI5PlainEvPPi")
    after, count = re.subn(old, new, after, count=1)
    assert count == 1
    sass.write_text(before + name + after)
    return ["--override", folder]


def test_a_planted_miscompile_is_named(audit, features, tmp_path):
    options = plant(audit, features, tmp_path / "code", "SR_TID.X", "SR_TID.Y")
    rows = audit(features, "plain", options=options, status=1)
    assert verdicts(rows) == {"bump<Plain>": "same", "chase<Plain>": "different"}


def test_a_planted_fault_is_named_and_the_program_goes_on(audit, features, tmp_path):
    options = plant(audit, features, tmp_path / "code", r"(STG\S* \S+\.64)", r"\1+0x2")
    rows = audit(features, "plain", options=options, status=1)
    assert verdicts(rows) == {"bump<Plain>": "same", "chase<Plain>": "fault"}
    assert "misaligned" in rows["chase<Plain>"]["detail"]


def test_a_program_that_was_built_under_an_earlier_audit(audit, warpsmith, nvcc, tmp_path):
    warpsmith("audit", "--", nvcc.path, "-gencode", "arch=compute_90a,code=sm_90a", *BUILD, tmp_path / "built")
    assert set(verdicts(audit(tmp_path / "built", "plain")).values()) == {"same"}


@pytest.mark.parametrize("client", ["triton", "inductor", "jax", "cupy", "numba"])
def test_a_client(audit, client):
    pytest.importorskip("torch" if client == "inductor" else client)
    found = set(verdicts(audit(sys.executable, HERE / "clients.py", client)).values())
    assert "same" in found
    assert found <= {"same", "skipped", "wrote nothing"}
