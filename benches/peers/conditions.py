"""Race `ebayes shrink --unit --condition` against mashr, on simulated designs whose true effects are known.

    cargo build --release && python benches/peers/conditions.py [DESIGN or FILE ...]

A FILE is a long table with the columns unit, condition, estimate, se and truth, sorted by unit. Times are elapsed, from
file to file, with every core, for the mean, sd and lfsr. mashr is told when the noise is correlated, and ebayes is not. A call is a pair with lfsr
under 0.05, and it is false if the true effect is 0 or has the other sign.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Effects = Callable[[np.random.Generator, int, int], Array]


def present(random: np.random.Generator, share: float, *shape: int) -> Array:
    return (random.random(shape) < share).astype(float)


def tissues(random: np.random.Generator, units: int, conditions: int) -> Array:
    """A heavy-tailed effect in all conditions, in one of three families of them, or in one alone. Its size varies a little."""
    family = np.arange(conditions) % 3
    kind = random.integers(6, size=(units, 1))
    alone = np.arange(conditions) == random.integers(conditions, size=(units, 1))
    reach = np.where(kind < 2, 1, np.where(kind < 5, family == kind - 2, alone))
    size = 1.5 * random.standard_t(4, (units, 1)) * (1 + 0.25 * random.normal(size=(units, conditions)))
    return np.asarray(present(random, 0.4, units, 1) * reach * size)


def factors(random: np.random.Generator, units: int, conditions: int) -> Array:
    """A sum of five sparse factors, each present in one unit of ten."""
    loadings = random.normal(size=(5, conditions)) * present(random, 0.5, 5, conditions)
    return (2 * random.normal(size=(units, 5)) * present(random, 0.1, units, 5)) @ loadings


def covariances(random: np.random.Generator, units: int, conditions: int) -> Array:
    """Half are null, and the rest have one of three random covariances of full rank."""
    roots = random.normal(size=(3, conditions, conditions)) * 0.7 ** np.arange(conditions)
    effects = np.einsum("ijk,ik->ij", roots[random.integers(3, size=units)], random.normal(size=(units, conditions)))
    return np.asarray(1.5 * present(random, 0.5, units, 1) * effects)


def series(random: np.random.Generator, units: int, conditions: int) -> Array:
    """A third of the units follow a random walk through the conditions."""
    return present(random, 1 / 3, units, 1) * np.cumsum(0.8 * random.normal(size=(units, conditions)), axis=1)


def equal(random: np.random.Generator, units: int, conditions: int) -> Array:
    """One unit in five has the same effect everywhere, which is one of mashr's own patterns."""
    return present(random, 0.2, units, 1) * 2 * random.normal(size=(units, 1)) * np.ones(conditions)


def faint(random: np.random.Generator, units: int, conditions: int) -> Array:
    """Most units have a shared effect below their noise, which is easily taken for correlated noise."""
    return present(random, 0.7, units, 1) * 0.8 * random.normal(size=(units, 1)) * np.ones(conditions)


def unrelated(random: np.random.Generator, units: int, conditions: int) -> Array:
    """Each pair has a heavy-tailed effect, or none, on its own."""
    return present(random, 0.15, units, conditions) * 2 * random.standard_t(4, (units, conditions))


@dataclass
class Design:
    effects: Effects
    units: int
    conditions: int
    noise_correlation: float = 0
    absent: float = 0
    has_equal_se: bool = False


DESIGNS = {
    "tissues": Design(tissues, 5000, 12),
    "tissues-overlap": Design(tissues, 5000, 12, noise_correlation=0.5),
    "tissues-absent": Design(tissues, 5000, 12, absent=0.3),
    "tissues-small": Design(tissues, 500, 8),
    "factors": Design(factors, 5000, 20),
    "covariances": Design(covariances, 5000, 8),
    "series": Design(series, 5000, 10, has_equal_se=True),
    "equal": Design(equal, 5000, 5),
    "faint": Design(faint, 5000, 6, has_equal_se=True),
    "unrelated": Design(unrelated, 5000, 10),
    "unrelated-overlap": Design(unrelated, 5000, 10, noise_correlation=0.5),
    "unrelated-small": Design(unrelated, 500, 8),
}


