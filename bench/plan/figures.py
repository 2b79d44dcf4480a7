"""The planner's slowest case among the Pentium 4's vector sets."""

import csv
import subprocess
from typing import Iterator

from harness import BUILD, ROOT, Figure

AS_GIVEN = 1


def vector_sets() -> list[str]:
    lists: list[str] = []
    for name in ("sets", "replay_sets"):
        with open(ROOT / f"tests/plan/reference/{name}.tsv", newline="") as file:
            lists += [row["events"] for row in csv.DictReader(file, delimiter="\t")]
    return lists


def measure() -> Iterator[Figure]:
    lists = "\n".join(vector_sets())
    for flags, mode in ((AS_GIVEN, "as given"), (0, "with companions")):
        command = [str(BUILD / "bench/plan/time_plans"), "netburst_p", str(flags)]
        done = subprocess.run(command, input=lists, check=True, stdout=subprocess.PIPE, text=True)
        rows = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
        for name, unit, times in (
            (f"slowest set that fits, {mode} (us)", 1e3, [ns for n, ns in rows if n == 1]),
            (f"slowest conflict and passes, {mode} (ms)", 1e6, [ns for n, ns in rows if n > 1]),
        ):
            median = sorted(times)[len(times) // 2] / unit
            yield Figure(name, max(times) / unit, 50, f"median {median:.3g} of {len(times)} sets")
