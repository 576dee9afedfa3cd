"""Races the regressions and shrunken centroids against lars, glmnet, pamr and scikit-learn.

Usage: python benches/peers/regression.py [RACE ...]

Each time is the best of up to three runs, from the matrix in memory to the answer. The race `net` gives every
tool one thread, and times the elastic net with 10-fold cross-validation over 100 penalties.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import BayesianRidge, RidgeCV

Array = NDArray[np.float64]
Timed = tuple[float, Array]

OURS = ["cargo", "bench", "-q", "--bench", "regression", "--"]
R = ["Rscript", str(Path(__file__).with_suffix(".R"))]


@dataclass
class Problem:
    """Columns that share ten factors, of which twenty carry the signal."""

    x: Array
    y: Array

    @staticmethod
    def simulate(rows: int, columns: int) -> "Problem":
        random = np.random.default_rng(1)
        factors = random.normal(size=(rows, 10)) @ random.normal(size=(10, columns))
        x = random.normal(size=(rows, columns)) + 0.2 * factors
        y = x[:, :20] @ random.normal(size=20) + 3 * random.normal(size=rows)
        return Problem.scaled(x, y)

    @staticmethod
    def equicorrelated(rows: int, columns: int, correlation: float) -> "Problem":
        """Columns that share one factor, of which three carry the signal."""
        random = np.random.default_rng(1)
        shared = np.sqrt(correlation) * random.normal(size=(rows, 1))
        x = np.sqrt(1 - correlation) * random.normal(size=(rows, columns)) + shared
        return Problem.scaled(x, x[:, :3].sum(axis=1) + random.normal(size=rows))

    @staticmethod
    def scaled(x: Array, y: Array) -> "Problem":
        """Scaled already, so that every tool solves the same problem."""
        x -= x.mean(axis=0)
        return Problem(x / np.linalg.norm(x, axis=0), y - y.mean())

    def penalties(self) -> Array:
        span = 1e-2 if self.x.shape[1] >= len(self.y) else 1e-4
        return np.geomspace(1, span, 100) * float(np.abs(self.x.T @ self.y).max())

    def run(self, command: list[str], job: str, settings: Array | None = None) -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            files = {"x": self.x, "y": self.y, "settings": self.penalties() if settings is None else settings}
            for name, values in files.items():
                values.astype("<f8").tofile(Path(folder, name))
            subprocess.run([*command, job, folder, str(len(self.y))], check=True)
            answer = np.fromfile(Path(folder, "answer"), "<f8")
        return float(answer[0]), answer[1:]


def best_of_three(job: Callable[[], Array]) -> Timed:
    seconds: list[float] = []
    while True:
        start = time.perf_counter()
        answer = job()
        seconds.append(time.perf_counter() - start)
        if len(seconds) == 3 or sum(seconds) > 2:
            return min(seconds), answer


def check_agreement(ours: Array, theirs: Array, limit: float) -> None:
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    assert error <= limit, f"the answers differ by {error}"


def lars(job: str, problem: Problem, ours: Array) -> float:
    seconds, theirs = problem.run(R, job)
    check_agreement(ours[:-1], theirs, 1e-8)
    return seconds


def pamr(problem: Problem, ours: Array) -> float:
    seconds, theirs = problem.run(R, "centroids")
    check_agreement(ours, theirs, 0)
    return seconds


def glmnet(problem: Problem, ours: Array) -> float:
    seconds, theirs = problem.run(R, "descent")

    def objectives(path: Array) -> Array:
        coefficients = path.reshape(100, -1)
        rss = np.sum((problem.y - coefficients @ problem.x.T) ** 2, axis=1)
        return np.asarray(rss / 2 + problem.penalties() * np.abs(coefficients).sum(1))

    excess = objectives(theirs) / objectives(ours) - 1
    assert excess.min() > -1e-10 and excess.max() < 1e-2, excess
    return seconds


def elastic_net(problem: Problem, l1_ratio: float) -> str:
    one_thread = ["env", "RAYON_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
    ours, answer = problem.run(one_thread + OURS, "net", np.array([l1_ratio]))
    penalty, coefficients = answer[0], answer[1:]

    # glmnet scales the columns and the response to variance 1, so the same objective has another alpha there.
    grid = problem.penalties() / l1_ratio
    l1, l2 = l1_ratio / np.sqrt(len(problem.y)), (1 - l1_ratio) * problem.y.std()
    theirs, path = problem.run(one_thread + R, "net", np.r_[l1 / (l1 + l2), (l1 + l2) * grid])
    default, _ = problem.run(one_thread + R, "net_default", np.array([l1_ratio]))

    def objective(b: Array) -> float:
        size = l1_ratio * np.abs(b).sum() + (1 - l1_ratio) * (b @ b) / 2
        return float(np.sum((problem.y - problem.x @ b) ** 2) / 2 + penalty * size)

    excess = objective(path.reshape(100, -1)[np.abs(grid - penalty).argmin()]) / objective(coefficients) - 1
    assert -1e-10 < excess < 1e-2, excess
    return f"{ours:.2f} s, {theirs / ours:.1f} ({default / ours:.1f})"


def ridge_cv(problem: Problem, ours: Array) -> float:
    model = RidgeCV(alphas=np.logspace(-4, 4, 81))
    seconds, theirs = best_of_three(lambda: model.fit(problem.x, problem.y).alpha_)
    # This is half a step of its grid.
    check_agreement(ours, theirs, 0.13)
    return seconds


def default_ridge_cv(problem: Problem, _ours: Array) -> float:
    return best_of_three(lambda: RidgeCV().fit(problem.x, problem.y).coef_)[0]


def bayesian_ridge(problem: Problem, ours: Array) -> float:
    model = BayesianRidge(alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0)
    seconds, theirs = best_of_three(lambda: model.fit(problem.x, problem.y).coef_)
    check_agreement(ours, theirs, 1e-3)
    return seconds


@dataclass
class Race:
    name: str
    job: str
    # Gives the peer's seconds, after checking our answer against its own.
    peer: Callable[[Problem, Array], float]
    on_every_shape: bool = False


RACES = [
    Race("Lasso path, and glmnet", "descent", glmnet, on_every_shape=True),
    Race("Ridge, and `RidgeCV` with 81 penalties", "ridge", ridge_cv, on_every_shape=True),
    Race("Ridge, and `RidgeCV` with its default three", "ridge", default_ridge_cv, on_every_shape=True),
    Race("Least angle path, and lars", "lar", partial(lars, "lar")),
    Race("Exact lasso path, and lars", "lasso", partial(lars, "lasso")),
    Race("Shrunken centroids, and pamr", "centroids", pamr),
    Race("Evidence, and `BayesianRidge`", "evidence", bayesian_ridge),
]
# Rows and columns. The slower peers are run only on the usual shapes.
SHAPES = [(100_000, 50), (5000, 500), (1000, 1000), (500, 5000), (200, 10_000)]
USUAL_SHAPES = [(5000, 500), (200, 10_000)]
L1_RATIOS = [0.05, 0.5, 0.9]


def print_paths(races: list[Race]) -> None:
    problems = {shape: Problem.simulate(*shape) for shape in SHAPES}

    def cell(race: Race, shape: tuple[int, int]) -> str:
        if not race.on_every_shape and shape not in USUAL_SHAPES:
            return ""
        ours, answer = problems[shape].run(OURS, race.job)
        return f"{ours:.3f} s, {race.peer(problems[shape], answer) / ours:.1f}"

    print("| Rows × columns |", " | ".join(f"{rows:,} × {columns:,}" for rows, columns in SHAPES), "|")
    print("|---|" + "--:|" * len(SHAPES))
    for race in races:
        print(f"| {race.name} |", " | ".join(cell(race, shape) for shape in SHAPES), "|", flush=True)


def print_elastic_nets() -> None:
    print("\n| Elastic net | Correlation |", " | ".join(f"l1 ratio {ratio}" for ratio in L1_RATIOS), "|")
    print("|---|" + "--:|" * (1 + len(L1_RATIOS)))
    for rows, columns, correlation in [(100, 10000, 0), (100, 10000, 0.7), (500, 5000, 0), (500, 5000, 0.5)]:
        problem = Problem.equicorrelated(rows, columns, correlation)
        cells = " | ".join(elastic_net(problem, l1_ratio) for l1_ratio in L1_RATIOS)
        print(f"| {rows:,} × {columns:,} | {correlation} | {cells} |", flush=True)


def main() -> None:
    jobs = sys.argv[1:] or [*(race.job for race in RACES), "net"]
    print_paths([race for race in RACES if race.job in jobs])
    if "net" in jobs:
        print_elastic_nets()


if __name__ == "__main__":
    main()
