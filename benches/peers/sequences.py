"""Race statsmodels and hmmlearn on the same series, check that the answers agree, and print the ratios.

Usage: python benches/peers/sequences.py [RACE ...]      (needs numpy, statsmodels, hmmlearn and cargo)

ebayes runs on one thread.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from hmmlearn.hmm import GaussianHMM
from numpy.typing import NDArray
from statsmodels.tsa.statespace.structural import UnobservedComponents

Array = NDArray[np.float64]
Ours = Callable[[str, Array], list[float]]
T = TypeVar("T")
ITERATIONS = 10


@dataclass
class Outcome:
    task: str
    peer: str
    seconds: float
    peer_seconds: float


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def noisy_walk(steps: int, slope_sd: float) -> Array:
    noise, level, slope = np.random.default_rng(1).standard_normal((3, steps))
    return np.asarray(2 * noise + np.cumsum(level + np.cumsum(slope_sd * slope)))


def race_fit(ours: Ours, name: str, model: UnobservedComponents) -> Outcome:
    # Without its smoother and standard errors, which ebayes is not asked for either.
    peer_seconds, variances = timed(lambda: model.fit(disp=False, return_params=True))
    seconds, log_likelihood, *found = ours(name, model.endog[:, 0])
    # statsmodels can stop short of the maximum, so it judges our variances as well as its own.
    assert abs(model.loglike(np.array(found)) - log_likelihood) < 1e-4
    lead = log_likelihood - model.loglike(variances)
    assert lead > -1e-4
    return Outcome(
        f"Local {name} fit, 10⁵ steps",
        f"statsmodels, whose log-likelihood is {abs(lead):.0f} lower" if lead > 1 else "statsmodels",
        seconds,
        peer_seconds,
    )


def level(ours: Ours) -> Iterator[Outcome]:
    model = UnobservedComponents(noisy_walk(100_000, 0), "local level", use_exact_diffuse=True)
    yield race_fit(ours, "level", model)


def trend(ours: Ours) -> Iterator[Outcome]:
    series = noisy_walk(100_000, 0.03)
    model = UnobservedComponents(series, "local linear trend", use_exact_diffuse=True)
    yield race_fit(ours, "trend", model)

    peer_seconds, smoothed = timed(lambda: model.smooth([4, 1, 1e-3], return_ssm=True))
    seconds, *first = ours("smoother", series)
    np.testing.assert_allclose(first, [smoothed.smoothed_state[0, 0], smoothed.smoothed_state_cov[0, 0, 0]], rtol=1e-8)
    yield Outcome("Local trend smoother, 10⁵ steps", "statsmodels", seconds, peer_seconds)


def hidden(ours: Ours) -> Iterator[Outcome]:
    random, steps = np.random.default_rng(1), 1_000_000
    states = np.cumsum(random.integers(4, size=steps) * (random.random(steps) < 0.1)) % 4
    series = np.array([-4.0, -1.0, 0.5, 3.0])[states] + random.standard_normal(steps)
    seconds, log_likelihood, *means = ours("iterations", series)
    for method in ("scaling", "log"):
        model = GaussianHMM(4, n_iter=ITERATIONS, tol=0, init_params="", covars_prior=0, implementation=method)
        model.startprob_, model.transmat_ = np.full(4, 0.25), 0.8 * np.eye(4) + 0.05
        model.means_, model.covars_ = np.array([[-3.0], [-1.0], [1.0], [3.0]]), np.ones((4, 1))
        peer_seconds, _ = timed(partial(model.fit, series[:, None]))
        np.testing.assert_allclose(means, model.means_[:, 0], atol=1e-6)
        assert abs(model.score(series[:, None]) - log_likelihood) < 1e-3
        task = "Baum-Welch iteration, 4 states, 10⁶ steps"
        yield Outcome(task, f"hmmlearn, {method}", seconds / ITERATIONS, peer_seconds / ITERATIONS)


def build() -> str:
    command = ["cargo", "bench", "--bench", "sequences", "--no-run", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(
        command, cwd=Path(__file__).parents[2], check=True, stdout=subprocess.PIPE
    ).stdout.splitlines()
    return str(next(path for line in lines if (path := json.loads(line).get("executable"))))


def main() -> None:
    races = {race.__name__: race for race in (level, trend, hidden)}
    if not set(sys.argv[1:]) <= set(races):
        sys.exit(f"{__doc__}\nRaces: {', '.join(races)}")
    executable = build()

    def ours(task: str, series: Array) -> list[float]:
        one_thread = os.environ | {"RAYON_NUM_THREADS": "1"}
        reply = subprocess.check_output([executable, task], input=series.tobytes(), env=one_thread)
        return [float(number) for number in json.loads(reply)]

    print("| Task | ebayes, s | Peer | Peer, s | Times as fast |\n|---|--:|---|--:|--:|")
    for name in sys.argv[1:] or races:
        for outcome in races[name](ours):
            ratio = outcome.peer_seconds / outcome.seconds
            times = f"{outcome.seconds:.3f} | {outcome.peer} | {outcome.peer_seconds:.2f}"
            print(f"| {outcome.task} | {times} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
