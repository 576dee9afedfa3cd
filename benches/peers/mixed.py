"""Race `ebayes mixed` against lme4 on 100,000 rows with crossed factors.

    cargo build --release && python benches/peers/mixed.py

Our time is the whole command: reading, fitting, the conditional sds and writing. lme4's is `lmer` alone, without its
check of the gradient.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS = 100_000
CASES = [
    (1000, 100, "y ~ x + (1 | a) + (1 | b)"),
    (5000, 500, "y ~ x + (1 | a) + (1 | b)"),
    (1000, 100, "y ~ x + (x | a) + (1 | b)"),
]
LMER = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = c(a = "factor", b = "factor"))
control <- lmerControl(calc.derivs = FALSE)
warm <- lmer(Reaction ~ (1 | Subject), sleepstudy)
seconds <- system.time(fit <- lmer(as.formula(arguments[2]), data, control = control))[["elapsed"]]
cat(seconds, format(logLik(fit)[1], digits = 15))
"""


def write_table(path: Path, a_levels: int, b_levels: int) -> None:
    random = np.random.default_rng(1)
    a, b = random.integers(a_levels, size=ROWS), random.integers(b_levels, size=ROWS)
    x = random.normal(size=ROWS)
    slopes = 0.5 + 0.3 * random.normal(size=a_levels)
    y = slopes[a] * x + random.normal(size=a_levels)[a] + 0.5 * random.normal(size=b_levels)[b]
    columns = np.column_stack([y + random.normal(size=ROWS), x, a, b])
    np.savetxt(path, columns, fmt="%.8g", delimiter=",", header="y,x,a,b", comments="")


def run_ebayes(binary: str, table: Path, formula: str) -> tuple[float, float]:
    summary = table.with_suffix(".json")
    start = time.perf_counter()
    subprocess.run(
        [binary, "mixed", table, "--formula", formula, "--summary", summary], check=True, capture_output=True
    )
    return time.perf_counter() - start, json.loads(summary.read_text())["log_likelihood"]


def run_lme4(table: Path, formula: str) -> tuple[float, float]:
    seconds, log_likelihood = subprocess.check_output(["Rscript", "-e", LMER, table, formula]).split()
    return float(seconds), float(log_likelihood)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(Path(__file__).parents[2] / "target/release/ebayes"))
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        for a_levels, b_levels, formula in CASES:
            write_table(table, a_levels, b_levels)
            (ours, our_fit), (theirs, their_fit) = run_ebayes(binary, table, formula), run_lme4(table, formula)
            gain = our_fit - their_fit
            if not -1e-6 < gain < 1e-2:
                raise SystemExit(f"{formula}: our log-likelihood is {our_fit}, and lme4's is {their_fit}")
            print(
                f"{formula}, {a_levels} by {b_levels} levels: ebayes {ours:.2f} s, lme4 {theirs:.2f} s, "
                f"ratio {theirs / ours:.1f}, log-likelihood {gain:+.1e}"
            )


if __name__ == "__main__":
    main()
