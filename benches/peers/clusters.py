"""Races `ebayes.dask.shrink` and `ebayes.spark.shrink` against each engine merely copying the table with three more columns.

Usage: pip install 'crates/ebayes-python[dask,spark]' && python benches/peers/clusters.py [ROWS] [--engine dask|spark]

The table is the main job of docs/performance.md with unequal standard errors, in Parquet files of two million rows. Each job reads
them and writes Parquet, in local mode with a worker for each core. Starting the engine is not timed. The script ends with the
costs that decide how a large cluster would fare: the size of a digest, and the times of a merge and of the fit.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.dataframe
import ebayes.dask
import ebayes.spark
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from ebayes._arguments import Call
from ebayes._cluster import HEAD_ROWS, Job
from pyspark.sql import SparkSession

ROWS_IN_A_FILE = 2_000_000
THREE_COLUMNS = ["post_mean", "post_sd", "lfsr"]
JOBS: dict[str, dict[str, Any]] = {
    "point-normal, three columns": {"prior": "point-normal", "columns": THREE_COLUMNS},
    "auto, three columns": {"columns": THREE_COLUMNS},
    "auto, nine columns": {},
}

# Writes the results under these options, or with none the copy.
Run = Callable[[dict[str, Any] | None], None]


def workload(part: int) -> Any:
    random, rows = np.random.default_rng(part), ROWS_IN_A_FILE
    se = np.exp(random.uniform(np.log(0.5), np.log(2.0), rows))
    estimate = 2 * random.standard_t(3, rows) * (random.random(rows) < 0.1) + se * random.normal(size=rows)
    return pd.DataFrame({"id": part * rows + np.arange(rows), "estimate": estimate, "se": se})


def three_more(frame: Any) -> dict[str, Any]:
    return {"a": frame["estimate"] * 0.37, "b": frame["se"] * 0.71, "c": frame["estimate"] / frame["se"]}


@contextmanager
def on_dask(source: Path, target: Path) -> Iterator[Run]:
    def run(options: dict[str, Any] | None) -> None:
        frame = dask.dataframe.read_parquet(source)
        table = frame.assign(**three_more(frame)) if options is None else ebayes.dask.shrink(frame, **options)[0]
        table.to_parquet(target, write_index=False)

    workers = {"n_workers": os.cpu_count(), "threads_per_worker": 1}
    with LocalCluster(**workers, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster):
        yield run


@contextmanager
def on_spark(source: Path, target: Path) -> Iterator[Run]:
    def run(options: dict[str, Any] | None) -> None:
        frame = session.read.parquet(str(source))
        table = frame.withColumns(three_more(frame)) if options is None else ebayes.spark.shrink(frame, **options)[0]
        table.write.parquet(str(target))

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings: dict[str, Any] = {"spark.ui.enabled": "false", "spark.driver.memory": "4g"}
    with SparkSession.builder.master("local[*]").config(map=settings).getOrCreate() as session:
        yield run


def timed(job: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    outcome = job(*arguments)
    return time.perf_counter() - start, outcome


def print_costs_of_steps() -> None:
    parts = [workload(part) for part in range(8)]
    print(
        "\n| Job | Digest, ns a row | Its MB | Merge of 8, ms | Fit, s | Ranking, ns a row | Its MB | Results, ns a row |"
    )
    print("|---|" + "--:|" * 7)
    for name, options in JOBS.items():
        head = parts[0].head(HEAD_ROWS)
        job = Job("shrink", Call("shrink", {**options, "data": head}).options, head, name)
        digesting, digests = timed(list, map(job.digest, parts))
        merging, digest = timed(job.merge_digests, digests)
        fitting, (learnt, _, _) = timed(job.plan().fit, digest)
        job = Job(job.analysis, job.options, head, name, learnt)
        ranking, ranked = timed(job.rank, parts[0]) if job.model().needs_ranking() else (0.0, None)
        applying, _ = timed(Job(job.analysis, job.options, head, name, learnt, ranked).apply, parts[0])
        a_row = 1e9 / ROWS_IN_A_FILE
        cells = [digesting / len(parts) * a_row, len(digest) / 1e6, merging * 1e3, fitting]
        cells += [ranking * a_row, len(ranked or b"") / 1e6, applying * a_row]
        print(f"| {name} | " + " | ".join(f"{cell:.3g}" for cell in cells) + " |")


def main() -> None:
    engines = {"dask": on_dask, "spark": on_spark}
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="?", type=int, default=40_000_000)
    parser.add_argument("--engine", choices=engines, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in"), Path(folder, "out")
        source.mkdir()
        for part in range(arguments.rows // ROWS_IN_A_FILE):
            workload(part).to_parquet(source / f"{part}.parquet", index=False)
        print("| Engine | Job | Seconds | Over the copy |\n|---|---|--:|--:|")
        for engine in arguments.engine or engines:
            with engines[engine](source, target) as run:
                seconds = {}
                for name, options in {"copy": None, **JOBS}.items():
                    seconds[name], _ = timed(run, options)
                    shutil.rmtree(target)
                    print(f"| {engine} | {name} | {seconds[name]:.1f} | {seconds[name] / seconds['copy']:.2f} |")
    print_costs_of_steps()


if __name__ == "__main__":
    main()
