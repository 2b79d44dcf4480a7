"""annotate, diff and the viewers' formats, beside the tools that users would take instead.

Times are CPU times. Each pair of tools reads the same file.
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import BUILD, TALLY, Command, Figure, median_costs

SAMPLES = 100_000


def record(path: Path, *options: str) -> Path:
    """Every page fault is a sample."""
    every_fault = ["-e", "page-faults:u", "-c", "1", "-m", "4M", *options]
    program = [str(BUILD / "bench/report/call_paths"), str(SAMPLES)]
    perf = ["perf", "record", "-q", "-N", "--no-bpf-event", "-o", str(path)]
    subprocess.run([*perf, *every_fault, *program], check=True)
    return path


def beside(name: str, ours: Command, theirs: Command) -> Figure:
    our, their = (cost.cpu for cost in median_costs([ours, theirs], 3))
    return Figure(
        f"{name}, time against perf's", our / their, 1, f"{our:.3f} s against {their:.3f} s"
    )


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        a, b = record(Path(folder, "a"), "-g"), record(Path(folder, "b"), "-g")
        annotate: Command = [TALLY, "annotate", "--limit=0", "-i", a]
        yield beside("annotate", annotate, ["perf", "annotate", "--stdio", "-i", a])
        yield beside("diff", [TALLY, "diff", a, b], ["perf", "diff", a, b])
        yield beside("script", [TALLY, "report", "--format=script", a], ["perf", "script", "-i", a])
