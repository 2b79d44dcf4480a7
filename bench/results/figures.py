"""The memory that merge and compare take for a large file of regions."""

import json
import tempfile
from pathlib import Path
from typing import Iterator

from harness import TALLY, Figure, peak_megabytes

REGIONS = 65536
EVENTS = {"duration_time": "ns", "task-clock": "ns", "page-faults": None}


def region(number: int) -> dict[str, object]:
    """What a program with one thread writes for a region, with the default events."""
    keys = ["value", "exclusive", "raw", "enabled_ns", "running_ns"]
    counts: dict[str, object] = dict.fromkeys(keys, 10**8 + number)
    marks: dict[str, object] = {"rings": "both", "source": "kernel", "quality": "exact"}
    events: list[dict[str, object]] = [
        {"name": name, **counts, "unit": unit, **marks, "reason": None, "translated": False}
        for name, unit in EVENTS.items()
    ]
    own: dict[str, object] = {"calls": 1, "events": events, "metrics": []}
    thread = {"comm": "solver", "pid": 4711, "tid": 4711, **own}
    return {"name": f"region {number}", "parent": None, **own, "threads": [thread]}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "run.json")
        path.write_text(json.dumps({"version": 1, "regions": [region(n) for n in range(REGIONS)]}))
        size = path.stat().st_size / 2**20
        for verb, files in [("merge", [path]), ("compare", [path, path])]:
            for form in ("table", "json"):
                peak = peak_megabytes([TALLY, verb, "--format", form, *files])
                name = f"memory of {verb} as {form} / size of one file"
                yield Figure(name, peak / size, 3, f"{peak:.0f} MB / {size:.0f} MB")
