"""Prints the machine and the versions that a race ran on.

Usage: benches/race machine
"""

import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

R_PACKAGES = ["ashr", "mixsqp", "locfdr", "deconvolveR", "lars", "glmnet", "pamr", "lme4"]
PYTHON_PACKAGES = ["scipy", "scikit-learn", "statsmodels", "hmmlearn", "polars"]


def processor() -> str:
    description = Path("/proc/cpuinfo")
    if not description.exists():
        return platform.processor()
    pairs = (line.partition(":") for line in description.read_text().splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    flags = fields.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "narrow vectors"
    return f"{fields.get('model name')} (family {fields.get('cpu family')}, model {fields.get('model')}) with {vectors}"


def in_r(rscript: str, packages: list[str]) -> str:
    code = (
        'cat(paste("R", getRversion()), sapply(commandArgs(TRUE), function(p) paste(p, packageVersion(p))), sep = ", ")'
    )
    return subprocess.check_output([rscript, "-e", code, *packages], text=True).strip()


def main() -> None:
    rust = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    in_python = ", ".join(f"{name} {version(name)}" for name in PYTHON_PACKAGES)
    print(f"| Run on | {datetime.now(UTC):%Y-%m-%d} |\n|---|---|")
    print(f"| Machine | {os.cpu_count()} cores of {processor()}, under {platform.system()} |")
    print(f"| Compiler | Rust {rust} |")
    print(f"| Peers in R | {in_r('Rscript', R_PACKAGES)}; {in_r(sys.argv[1], ['mashr'])} |")
    print(f"| Peers in Python | Python {platform.python_version()}, {in_python} |")


if __name__ == "__main__":
    main()
