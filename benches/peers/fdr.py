"""Races false discovery rates of a million tests against R's locfdr and p.adjust.

Usage: python benches/peers/fdr.py

Each time is the best of seven runs, from the column in memory to a rate for each row.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

NAMES = {"local": "Local fdr, and locfdr", "bh": "Benjamini-Hochberg, and `p.adjust`"}
OURS = ["cargo", "bench", "-q", "--bench", "fdr", "--"]
IN_R = """
library(locfdr)
file <- commandArgs(TRUE)[1]
x <- readBin(file, "double", file.size(file) / 8, endian = "little")
seconds <- Inf
for (run in 1:7) seconds <- min(seconds, system.time(answer <- %s)[["elapsed"]])
writeBin(c(seconds, answer), file, endian = "little")
"""


def in_r(expression: str, values: Array, folder: str) -> tuple[float, Array]:
    file = Path(folder, "peer")
    values.astype("<f8").tofile(file)
    subprocess.run(["Rscript", "-e", IN_R % expression, str(file)], check=True)
    answer = np.fromfile(file, "<f8")
    return float(answer[0]), answer[1:]


def agreement(job: str, ours: Array, theirs: Array) -> str:
    if job == "bh":
        assert np.array_equal(ours, theirs)
        return "every q-value is identical"
    found, expected = np.sum(ours <= 0.2), np.sum(theirs <= 0.2)
    assert abs(found / expected - 1) < 0.1, (found, expected)
    return f"{found} and {expected} discoveries"


def main() -> None:
    peers = {
        "local": "suppressWarnings(locfdr(x, plot = 0))$fdr",
        "bh": "p.adjust(x, 'BH')",
    }
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*OURS, folder], check=True)
        print("| 10⁶ tests | ebayes, s | R, s | Times as fast | Agreement |\n|---|--:|--:|--:|---|")
        for job, expression in peers.items():
            saved = np.fromfile(Path(folder, job), "<f8")
            ours, (values, answer) = saved[0], np.split(saved[1:], 2)
            theirs, expected = in_r(expression, values, folder)
            cells = f"{ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} | {agreement(job, answer, expected)}"
            print(f"| {NAMES[job]} | {cells} |")


if __name__ == "__main__":
    main()
