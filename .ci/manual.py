"""Runs the manual's shell examples in order, and then each program in examples/.

Usage: python3 .ci/manual.py      (after `cargo build --release` and `cargo test --workspace`)

A block of `text` that follows a command, and whose lines are indented, must be part of what the command prints. The Rust, Python
and R in the manual are run by the tests of those packages.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(  .*?)^```)?", re.MULTILINE | re.DOTALL)


def run(command: str, folder: str) -> str:
    """What the command prints. The script ends if it fails."""
    environment = os.environ | {"PATH": f"{TARGET / 'release'}{os.pathsep}{os.environ['PATH']}"}
    outcome = subprocess.run(
        ["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    if outcome.returncode != 0:
        sys.exit(f"{command}\nfailed:\n{outcome.stderr}")
    return outcome.stdout + outcome.stderr


def check_page(page: Path, folder: str) -> int:
    """Runs the page's calls of `ebayes`, and returns their number."""
    count = 0
    for block, expected in SHELL_BLOCK.findall(page.read_text()):
        commands = [line for line in block.replace("\\\n", "").splitlines() if line.startswith("ebayes ")]
        printed = "".join(run(command, folder) for command in commands)
        for line in expected.splitlines():
            if line.split() not in [found.split() for found in printed.splitlines()]:
                sys.exit(f"{page.name} shows the line\n{line}\nwhich {commands} does not print")
        count += len(commands)
    return count


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        count = sum(check_page(page, folder) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
        programs = re.findall(r'\[\[example\]\]\nname = "(.*)"', (ROOT / "examples/Cargo.toml").read_text())
        for name in programs:
            run(f"'{TARGET / 'debug/examples' / name}'", folder)
    print(f"The manual's {count} commands and {len(programs)} programs ran")


if __name__ == "__main__":
    main()
