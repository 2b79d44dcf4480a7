"""The soft PMU's slowdown, beside native runs and Valgrind. Ratios are of CPU time.

Each is the median of several runs, of which the first saves its translations for the others.

SOFT=counting,sampling chooses among the parts of measure(), and PROGRAMS=perl,g++ among the
workloads.
"""

import os
import platform
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Iterator, TypeVar

from harness import TALLY, Command, Figure, cost_of, median_costs, peak_megabytes
from soft.workloads import PROGRAMS, PYTHON, SCRIPT, SCRIPT_PROCESSES, workloads

STAT: Command = [TALLY, "stat", "--backend", "soft", "-o", "/dev/null", "-e"]
EVENTS = "instructions,branches,loads,stores,flops"
COUNT: Command = [*STAT, EVENTS, "--"]
FIRST_COUNT: Command = ["env", "TALLY_CACHE=", *COUNT]
MODEL: Command = [*STAT, f"{EVENTS},cycles,L1-dcache-load-misses,branch-misses", "--"]
VALGRIND: Command = ["valgrind", "--trace-children=yes", "--tool=cachegrind",
                     "--cachegrind-out-file=/dev/null"]
VALGRIND_COUNT: Command = [*VALGRIND, "--cache-sim=no"]
VALGRIND_MODEL: Command = [*VALGRIND, "--cache-sim=yes", "--branch-sim=yes"]
CALLGRIND: Command = ["valgrind", "--trace-children=yes", "--tool=callgrind",
                      "--callgrind-out-file=/dev/null"]

Commands = dict[str, Command]
Ratios = dict[str, float]
Value = TypeVar("Value")


def slowdowns(commands: Commands, prefixes: list[Command], rounds: int) -> list[Ratios]:
    """For each prefix, the time of each command under it as a multiple of its native time."""
    ratios: list[Ratios] = [{} for _ in prefixes]
    for name, command in commands.items():
        native, *costs = median_costs([[*prefix, *command] for prefix in [[], *prefixes]], rounds)
        for own, cost in zip(ratios, costs):
            own[name] = cost.cpu / native.cpu
    return ratios


def divided(above: Ratios, below: Ratios) -> Ratios:
    return {name: above[name] / below[name] for name in above}


def listed(ratios: Ratios) -> str:
    return ", ".join(f"{name} {ratio:.3g}" for name, ratio in ratios.items())


def mean_figure(name: str, ratios: Ratios, limit: float, detail: str = "") -> Figure:
    return Figure(f"{name}, geometric mean", geometric_mean(ratios.values()), limit,
                  detail or listed(ratios))


def counting(commands: Commands) -> Iterator[Figure]:
    in_range: Command = [*STAT, EVENTS, "--irange", "malloc", "--"]
    whole, first, part = slowdowns(commands, [COUNT, FIRST_COUNT, in_range], 3)
    yield mean_figure("counting / native", whole, 1.3)
    yield mean_figure("the same without saved translations", first, 1.3)
    worst = max(whole, key=lambda name: whole[name])
    yield Figure("counting / native, the slowest program", whole[worst], 1.7, worst)
    if "multiply" in whole:
        yield Figure("counting / native, -march=native multiply", whole["multiply"], 1.2)
    yield mean_figure("code range / plain counting", divided(part, whole), 1)


def sampling(commands: Commands, folder: Path) -> Iterator[Figure]:
    record: Command = [TALLY, "record", "--backend", "soft", "-o", folder / "perf.data", "-e",
                       "instructions"]
    flat, chains = slowdowns(commands, [[*record, "--"], [*record, "-g", "--"]], 3)
    yield mean_figure("record -e instructions / native", flat, 1.5)
    yield mean_figure("record -e instructions -g / native", chains, 2.5)


