"""Times a corpus's kernels on the GPU with a probe and without, by the judge's method.

    PYTHONPATH=$WARPSMITH_SHARED/judge python3 bench/probe_cost.py CORPUS --probe nan

Unlike the judge, it empties the probe's buffer before each launch. Otherwise it would time the dropping of events.
"""

import argparse
import ctypes
import importlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

COMPILER = Path(__file__).resolve().parents[1] / "build/bin/warpsmith-ptxas"
# See Header in src/opt/probes/table.h.
COUNTS_OF_DROPS = slice(32, 32 + 256 * 32)
U64 = ctypes.c_uint64


def compile_case(compiler: Path, corpus: Path, case: dict[str, Any], flags: list[str], scratch: str) -> Path:
    cubin = Path(tempfile.mkdtemp(dir=scratch), "kernel.cubin")
    chosen = [*case["options"], *flags, "--entry", case["kernel"]]
    subprocess.run([compiler, *chosen, corpus / case["module"], "-o", cubin], check=True)
    return cubin


def find_buffer(gpu: Any, module: U64) -> U64 | None:
    """None if the probe has no place in the module."""
    address = U64()
    absent = gpu.driver.cuModuleGetGlobal_v2(ctypes.byref(address), None, module, b"__warpsmith_probe_buffer")
    return None if absent else address


def slowdown(replay: Any, cubins: list[Path], rounds: int) -> float:
    gpu = replay.gpu
    plain, probed = map(replay.load, cubins)
    module = gpu.create("cuFuncGetModule", probed)
    buffer = find_buffer(gpu, module)
    before, after = [], []
    for _ in range(rounds):
        before.append(replay.launch(plain))
        replay.keep()
        if buffer:
            gpu.call("cuMemsetD8_v2", buffer, 0, U64(COUNTS_OF_DROPS.stop))
        after.append(replay.launch(probed))
    if any(replay.case["buffers"][i]["check"] == "exact" for i in replay.changed(replay.kept)):
        sys.exit(f"{replay.case['name']}: the probe changed a result")
    if buffer and gpu.read(buffer.value, COUNTS_OF_DROPS.stop)[COUNTS_OF_DROPS].any():
        sys.exit(f"{replay.case['name']}: events were dropped; raise buffer=")
    gpu.call("cuModuleUnload", module)
    return float(statistics.median(after) / statistics.median(before))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder of a cases.jsonl")
    parser.add_argument("--probe", required=True)
    parser.add_argument("--only", default="", metavar="REGEX", help="case names to keep")
    parser.add_argument("--rounds", type=int, default=11, metavar="N", help="launches of each side, in turn")
    parser.add_argument("--compiler", type=Path, default=COMPILER, help="by default the warpsmith-ptxas in build/")
    options = parser.parse_args()

    listed = map(json.loads, (options.corpus / "cases.jsonl").read_text().splitlines())
    cases = [case for case in listed if re.search(options.only, case["name"])]
    judge = importlib.import_module("gpu")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:

        def compile_both(case: dict[str, Any]) -> list[Path]:
            sides = [[], ["--probe", options.probe]]
            return [compile_case(options.compiler, options.corpus, case, flags, scratch) for flags in sides]

        compiled = list(pool.map(compile_both, cases))
        gpu = judge.Gpu()
        for case, cubins in zip(cases, compiled, strict=True):
            replay = judge.Replay(gpu, options.corpus, case)
            ratios.append(slowdown(replay, cubins, options.rounds))
            replay.close()
            print(f"{ratios[-1]:7.3f}  {case['name']}")
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"{len(ratios)} cases: geomean {mean:.3f}, median {median:.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
