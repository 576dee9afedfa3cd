"""Races g-modelling of binomial data against R's deconvolveR, on its grid and basis.

Usage: python benches/peers/spline.py

Each time is the best of several fits, from the columns in memory to the prior.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

OURS = ["cargo", "bench", "-q", "--bench", "rates", "--"]
IN_R = """
library(deconvolveR)
setwd(commandArgs(TRUE)[1])
set.seed(1)
rows <- as.integer(commandArgs(TRUE)[2])
data <- if (rows == nrow(surg)) surg else surg[sample(nrow(surg), rows, TRUE), ]
grid <- (1:99) / 100
job <- function() deconv(tau = grid, X = data, family = "Binomial", c0 = 1)
seconds <- Inf
for (run in 1:2) seconds <- min(seconds, system.time(fit <- job())[["elapsed"]])
files <- list(trials = data[[1]], successes = data[[2]], grid = grid, basis = fit$Q,
              theirs = c(seconds, fit$stats[, "g"]))
for (name in names(files)) writeBin(as.double(files[[name]]), name, endian = "little")
"""


def main() -> None:
    print("| Data | ebayes, s | deconvolveR, s | Times as fast | Difference in weights |\n|---|--:|--:|--:|--:|")
    for name, rows in [("Surgery", 844), ("Surgery, resampled", 10_000)]:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["Rscript", "-e", IN_R, folder, str(rows)], check=True)
            subprocess.run([*OURS, folder], check=True)
            ours = np.fromfile(Path(folder, "ours"), "<f8")
            theirs = np.fromfile(Path(folder, "theirs"), "<f8")
        difference = np.max(np.abs(ours[1:] / theirs[1:] - 1))
        assert difference < 1e-3, difference
        times = f"{ours[0]:.3f} | {theirs[0]:.3f} | {theirs[0] / ours[0]:.1f}"
        print(f"| {name}, {rows:,} rows | {times} | {difference:.0e} |")


if __name__ == "__main__":
    main()
