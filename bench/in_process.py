"""Times Warpsmith's nvPTXCompiler library against NVIDIA's, in one process and on one thread.

    python3 bench/in_process.py FOLDER --nvidia /usr/local/cuda/lib64/libnvptxcompiler_static.a

A module's flags are in the folder's cases.jsonl, or in NAME.flags beside NAME.ptx. Its time is the least of a few
runs from Create to Destroy, in the thread's CPU time, so that other work on the machine matters little.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OURS = Path(__file__).resolve().parents[1] / "build/lib/warpsmith/libnvptxcompiler_static.a"
USUAL_FLAGS = ["--gpu-name=sm_90a"]
ONE_THREAD = "--split-compile=1"


def load(archive: Path, linked: Path) -> ctypes.CDLL:
    """Both archives define the same names, so each becomes a shared library of its own."""
    subprocess.run(["c++", "-shared", "-o", linked, "-Wl,-u,nvPTXCompilerCreate", archive], check=True)
    return ctypes.CDLL(str(linked))


def find_modules(folder: Path) -> dict[Path, list[str]]:
    if (cases := folder / "cases.jsonl").exists():
        return {folder / case["module"]: case["options"] for case in map(json.loads, cases.read_text().splitlines())}
    beside = {ptx: ptx.with_suffix(".flags") for ptx in sorted(folder.rglob("*.ptx"))}
    return {ptx: flags.read_text().split() if flags.exists() else USUAL_FLAGS for ptx, flags in beside.items()}


def time_once(library: ctypes.CDLL, ptx: bytes, flags: list[str]) -> float | None:
    """Seconds, or None if the module is refused."""
    words = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    start = time.thread_time()
    library.nvPTXCompilerCreate(ctypes.byref(handle), ctypes.c_size_t(len(ptx)), ptx)
    failed = library.nvPTXCompilerCompile(handle, len(words), words)
    library.nvPTXCompilerGetCompiledProgramSize(handle, ctypes.byref(size))
    library.nvPTXCompilerGetCompiledProgram(handle, ctypes.create_string_buffer(size.value))
    library.nvPTXCompilerDestroy(ctypes.byref(handle))
    return None if failed else time.thread_time() - start


def time_best(library: ctypes.CDLL, ptx: bytes, flags: list[str], runs: int) -> float | None:
    return min(filter(None, (time_once(library, ptx, [*flags, ONE_THREAD]) for _ in range(runs))), default=None)


def summarise(rows: dict[str, tuple[float, float]]) -> None:
    ratios = {name: theirs / ours for name, (ours, theirs) in rows.items()}
    ours, theirs = map(sum, zip(*rows.values(), strict=True))
    worst = min(ratios, key=ratios.__getitem__)
    print(f"{len(rows)} modules: Warpsmith {ours:.3f} s, NVIDIA {theirs:.3f} s")
    print(f"geomean {statistics.geometric_mean(ratios.values()):.1f}x")
    print(f"summed  {theirs / ours:.1f}x")
    print(f"worst   {ratios[worst]:.1f}x ({worst})")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--nvidia", type=Path, required=True, help="the toolkit's libnvptxcompiler_static.a")
    parser.add_argument("--warpsmith", type=Path, default=OURS, help="ours; by default the one in build/")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth module")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="runs of each module by each library")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each module's times")
    options = parser.parse_args()
    for archive in (options.warpsmith, options.nvidia):
        if not archive.is_file():
            parser.error(f"there is no file {archive}")

    with tempfile.TemporaryDirectory() as scratch:
        libraries = [load(options.warpsmith, Path(scratch, "ours.so")), load(options.nvidia, Path(scratch, "nv.so"))]
    # Corpora may share modules, and each counts once.
    modules = {ptx.read_bytes(): (ptx, flags) for f in options.folders for ptx, flags in find_modules(f).items()}
    chosen = list(modules.items())[:: options.every]
    rows = {}
    for text, (path, flags) in chosen:
        ours, theirs = (time_best(library, text, flags, options.runs) for library in libraries)
        if ours is None or theirs is None:
            print(f"{path}: refused by {'Warpsmith' if ours is None else 'NVIDIA'}", file=sys.stderr)
            continue
        rows[str(path)] = ours, theirs
        if options.verbose:
            print(f"{ours * 1e3:9.3f} ms {theirs * 1e3:9.3f} ms {theirs / ours:6.1f}x  {path}")
    if not rows:
        sys.exit("no module was timed")
    summarise(rows)
    return 0 if len(rows) == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
