"""Fits the exponents of src/tune/cost.h to what a GPU measured, and says how well the model then ranks candidates.

warpsmith tune RECORDING --tuning STORE --log LOG
fit_costs.py LOG
"""

import argparse
import csv
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating]

NOISE = 0.02  # an error beyond this counts by its size and not its square, so that a few cliffs do not decide the fit
LEAST_CANDIDATES, LEAST_SPREAD = 10, 0.015  # in a kernel whose candidates are worth ranking
CLEAR_WIN = 1.02
CLEAR_LAUNCHES = 8


def fit(terms: Numbers, measured: Numbers) -> Numbers:
    """Huber's regression, by iteratively reweighted least squares. Both are logarithms of speed-ups."""
    weights = np.ones(len(measured))
    for _ in range(8):
        exponents: Numbers = np.linalg.lstsq(terms * weights[:, None], measured * weights, rcond=None)[0]
        weights = np.maximum(1, abs(measured - terms @ exponents) / NOISE) ** -0.5
    return exponents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path)
    lines = list(csv.DictReader(parser.parse_args().log.read_text().splitlines(), delimiter="\t"))
    rows = [row for row in lines if float(row["predicted"]) > 0 and int(row["launches"]) > 0]
    names = list(rows[0])[list(rows[0]).index("launches") + 1 :]
    terms = np.log([[float(row[name]) for name in names] for row in rows])
    measured = np.log([float(row["measured"]) for row in rows])
    print("Exponents:", *(f"{name} {value:.3f}" for name, value in zip(names, fit(terms, measured), strict=True)))

    # Each half of the kernels is predicted by a fit to the other.
    cases = np.array([row["case"] for row in rows])
    odd = np.array([zlib.crc32(case.encode()) % 2 == 1 for case in cases])
    predicted = np.where(odd, terms @ fit(terms[~odd], measured[~odd]), terms @ fit(terms[odd], measured[odd]))
    correlations = [
        np.corrcoef(predicted[own], measured[own])[0, 1]
        for own in (cases == case for case in set(cases))
        if own.sum() >= LEAST_CANDIDATES and measured[own].std() > LEAST_SPREAD and predicted[own].std() > 0
    ]
    print(f"Correlation: {np.mean(correlations):.2f}, the mean of {len(correlations)} kernels; {len(rows)} candidates")
    won = (measured > np.log(CLEAR_WIN)) & np.array([int(row["launches"]) >= CLEAR_LAUNCHES for row in rows])
    print(f"The least prediction for a candidate that won: {np.exp(predicted[won].min()):.2f}")


if __name__ == "__main__":
    main()
