#!/usr/bin/env python3
"""Compares the processor time of `warpsmith disasm` with nvdisasm's, one process for each cubin."""

import argparse
import resource
import statistics
import subprocess


def seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubins", nargs="+")
    parser.add_argument("--warpsmith", default="build/bin/warpsmith")
    options = parser.parse_args()

    ours = [seconds([options.warpsmith, "disasm", cubin]) for cubin in options.cubins]
    theirs = [seconds(["nvdisasm", cubin]) for cubin in options.cubins]
    ratios = [slow / fast for slow, fast in zip(theirs, ours, strict=True)]
    print(f"{len(ours)} cubins: {sum(ours):.2f} s against {sum(theirs):.1f} s, {sum(theirs) / sum(ours):.0f}x in all")
    print(f"each: geomean {statistics.geometric_mean(ratios):.0f}x, least {min(ratios):.0f}x")


if __name__ == "__main__":
    main()
