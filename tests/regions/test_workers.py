"""The main thread's regions count the threads that mark none, and rates use the time that passed.
In scenes.c, a team of three takes 100, 200 and 300 faults, and 2,000 times as many instructions."""

import os

import pytest
from command import SANITIZED
from machine import needs
from region_scenes import play, soft, stat
from results import SCENES, event_in, named, need_soft_pmu

# Starting a thread takes faults too.
START = 400 if SANITIZED else 60


def rows_of_ended(count, events):
    """On a large machine, threads that start and end inside a call share a row."""
    return count if events * os.cpu_count() <= 32 else 1


def near(least, more=START):
    return pytest.approx(least + more / 2, abs=more / 2)


def faults(document, region, key="value"):
    return event_in(document, region, "page-faults")[key]


def workers(document, region):
    rows = named(document["regions"], region)["threads"]
    return sorted(row["events"][0]["value"] for row in rows if row.get("worker"))


def test_a_pool_that_exists_has_a_row_for_each_thread(tmp_path):
    document = play(tmp_path, "pool")
    assert workers(document, "inner") == [near(200), near(400), near(600)]
    assert workers(document, "outer") == [near(300), near(600), near(900)]
    assert faults(document, "outer", "exclusive") == near(600, 2 * START)
    for region, calls in zip(document["regions"], (1, 2)):
        rows = region["threads"]
        assert region["calls"] == calls == sum(row["calls"] for row in rows)
        assert region["events"][0]["value"] == sum(row["events"][0]["value"] for row in rows)
        assert region["events"][0]["quality"] == "exact"
        assert len({row["tid"] for row in rows} - {None}) == 4
    assert document["warnings"] == []


def test_a_pool_that_starts_inside_a_region_is_counted_once(tmp_path):
    document = play(tmp_path, "late_pool")
    assert faults(document, "first") == near(600, 2 * START)
    assert workers(document, "first") == [near(100), near(200), near(300)]
    first = named(document["regions"], "first")
    counts = [row["events"][0] for row in first["threads"]]
    assert [count["quality"] for count in counts] == ["exact"] + 3 * ["scaled"]
    assert first["events"][0]["quality"] == "exact"
    assert first["events"][0]["value"] == sum(count["value"] for count in counts)
    assert workers(document, "second") == [near(100), near(200), near(300)]
    assert faults(document, "outer") == near(1200, 4 * START)


def test_threads_that_start_and_end_inside_a_region_have_a_row_each(tmp_path):
    document = play(tmp_path, "short_lived", events="page-faults,task-clock")
    assert faults(document, "around") == near(650, 2 * START)
    each = [near(100), near(200), near(300)]
    assert workers(document, "around") == (each if rows_of_ended(3, 2) == 3 else [near(600)])
    rows = named(document["regions"], "around")["threads"]
    assert {event["quality"] for row in rows for event in row["events"]} == {"exact"}
    assert workers(document, "before") == [] and faults(document, "after") == near(10)


def test_the_threads_that_a_new_thread_starts_have_rows_too(tmp_path):
    document = play(tmp_path, "grandchildren")
    assert faults(document, "around") == near(600, 2 * START)
    assert len(workers(document, "around")) == rows_of_ended(4, 1)


def test_more_short_lived_threads_than_the_kernel_can_record_are_all_counted(tmp_path):
    document = play(tmp_path, "many_short_lived", "1500")
    assert faults(document, "around") == near(150000, 1500 * (START if SANITIZED else 6))
    assert event_in(document, "around", "page-faults")["quality"] == "exact"


def test_threads_that_work_while_their_counters_are_replaced_are_counted_once(tmp_path):
    total = sum(workers(play(tmp_path, "restless"), "around"))
    assert total == near(50 * 590, 50 * (3 * START if SANITIZED else 30))


def test_the_soft_pmu_sees_a_thread_that_a_marking_thread_starts(tmp_path):
    total = event_in(soft(tmp_path, "helper_of_marking"), "around", "instructions")
    assert total["quality"] == "exact" and total["value"] > 200_000


def test_a_thread_that_a_marking_thread_starts_leaves_a_reason(tmp_path):
    document, event = play(tmp_path, "helper_of_marking"), "page-faults"
    total = event_in(document, "around", event)
    assert total["value"] is None and "not counted" in total["reason"]
    assert event_in(document, "after", event)["quality"] == "exact"


