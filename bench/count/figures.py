"""Counting: the cost of the calls beside PAPI's, and of the command beside perf's."""

import re
from typing import Iterator

from harness import BUILD, ROOT, TALLY, Figure, median_costs, output_of

PROGRAMS = BUILD / "bench/count"


def measure() -> Iterator[Figure]:
    rows = [line.split() for line in output_of([PROGRAMS / "calls"]).splitlines()]
    read = {row[0]: float(row[1]) for row in rows}
    cycle = {row[0]: float(row[2]) for row in rows}
    detail = f"{read['tally']:.0f} ns, bare {read['bare']:.0f}, PAPI {read['papi']:.0f}"
    yield Figure("read / bare grouped read", read["tally"] / read["bare"], 1.05, detail)
    later = {row[0]: float(row[3]) for row in rows}
    detail = f"{later['tally']:.0f} ns, bare {later['bare']:.0f}, PAPI {later['papi']:.0f}"
    yield Figure("the same after other work", later["tally"] / later["bare"], 1.4, detail)
    detail = f"{cycle['tally']:.0f} ns, PAPI {cycle['papi']:.0f}, bare {cycle['bare']:.0f}"
    yield Figure("start and stop / PAPI's", cycle["tally"] / cycle["papi"], 0.8, detail)

    script = "read_cost instructions; read_cost instructions,cycles"
    one, two = re.findall(r"cost (\d+)", output_of([ROOT / "scripts/emulate", "run", script]))
    yield Figure("instructions of a user-space read, emulated", int(one), 100, f"two events: {two}")

    own, perf = median_costs([[TALLY, "stat", "true"], ["perf", "stat", "true"]], 101)
    detail = f"{own.wall * 1e3:.2f} ms, perf {perf.wall * 1e3:.2f}"
    yield Figure("tally stat true / perf stat true", own.wall / perf.wall, 0.25, detail)

    megabytes = int(output_of([PROGRAMS / "footprint"])) / 1024
    yield Figure("MB added by a set of generic events", megabytes, 1)
