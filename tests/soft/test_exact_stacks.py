"""`record --exact -g` on coroutines in awkward places, and on a child that outlives the command."""

from collections import Counter

import pytest
from command import BUILD, tally
from machine import needs
from reports import folded, report

pytestmark = needs("x86-64")

WAYS = pytest.mark.parametrize("events", ["instructions", "instructions,l1d-misses"])
WORK = 101  # instructions in a call of `inside` or `outside`
RESUMED = "resume;switch_stacks;coroutine;inside"


class Profile:
    def __init__(self, folder, scene, argument, events="instructions"):
        self.path = folder / "exact.data"
        done = tally("record", "--exact", "-g", "-e", events, "-o", self.path, "--",
                     BUILD / "tests/soft/stacks", scene, argument)
        self.stderr, self.peak_kb = done.stderr, int(done.stdout)

    def work(self, start):
        """The calls of `inside` and `outside`, by their stacks from that function on."""
        found = Counter()
        for stack, count in folded("-e", "instructions", self.path).items():
            if stack.endswith(("inside", "outside")):
                found[stack[max(0, stack.find(f";{start};") + 1):]] += count / WORK
        return found

    def calls(self, function):
        rows = report("--inclusive", "-e", "instructions", self.path)["rows"]
        return next(row["calls"] for row in rows if row["symbol"] == function)


@WAYS
@pytest.mark.parametrize("scene", ["traps", "traps-high", "traps-own-stack"])
def test_a_signal_in_the_middle_of_a_switch_ends_no_call(tmp_path, scene, events):
    profile = Profile(tmp_path, scene, 10, events)
    assert profile.work("main") == {f"main;worker;{RESUMED}": 10, "main;worker;resume;outside": 10}
    assert profile.calls("coroutine") == 1


@WAYS
@pytest.mark.parametrize("scene", ["handler", "handler-own-stack", "handler-own-stack-high"])
def test_a_handler_resumes_a_coroutine(tmp_path, scene, events):
    assert Profile(tmp_path, scene, 10, events).work("handler") == {
        f"handler;{RESUMED}": 10, "handler;resume;outside": 10}


@WAYS
@pytest.mark.parametrize("scene", ["threads", "threads-high"])
def test_a_coroutine_from_another_thread_is_called_by_what_resumes_it(tmp_path, scene, events):
    profile = Profile(tmp_path, scene, 10, events)
    assert profile.work("worker") == {f"worker;{RESUMED}": 20, "worker;resume;outside": 20}
    assert profile.calls("coroutine") == 1


def test_a_coroutine_is_not_taken_for_the_last_one_on_its_stack(tmp_path):
    assert Profile(tmp_path, "heir", 0).work("main") == {
        "main;resume;switch_stacks;heir;hand_over;inside": 1, "main;resume;outside": 1}


@pytest.mark.parametrize("scene, function", [("fresh", "coroutine"),
                                             ("fresh-successors", "successor")])
def test_memory_does_not_follow_the_number_of_coroutines(tmp_path, scene, function):
    few = Profile(tmp_path, scene, 300_000).peak_kb
    profile = Profile(tmp_path, scene, 1_000_000)
    assert profile.peak_kb < few + 20_000
    assert profile.calls(function) == 1_000_000
    if scene == "fresh":
        assert profile.work("main") == {f"main;{RESUMED}": 2_000_000,
                                        "main;resume;outside": 2_000_000}


def test_a_child_that_outlives_the_command_is_not_reported_missing(tmp_path):
    (tmp_path / "stay").touch()
    try:
        profile = Profile(tmp_path, "outlives", tmp_path / "stay")
    finally:
        (tmp_path / "stay").unlink()
    assert "missing" not in profile.stderr and not report(profile.path)["partial"]
    assert profile.calls("inside") == 1
