"""tally record beside perf record: the start, and the cost of sampling at 4 kHz."""

import tempfile
from pathlib import Path
from typing import Iterator

from harness import BUILD, TALLY, Figure, median_costs

BUSY = [str(BUILD / "bench/record/busy"), "10000"]
STACKS: dict[str, list[str]] = {
    "no stacks": [],
    "frame pointers": ["--call-graph", "fp"],
    "unwound stacks": ["--call-graph", "dwarf"],
}


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        our_file, their_file = Path(folder, "ours"), Path(folder, "theirs")
        tally = [str(TALLY), "record", "-o", str(our_file)]
        # -N keeps perf from copying binaries into the home folder.
        perf = ["perf", "record", "-N", "-o", str(their_file)]
        ours, theirs = median_costs([[*tally, "true"], [*perf, "true"]], 5)
        detail = f"{ours.wall * 1000:.1f} ms against {theirs.wall * 1000:.0f} ms"
        yield Figure("record true, time against perf's", ours.wall / theirs.wall, 0.1, detail)

        # Without its slow start and end, so that it is the sampling that is compared.
        perf = [*perf, "--no-bpf-event", "--no-buildid"]
        for name, options in STACKS.items():
            run = ["-F", "4000", *options, *BUSY]
            alone, ours, theirs = median_costs([BUSY, [*tally, *run], [*perf, *run]], 5)
            detail = (
                f"{ours.cpu / alone.cpu - 1:+.1%} against {theirs.cpu / alone.cpu - 1:+.1%} "
                f"on {alone.cpu:.2f} s; {our_file.stat().st_size / 1e6:.1f} MB against "
                f"{their_file.stat().st_size / 1e6:.1f} MB"
            )
            yield Figure(f"4 kHz, {name}: CPU against perf's", ours.cpu / theirs.cpu, 1, detail)

        # Two processes that wake each other, which is the worst case.
        pipe = ["perf", "bench", "sched", "pipe", "-l", "5000"]
        switches = ["-e", "cpu-clock,cs/period=1/", "--switch-events", "--call-graph", "dwarf"]
        commands = [pipe, [*tally, "--off-cpu", *pipe], [*perf, *switches, *pipe]]
        alone, ours, theirs = median_costs(commands, 3)
        detail = (
            f"{(ours.cpu - alone.cpu) * 100:.1f} us a wait against "
            f"{(theirs.cpu - alone.cpu) * 100:.1f} us"
        )
        yield Figure("--off-cpu: CPU against perf's switches", ours.cpu / theirs.cpu, 1, detail)
