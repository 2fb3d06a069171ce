"""Which folders of src/ may use which. The order is that of the top CMakeLists.txt."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
ORDER = re.search(r"foreach\(folder ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()

# Beyond the order: what a folder may not reach, even by way of others.
FORBIDDEN = {
    "target": {"cubin", "ir", "ptx"},  # it is independent of the cubin's format
    "ir": {"cubin", "isa", "ptx", "target", "translate"},  # it knows no source language and no machine
    "analysis": {"cubin", "opt", "ptx", "translate"},
    "opt": {"cubin", "ptx", "translate"},
    "codegen": {"opt", "ptx", "translate"},
    "translate": {"codegen", "opt"},
    "verify": {"codegen", "sass"},  # it shares no logic with what it checks
}


def included(folder):
    texts = (path.read_text() for path in (SOURCE / folder).rglob("*") if path.suffix in (".cpp", ".h", ".def"))
    return {name for text in texts for name in re.findall(r'^#include "(\w+)/', text, re.MULTILINE)} & set(ORDER)


def linked(folder):
    component = re.search(r"warpsmith_component\(([^)]*)\)", (SOURCE / folder / "CMakeLists.txt").read_text())
    return set(re.findall(r"\bws_(\w+)", component[1])) if component else set()


def reached(folder):
    found, pending = set(), [folder]
    while pending:
        for other in (included(pending[-1]) | linked(pending.pop())) - found:
            found.add(other)
            pending.append(other)
    return found - {folder}


def test_the_order_names_every_folder():
    assert sorted(ORDER) == sorted(path.name for path in SOURCE.iterdir() if path.is_dir())


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_uses_only_those_before_it(folder):
    assert (included(folder) | linked(folder)) - set(ORDER[: ORDER.index(folder) + 1]) == set()


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_the_layers_of_the_compiler_stay_apart(folder):
    assert reached(folder) & FORBIDDEN[folder] == set()
