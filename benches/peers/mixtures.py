"""Races the mixture priors against R's ashr and mixsqp, from file to file, on 100,000 rows.

Usage: python benches/peers/mixtures.py [RACE ...]

Both sides write the same columns. Our time is the whole command; R's leaves out starting R and loading the package.
The command's default columns, which add exact intervals and ranks, are timed too.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS = 100_000
IN_R = """
suppressMessages({library(ashr); library(mixsqp)})
files <- commandArgs(TRUE)
seconds <- system.time({
    rows <- read.csv(files[1])
    %s
    write.csv(cbind(rows, results), files[2], row.names = FALSE)
})[["elapsed"]]
cat(sprintf("%%.17g", c(seconds, log_likelihood)))
"""
ASH = """
    fit <- ash(rows$estimate, rows$se, mixcompdist = "%s", prior = "uniform")
    results <- data.frame(post_mean = get_pm(fit), post_sd = get_psd(fit), lfsr = get_lfsr(fit))
    log_likelihood <- get_loglik(fit)
"""
NPMLE = """
    grid <- seq(min(rows$estimate), max(rows$estimate), length.out = 200)
    likelihoods <- dnorm(outer(rows$estimate, grid, "-") / rows$se) / rows$se
    weights <- mixsqp(likelihoods, control = list(verbose = FALSE))$x
    marginals <- drop(likelihoods %*% weights)
    results <- data.frame(post_mean = drop(likelihoods %*% (weights * grid)) / marginals)
    log_likelihood <- sum(log(marginals))
"""
RACES = {"scale-mixture": ASH % "normal", "unimodal-symmetric": ASH % "uniform", "npmle": NPMLE}
PEERS = {"scale-mixture": "ashr", "unimodal-symmetric": "ashr", "npmle": "mixsqp"}


def write_workload(file: Path) -> None:
    random = np.random.default_rng(1)
    effects = np.where(random.random(ROWS) < 0.9, 0, 2 * random.standard_t(3, ROWS))
    # A fixed grid cannot follow the farthest rows, and the race is to be one that the peers can run well.
    effects = effects.clip(-25, 25)
    se = 0.5 * 4 ** random.random(ROWS)
    rows = np.column_stack([effects + se * random.normal(size=ROWS), se])
    np.savetxt(file, rows, fmt="%.8g", delimiter=",", header="estimate,se", comments="")


def seconds_of(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def race(prior: str, folder: Path) -> None:
    data, ours, theirs, summary = (folder / name for name in ["data.csv", "ours.csv", "theirs.csv", "summary.json"])
    binary = Path(__file__).parents[2] / "target/release/ebayes"
    command: list[str | Path] = [binary, "shrink", data, "--prior", prior, "-o", ours, "--summary", summary]
    printed = subprocess.check_output(["Rscript", "-e", IN_R % RACES[prior], data, theirs], text=True)
    their_seconds, their_log_likelihood = map(float, printed.split())
    columns = ",".join(theirs.read_text().partition("\n")[0].replace('"', "").split(",")[2:])
    all_seconds = min(seconds_of(command) for _ in range(5))
    our_seconds = min(seconds_of([*command, "--columns", columns]) for _ in range(5))

    gain = json.loads(summary.read_text())["log_likelihood"] - their_log_likelihood
    found, expected = (np.genfromtxt(file, delimiter=",", names=True)["post_mean"] for file in [ours, theirs])
    difference = np.sqrt(np.mean((found - expected) ** 2))
    assert gain > -0.01 and difference < 0.03, (gain, difference)
    ratios = f"{their_seconds / our_seconds:.0f} | {their_seconds / all_seconds:.0f}"
    print(
        f"| {prior} | {PEERS[prior]} | {our_seconds:.3f} | {their_seconds:.1f} | {ratios} | {gain:+.2f} |", flush=True
    )


def main() -> None:
    print("| Prior | Peer | ebayes, s | Peer, s | Times as fast | With all our columns | Our gain in log-likelihood |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        write_workload(Path(folder, "data.csv"))
        for prior in sys.argv[1:] or RACES:
            race(prior, Path(folder))


if __name__ == "__main__":
    main()
