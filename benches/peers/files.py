"""Races `ebayes shrink`, from file to file, against polars merely copying the same table with three more columns.

Usage: cargo build --release && python benches/peers/files.py [ROWS]

The table is the main job of docs/performance.md with unequal standard errors, and a name for each row. polars writes the input
files with its defaults. Its time is that of the quicker of its eager and its streaming engine, without its import. The sides
take turns, and each time is the best of five.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

THREE_COLUMNS = ["--prior", "point-normal", "--columns", "post_mean,post_sd,lfsr"]
MORE = {"a": pl.col("estimate") * 0.37, "b": pl.col("se") * 0.71, "c": pl.col("estimate") / pl.col("se")}
TURNS = 5
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def workload(rows: int, seed: int = 1) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    se = np.exp(random.uniform(np.log(0.5), np.log(2.0), rows))
    estimate = 2 * random.standard_t(3, rows) * (random.random(rows) < 0.1) + se * random.normal(size=rows)
    numbers = pl.DataFrame({"estimate": estimate, "se": se})
    return numbers.select(pl.format("rs{}", pl.int_range(rows)).alias("id"), pl.all())


def copy(source: Path, target: Path, *, is_lazy: bool) -> None:
    kind = source.suffix[1:]
    read, write = ("scan", "sink") if is_lazy else ("read", "write")
    getattr(getattr(pl, f"{read}_{kind}")(source).with_columns(**MORE), f"{write}_{kind}")(target)


def seconds(job: Callable[[], object], target: Path) -> float:
    target.unlink(missing_ok=True)
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def usage_of_default(binary: str, rows: int, files: int) -> tuple[float, float]:
    """The seconds and the peak megabytes, on a folder of files that each have `rows`."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out.parquet")
        source.mkdir()
        for part in range(files):
            workload(rows, part).write_parquet(source / f"{part}.parquet")
        start = time.perf_counter()
        # A fresh process starts the command, since a child's peak memory includes that of its parent at the fork.
        printed = subprocess.check_output(
            [sys.executable, "-c", PEAK_MEMORY, binary, "shrink", source, "-q", "-o", target]
        )
        return time.perf_counter() - start, int(printed) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="?", type=int, default=5_000_000)
    parser.add_argument("--binary", default="target/release/ebayes")
    arguments = parser.parse_args()
    table = workload(arguments.rows)
    print(
        "| Format | polars, s | Point-normal, three columns | Ratio | The default | Ratio |\n|---|--:|--:|--:|--:|--:|"
    )
    for kind in ["csv", "parquet"]:
        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, f"in.{kind}"), Path(folder, f"out.{kind}")
            getattr(table, f"write_{kind}")(source)
            ours = [arguments.binary, "shrink", source, "--quiet", "-o", target]
            jobs: list[Callable[[], object]] = [partial(copy, source, target, is_lazy=lazy) for lazy in (False, True)]
            jobs += [partial(subprocess.run, ours + options, check=True) for options in (THREE_COLUMNS, [])]
            eager, lazy, three, default = np.min([[seconds(job, target) for job in jobs] for _ in range(TURNS)], axis=0)
            assert getattr(pl, f"read_{kind}")(target, columns=table.columns).equals(table)
            peer = min(eager, lazy)
            print(f"| {kind} | {peer:.2f} | {three:.2f} | {three / peer:.2f} | {default:.2f} | {default / peer:.2f} |")
    print("\n| The default on Parquet | s | Peak MB |\n|---|--:|--:|")
    for copies in [1, 10]:
        elapsed, megabytes = usage_of_default(arguments.binary, arguments.rows, copies)
        print(f"| {copies * arguments.rows:,} rows | {elapsed:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
