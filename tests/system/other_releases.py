"""NVIDIA's tools of other CUDA releases: those that the client test installs. See docs/reference/clients.md."""

import functools
import re
import subprocess

import pytest
from clients.releases import CUDA, wanted


def files_named(name):
    return [path for release in wanted(CUDA) for path in sorted(release.install().rglob(name))]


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
    return paths or pytest.skip(f"WARPSMITH_CLIENTS brings no {tool} between {first} and {last}")
