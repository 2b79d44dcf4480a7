"""What a region costs, and how tally merge grows with the ranks."""

import json
import tempfile
from pathlib import Path
from typing import Iterator

from harness import BUILD, TALLY, Figure, median_costs, output_of, peak_megabytes

PROGRAM = BUILD / "bench/regions/region_cost"
EVENTS = ["page-faults:u", "minor-faults:u", "major-faults:u", "task-clock:u"]
REGIONS = 10


def run_with(events: int, output: Path, *arguments: str) -> list[float]:
    variables = [f"TALLY_EVENTS={','.join(EVENTS[:events])}", f"TALLY_OUTPUT={output}"]
    numbers = output_of(["env", *variables, PROGRAM, *arguments]).split()
    (region,) = json.loads(output.read_text())["regions"]
    if any(event["value"] is None for event in region["events"]):
        raise RuntimeError(f"an event was not counted: {region['events']}")
    return [float(number) for number in numbers]


def write_job(folder: Path, sample: Path, ranks: int) -> Path:
    """Copies a real file for each rank, with more regions, and with counts that differ."""
    document = json.loads(sample.read_text())
    (region,) = document["regions"]
    for event in region["events"]:
        event["value"] = "VALUE"
    regions = [{**region, "name": f"region {i}"} for i in range(REGIONS)]
    text = json.dumps({**document, "rank": "RANK", "ranks": ranks, "regions": regions})
    folder.mkdir()
    for rank in range(ranks):
        own = text.replace('"RANK"', str(rank)).replace('"VALUE"', str(10**9 + rank * 7919 % 10007))
        (folder / f"{rank}.json").write_text(own)
    return folder


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        sample = Path(scratch, "sample.json")
        for events in (1, 4):
            bare, ratio = run_with(events, sample, "cost", str(events))
            name = f"begin + end / bare grouped read, {events} event{'s' * (events > 1)}"
            yield Figure(name, ratio, 2.3, f"the read takes {bare:.0f} ns")
        (growth,) = run_with(4, sample, "memory")
        yield Figure("KB added by a million passes", growth, 0)

        jobs = [write_job(Path(scratch, str(n)), sample, n) for n in (1000, 10000)]
        few, many = median_costs([[TALLY, "merge", job] for job in jobs], 3)
        detail = f"{many.cpu:.2f} s / {few.cpu:.2f} s, {REGIONS} regions of 4 events"
        yield Figure("merge time a rank, 10,000 / 1,000", many.cpu / few.cpu / 10, 1.2, detail)
        peak = peak_megabytes([TALLY, "merge", "--format", "html", jobs[1]])
        yield Figure("MB to merge 10,000 ranks into a page", peak, 100)
