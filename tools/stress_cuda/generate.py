#!/usr/bin/env python3
"""Writes random CUDA C++ programs, and their PTX from nvcc, as a recording for `warpsmith replay --against ptxas`."""

import argparse
import json
import random
import re
import struct
import subprocess
import sys
from pathlib import Path

from statements import PRELUDE, VAST_PRELUDE
from writer import THREAD_WORDS, TOTAL_WORDS, Program, Writer

INPUT_BYTES = 4096
STACK_BYTES = 1024  # the driver's default
OPTIONS = ["--gpu-name=sm_90", "--fmad=false"]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}")
    return done.stdout


def figure(report: str, function: str, pattern: str) -> int:
    """The first number of that pattern that `ptxas -v` prints for a function, or 0 if it has no such function."""
    found = re.search(rf"Function properties for {function}\n.*?{pattern}", report, re.DOTALL)
    return int(found[1]) if found else 0


def limits(program: Program, report: str) -> tuple[int, int]:
    """The threads in the block, and the depth of recursion. Whatever ptxas's code can run must run."""
    if program.deep_function:
        outer, each = (figure(report, f, r"(\d+) bytes stack frame") for f in (program.kernel, program.deep_function))
        return 32, (STACK_BYTES - outer) // max(each, 16) - 1
    registers = figure(report, program.kernel, r"Used (\d+) registers")
    return (1024 if registers <= 64 else 512 if registers <= 128 else 256), 0


def describe(seed: int, program: Program, module: Path, report: str) -> str:
    threads, depth = limits(program, report)
    scalars = [random.Random(seed).getrandbits(32), 64, depth]
    output_bytes = 4 * (TOTAL_WORDS + threads * THREAD_WORDS)
    return json.dumps(
        {
            "name": f"cuda/{program.kernel}",
            "module": module.name,
            "options": OPTIONS,
            "kernel": program.kernel,
            "grid": [1, 1, 1],
            "block": [threads, 1, 1],
            "dynamic_shared": 0,
            "cooperative": False,
            "params": ["00" * 8] * 2 + [struct.pack("<I", scalar).hex() for scalar in scalars],
            "pointers": [{"param": i, "at": 0, "buffer": i, "offset": 0} for i in range(2)],
            "buffers": [{"size": INPUT_BYTES, "before": "input"}, {"size": output_bytes, "before": "zero"}],
        }
    )


def write_module(folder: Path, seeds: range, vast: bool) -> list[str]:
    programs = {seed: Writer(seed, vast).program() for seed in seeds}
    source = folder / f"k{seeds[0]}.cu"
    module = source.with_suffix(".ptx")
    source.write_text(PRELUDE + VAST_PRELUDE * vast + "".join(program.text for program in programs.values()))
    run("nvcc", "-w", "-arch=sm_90", "-ptx", source, "-o", module)
    report = run("ptxas", "-v", *OPTIONS, module, "-o", source.with_suffix(".cubin"))
    return [describe(seed, program, module, report) for seed, program in programs.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recording goes")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--per-module", type=int, default=20, help="programs in a file")
    parser.add_argument("--vast", action="store_true", help="add a variable of 5 GiB, which ptxas gets wrong")
    options = parser.parse_args()
    if min(options.seed, options.count, options.per_module) < 1:
        parser.error("--seed, --count and --per-module take 1 or more")
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "input").write_bytes(random.Random(0).randbytes(INPUT_BYTES))
    (folder / "zero").write_bytes(b"\0")
    seeds = range(options.seed, options.seed + options.count)
    modules = [seeds[i : i + options.per_module] for i in range(0, len(seeds), options.per_module)]
    cases = [case for some in modules for case in write_module(folder, some, options.vast)]
    (folder / "cases.jsonl").write_text("".join(f"{case}\n" for case in cases))


if __name__ == "__main__":
    main()
