"""Time this crate and scipy.special on the same inputs, and print a Markdown table.

Usage: python beside_scipy.py      (needs numpy, scipy and cargo)

The two sides take turns, on one thread, and the fastest pass of each counts. Rows are shuffled, so
that neither gains from sorted input.
"""

import csv
import json
import subprocess
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]
CRATE = Path(__file__).parent.parent
ROWS = 20_000
ROUNDS = 3


@dataclass
class Case:
    function: str
    inputs: str
    columns: list[Array]
    peer: Callable[..., object] | None


def cases() -> Iterator[Case]:
    random = np.random.default_rng(1)

    def table(name: str, *columns: str, region: str | None = None, rows: int = ROWS) -> list[Array]:
        with (CRATE / "tests" / "tables" / f"{name}.csv").open() as file:
            found = [[float(row[c]) for c in columns] for row in csv.DictReader(file) if row.get("region") == region]
        return [column.copy() for column in random.permutation(np.resize(found, (rows, len(columns)))).T]

    def uniform(low: float, high: float) -> Array:
        return random.uniform(low, high, ROWS)

    for name, source, peer, low, high in (
        ("e1", "e1", special.exp1, 0, 10),
        ("dawson", "dawson", special.dawsn, -10, 10),
        ("erfcx", "erfcx", special.erfcx, 0, 10),
        ("ln_normal_cdf", "log_ndtr", special.log_ndtr, -10, 10),
    ):
        yield Case(f"slice::{name}", "its table", table(source, "x"), peer)
        yield Case(name, f"{low} to {high}", [uniform(low, high)], peer)
    yield Case("slice::exp", "-30 to 0", [uniform(-30, 0)], np.exp)
    yield Case("slice::ln", "0 to 10", [uniform(0, 10)], np.log)
    yield Case("slice::ln_1p", "0 to 10", [uniform(0, 10)], np.log1p)
    for region, rows in (("core", 5400), ("wide", 1000), ("hard", 180)):
        yield Case("kummer_m", region, table("kummer_m", "a", "b", "x", region=region, rows=rows), special.hyp1f1)
    yield Case("ln_humbert_phi1", "its table", table("humbert_phi1", "a", "b", "c", "x", "y", rows=324), None)

    a, b, p, df = 10 ** uniform(-1, 4), 10 ** uniform(-1, 4), uniform(0, 1), 10 ** uniform(0, 3)
    yield Case("normal_quantile", "0 to 1", [p], special.ndtri)
    yield Case("gamma_p", "a from 0.1 to 1e4", [a, random.gamma(a)], special.gammainc)
    yield Case("inverse_gamma_p", "the same", [a, p], special.gammaincinv)
    yield Case("beta_p", "a, b from 0.1 to 1e4", [a, b, random.beta(a, b)], special.betainc)
    yield Case("inverse_beta_p", "the same", [a, b, p], special.betaincinv)
    yield Case("student_t_cdf", "df from 1 to 1000", [df, 2 * random.standard_t(df)], special.stdtr)


def build_timer() -> str:
    command = ["cargo", "bench", "--bench", "timer", "--no-run", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=CRATE, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return str(next(path for line in messages if (path := json.loads(line).get("executable"))))


def time_ours(timer: str, case: Case) -> float:
    rows = np.column_stack(case.columns).tobytes()
    return float(subprocess.run([timer, case.function], input=rows, check=True, stdout=subprocess.PIPE).stdout)


def time_peer(case: Case) -> float:
    peer, out = case.peer, np.empty_like(case.columns[0])
    if peer is None:
        return float("nan")
    return min(timeit.repeat(lambda: peer(*case.columns, out=out), number=1, repeat=5)) * 1e9 / len(out)


def main() -> None:
    timer = build_timer()
    np.seterr(all="ignore")
    print("| Function | Inputs | ns | Peer | Peer's ns | Times as fast |\n|---|---|--:|---|--:|--:|")
    for case in cases():
        ours, theirs = np.min([(time_ours(timer, case), time_peer(case)) for _ in range(ROUNDS)], axis=0)
        peer = f"`{case.peer.__name__}` | {theirs:.1f} | {theirs / ours:.1f}" if case.peer else "none | |"
        print(f"| `{case.function}` | {case.inputs} | {ours:.1f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
