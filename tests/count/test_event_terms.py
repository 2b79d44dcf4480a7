"""perf's terms, modifiers and times, as users paste them, on the real kernel and the soft PMU."""

import json
import sys

import pytest
from command import tally, tally_json
from machine import has, needs

pytestmark = needs("software-events")

TOUCH = [sys.executable, "-S", "-c", "bytearray(b'x') * 8000000"]


def stat(events, *argv):
    document = json.loads(tally("stat", "--format", "json", "-e", events, *argv).stderr)
    return {event["name"]: event for event in document["events"]}


def test_a_list_from_a_file_counts_as_one_with_commas():
    events = stat("\ufeff# mine\r\npage-faults,\r\n\r\n{\r\n minor-faults\r\n}:W\r\n", "true")
    assert list(events) == ["page-faults", "minor-faults"]
    assert events["minor-faults"]["value"] > 0


def test_results_use_the_label():
    events = stat("software/config=2,name=raw/,faults/name='a,b'/,perf::FAULTS:period=9", "true")
    assert list(events) == ["raw", "a,b", "perf::FAULTS:period=9"]
    assert len({event["value"] for event in events.values()}) == 1


@needs("tracepoints")
def test_a_wildcard_hands_its_terms_to_each_match():
    events = stat("syscalls:sys_enter_exit_g*/period=1/", "true")
    assert events["syscalls:sys_enter_exit_group/period=1/"]["value"] == 1


def test_no_inherit_leaves_out_children():
    in_a_child = ["sh", "-c", '"$@"; true', "sh", *TOUCH]
    events = stat("faults/no-inherit,name=own/,faults", "--", *in_a_child)
    assert 0 < events["own"]["value"] < events["faults"]["value"] / 2


def test_the_cpu_times_include_children():
    spin = "import time\nwhile time.process_time() < 0.1: pass"
    command = ["sh", "-c", f'"$0" -S -c "{spin}"; true', sys.executable]
    events = stat("user_time,system_time", "--", *command)
    assert events["user_time"]["unit"] == "ns"
    assert events["user_time"]["value"] + events["system_time"]["value"] >= 0.099e9


def test_the_cpu_times_leave_out_waiting():
    events = stat("user_time,system_time,duration_time", "sleep", "0.2")
    used = events["user_time"]["value"] + events["system_time"]["value"]
    assert used < events["duration_time"]["value"] - 0.1e9


def record(tmp_path, events, *command):
    """Samples and periods by event."""
    path = tmp_path / "perf.data"
    tally("record", "-q", "-o", path, "-e", events, "--", *command)
    return {event["name"]: event for event in tally_json("report", "-i", path)["events"]}


@pytest.mark.parametrize(
    "event, period",
    [("page-faults", 50), pytest.param("instructions", 10000, marks=needs("x86-64"))],
)
def test_each_event_has_its_own_period(event, period, tmp_path):
    events = f"{event}/period={period},name=a/u,{event}/period={2 * period},name=b/u"
    found = record(tmp_path, events, *TOUCH)
    assert found["a"]["period"] == found["a"]["samples"] * period > 0
    assert found["b"]["period"] == found["b"]["samples"] * 2 * period > 0


@pytest.mark.parametrize("event", ["page-faults", pytest.param("calls", marks=needs("x86-64"))])
def test_only_the_event_that_asks_has_call_stacks(event, tmp_path):
    events = f"{event}/period=50,call-graph=dwarf,name=a/u,{event}/period=50,name=b/u"
    record(tmp_path, events, *TOUCH)

    def deepest(name):
        folded = tally("report", "-i", tmp_path / "perf.data", "-e", name, "--format", "folded")
        return max(line.count(";") for line in folded.stdout.splitlines())

    assert deepest("a") > deepest("b") + 2


def test_a_sampled_group_gives_each_member_s_increase(tmp_path):
    found = record(tmp_path, "{page-faults/period=100,name=a/,minor-faults/name=b/}:uS", *TOUCH)
    assert found["a"]["samples"] > 0 and found["b"]["samples"] > 0
    if has("linux:6.12"):
        assert found["b"]["samples"] == found["a"]["samples"]
        assert found["b"]["period"] == pytest.approx(found["a"]["period"], rel=0.1)
