"""record --off-cpu. The program measures its own waits, so a busy machine changes no verdict."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import TALLY, run, tally
from machine import need_program, needs
from recorded import recording, states, wait_until
from reports import folded, report, table

SOURCE = Path(__file__).with_name("waiter.c")
privileged = needs("kernel-mode")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def waiter(tmp_path_factory):
    program = tmp_path_factory.mktemp("waiter") / "waiter"
    run("cc", "-O1", "-fomit-frame-pointer", "-pthread", SOURCE, "-o", program)
    return program


def waits(*argv, weight="period"):
    """By the program's own function."""
    found = Counter()
    for stack, amount in folded("-e", "off-cpu", "--weight", weight, *argv).items():
        own = {"one_long", "many_short", "busy", "for_input", "for_ever"} & set(stack.split(";"))
        found[own.pop() if own else stack] += amount
    return found


def check_times(output, found):
    measured = {name: int(ns) for name, ns in map(str.split, output.splitlines())}
    assert 195e6 < found["one_long"] < measured["one_long"] + 5e6
    return measured


@contextmanager
def blocked(*argv):
    """A process all of whose threads are waiting."""
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            wait_until(lambda: states(process.pid) == "SS")
            yield process
        finally:
            process.kill()


def wait_for_first_flush():
    wait_until(lambda: Path("perf.data").exists() and b"waiter" in Path("perf.data").read_bytes())


@pytest.mark.parametrize("how", [
    pytest.param([], marks=privileged),
    pytest.param(["--call-graph", "stack", "-e", "task-clock", "-c", "100000"], marks=privileged),
    pytest.param(["--backend", "soft"], marks=needs("x86-64")),
    pytest.param(["--backend", "soft", "-e", "L1-dcache-loads"], marks=needs("x86-64")),
])
def test_stacks_weigh_the_time_that_they_waited(waiter, how):
    done = tally("record", "--off-cpu", *how, waiter)
    found = waits()
    measured = check_times(done.stdout, found)
    assert 15e6 < found["many_short"] < measured["many_short"] + 5e6
    assert found["for_ever"] > 0 and not found["busy"]
    assert 15 <= waits(weight="samples")["many_short"] <= 20
    on_cpu, off_cpu = report()["events"]
    assert (off_cpu["name"], off_cpu["unit"]) == ("off-cpu", "ns")
    assert table("symbol", "-e", on_cpu["name"])["busy"] > 0
    assert f"wrote {on_cpu['samples'] + off_cpu['samples']:,} samples" in done.stderr
    assert "paranoid" not in done.stderr + tally("report").stderr


@needs("x86-64")
def test_watching_calls_changes_no_soft_count(waiter):
    def samples(*how):
        tally("record", *how, "-g", "--backend", "soft", "-c1", "--irange", "many_short", waiter)
        return table("symbol,offset", "-e", "instructions")
    assert samples("--off-cpu") == samples()


@privileged
def test_frame_pointers_and_perf(tmp_path):
    run("cc", "-O0", "-pthread", SOURCE, "-o", "waiter")
    tally("record", "--off-cpu", "--call-graph", "fp", "./waiter")
    assert max(table("symbol", "-e", "off-cpu", value="period").values()) > 195e6
    lines = run(need_program("perf", "linux-perf"), "script", "-G", "-F", "event,period").stdout
    periods = [int(line.split()[0]) for line in lines.splitlines() if "off-cpu" in line]
    assert sum(periods) == table("event", value="period")["off-cpu"]


@privileged
def test_a_running_process_without_its_idle_threads(waiter):
    with blocked(waiter, "late", "lasting") as process:
        with recording("--off-cpu", "-p", process.pid) as recorder:
            wait_for_first_flush()
            process.stdin.close()
            output = process.stdout.readline() + process.stdout.readline()
            recorder.send_signal(signal.SIGINT)
    found = waits()
    check_times(output, found)
    assert found["for_input"] > 0 and "for_ever" not in found
    assert "1 thread never ran" in recorder.errors


@needs("software-events")
def test_a_process_that_hangs(waiter):
    with blocked(waiter, "late") as process:
        with recording("--off-cpu", "-p", process.pid) as recorder:
            wait_for_first_flush()
            recorder.send_signal(signal.SIGINT)
    assert set(waits()) == {"for_input", "for_ever"}


@needs("root", "whole-cpus")
def test_the_whole_system(waiter):
    shutil.copy(waiter, name := f"w{os.getpid()}")
    room = ["-F", "10", "--call-graph", "dwarf,512", "--buffer", "64M"]
    done = tally("record", "--off-cpu", "-a", *room, f"./{name}")
    check_times(done.stdout, waits("--comm", name))


def wait_for_passes(recorder):
    """Until it has been over its buffers a few times. It sleeps after each pass."""
    def sleeps():
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", status)[1])
    before = sleeps()
    wait_until(lambda: sleeps() > before + 10)


@needs("root", "perf_event_paranoid=2")
def test_without_privilege_long_waits_have_stacks_and_the_fix_is_named(waiter):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for program in TALLY, waiter:
            shutil.copy(program, folder)
        nobody = {"executable": "./tally", "cwd": folder, "user": 65534}
        with recording("--off-cpu", "sh", "-c", "echo $$; exec ./waiter late", **nobody) as done:
            pid = int(done.stdout.readline())
            wait_until(lambda: states(pid) == "SS")
            wait_for_passes(done)
        found = waits(f"{folder}/perf.data")
        notes = tally("report", f"{folder}/perf.data").stderr
    assert found.pop("for_ever") > 0 and found.pop("for_input") > 0 and sum(found.values()) > 210e6
    assert found["one_long"] < int(done.output.split()[1]) + 5e6
    assert all("kernel.perf_event_paranoid=1" in text for text in (done.errors, notes))


@pytest.mark.parametrize("other", [["--exact"], ["-C", "0"], ["--call-graph", "none"]])
def test_what_it_does_not_go_with(other):
    assert "--off-cpu" in tally("record", "--off-cpu", *other, "true", status=2).stderr