def exact(long: Commands, short: Commands, folder: Path) -> Iterator[Figure]:
    record: Command = [TALLY, "record", "--exact", "-o", folder / "exact.data"]
    plain, flat = slowdowns(long, [[*STAT, "instructions", "--"], [*record, "--"]], 3)
    yield mean_figure("record --exact / plain counting", divided(flat, plain), 1.1)
    graph: Command = [*record, "-g", "--"]
    for command in short.values():
        cost_of([*graph, *command])
    yield from beside_valgrind("record --exact -g / callgrind", short, graph, CALLGRIND, 0.1)
    scripts = [PYTHON.replace("TURNS", str(turns)) for turns in (200_000, 2_000_000)]
    once, tenfold = (peak_megabytes([*graph, "/usr/bin/python3", "-c", text]) for text in scripts)
    yield Figure("its memory for a run ten times as long", tenfold / once, 1.1,
                 f"python3: {tenfold:.0f} MB / {once:.0f} MB")


def repeating(commands: Commands) -> Iterator[Figure]:
    ratios: Ratios = {}
    for name, command in commands.items():
        plain, repeatable = median_costs(
            [[*COUNT, *command], [*STAT, EVENTS, "--repeatable", "--", *command]], 3)
        ratios[name] = repeatable.cpu / plain.cpu
    yield mean_figure("--repeatable / plain counting", ratios, 1.05)


def starting() -> Iterator[Figure]:
    untouched: Command = [TALLY, "stat", "-o", "/dev/null", "-e", "task-clock", "--", "true"]
    native, plain, counted, bare_env, first = median_costs(
        [["true"], untouched, [*COUNT, "true"], ["env", "true"], [*FIRST_COUNT, "true"]], 101)
    yield Figure("ms added to true, tally stat included", 1e3 * (counted.wall - native.wall), 3,
                 f"true {1e3 * native.wall:.2f} ms; under stat alone {1e3 * plain.wall:.2f} ms; "
                 f"{1e3 * (first.wall - bare_env.wall):.1f} ms added without saved translations")
    native, counted = median_costs([SCRIPT, [*COUNT, *SCRIPT]], rounds=3)
    yield Figure(f"ms added to each of a script's {SCRIPT_PROCESSES} processes",
                 1e3 * (counted.cpu - native.cpu) / SCRIPT_PROCESSES, 3,
                 f"the script takes {native.cpu:.2f} s natively, {counted.cpu:.2f} s counted")
    added = peak_megabytes([*COUNT, "true"]) - peak_megabytes(["true"])
    yield Figure("MB added to true", added, 16)


def threads() -> Iterator[Figure]:
    runs: list[Command] = [[*prefix, PROGRAMS / "threads", count]
                           for prefix in (COUNT, []) for count in ("1000", "4000")]
    few, many, native_few, native_many = median_costs(runs, rounds=5)
    yield Figure("time for 4,000 threads / 1,000", many.cpu / few.cpu, 4.5,
                 f"{many.cpu:.2f} s / {few.cpu:.2f} s; "
                 f"natively {native_many.cpu:.2f} s / {native_few.cpu:.2f} s")


def beside_valgrind(name: str, commands: Commands, ours: Command, theirs: Command,
                    limit: float) -> Iterator[Figure]:
    soft, valgrind = slowdowns(commands, [ours, theirs], 1)
    yield mean_figure(name, divided(soft, valgrind), limit,
                      f"times native: tally {listed(soft)}; Valgrind {listed(valgrind)}")


def chosen(variable: str, choices: dict[str, Value]) -> dict[str, Value]:
    names = os.environ.get(variable)
    return {name: choices[name] for name in names.split(",")} if names else choices


def measure() -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        long = chosen("PROGRAMS", workloads(folder, 4, "multiply"))
        short = chosen("PROGRAMS", workloads(folder, 1, "multiply_avx2"))
        parts: dict[str, Callable[[], Iterator[Figure]]] = {
            "counting": lambda: counting(long),
            "sampling": lambda: sampling(long, folder),
            "exact": lambda: exact(long, short, folder),
            "repeatable": lambda: repeating(short),
            "starting": starting,
            "threads": threads,
            "valgrind": lambda: beside_valgrind("counting / cachegrind without caches", short,
                                                COUNT, VALGRIND_COUNT, 0.2),
            "model": lambda: beside_valgrind("cache and branch model / cachegrind", short,
                                             MODEL, VALGRIND_MODEL, 0.2),
        }
        for part in chosen("SOFT", parts).values():
            yield from part()
