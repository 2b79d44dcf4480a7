"""The model among threads: coherence, the shared last level, write-backs, and contended lines."""

import json
import os

import pytest
from command import BUILD, ROOT, run, tally
from machine import need_program, needs, skip_if, skip_unless
from reports import report

pytestmark = needs("x86-64")

SHARING, LOOPS = BUILD / "tests/roofline/sharing", BUILD / "tests/roofline/loops"
TIMES, TURNS = 200000, 2000
ONE_CPU = ["--pin", min(os.sched_getaffinity(0))]
SMALL_CACHES = ["--set", "l1d=32k,8,64", "--set", "l2=256k,8,64", "--set", "llc=2m,16,64"]
NOISE = 300  # of starting and ending threads


def line_of(marker):
    lines = (ROOT / "tests/roofline/sharing.c").read_text().splitlines()
    return next(f"sharing.c:{n}" for n, line in enumerate(lines, 1) if f"/* {marker} */" in line)


@pytest.mark.parametrize("actions", ["a0 a1", "a0 a0", "u0 u1", "a0 l1", "l1 a0"])
@pytest.mark.parametrize("order, options", [("none", []), ("none", ONE_CPU), ("scheduler", []),
                                            ("late", [])])
def test_contention_shows_however_the_threads_are_scheduled(counts, actions, order, options):
    lost, first, second = counts("coherence-misses,L1-data-misses,L2-data-misses", SHARING,
                                 *actions.split(), order, options=options)
    assert 0.9 * TIMES < lost < 2 * TIMES + NOISE
    assert first >= second >= lost


def test_binding_a_symbol_orders_no_threads(counts, tmp_path):
    """The first thread binds one after its work, and the second one before."""
    (tmp_path / "app.c").write_text(f"""
        #include <pthread.h>
        #include <unistd.h>
        static _Alignas(64) _Atomic long pair[2];
        static int ends[2];
        static void add(int own) {{ for (int i = 0; i < {TIMES}; i++) pair[own]++; }}
        static void *first(void *none) {{ add(0); write(ends[1], "", 1); return none; }}
        int main(void)
        {{
            pthread_t thread;
            pipe(ends);
            pthread_create(&thread, 0, first, 0);
            read(ends[0], &(char){{ 0 }}, 1);
            getppid();
            add(1);
            return pthread_join(thread, 0);
        }}""")
    run("cc", "-O2", "-w", "-pthread", "-Wl,-z,lazy", "-o", "app", "app.c", cwd=tmp_path)
    assert counts("coherence-misses", tmp_path / "app")[0] > 0.9 * TIMES


def test_a_busy_lock_does_not_hide_its_contention(counts):
    [lost] = counts("coherence-misses", SHARING, "m0", "m0", "scheduler")
    assert lost > TIMES / 10


@pytest.mark.parametrize("scene", ["a0 a8 none", "a0 a8 scheduler", "l0 l0 none", "f1 r0 scheduler",
                                   "a0 a1 join", "a0 a1 barrier", "a0 a1 semaphore", "a0 a1 flag",
                                   "a0 a0 barrier", "l1 a0 join", "a0 l0 semaphore",
                                   "a0 a1 spin", "l1 a0 spin"])
def test_threads_that_cannot_contend_do_not(counts, scene):
    assert counts("coherence-misses", SHARING, *scene.split())[0] < NOISE


def test_threads_that_take_turns_miss_once_a_turn(counts):
    [lost] = counts("coherence-misses", SHARING, "t0", "t1", "none",
                    options=[*ONE_CPU, "--drange", "counters"])
    assert lost == pytest.approx(2 * TURNS, rel=0.1)


def test_one_thread_has_no_coherence_misses(counts):
    assert counts("coherence-misses", "sh", "-c", "/bin/true; /bin/true") == [0]


@pytest.mark.parametrize("kernel", ["triad", "shared_triad"])
def test_threads_share_the_last_level(counts, kernel):
    """3 MB do not fit in it, though each thread's half would."""
    skip_if("sanitizers")
    size, times = 1 << 17, 10
    [misses] = counts("cache-misses", LOOPS, kernel, size, times, options=SMALL_CACHES,
                      env={"OMP_WAIT_POLICY": "passive"})
    assert misses > 0.6 * times * 3 * size / 8


@pytest.mark.parametrize("size, written", [(512, [1, 1, 1]), (4096, [10, 1, 1]),
                                           (32768, [10, 10, 1]), (262144, [10, 10, 10])])
