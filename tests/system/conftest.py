"""Fixtures for the tests that drive Warpsmith's programs and NVIDIA's. Each skips the test if its subject is absent."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import exec_files
import pytest
from small_kernels import kernels  # noqa: F401 (a fixture)

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("WARPSMITH_BUILD", ROOT / "build")).resolve() / "bin"


class Program:
    """Call it with arguments. It asserts the exit status (None takes any) and gives the finished process."""

    def __init__(self, path):
        self.path = Path(path)

    def __call__(self, *arguments, status=0, timeout=300, **options):
        command = [self.path, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
        assert status in (None, done.returncode), f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
        return done


class Warpsmith(Program):
    """A fallback to NVIDIA's compiler would hide our faults, so here a test has to ask for it."""

    def __call__(self, *arguments, **options):
        if arguments[:1] in (("exec",), ("record",)) and "--fallback" not in arguments:
            arguments = (arguments[0], "--no-fallback", *arguments[1:])
        return super().__call__(*arguments, **options)


def nvidia_tool(name):
    return Program(shutil.which(name) or pytest.skip(f"{name} is not on PATH"))


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build_folder():
    return BIN.parent


@pytest.fixture(scope="session")
def program():
    """program(PATH) is any program at all."""
    return Program


@pytest.fixture(scope="session")
def saxpy():
    return ROOT / "examples" / "saxpy.ptx"


@pytest.fixture(scope="session")
def warpsmith():
    return Warpsmith(BIN / "warpsmith")


@pytest.fixture(scope="session")
def warpsmith_ptxas():
    return Program(BIN / "warpsmith-ptxas")


@pytest.fixture(scope="session")
def ws():
    """The Python package."""
    sys.path.insert(0, str(BIN.parent / "python"))
    return importlib.import_module("warpsmith")


@pytest.fixture(params=["cpu", "gpu"])
def on(request, ws):
    return request.param if request.param == "cpu" or ws.gpu_name() else pytest.skip("there is no Hopper GPU")


@pytest.fixture(scope="session")
def built():
    """built(NAME) is any other program in the build's bin folder."""
    return lambda name: Program(BIN / name)


@pytest.fixture(scope="session")
def ptxas():
    return nvidia_tool("ptxas")


@pytest.fixture(scope="session")
def nvcc():
    return nvidia_tool("nvcc")


@pytest.fixture
def toolkit(nvcc, monkeypatch):
    """Lets programs load NVRTC and nvJitLink."""
    folder = nvcc.path.resolve().parents[1] / "lib64"
    if not all((folder / name).exists() for name in ("libnvrtc.so.13", "libnvJitLink.so.13")):
        pytest.skip("the toolkit has no NVRTC or no nvJitLink")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")


@pytest.fixture(scope="session")
def nvlink():
    return nvidia_tool("nvlink")


@pytest.fixture(scope="session")
def nvdisasm():
    return nvidia_tool("nvdisasm")


@pytest.fixture(scope="session")
def cuobjdump():
    return nvidia_tool("cuobjdump")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds corpus/ and judge/."""
    return Path(os.environ.get("WARPSMITH_SHARED") or pytest.skip("WARPSMITH_SHARED is not set")).resolve()


@pytest.fixture(scope="session")
def small_corpus(shared, tmp_path_factory):
    """The folder of the small corpus's cases.jsonl, unpacked once."""
    folder = tmp_path_factory.mktemp("small")
    shutil.unpack_archive(shared / "corpus" / "small.tar.xz", folder)
    return next(folder.rglob("cases.jsonl")).parent


@pytest.fixture(scope="session")
def small_modules(small_corpus):
    """Each PTX file of the small corpus, with its ptxas flags."""
    cases = map(json.loads, (small_corpus / "cases.jsonl").read_text().splitlines())
    return {small_corpus / case["module"]: case["options"] for case in cases}


@pytest.fixture(scope="session")
def ptxas_cubins(small_modules, ptxas, tmp_path_factory):
    """ptxas's cubin of each PTX file of the small corpus, made once."""
    folder = tmp_path_factory.mktemp("ptxas")
    cubins = {ptx: folder / f"{ptx.parent.name}-{ptx.stem}.cubin" for ptx in small_modules}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda ptx: ptxas(*small_modules[ptx], ptx, "-o", cubins[ptx]), cubins))
    return cubins


@pytest.fixture(scope="session")
def mock_driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    exec_files.compile_c(
        "-shared",
        "-fPIC",
        "-Wl,-Bsymbolic,-soname,libcuda.so.1",
        exec_files.HERE / "driver.c",
        "-o",
        folder / "libcuda.so.1",
    )
    return folder


@pytest.fixture
def exec_workplace(tmp_path, monkeypatch, mock_driver, saxpy):
    """The test runs in a folder of its own that holds in.ptx, with the mock driver and an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARPSMITH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(mock_driver))
    monkeypatch.setenv("PYTHONPATH", str(exec_files.HERE))
    shutil.copy(saxpy, "in.ptx")


@pytest.fixture
def under(warpsmith):
    """under(CODE, *FLAGS) runs Python code that has client.py's names."""
    return lambda code, *flags, **options: warpsmith(
        "exec", *flags, "--", sys.executable, "-BSc", "from client import *\n" + code, **options
    )


@pytest.fixture
def offline(warpsmith_ptxas):
    def compile(*flags, ptx="in.ptx"):
        warpsmith_ptxas(*flags, ptx, "-o", "offline.cubin")
        return exec_files.read("offline.cubin")

    return compile
