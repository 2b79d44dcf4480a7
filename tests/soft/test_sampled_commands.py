"""Commands that are sampled by countdown lose no sample, however they end or start."""

import json
import time

import pytest
from command import BUILD, TALLY, run, tally, tally_json
from machine import needs

pytestmark = needs("x86-64")

PROGRAM = """
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int done;

__attribute__((noinline)) void leaf(void) { __asm__ volatile(""); }

__attribute__((noinline)) void work(void)
{
    for (int i = 0; i < 30000; i++)
        leaf();
}

static void *work_and_stay(void *sleeps)
{
    work();
    for (done++;;)
        if (sleeps)
            pause();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_stay, NULL);
    pthread_create(&thread, NULL, work_and_stay, &thread);
    work();
    while (done < 2)
        usleep(1000);
    if (!strcmp(argv[1], "exec"))
        execl("/bin/true", "true", NULL);
    if (!strcmp(argv[1], "fault"))
        raise(SIGSEGV);
    return 0;
}
"""
THREADS, CALLS, PERIOD = 3, 30000, 100


@pytest.fixture
def program(tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    run("cc", "-O1", "-pthread", "app.c", "-o", "app", cwd=tmp_path)
    return tmp_path / "app"


def record(program, *command):
    """Each call chain's end, with its events. `work` is the only function that is sampled."""
    data = program.parent / "perf.data"
    tally("record", "--backend", "soft", "-o", data, "-g", "-e", "calls", "-c", PERIOD,
          "--irange", "work", "--", *command, env={"TALLY_CACHE": program.parent / "cache"})
    (row,) = tally_json("report", "--by", "symbol", data)["rows"]
    assert (row["symbol"], row["samples"]) == ("work", THREADS * CALLS // PERIOD)
    lines = tally("report", "--format", "folded", data).stdout.splitlines()
    return sorted(line.split(";")[-2:] for line in lines)


@pytest.mark.parametrize("ending", ["exit", "exec", "fault"])
def test_threads_that_outlast_their_process_leave_their_samples(program, ending):
    record(program, "sh", "-c", f"ulimit -c 0; {program} {ending}; true")


def test_saved_translations_give_the_same_samples(program):
    expected = [["main", f"work {CALLS}"], ["work_and_stay", f"work {2 * CALLS}"]]
    assert record(program, program, "exit") == expected
    assert list((program.parent / "cache" / "translations").iterdir())
    assert [record(program, program, "exit") for _ in range(2)] == [expected] * 2


def test_a_frequency_is_kept_and_the_samples_still_add_up(tmp_path):
    turns, frequency, path = 500_000_000, 1000, tmp_path / "perf.data"
    start = time.monotonic()
    tally("record", "--backend", "soft", "-e", "instructions", "-F", frequency, "-o", path, "--",
          BUILD / "tests/soft/calls", "spin", turns)
    seconds = time.monotonic() - start
    (event,) = tally_json("report", "-i", path)["events"]
    assert 5 < event["samples"] < 1.5 * frequency * seconds + 10
    assert event["period"] == pytest.approx(2 * turns, rel=0.1)


@needs("root", "tracepoints")
def test_most_samples_take_no_system_call(tmp_path):
    samples, calls = 100_000, tmp_path / "calls.json"
    tally("stat", "-e", "raw_syscalls:sys_enter", "-o", calls, "--", TALLY, "record", "--backend",
          "soft", "-e", "instructions", "-c", 200, "-o", tmp_path / "perf.data", "--",
          BUILD / "tests/soft/calls", "spin", 100 * samples)
    assert tally_json("report", "-i", tmp_path / "perf.data")["events"][0]["samples"] >= samples
    assert json.loads(calls.read_text())["events"][0]["value"] < samples


CROWD = """
#include <pthread.h>

static pthread_barrier_t all_there;

static void *spin(void *turns)
{
    pthread_barrier_wait(&all_there);
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
    return turns;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_there, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, spin, (void *)TURNS);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
"""


def test_at_a_frequency_no_thread_is_given_the_periods_of_another(tmp_path):
    threads, turns, path = 100, 5_000_000, tmp_path / "perf.data"
    (tmp_path / "app.c").write_text(CROWD)
    run("cc", "-O1", "-pthread", f"-DTHREADS={threads}", f"-DTURNS={turns}", "app.c", "-o", "app",
        cwd=tmp_path)
    tally("record", "--backend", "soft", "-e", "instructions", "-F", 1000, "--irange", "spin",
          "-o", path, "--", tmp_path / "app")
    rows = tally_json("report", "--by", "tid", path)["rows"]
    assert len(rows) == threads
    assert max(row["period"] for row in rows) <= 2 * turns + 20
