"""Fails each allocation and each system call of a run in turn. The run must then either give its
usual result or name the cause, and must leave nothing behind.

The sanitizers also find leaked memory, but are slow. Under them a seeded choice of calls is failed,
each from another chain of callers: TALLY_FAULTS says how many for each run."""

import json
import os
import random
import re
import subprocess

import pytest
from command import BUILD, SANITIZED, run
from jobs import JOBS, SCENES, blurred, inputs, outcome  # noqa: F401

MOST_SANITIZED = int(os.environ.get("TALLY_FAULTS", 8))
CAUSES = {
    "Cannot allocate memory": "memory",
    "Too many open files": "descriptor",
}


class Server:
    """See server.c."""

    def __init__(self, process, folder, steady):
        self.process, self.folder, self.steady = process, folder, steady

    def run(self, kind, number):
        self.process.stdin.write(f"{kind} {number}\n")
        self.process.stdin.flush()
        answer = json.loads(self.process.stdout.readline())
        out, err = [(self.folder.parent / name).read_bytes() for name in ("out", "err")]
        return {**answer, **outcome(self.folder, out, err, self.steady)}


def news(clean, faulty):
    """The lines that a clean run does not have."""
    usual = {blurred(line) for line in clean["all"].splitlines()}
    return [line.strip() for line in faulty["all"].splitlines() if blurred(line) not in usual]


def objection(clean, faulty):
    if faulty["status"] not in (0, 1, 2) or re.search("Sanitizer|runtime error", faulty["all"]):
        return "it crashed or leaked memory"
    if any(faulty["left"][kind] > count for kind, count in clean["left"].items()):
        return f"it left {faulty['left']}"
    if faulty["files"].keys() - clean["files"].keys():
        return f"it left {list(faulty['files'])}"
    if all(faulty[part] == clean[part] for part in ("status", "out", "err", "files")):
        return None
    cause = os.strerror(faulty["error"])
    if not re.search(f"{cause}|{CAUSES.get(cause, cause)}", " ".join(news(clean, faulty))):
        return f"its result changed, with status {faulty['status']}, and the cause is not named"
    return None


def choose(paths):
    numbers = range(1, len(paths) + 1)
    if not SANITIZED:
        return numbers
    firsts = sorted({paths[number - 1]: number for number in reversed(numbers)}.values())
    return random.Random(1).sample(firsts, min(len(firsts), MOST_SANITIZED))


def sweep(program, argv, kind, folder, steady=True, env=None):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
    env = {**os.environ, **(env or {})}
    with subprocess.Popen([program, *argv], env=env, **options) as process:
        server = Server(process, folder, steady)
        clean = server.run(kind, 0)
        assert clean["status"] == 0, clean["all"]
        objections = {}
        for number in choose(clean["paths"]):
            # Where the numbers vary, so may the words around them.
            for _ in range(1 if steady else 3):
                faulty = server.run(kind, number)
                found = faulty["call"] and objection(clean, faulty)
                if not found or "changed" not in found:
                    break
            if found:
                objections.setdefault(faulty["callers"], (number, found, faulty))
    for number, found, faulty in objections.values():
        chain = run("addr2line", "-pfse", program, *faulty["callers"].split()[1:]).stdout
        print(f"{faulty['call']} {number}: {found}")
        print(" ", " < ".join(re.findall(r"\w+ at \S+", chain)))
        print(" ", " | ".join(line[:150] for line in news(clean, faulty)[:8]))
    assert not objections
    return len(clean["paths"])


@pytest.mark.parametrize("kind", ["memory", "system"])
@pytest.mark.parametrize("job", JOBS)
def test_a_verb_survives_each_failing_call(job, kind, inputs):  # noqa: F811
    words, steady = JOBS[job]
    env = {"TALLY_PATH": "../tables"}
    assert sweep(BUILD / "tests/faults/tally", words.split(), kind, inputs, steady, env)


@pytest.mark.parametrize("kind", ["memory", "system"])
@pytest.mark.parametrize("scene", SCENES)
def test_the_library_survives_each_failing_call(scene, kind, inputs):  # noqa: F811
    env = {"TALLY_EVENTS": "page-faults", "TALLY_OUTPUT": "/dev/null"}
    calls = sweep(BUILD / "tests/faults/library", [scene], kind, inputs, False, env)
    assert calls or (scene, kind) == ("schedule", "system")