def test_a_thread_that_marks_regions_is_not_counted_twice(tmp_path):
    document = play(tmp_path, "mixed")
    assert faults(document, "work") == near(100)
    assert faults(document, "around") == near(500, 400 if SANITIZED else 95)


def test_a_thread_is_no_worker_in_a_region_that_it_marks_itself(tmp_path):
    document = play(tmp_path, "all_mark")
    assert workers(document, "work") == [] and faults(document, "work") == near(600, 2 * START)


def test_a_setting_counts_the_main_thread_alone(tmp_path):
    document = play(tmp_path, "pool", TALLY_REGION_THREADS="self")
    assert workers(document, "outer") == [] and faults(document, "outer") == near(0)
    misspelt = play(tmp_path, "pool", TALLY_REGION_THREADS="slef")
    assert "TALLY_REGION_THREADS" in misspelt["warnings"][0] and workers(misspelt, "outer")


def test_workers_leave_the_program_half_of_its_descriptors(tmp_path):
    events = "page-faults,minor-faults,major-faults,task-clock,cpu-clock"
    event = event_in(play(tmp_path, "pool", "28", events=events), "inner", "page-faults")
    assert event["value"] is None and "ulimit -n" in event["reason"]


@pytest.mark.parametrize("scene, region", [("pool", "inner"), ("short_lived", "around")])
def test_the_soft_pmu_takes_over_the_workers_by_itself(tmp_path, scene, region):
    total = event_in(soft(tmp_path, scene), region, "instructions")
    alone = event_in(soft(tmp_path, scene, TALLY_REGION_THREADS="self"), region, "instructions")
    assert total["quality"] == alone["quality"] == "exact"
    rounds = {"pool": 2, "short_lived": 1}[scene]
    assert total["value"] - alone["value"] == near(rounds * 1_200_000, 1000 * START)


def test_the_soft_pmu_is_exact_before_other_threads_run(tmp_path):
    assert event_in(soft(tmp_path, "short_lived"), "before", "instructions")["quality"] == "exact"


@pytest.mark.parametrize(
    "scene, region, rounds, members",
    [
        ("pool", "inner", 2, (1, 2, 3)),
        ("late_pool", "first", 1, (1, 2, 3)),
        ("short_lived", "around", 1, (1, 2, 3)),
        ("mixed", "around", 1, (2, 3)),
    ],
)
def test_a_translated_program_has_a_row_for_every_worker(scene, region, rounds, members):
    need_soft_pmu()
    document = stat("--backend=soft", "-e", "instructions", SCENES, scene)
    overhead = 190000 if SANITIZED else 20000
    assert workers(document, region) == [near(200000 * rounds * n, overhead) for n in members]
    assert event_in(document, region, "instructions")["quality"] == "exact"


def test_a_rate_is_divided_by_the_time_that_passed(tmp_path):
    (tmp_path / "own.tbl").write_text("metric per_ns = page-faults / duration_time\n")
    document = play(tmp_path, "timing", TALLY_METRICS="per_ns", TALLY_PATH=tmp_path)
    for region in document["regions"]:
        count, time = (event["value"] for event in region["events"])
        assert region["metrics"][0]["value"] == pytest.approx(count / time)
        assert region["events"][1]["exclusive"] == pytest.approx(time, rel=0.05)
        times = [row["events"][1]["value"] for row in region["threads"]]
        if region["name"] == "together":
            # All three were inside for the same 20 ms.
            assert max(times) <= time <= sum(times) - 2 * 19e6
        else:
            assert time == pytest.approx(sum(times), rel=0.001)


@needs("msr/tsc/", "root")
@pytest.mark.parametrize(
    "scene, region, count", [("late_pool", "outer", 1200), ("mixed", "around", 500)]
)
def test_the_sums_are_the_same_beside_a_hardware_counter(tmp_path, scene, region, count):
    document = play(tmp_path, scene, events="page-faults,msr/tsc/")
    assert event_in(document, region, "msr/tsc/")["source"] == "hardware"
    assert faults(document, region) == near(count, 400 if SANITIZED else 95)
    assert event_in(document, region, "page-faults")["quality"] == "exact"


def test_workers_add_no_time(tmp_path):
    inner = named(play(tmp_path, "pool", events="duration_time,page-faults")["regions"], "inner")
    times = [row["events"][0]["value"] for row in inner["threads"]]
    assert times == [inner["events"][0]["value"]] * 4
