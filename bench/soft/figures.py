"""The soft PMU's slowdown, beside native runs and cachegrind. Ratios are of CPU time."""

import platform
import random
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Iterator

from harness import BUILD, TALLY, Command, Figure, cost_of, median_costs, peak_megabytes

PROGRAMS = BUILD / "bench" / "soft"
STAT: Command = [TALLY, "stat", "--backend", "soft", "-o", "/dev/null", "-e"]
EVENTS = "instructions,branches,loads,stores,flops"
COUNT: Command = [*STAT, EVENTS, "--"]
MODEL: Command = [*STAT, f"{EVENTS},cycles,L1-dcache-load-misses,branch-misses", "--"]
CACHEGRIND: Command = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes",
                       "--cachegrind-out-file=/dev/null"]

SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < ROWS)
    select i, i * 7919 % 10007 as k, printf('%x', i * 2654435761) as s from n;
create index by_k on t(k);
select count(*), max(s) from t group by k % 100;
select count(*) from t a join t b on a.i = b.k;
"""

PYTHON = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
counts = {}
for i in range(TURNS):
    key = str(i * 7919 % 10007)
    counts[key] = counts.get(key, 0) + 1
print(sum(fibonacci(20) for _ in range(TURNS // 12000)), sorted(counts.items())[0])
"""


def write_text(path: Path, words: int) -> Path:
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    path.write_text(" ".join(rng.choices(vocabulary, weights, k=words)))
    return path


def workloads(folder: Path, size: int, multiply: str) -> dict[str, Command]:
    """At size 1, each takes about a tenth of a second natively."""
    return {
        "gzip": ["gzip", "-c", write_text(folder / "large", 400_000 * size)],
        "xz": ["xz", "-T2", "-c", write_text(folder / "small", 70_000 * size)],
        "multiply": [PROGRAMS / multiply, str(4 * size)],
        "sqlite3": ["sqlite3", ":memory:", SQL.replace("ROWS", str(100_000 * size))],
        "python3": ["/usr/bin/python3", "-c", PYTHON.replace("TURNS", str(500_000 * size))],
    }


def listed(ratios: dict[str, float]) -> str:
    return ", ".join(f"{name} {ratio:.3g}" for name, ratio in ratios.items())


def counting(commands: dict[str, Command]) -> Iterator[Figure]:
    slowdown, ranged = {}, {}
    for name, command in commands.items():
        in_range: Command = [*STAT, EVENTS, "--irange", "malloc", "--", *command]
        native, whole, part = median_costs([command, [*COUNT, *command], in_range], rounds=3)
        slowdown[name] = whole.cpu / native.cpu
        ranged[name] = part.cpu / whole.cpu
    yield Figure("counting / native, geometric mean", geometric_mean(slowdown.values()), 2,
                 listed(slowdown))
    yield Figure("counting / native, -march=native multiply", slowdown["multiply"], 1.2)
    yield Figure("code range / plain counting, geometric mean", geometric_mean(ranged.values()), 1,
                 listed(ranged))


def starting() -> Iterator[Figure]:
    untouched: Command = [TALLY, "stat", "-o", "/dev/null", "-e", "task-clock", "--", "true"]
    native, plain, counted = median_costs([["true"], untouched, [*COUNT, "true"]], rounds=101)
    yield Figure("ms added to true, tally stat included", 1e3 * (counted.wall - native.wall), 5,
                 f"true {1e3 * native.wall:.2f} ms; under stat alone {1e3 * plain.wall:.2f} ms")
    added = peak_megabytes([*COUNT, "true"]) - peak_megabytes(["true"])
    yield Figure("MB added to true", added, 16)


def modelling(commands: dict[str, Command]) -> Iterator[Figure]:
    lead, ours, theirs = {}, {}, {}
    for name, command in commands.items():
        native = cost_of(command).cpu
        ours[name] = cost_of([*MODEL, *command]).cpu / native
        theirs[name] = cost_of([*CACHEGRIND, *command]).cpu / native
        lead[name] = theirs[name] / ours[name]
    yield Figure("cachegrind / full model, geometric mean", geometric_mean(lead.values()), 3,
                 f"times native: model {listed(ours)}; cachegrind {listed(theirs)}", at_least=True)


def measure() -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        return
    with tempfile.TemporaryDirectory() as folder:
        yield from counting(workloads(Path(folder), 3, "multiply"))
        yield from starting()
        yield from modelling(workloads(Path(folder), 1, "multiply_avx2"))
