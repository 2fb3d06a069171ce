"""The conformance suite on the emulator. docs/internals/conformance.md says how to run it on a GPU."""

import re
import subprocess
import sys

import pytest


def conformance(root, *arguments):
    command = [sys.executable, "-m", "tests.conformance", *map(str, arguments)]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def modules(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    conformance(root, "write", "--folder", folder, "--on", "gpu")
    return sorted((folder / "ptx").iterdir())


def test_every_kernel_compiles_without_hazards(warpsmith, warpsmith_ptxas, modules):
    assert modules
    for module in modules:
        warpsmith_ptxas("--gpu-name=sm_90a", module, "-o", module.with_suffix(".cubin"))
        warpsmith("verify", module.with_suffix(".cubin"))


def test_results_are_those_of_ptxas(root, warpsmith, ptxas):
    output = conformance(root, "run", "--warpsmith", warpsmith.path, "--against", ptxas.path)
    assert output.endswith(" passed, 0 failed\n")


def test_what_cannot_run_has_the_instructions_of_ptxas(root, ptxas, warpsmith_ptxas, nvdisasm, tmp_path):
    only = "multimem|counters|asynchronous/im2col|multisample|control/trap$"
    conformance(root, "write", "--folder", tmp_path, "--only", only)
    telling = re.compile(r"\b(?:LDGMC|REDG|ST\.|UTMA|TLD|BPT|MEMBAR|SR_PM|SR_GLOBALTIMER)[\w.]*")
    for module in (tmp_path / "ptx").iterdir():
        found = []
        for compiler in (ptxas, warpsmith_ptxas):
            compiler("--gpu-name=sm_90a", module, "-o", tmp_path / "out.cubin")
            found.append(set(telling.findall(nvdisasm("-c", tmp_path / "out.cubin").stdout)))
        assert found[0] and found[0] == found[1]


def test_the_support_page_is_up_to_date(root):
    assert (root / "docs/reference/ptx-support.md").read_text() == conformance(root, "page")
