"""The releases of other people's programs that test_clients.py tries, and how to install each from its makers."""

import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("WARPSMITH_BUILD", Path(__file__).resolve().parents[3] / "build"))
FOLDER = Path(os.environ.get("WARPSMITH_CLIENTS_DIR", BUILD / "clients")).resolve()


@dataclass(frozen=True)
class Release:
    client: str
    version: str
    pip: tuple = ()
    conda: tuple = ()  # for what PyPI lacks: CUDA 12's nvcc, and a newer Python

    def __str__(self):
        return f"{self.client}-{self.version}"

    def python(self, folder):
        return folder / "bin" / "python" if "python=3.13" in self.conda else Path(sys.executable)

    def install(self):
        """Gives its folder, which is kept for the next run."""
        folder = FOLDER / str(self)
        FOLDER.mkdir(parents=True, exist_ok=True)
        with (FOLDER / f"{self}.lock").open("w") as lock:  # tests run in several processes
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "installed").exists():
                self.download(folder)
        return folder

    def download(self, folder):
        if self.conda and not shutil.which("micromamba"):
            pytest.skip(f"{self} comes from conda-forge, and micromamba is not on PATH")
        shutil.rmtree(folder, ignore_errors=True)
        if self.conda:
            subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *self.conda], check=True)
        if self.pip:
            pip = [self.python(folder), "-m", "pip", "install", "-q", "--no-compile", "--no-cache-dir"]
            subprocess.run([*pip, "--target", folder, *self.pip], check=True)
        (folder / "installed").touch()


def triton(version):
    return Release("triton", version, pip=(f"triton=={version}", "setuptools"))


def cuda12(version):
    names = ("cuda-nvcc-impl", "cuda-nvrtc-dev", "libnvjitlink-dev")
    return Release("cuda", version, conda=tuple(f"{name}={version}" for name in names))


def cuda13(version):
    names = ("cuda-nvcc", "cuda-crt", "nvvm", "cuda-runtime", "cuda-nvrtc", "nvjitlink")
    return Release("cuda", version, pip=(*(f"nvidia-{name}=={version}.*" for name in names), "nvidia-cuda-cccl"))


# Oldest first. docs/reference/clients.md lists the same.
TRITON = [triton(version) for version in ("3.3.1", "3.4.0", "3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0")]
JAX = [
    Release("jax", "0.4.30", pip=("jax==0.4.30", "jaxlib==0.4.30")),
    Release(
        "jax",
        "0.12.2",
        pip=("jax==0.12.2", "jaxlib==0.12.2", "jax-cuda13-plugin==0.12.2"),
        conda=("python=3.13", "pip"),
    ),
]
CUDA = [cuda12("12.4"), cuda12("12.8"), cuda13("13.0"), cuda13("13.5")]


def wanted(releases):
    """WARPSMITH_CLIENTS is "all", or "ends" for the oldest and the newest. Without it nothing is downloaded."""
    choice = os.environ.get("WARPSMITH_CLIENTS", "")
    if choice not in ("", "all", "ends"):
        raise ValueError(f"WARPSMITH_CLIENTS is '{choice}', not 'all' or 'ends'")
    return {"": [], "all": releases, "ends": [releases[0], releases[-1]]}[choice]


def chosen(releases):
    """The parameters of a test, which says that it skips those that are not wanted."""
    skip = pytest.mark.skip(reason="`make test-clients` downloads and tries these")
    return [pytest.param(each, id=str(each), marks=() if each in wanted(releases) else skip) for each in releases]
