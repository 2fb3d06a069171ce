"""NVIDIA's tools of other CUDA releases, from anywhere under the folder that WARPSMITH_CUDA_RELEASES names."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest


def files_named(name):
    folder = os.environ.get("WARPSMITH_CUDA_RELEASES")
    return sorted(Path(folder).rglob(name)) if folder else []


@functools.cache
def by_release(tool):
    """The path of `tool` for each (major, minor)."""
    paths = (path for path in files_named(tool) if path.is_file())
    versions = {path: subprocess.check_output([path, "--version"], text=True) for path in paths}
    found = {path: re.search(r"release (\d+)\.(\d+)", text) for path, text in versions.items()}
    return {(int(release[1]), int(release[2])): path for path, release in found.items()}


def between(tool, first, last):
    """Oldest first. Skips the test if there is none."""
    paths = [path for release, path in sorted(by_release(tool).items()) if first <= release <= last]
    return paths or pytest.skip(f"WARPSMITH_CUDA_RELEASES has no {tool} between {first} and {last}")
