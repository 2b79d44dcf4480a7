"""What a simulated processor adds to the soft PMU's cost. Ratios are of CPU time."""

import platform
import tempfile
from pathlib import Path
from typing import Iterator

from harness import TALLY, Command, Figure, median_costs
from soft.workloads import workloads

EVENTS = "PAPI_TOT_INS,PAPI_BR_INS"
MODELS = ["p6", "netburst", "montecito"]


def stat(options: Command, command: Command) -> Command:
    return [TALLY, "stat", "-o", "/dev/null", *options, "-e", EVENTS, "--", *command]


def measure() -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        return
    with tempfile.TemporaryDirectory() as folder:
        commands = workloads(Path(folder), 1, "multiply")
        for name in "gzip", "python3":
            choices = [["--backend", "soft"], *(["--pmu", model] for model in MODELS)]
            soft, *costs = median_costs([stat(own, commands[name]) for own in choices], 7)
            ratios = {model: cost.cpu / soft.cpu for model, cost in zip(MODELS, costs)}
            detail = ", ".join(f"{model} {ratio:.3g}" for model, ratio in ratios.items())
            yield Figure(f"--pmu / soft PMU, the slowest model, {name}", max(ratios.values()), 1.2,
                         detail)
