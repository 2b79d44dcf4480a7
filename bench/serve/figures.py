"""A read of a served event beside the kernel's read of its cheapest events."""

import platform
from statistics import median
from typing import Iterator

from harness import BUILD, TALLY, Command, Figure, output_of

READS = BUILD / "bench/serve/served_reads"


def nanoseconds(command: Command) -> float:
    return median(float(output_of(command)) for _ in range(3))


def measure() -> Iterator[Figure]:
    if platform.machine() != "x86_64":
        return
    for count, events in (("1", "1 event"), ("4", "4 events")):
        kernel = nanoseconds([READS, "kernel", count])
        for kind, name in (("exact", "exact"), ("model", "modelled")):
            served = nanoseconds([TALLY, "run", "-q", "--backend", "soft", READS, kind, count])
            yield Figure(
                f"served read / the kernel's, {events}, {name}",
                served / kernel,
                1,
                f"{served:.0f} ns / {kernel:.0f} ns",
            )
