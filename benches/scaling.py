"""How the main job scales: with the rows, the threads and the instruction set.

Usage: python benches/scaling.py [rows] [threads] [instructions]      (the default is the first two)

Each case is the `shrink` benchmark with unequal standard errors, in a process of its own.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

FAMILIES = ["point-normal", "horseshoe", "npmle"]
WITHOUT = {"best": [], "AVX2": ["avx512"]}


def build(disabled: list[str]) -> str:
    """The benchmark, compiled without these instruction sets."""
    command = ["cargo", "bench", "--bench", "shrink", "--no-run", "--message-format=json"]
    flags = " ".join(f"--cfg disable_dispatch_{name}" for name in disabled)
    target = Path(__file__).parents[1] / "target" / "-".join(["without", *disabled])
    settings = {"RUSTFLAGS": flags, "CARGO_TARGET_DIR": str(target)} if disabled else {}
    messages = subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()
    return str([path for line in messages if (path := json.loads(line).get("executable"))][-1])


def measure(binary: str, family: str, rows: int, threads: int = 2) -> tuple[float, float]:
    """Milliseconds, and the peak megabytes, which include the benchmark's own copy of the data."""
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    with subprocess.Popen(
        [binary, str(rows), family, "unequal", "ms"], env=environment, stdout=subprocess.PIPE
    ) as process:
        printed = process.stdout.read() if process.stdout else b""
        usage = os.wait4(process.pid, 0)[2]
    return float(printed.splitlines()[-1].split(b"|")[2]), usage.ru_maxrss / 1024


def print_row(label: str, cells: list[str]) -> None:
    print("|", " | ".join([label, *cells]), "|", flush=True)


def main() -> None:
    wanted, best = sys.argv[1:] or ["rows", "threads"], build([])
    print_row("", FAMILIES)
    print("|---|" + "--:|" * len(FAMILIES))
    for rows in [10**power for power in range(3, 8)] if "rows" in wanted else []:
        results = [measure(best, family, rows) for family in FAMILIES]
        print_row(f"{rows:,} rows", [f"{ms:,g} ms, {megabytes:.0f} MB" for ms, megabytes in results])
    if "threads" in wanted:
        gains = [measure(best, name, 10**6, 1)[0] / measure(best, name, 10**6, 2)[0] for name in FAMILIES]
        print_row("Speed of two threads over one, at 10⁶", [f"{gain:.1f}" for gain in gains])
    for label, disabled in WITHOUT.items() if "instructions" in wanted else []:
        binary = build(disabled)
        print_row(label, [f"{measure(binary, family, 10**6)[0]:.0f} ms" for family in FAMILIES])


if __name__ == "__main__":
    main()
