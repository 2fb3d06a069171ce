#!/usr/bin/env python3
"""Holds the counts of `warpsmith profile` against Nsight Compute's, for each launch of a recording.

ncu --target-processes application-only --section SourceCounters -o report warpsmith profile RECORDING --launch-only
ncu --import report.ncu-rep --page source --csv > report.csv
warpsmith profile RECORDING --on cpu --json counts.json
"""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path

COLUMNS = {
    "instructions": "Instructions Executed",
    "conflicts": "L1 Wavefronts Shared Excessive",
    "sectors": "L2 Theoretical Sectors Global",
}
TOLERANCE = 0.02


def totals_in(report: Path) -> list[Counter[str]]:
    """For each launch. A column is absent where no instruction has it."""
    launches: list[Counter[str]] = []
    heading: list[str] = []
    for row in csv.reader(report.read_text().splitlines()):
        if row[:1] == ["Address"]:
            heading = row
            launches.append(Counter())
        elif row and row[0].startswith("0x"):
            fields = dict(zip(heading, row, strict=False))
            launches[-1].update(
                {name: int(fields.get(column, "0").replace(",", "")) for name, column in COLUMNS.items()}
            )
    return launches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("counts", type=Path)
    parser.add_argument("report", type=Path)
    arguments = parser.parse_args()
    pairs = list(zip(json.loads(arguments.counts.read_text())["launches"], totals_in(arguments.report), strict=False))
    within: Counter[str] = Counter()
    for launch, theirs in pairs:
        total = launch["total"]
        conflicts = total["wavefronts"] - total["ideal_wavefronts"]
        for name, ours in zip(COLUMNS, (total["executions"], conflicts, total["sectors"]), strict=True):
            if abs(ours - theirs[name]) <= TOLERANCE * theirs[name]:
                within[name] += 1
            else:
                print(f"{launch['name']}: {ours} {name}, and Nsight Compute has {theirs[name]}")
    print(
        f"Within {TOLERANCE:.0%}, of {len(pairs)} launches:",
        ", ".join(f"{within[name]} for {name}" for name in COLUMNS),
    )


if __name__ == "__main__":
    main()
