"""Race `ebayes mixed` against lme4 on crossed and nested factors.

    cargo build --release && python benches/peers/mixed.py

Times are processor times. Ours is the whole command: reading, fitting, the conditional sds and writing. lme4's is
`lmer` alone, without its check of the gradient. It is stopped after three minutes.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Case:
    """`levels` are those of a, b and c. A `skew` above 1 makes the first levels far commoner than the last."""

    rows: int
    levels: tuple[int, ...]
    formula: str
    skew: int = 1
    nested: bool = False

    def cells(self) -> str:
        levels = (" in " if self.nested else " × ").join(f"{count:,}" for count in self.levels)
        notes = [", very unbalanced"] * (self.skew > 1) + [", with a random slope"] * ("(x |" in self.formula)
        return f"{self.rows:,} | {levels}{''.join(notes)}"


CASES = [
    Case(100_000, (1000, 100), "y ~ x + (1 | a) + (1 | b)"),
    Case(100_000, (5000, 500), "y ~ x + (1 | a) + (1 | b)"),
    Case(100_000, (1000, 100), "y ~ x + (x | a) + (1 | b)"),
    Case(30_000, (300, 300), "y ~ (1 | a) + (1 | b)"),
    Case(30_000, (3000, 3000), "y ~ (1 | a) + (1 | b)"),
    Case(30_000, (5000, 3000), "y ~ (1 | a) + (1 | b)", skew=3),
    Case(30_000, (3000, 1000, 500), "y ~ (1 | a) + (1 | b) + (1 | c)"),
    Case(30_000, (3000, 1000), "y ~ x + (x | a) + (1 | b)"),
    Case(300_000, (30_000, 3000), "y ~ x + (1 | a) + (1 | b)", nested=True),
]
LME4_SECONDS = 180
LMER = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = c(a = "factor", b = "factor"))
control <- lmerControl(calc.derivs = FALSE)
warm <- lmer(Reaction ~ (1 | Subject), sleepstudy)
seconds <- sum(system.time(fit <- lmer(as.formula(arguments[2]), data, control = control))[1:2])
cat(seconds, format(logLik(fit)[1], digits = 15))
"""


def write_table(path: Path, case: Case) -> None:
    random = np.random.default_rng(1)
    groups = [(levels * random.random(case.rows) ** case.skew).astype(int) for levels in case.levels]
    if case.nested:
        groups[1] = groups[0] % case.levels[1]
    x = random.normal(size=case.rows)
    slopes = 0.5 + 0.3 * random.normal(size=case.levels[0])
    y = slopes[groups[0]] * x + random.normal(size=case.rows)
    for group, levels, sd in zip(groups, case.levels, [1, 0.5, 0.3]):
        y += sd * random.normal(size=levels)[group]
    header = ",".join("yxabc"[: 2 + len(groups)])
    np.savetxt(path, np.column_stack([y, x, *groups]), fmt="%.8g", delimiter=",", header=header, comments="")


def seconds_in_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_ebayes(binary: str, table: Path, formula: str) -> tuple[float, float]:
    summary = table.with_suffix(".json")
    start = seconds_in_children()
    subprocess.run(
        [binary, "mixed", table, "--formula", formula, "--summary", summary], check=True, capture_output=True
    )
    return seconds_in_children() - start, json.loads(summary.read_text())["log_likelihood"]


def race_lme4(table: Path, formula: str, ours: float, our_fit: float) -> str:
    start = seconds_in_children()
    try:
        output = subprocess.check_output(["Rscript", "-e", LMER, table, formula], timeout=LME4_SECONDS)
    except subprocess.TimeoutExpired:
        return f"stopped at {seconds_in_children() - start:.0f} | "
    theirs, their_fit = map(float, output.split())
    gain = our_fit - their_fit
    if not -1e-6 < gain < 1e-2:
        raise SystemExit(f"{formula}: our log-likelihood is {our_fit}, and lme4's is {their_fit}")
    return f"{theirs:.2f} | {theirs / ours:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(Path(__file__).parents[2] / "target/release/ebayes"))
    binary = parser.parse_args().binary
    print("| Rows | Levels | ebayes, s | lme4, s | Times as fast |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        for case in CASES:
            write_table(table, case)
            ours, our_fit = run_ebayes(binary, table, case.formula)
            print(f"| {case.cells()} | {ours:.2f} | {race_lme4(table, case.formula, ours, our_fit)} |", flush=True)


if __name__ == "__main__":
    main()
