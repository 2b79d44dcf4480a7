"""tally report beside perf report, on real recordings of a million call chains and of ten.

Both programs have one thread, so times are CPU times, which other load disturbs less.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import Iterator

from harness import BUILD, TALLY, Command, Figure, cost_of, median_costs, output_of, peak_megabytes

MILLION = 1_000_000


def record(path: Path, faults: int, paths: int = 20_000) -> Path:
    """Every page fault is a sample. The ring is large enough that few are lost."""
    every_fault = ["-e", "page-faults:u", "-c", "1", "-g", "-m", "4M"]
    program = [str(BUILD / "bench/report/call_paths"), str(faults), str(paths)]
    perf = ["perf", "record", "-q", "-N", "--no-bpf-event", "-o", str(path)]
    subprocess.run([*perf, *every_fault, *program], check=True)
    return path


def samples_in(path: Path) -> int:
    document = output_of([TALLY, "report", "--by", "event", "--format", "json", path])
    return int(json.loads(document)["samples"])


def time_and_memory(command: Command) -> tuple[float, float]:
    """Both from one run, for what takes long."""
    timed = ["/usr/bin/time", "-f", "%U %S %M", *command]
    done = subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kilobytes = done.stderr.split()[-3:]
    return float(user) + float(system), int(kilobytes) / 1024


def ratio(name: str, ours: float, theirs: float, unit: str, limit: float) -> Figure:
    return Figure(name, ours / theirs, limit, f"{ours:,.2f} {unit} against {theirs:,.2f} {unit}")


def beside_perf(path: Path) -> Iterator[Figure]:
    flat: Command = [TALLY, "report", path]
    tree: Command = [TALLY, "report", "--tree", path]
    perf_tree: Command = ["perf", "report", "--stdio", "-i", path]
    perf_flat: Command = ["perf", "report", "--stdio", "--no-children", "-g", "none", "-i", path]
    our_flat, our_tree, their_flat = median_costs([flat, tree, perf_flat], 5)
    their_tree, their_tree_peak = time_and_memory(perf_tree)
    yield ratio("tree, time against perf's", our_tree.cpu, their_tree, "s", 0.1)
    yield ratio("tree, memory against perf's", peak_megabytes(tree), their_tree_peak, "MB", 0.5)
    yield ratio("flat, time against perf's", our_flat.cpu, their_flat.cpu, "s", 0.5)
    yield ratio(
        "flat, memory against perf's", peak_megabytes(flat), peak_megabytes(perf_flat), "MB", 0.5
    )


def tenfold(small: Path, large: Path) -> Iterator[Figure]:
    """The two have the same distinct stacks."""
    growth = samples_in(large) / samples_in(small)
    for view, option in (("tree", "--tree"), ("flat", "--by=event,comm,dso,symbol")):
        more: Command = [TALLY, "report", option, large]
        fewer: Command = [TALLY, "report", option, small]
        # Ten short runs last as long as the long one, and so meet as much of the machine's noise.
        rounds = [
            (cost_of(more).cpu, mean(cost_of(fewer).cpu for _ in range(10))) for _ in range(3)
        ]
        long, short = mean(pair[0] for pair in rounds), mean(pair[1] for pair in rounds)
        yield ratio(f"{view}, time of ten times the samples", long, short, "s", growth)
        peaks = peak_megabytes(more), peak_megabytes(fewer)
        yield ratio(f"{view}, memory of ten times the samples", *peaks, "MB", 1.5)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        million = record(Path(folder, "million"), MILLION)
        yield from beside_perf(million)
        yield from tenfold(million, record(Path(folder, "ten-million"), 10 * MILLION))
