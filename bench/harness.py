"""What the benchmarks share: timing whole commands, and holding figures against targets."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TALLY_BUILD", ROOT / "build")).resolve()
TALLY = BUILD / "tally"

Command = Sequence[Union[str, Path]]


@dataclass(frozen=True)
class Cost:
    """Seconds on the clock and on the CPUs."""

    wall: float
    cpu: float


@dataclass(frozen=True)
class Figure:
    """One measurement and its target. `detail` gives the numbers behind a ratio."""

    name: str
    value: float
    limit: float
    detail: str = ""
    at_least: bool = False

    @property
    def holds(self) -> bool:
        return self.value >= self.limit if self.at_least else self.value <= self.limit


def output_of(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cost_of(command: Command) -> Cost:
    """Runs a command once, without its output."""
    argv = [str(word) for word in command]
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(argv[0], argv, os.environ, file_actions=silence), 0)
    wall = time.perf_counter() - start
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), argv)
    return Cost(wall, usage.ru_utime + usage.ru_stime)


def median_costs(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """Takes turns among the commands, so that drift in the machine hits all alike."""
    runs = [[cost_of(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(statistics.median(c.wall for c in own), statistics.median(c.cpu for c in own))
        for own in zip(*runs)
    ]


def peak_megabytes(command: Command) -> float:
    """Through time(1), since a child of Python starts with Python's own peak."""
    timed = ["/usr/bin/time", "-f", "%M", *command]
    done = subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) / 1024
