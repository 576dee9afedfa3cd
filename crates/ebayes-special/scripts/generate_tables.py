"""Write the reference tables that the tests read.

Usage: python generate_tables.py OUTDIR SEED [TABLE ...]      (needs python-flint and mpmath)

The tables in tests/tables use seed 1. Every input is a double and is evaluated exactly.
A value is written only if its Arb enclosure is tight; otherwise the run aborts.
"""

import sys
from pathlib import Path

from tables import gamma_family, hypergeometric, incomplete, integrals
from tables.common import Draw

TABLES = {
    table.__name__: table for module in (integrals, gamma_family, incomplete, hypergeometric) for table in module.TABLES
}


def main() -> None:
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(TABLES):
        sys.exit(f"{__doc__}\nTables: {', '.join(TABLES)}")
    directory, seed = Path(sys.argv[1]), sys.argv[2]
    directory.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[3:] or TABLES:
        lines = TABLES[name](Draw(f"{seed}/{name}"))
        (directory / f"{name}.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