def test_a_line_is_written_back_from_each_level_that_it_leaves(counts, size, written):
    skip_if("sanitizers")
    found = counts("L1-dcache-writebacks,L2-writebacks,LLC-writebacks", LOOPS, "triad", size, 10,
                   options=[*SMALL_CACHES, "--irange", "triad"])
    assert found == [times * size // 8 for times in written]


def test_counting_write_backs_changes_no_miss(counts):
    events = "L1-dcache-load-misses,L1-dcache-store-misses,L2-data-misses,cache-misses"
    command, options = ["sort", __file__], ["--repeatable"]
    assert counts(events, *command, options=options) == \
        counts(f"{events},LLC-writebacks", *command, options=options)[:-1]


def test_events_that_only_the_model_has_need_no_option(tmp_path):
    skip_if("sanitizers")
    tally("record", "-e", "coherence-misses", SHARING, "a0", "a1", "none", cwd=tmp_path)
    assert report("--sharing", cwd=tmp_path)["sharing"][0]["data_symbol"] == "counters"
    for size, intensity in (512, 10 / 16), (262144, 1 / 16):
        done = tally("stat", "-M", "roofline", "--irange", "triad", *SMALL_CACHES,
                     "--format", "json", LOOPS, "triad", size, 10)
        metrics = {row["name"]: row["value"] for row in json.loads(done.stderr)["metrics"]}
        assert metrics["flops-per-memory-byte"] == pytest.approx(intensity, rel=0.01)


def test_without_masks_all_flops_are_active(counts):
    skip_if("sanitizers")
    for more in ["", ",load-bytes", ",cycles"]:
        found = counts(f"flops,flops-active{more}", LOOPS, "triad", 1000, 3,
                       options=["--irange", "triad"])
        assert found[:2] == [6000, 6000]


@pytest.mark.parametrize("more", ["", ",load-bytes", ",load-bytes,cycles"])
@pytest.mark.parametrize("mask", [0, 1, 0xFE, 0x8001, 0xFFFF])
def test_active_flops_leave_out_masked_lanes(counts, mask, more):
    skip_if("sanitizers")
    skip_unless("cpu:avx512f")
    low, every = bin(mask & 0xFF).count("1"), bin(mask).count("1")
    found = counts(f"flops,flops-active{more}", LOOPS, "masked", mask, 5,
                   options=["--irange", "masked"])
    assert found[:2] == [5 * 49, 5 * (3 * low + every + mask % 2 + 8)]
    assert not more or found[2] == 5 * (8 * low + 4 * bool(mask) + 8)


@pytest.fixture
def recorded(tmp_path):
    def recorded(scene, *options):
        path = tmp_path / "perf.data"
        tally("record", "--backend", "soft", "--mem", *options, "-o", path, SHARING, *scene.split())
        return path
    return recorded


@pytest.mark.parametrize("order", ["none", "scheduler"])
@pytest.mark.parametrize("actions, sharing, uses", [
    ("a0 a1", "false", [("store", "0-7", "ADDS"), ("store", "8-15", "ADDS")]),
    ("a2 a2", "true", [("store", "16-23", "ADDS"), ("store", "16-23", "ADDS")]),
    ("a0 l7", "false", [("store", "0-7", "ADDS"), ("load", "56-63", "LOOKS")]),
    ("l0 a0", "true", [("load", "0-7", "LOOKS"), ("store", "0-7", "ADDS")]),
])
def test_a_report_names_both_sides_of_a_contended_line(recorded, actions, order, sharing, uses):
    document = report("--mem", recorded(f"{actions} {order}"))
    line = document["sharing"][0]
    assert (line["data_symbol"], line["sharing"], line["threads"]) == ("counters", sharing, 2)
    assert line["written_by"] == "add" and line_of("ADDS") in line["source_lines"]
    assert line["coherence_misses"] > 0.9 * TIMES
    rows = [row for row in document["sharers"] if row["cache_line"] == line["cache_line"]]
    assert sorted((row["access"], row["offsets"], row["line"]) for row in rows) == \
        sorted((access, offsets, line_of(marker)) for access, offsets, marker in uses)
    assert line["tids"] == "; ".join(str(row["tid"]) for row in rows)


def test_a_thread_that_loads_and_then_stores_is_a_writer(recorded):
    line = report("--sharing", recorded("u0 u1 scheduler"))["sharing"][0]
    assert (line["writers"], line["offsets"], line["source_lines"]) == \
        (2, "0-7; 8-15", line_of("UPDATES"))


def test_padded_counters_are_not_contended(recorded):
    path = recorded("a0 a8 none", "-c", "1")
    assert "counters" not in [row["data_symbol"] for row in report("--mem", path)["sharing"]]


def test_the_view_of_ibs_is_the_same_and_names_heap_objects(recorded):
    path = recorded("h0 h1 scheduler", "-e", "coherence-misses,L1-dcache-load-misses")
    [line] = report("--sharing", "--min-percent", "10", path)["sharing"]
    assert line["data_symbol"] == f"make_counters ({line_of('MAKES')})"
    assert line["coherence_misses"] == pytest.approx(TIMES, rel=0.1)
    assert report("--ibs-view", "sharing", path)["sharing"][0] == line
    assert report("--mem", path)["sharing"][0] == line
    assert "Contended cache lines" in tally("report", "--format", "html", path).stdout


ATOMICS = """#include <atomic>
#include <thread>
std::atomic<int> come; void meet() { for (come++; come < 2;) std::this_thread::yield(); }
alignas(64) std::atomic<long> pair[2];
void first() { meet(); for (int i = 0; i < 200000; i++) pair[0]++; }
void second() { meet(); for (int i = 0; i < 200000; i++) pair[1]++; }
int main()
{
    std::thread a(first), b(second);
    a.join();
    b.join();
}
"""


def test_an_atomic_is_shown_at_the_line_that_uses_it(tmp_path):
    source, program, path = tmp_path / "app.cc", tmp_path / "app", tmp_path / "perf.data"
    source.write_text(ATOMICS)
    run(need_program("g++"), "-O2", "-g", "-pthread", "-o", program, source)
    tally("record", "--backend", "soft", "--mem", "-o", path, program)
    uses = [row for row in report("--sharing", path)["sharers"] if row["data_symbol"] == "pair"]
    assert {row["line"] for row in uses} == {"app.cc:5", "app.cc:6"}
