"""Tunes six whole programs with `exec --tune`, and times each under ptxas, untuned and tuned, in turns.

usage: whole_programs.py BIN [--budget SECONDS] [--rounds N] [--only REGEX]

It needs a Hopper GPU, nvcc, PyTorch, JAX, Optax and CuPy. The programs start together, since compiling takes longest,
and then use the GPU one at a time. Only Warpsmith's own code is used.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent / "programs"
PROGRAMS = {
    "PyTorch training": ["torch_llama.py", "train"],
    "PyTorch decoding": ["torch_llama.py", "decode"],
    "JAX training": ["jax_block.py"],
    "CuPy waves": ["cupy_waves.py"],
    "C++ gradients": ["gradients.cu"],
    "C++ edges": ["edges.cu"],
}
WATCHED = 10  # more launches than any kernel has in the first step, while the programs still share the GPU
STEPS = 10


class Running:
    """A program that takes steps when it is asked to."""

    def __init__(self, command: list[str], cache: Path) -> None:
        caches = ("WARPSMITH_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUPY_CACHE_DIR")
        environment = os.environ | {name: str(cache / name) for name in caches}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)

    def ask(self, line: str = "") -> dict[str, float] | None:
        """With no line, waits for its first step. Gives nothing if it has failed."""
        assert self.process.stdin and self.process.stdout
        if line and self.process.poll() is None:
            print(line, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        return json.loads(answer) if answer else None


def command_of(words: list[str], scratch: Path) -> list[str]:
    if words[0].endswith(".py"):
        return [sys.executable, str(HERE / words[0]), *words[1:]]
    binary = scratch / Path(words[0]).stem
    subprocess.run(
        ["nvcc", "-O2", "-gencode=arch=compute_90,code=compute_90", HERE / words[0], "-o", binary], check=True
    )
    return [str(binary)]


def time_in_turns(sides: list[Running], rounds: int) -> list[list[dict[str, float]]] | None:
    answers = [[side.ask(f"time {STEPS}") for side in sides] for _ in range(rounds)]
    return [[each for each in row if each] for row in answers] if all(map(all, answers)) else None


def report(name: str, rounds: list[list[dict[str, float]]]) -> list[float]:
    """Prints a row, and gives the speed-ups of the tuned kernels over ptxas's and over the untuned ones."""
    cells, gains = [], []
    for what in ("kernels", "step"):
        cells.append(
            what + " " + " / ".join(f"{median(row[side][what] for row in rounds):.1f}" for side in range(3)) + " us"
        )
        for side in range(2):
            ratios = [row[side][what] / row[2][what] for row in rounds]
            cells.append(f"{median(ratios):.3f}x ({min(ratios):.3f} to {max(ratios):.3f})")
            gains.append(median(ratios))
    checksums = {side["checksum"] for side in rounds[-1]}
    print(name, *cells, "the same checksum" if len(checksums) == 1 else f"checksums {checksums}", sep=" | ", flush=True)
    return gains[:2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path)
    parser.add_argument("--budget", default="120")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        names = [name for name in PROGRAMS if re.search(options.only, name)]
        with ThreadPoolExecutor() as pool:
            chosen = dict(zip(names, pool.map(lambda name: command_of(PROGRAMS[name], scratch), names), strict=True))

        def start(side: str, name: str, *flags: str) -> Running:
            under_exec = [str(options.bin / "warpsmith"), "exec", "--no-fallback", *flags, "--"] if flags else []
            return Running(under_exec + chosen[name], scratch / side / name.replace(" ", "-"))

        tune = ("--tune", "--budget", options.budget, "--after", str(WATCHED))
        tuning = {name: start("tuned", name, *tune) for name in chosen}
        sides = {name: [start("ptxas", name), start("untuned", name, "-q")] for name in chosen}
        for name in chosen:
            for each in (tuning[name], *sides[name]):
                each.ask()
        for name in chosen:
            tuning[name].ask(f"run {4 * WATCHED}")
            tuning[name].process.communicate()
        for name in chosen:
            sides[name].append(start("tuned", name, "-q"))
        for name in chosen:
            sides[name][2].ask()
        everyone = [side for three in sides.values() for side in three]
        with ThreadPoolExecutor(len(everyone)) as pool:  # a profiler takes seconds to start
            list(pool.map(lambda side: side.ask("time 1"), everyone))

        print("Times are ptxas / untuned / tuned. Speed-ups are of tuned over ptxas, and over untuned.")
        gains = [report(name, rounds) for name in chosen if (rounds := time_in_turns(sides[name], options.rounds))]
        print(
            f"kernels of {len(gains)} of {len(chosen)}:",
            *(f"{geometric_mean(each):.3f}x" for each in zip(*gains, strict=True)),
        )
        for each in everyone:
            each.process.communicate()


if __name__ == "__main__":
    main()
