"""The ceilings beside likwid-bench's, and what a second thread costs the model."""

import json
import os
import platform
import re
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import BUILD, TALLY, Command, Figure, median_costs, output_of

SOLVER = BUILD / "bench/roofline/solver"
BYTES_IN_TRIAL = 3e9
PEAK_BYTES = 16000


def ceilings(threads: int) -> tuple[dict[str, float], float]:
    """By name; and the seconds that they took."""
    start = time.perf_counter()
    text = output_of([TALLY, "roofline", "--remeasure", f"--threads={threads}", "--format=json"])
    values = {row["name"]: row["value"] for row in json.loads(text)["ceilings"]}
    return values, time.perf_counter() - start


def likwid(kernel: str, size: int, threads: int, unit: str) -> float:
    """In billions a second."""
    iterations = max(4, int(BYTES_IN_TRIAL / size / (10 if unit == "Flops" else 1)))
    command = ["likwid-bench", "-t", kernel, "-w", f"N:{size // 1000}kB:{threads}",
               "-i", str(iterations)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return float(re.findall(rf"^M{unit}/s:\s*([\d.]+)", done.stdout, re.M)[0]) / 1000


def cache_size(level: str) -> int:
    return int(output_of(["getconf", f"LEVEL{level}CACHE_SIZE"]))


def against(name: str, ours: float, kernels: list[str], size: int, threads: int = 1) -> Figure:
    unit = "Flops" if kernels[0].startswith("peak") else "Byte"
    theirs, kernel = max((likwid(kernel, size, threads, unit), kernel) for kernel in kernels)
    return Figure(f"{name} ceiling / likwid-bench, {threads} thread{'s' * (threads > 1)}",
                  ours / theirs, 0.9, f"{ours:.1f} / {theirs:.1f} of {kernel}", at_least=True)


def measure() -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        return
    flags = Path("/proc/cpuinfo").read_text().split()
    wide = "avx512" if "avx512f" in flags else "avx" if "avx" in flags else "sse"
    one, seconds = ceilings(1)
    yield Figure("seconds to measure the ceilings", seconds, 5)
    for precision, peak in ("dp", "peakflops"), ("sp", "peakflops_sp"):
        for kind, kernel in ("scalar", peak), ("vector", f"{peak}_{wide}"), \
                            ("fma", f"{peak}_{wide}_fma"):
            if (name := f"{precision}-{kind}") in one:
                yield against(name, one[name], [kernel], PEAK_BYTES)
    # These two move no bytes but those that likwid-bench counts, and neither does a triad in L1.
    sweeps = [f"load_{wide}", f"update_{wide}"]
    memory = 8 * cache_size("3_")
    yield against("l1", one["l1"], [f"load_{wide}", f"stream_{wide}"], cache_size("1_D") // 2)
    yield against("l2", one["l2"], sweeps, cache_size("2_") // 3)
    yield against("llc", one["llc"], sweeps, 4 * cache_size("2_"))
    yield against("memory", one["memory"], sweeps, memory)
    if (threads := len(os.sched_getaffinity(0))) > 1:
        every, _ = ceilings(threads)
        yield against("memory", every["memory"], sweeps[1:], memory, threads)

    model: Command = [TALLY, "stat", "--backend", "soft", "-e", "cycles", SOLVER]
    alone, shared = median_costs([model, [*model, "thread"]], rounds=1)
    yield Figure("the model with a second thread / without", shared.cpu / alone.cpu, 2,
                 f"{shared.cpu:.2f} s / {alone.cpu:.2f} s")
