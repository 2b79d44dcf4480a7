"""Runs the benchmarks: all, or the folders that are named. Exits 1 if a target is missed.

Each folder here has a figures.py whose measure() yields harness.Figure values.
"""

import importlib
import sys
from pathlib import Path


def main(names: list[str]) -> int:
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/figures.py"))
    missed = 0
    for folder in names or folders:
        print(f"{folder}:", flush=True)
        for figure in importlib.import_module(f"{folder}.figures").measure():
            verdict = "holds " if figure.holds else "MISSED"
            target = f"{'>=' if figure.at_least else '<='} {figure.limit:g}"
            line = f"  {verdict} {figure.name:<52} {figure.value:8.3g} {target:<8} {figure.detail}"
            print(line.rstrip(), flush=True)
            missed += not figure.holds
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
