"""Recordings whose numbers are exact, from the kernel and from the soft PMU alike."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import TALLY
from machine import needs

EVERY_FAULT = ["-e", "page-faults:u", "-c", "1"]
# Small copies, so that a burst of faults fits the buffer while the recorder waits for a CPU.
STACKS = ["--call-graph", "dwarf,2048", "--buffer", "4M"]
EVERY_STORE = ["--backend", "soft", "-e", "stores", "-c", "1"]
both_backends = pytest.mark.parametrize("events", [
    pytest.param(EVERY_FAULT, id="kernel", marks=needs("software-events")),
    pytest.param(EVERY_STORE, id="soft", marks=needs("x86-64")),
])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def states(pid):
    """The letters that /proc has for a process's threads: S for one that waits."""
    paths = Path(f"/proc/{pid}/task").glob("*/stat")
    return "".join(path.read_text().rpartition(")")[2].split()[0] for path in paths)


@contextmanager
def recording(*argv, **options):
    """`tally record` in the background. Leaving the block ends its command's input, and waits."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = [str(word) for word in (TALLY, "record", *argv)]
    with subprocess.Popen(words, text=True, **pipes, **options) as recorder:
        try:
            yield recorder
            recorder.output, recorder.errors = recorder.communicate(timeout=60)
        finally:
            recorder.kill()
    assert recorder.returncode == 0, recorder.errors