def write_table(path: Path, design: Design) -> None:
    random, shape = np.random.default_rng(1), (design.units, design.conditions)
    truth = design.effects(random, *shape)
    se = np.ones(shape) if design.has_equal_se else 0.5 * 4 ** random.random(shape)
    shared = np.sqrt(design.noise_correlation) * random.normal(size=(design.units, 1))
    estimate = truth + se * (shared + np.sqrt(1 - design.noise_correlation) * random.normal(size=shape))
    estimate[random.random(shape) < design.absent] = np.nan
    table = np.column_stack([column.ravel() for column in (*np.indices(shape), estimate, se, truth)])
    np.savetxt(path, table, fmt="%.7g", delimiter=",", header="unit,condition,estimate,se,truth", comments="")


@dataclass
class Score:
    squared_error: float
    calls: int
    false_calls: int

    def cells(self) -> list[str]:
        return [f"{self.squared_error:.3f}", f"{self.calls:,}", f"{100 * self.false_calls / max(self.calls, 1):.1f}"]


def score(table: Path, output: Path) -> Score:
    rows, results = (np.genfromtxt(path, delimiter=",", names=True) for path in (table, output))
    is_observed = ~np.isnan(rows["estimate"])
    truth, mean, is_call = (x[is_observed] for x in (rows["truth"], results["post_mean"], results["lfsr"] < 0.05))
    return Score(float(np.mean((mean - truth) ** 2)), int(is_call.sum()), int((is_call & (mean * truth <= 0)).sum()))


def seconds_of(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def race(binary: str, name: str, table: Path, folder: Path, with_mashr: bool) -> None:
    output, summary = folder / "output.csv", folder / "summary.json"
    command: list[str | Path] = [binary, "shrink", table, "-o", output]
    seconds_of([*command, "--by", "condition", "--prior", "scale-mixture"])
    alone = score(table, output)
    command += ["--unit", "unit", "--condition", "condition"]
    seconds_of([*command, "--summary", summary])
    with_all_columns = min(seconds_of(command) for _ in range(5))
    seconds = min(seconds_of([*command, "--columns", "post_mean,post_sd,lfsr"]) for _ in range(5))
    ours = score(table, output)
    correlation = json.loads(summary.read_text())["noise_correlation"][0][1]
    cells, speeds = ours.cells(), ["", ""]
    if with_mashr:
        is_correlated = DESIGNS[name].noise_correlation if name in DESIGNS else correlation
        script, noise = Path(__file__).with_suffix(".R"), "correlated" if is_correlated else "independent"
        their_seconds = float(subprocess.check_output(["Rscript", script, table, output, noise]).split()[-1])
        cells = [f"{own} / {theirs}" for own, theirs in zip(cells, score(table, output).cells())]
        speeds = [f"{their_seconds / own:.0f}" for own in (seconds, with_all_columns)]
    cells += [f"{ours.squared_error / alone.squared_error:.2f}", f"{seconds:.3f}", *speeds]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(DESIGNS))
    parser.add_argument("--binary", default="target/release/ebayes")
    parser.add_argument("--no-mashr", action="store_true")
    options = parser.parse_args()
    print(
        "| Design | Squared error | Calls | False, % | Error over alone | ebayes, s | Times as fast | With all our columns |"
    )
    print("|---|" + "--:|" * 7)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in options.cases:
            table = folder / "table.csv" if case in DESIGNS else Path(case)
            if case in DESIGNS:
                write_table(table, DESIGNS[case])
            race(options.binary, case, table, folder, not options.no_mashr)


if __name__ == "__main__":
    main()
