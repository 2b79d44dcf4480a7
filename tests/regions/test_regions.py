"""Regions, in programs that are linked as a user's are."""

import csv
import json
import os
import re

import pytest
from command import BUILD, ROOT, SANITIZED, run, tally
from machine import needs
from region_scenes import about, play, soft, stat
from results import SCENES, event_in, named, need_soft_pmu


def test_nested_regions_have_calls_and_inclusive_and_exclusive_values(tmp_path):
    document = play(tmp_path, "nested")
    outer, inner = document["regions"]
    assert (outer["name"], outer["calls"], outer["parent"]) == ("outer", 3, None)
    assert (inner["name"], inner["calls"], inner["parent"]) == ("inner", 6, "outer")
    outside, inside = outer["events"][0], inner["events"][0]
    assert inside["value"] == inside["exclusive"] == inside["raw"] == about(1200)
    assert outside["exclusive"] == about(300)
    assert outside["value"] == outside["exclusive"] + inside["value"]
    assert (inside["source"], inside["quality"]) == ("kernel", "exact")
    assert inside["running_ns"] == inside["enabled_ns"] > 0
    assert set(stat("-e", "page-faults", "true")["events"][0]) | {"exclusive"} == set(inside)
    assert document["version"] == 1 and document["warnings"] == []
    assert os.listdir(tmp_path) == ["out.json"]


def test_the_table_needs_no_variable():
    table = run(SCENES, "nested").stderr
    assert re.search(r"\n  outer +3 +duration_time", table)
    assert re.search(r"\n    inner +6 ", table)
    assert re.search(r"page-faults +1,2\d\d +1,2\d\d\b", table)
    assert "soft" not in table and "\033" not in table


def test_recursion_counts_nothing_twice(tmp_path):
    document = play(tmp_path, "recursive")
    own = event_in(document, "self", "page-faults")
    between = event_in(document, "between", "page-faults")
    assert named(document["regions"], "self")["calls"] == 5
    assert own["value"] == own["exclusive"] + between["exclusive"] == about(500)
    assert between["value"] == about(400)


def test_metrics_are_ratios_of_sums(tmp_path):
    (tmp_path / "own.tbl").write_text("metric per_ms = page-faults / task-clock * 1e6\n")
    (work,) = play(tmp_path, "threads", TALLY_METRICS="per_ms", TALLY_PATH=tmp_path)["regions"]
    for sheet in [work, *work["threads"]]:
        faults, clock = (event["value"] for event in sheet["events"])
        assert sheet["metrics"][0]["value"] == pytest.approx(faults / clock * 1e6)


def test_threads_are_counted_apart_and_add_up(tmp_path):
    (work,) = play(tmp_path, "threads")["regions"]
    values = sorted(thread["events"][0]["value"] for thread in work["threads"])
    assert values == [about(100), about(200), about(300), about(400)]
    assert work["calls"] == len({thread["tid"] for thread in work["threads"]}) == 4
    assert work["events"][0]["value"] == sum(values)


def test_short_threads_keep_neither_descriptors_nor_rows(tmp_path):
    (work,) = play(tmp_path, "churn")["regions"]
    assert work["calls"] == 1100 <= work["events"][0]["value"]
    assert len(work["threads"]) == 1025
    assert (work["threads"][-1]["tid"], work["threads"][-1]["calls"]) == (None, 76)


def test_a_thread_without_counters_leaves_a_reason_and_no_number(tmp_path):
    document = play(tmp_path, "starved")
    work = event_in(document, "work", "page-faults")
    assert work["value"] is None and "a thread has no counters" in work["reason"]
    assert event_in(document, "alone", "page-faults")["value"] >= 1


def test_a_thread_is_not_cancelled_inside_a_region_call(tmp_path):
    assert play(tmp_path, "cancelled")["regions"][0]["calls"] == 2


def test_closed_descriptors_give_no_number(tmp_path):
    document = play(tmp_path, "closed")
    assert event_in(document, "before", "page-faults")["value"] >= 1
    assert "cannot read" in event_in(document, "after", "page-faults")["reason"]


@pytest.mark.parametrize("events", ["page-faults", "page-faults,task-clock"])
def test_a_reused_descriptor_gives_no_number(tmp_path, events):
    event = event_in(play(tmp_path, "reused", events=events), "around", "page-faults")
    assert event["value"] is None and "cannot read" in event["reason"]
    tally("merge", tmp_path / "out.json")


def test_a_file_that_reuses_the_descriptors_keeps_its_data(tmp_path):
    document = play(tmp_path, "daemonizes", tmp_path / "data")
    assert (tmp_path / "data").read_text() == "precious\n"
    assert event_in(document, "main", "page-faults")["value"] is None


@pytest.fixture(scope="module")
def openmp(tmp_path_factory):
    program = tmp_path_factory.mktemp("openmp") / "openmp"
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-fopenmp", f"-I{ROOT}/include"]
    flags += ["-fsanitize=address,undefined"] * SANITIZED
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltally"]
    run("g++", *flags, ROOT / "tests/regions/openmp.cc", "-o", program, *libraries)
    return program


def test_cplusplus_and_openmp(tmp_path, openmp):
    document = play(tmp_path, program=openmp)
    calls = {region["name"]: region["calls"] for region in document["regions"]}
    assert calls == {"main": 1, "loop": 8, "thrown": 1, "destructor": 1}
    threads = named(document["regions"], "loop")["threads"]
    assert [thread["events"][0]["value"] for thread in threads] == [about(200)] * 4
    assert document["warnings"] == []


def test_a_bad_event_is_named_and_the_rest_go_on(tmp_path):
    path = tmp_path / "out.json"
    env = {"TALLY_EVENTS": "pagefalts, {page-faults,no/name=nope/}", "TALLY_METRICS": "nonsense"}
    done = run(SCENES, "nested", env={"TALLY_OUTPUT": path, **env})
    inner = named(json.loads(path.read_text())["regions"], "inner")
    assert [(e["name"], e["value"]) for e in inner["events"] + inner["metrics"]] == [
        ("pagefalts", None),
        ("page-faults", about(1200)),
        ("nope", None),
        ("nonsense", None),
    ]
    assert re.search("pagefalts was not counted.*did you mean page-faults", done.stderr)


@pytest.mark.parametrize(
    "env, words", [({"events": "{page-faults"}, "{"), ({"TALLY_BACKEND": "x"}, "TALLY_BACKEND")]
)
def test_calls_are_counted_when_nothing_else_is(tmp_path, env, words):
    inner = named(play(tmp_path, "nested", **env)["regions"], "inner")
    assert inner["calls"] == 6 and inner["events"][0]["value"] is None
    assert words in inner["events"][0]["reason"]


def test_misuse_is_reported(tmp_path):
    document = play(tmp_path, "misuse")
    table = run(SCENES, "misuse").stderr
    for text in ("\n".join(document["warnings"]), table):
        assert re.search(r"'stray': unmatched end.*\(2 times\)", text)
        for name in ("forgotten", "abandoned", "last"):
            assert f"'{name}': unmatched begin" in text
        assert "NULL" in text
    assert event_in(document, "last", "page-faults")["value"] >= 100


def test_depth_has_a_limit(tmp_path):
    document = play(tmp_path, "deep")
    assert [(r["calls"], r["parent"]) for r in document["regions"]] == [(4096, None), (1, None)]
    assert "(904 times)" in document["warnings"][0]


def test_names_stay_text(tmp_path):
    names = ['a"b\\', "line\nbreak\033[31m", "größe", "%s%n", "x" * 3000]
    document = play(tmp_path, "names", *names, b"\xff", "\\xff")
    assert [region["name"] for region in document["regions"]] == [*names, "\\xff", "\\x5cxff"]
    merged = json.loads(tally("merge", "--format=json", tmp_path / "out.json").stdout)
    assert len({region["name"] for region in merged["regions"]}) == len(names) + 2
    assert "\033" not in run(SCENES, "names", *names).stderr


def test_a_relative_name_survives_a_change_of_directory(tmp_path):
    folder = tmp_path / "100%r"
    folder.mkdir()
    env = {"TALLY_OUTPUT": "out.json", "PMI_RANK": 2, "PMI_SIZE": 4}
    run(SCENES, "names", "a", env=env, cwd=folder)
    document = json.loads((folder / "out.2.json").read_text())
    assert (document["rank"], document["ranks"], document["host"]) == (2, 4, os.uname().nodename)


def test_results_that_cannot_be_saved_are_printed(tmp_path):
    done = run(SCENES, "nested", env={"TALLY_OUTPUT": tmp_path / "absent/out.json"})
    assert "cannot write" in done.stderr and "inner" in done.stderr


@pytest.mark.parametrize("how", ["idle", "busy", "early", "exec"])
def test_a_child_never_overwrites_its_parents_file(tmp_path, how):
    document = play(tmp_path, "forks", how)
    assert named(document["regions"], "parent")["calls"] == 1
    children = [json.loads(path.read_text()) for path in tmp_path.glob("out.pid*.json")]
    found = [([r["name"] for r in c["regions"]], c["child"], c["warnings"]) for c in children]
    assert found == ([] if how == "idle" else [(["child"], True, [])])


@pytest.mark.parametrize("scene", ["fork_at_first_region", "fork_with_a_slow_handler"])
def test_a_fork_during_the_first_region_leaves_the_child_no_held_lock(tmp_path, scene):
    assert named(play(tmp_path, scene, tmp_path / "fifo")["regions"], "thread")["calls"] == 1


def test_a_report_on_request_holds_what_has_ended(tmp_path):
    last = play(tmp_path, "request", tmp_path / "early.%r.json")
    early = json.loads((tmp_path / "early.0.json").read_text())
    assert [(r["name"], r["calls"]) for r in early["regions"]] == [("step", 1)]
    assert "'open'" in early["warnings"][0]
    assert named(last["regions"], "step")["calls"] == 2 and last["warnings"] == []


@pytest.mark.parametrize("scene", ["racing", "signalled"])
def test_exit_in_the_middle_of_regions(tmp_path, scene):
    for _ in range(5):
        (busy,) = play(tmp_path, scene)["regions"]
        assert busy["calls"] == sum(thread["calls"] for thread in busy["threads"]) > 0


def test_the_library_needs_no_json_library():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libtally.so").stdout)
    assert "libc.so.6" in needed and not [n for n in needed if re.match(r"lib(jansson|m)\.", n)]


def test_stat_shows_regions_with_its_own_events():
    command = ["-e", "minor-faults", "--", "env", "-i", "sh", "-c", f"{SCENES} nested; true"]
    document = stat(*command)
    assert event_in(document, "inner", "minor-faults")["value"] == about(1200)
    assert named(document["regions"], "inner")["threads"][0]["calls"] == 6
    assert tally("stat", *command).stderr.count("inner") == 1
    rows = list(csv.DictReader(tally("stat", "--format=csv", *command).stderr.splitlines()))
    assert [(r["region"], r["calls"]) for r in rows] == [("", ""), ("outer", "3"), ("inner", "6")]


def test_stat_adds_up_processes_and_averages_runs():
    (both,) = stat("-e", "page-faults", "-r", "3", SCENES, "family")["regions"]
    assert both["calls"] == len({thread["pid"] for thread in both["threads"]}) == 2
    assert both["events"][0]["value"] == about(200) and both["events"][0]["runs"] == 3


def test_stat_leaves_environment_and_descriptors_alone():
    command = ["sh", "-c", "env; ls /proc/self/fd"]
    assert tally("stat", "--", *command).stdout == run(*command).stdout
    assert "regions" not in stat("true")


def check_spinning(document):
    empty = event_in(document, "empty", "instructions")
    inner = event_in(document, "inner", "instructions")
    outer = event_in(document, "outer", "instructions")
    own = 3 * 20
    assert (inner["source"], inner["quality"]) == ("soft", "exact")
    assert 0 < empty["value"] <= own
    assert 1200000 < inner["value"] <= 1200000 + own
    assert 600000 < outer["exclusive"] <= 600000 + 2 * own


def test_the_soft_pmu_counts_regions_exactly(tmp_path):
    document = soft(tmp_path, "spinning", events="instructions,task-clock")
    check_spinning(document)
    assert event_in(document, "inner", "task-clock")["translated"]
    longer = soft(tmp_path, "spinning", "7")
    before, after = (event_in(d, "inner", "instructions")["value"] for d in (document, longer))
    assert after - before == 3 * 7 * 2


def test_the_soft_pmu_counts_each_openmp_thread(tmp_path, openmp):
    threads = named(soft(tmp_path, program=openmp)["regions"], "loop")["threads"]
    assert len(threads) == 4 and all(200000 < t["events"][0]["value"] < 230000 for t in threads)


@pytest.mark.parametrize("scene", [["misuse"], ["forks", "busy"], ["racing"], ["signalled"]])
def test_the_soft_pmu_follows_threads_forks_and_exits(tmp_path, scene):
    soft(tmp_path, *scene)
    for path in tmp_path.iterdir():
        regions = json.loads(path.read_text())["regions"]
        assert regions and all(region["events"][0]["value"] > 0 for region in regions)


def test_a_fork_leaves_the_parents_soft_counts_alone(tmp_path):
    parent = event_in(soft(tmp_path, "family"), "both", "instructions")
    (path,) = tmp_path.glob("out.pid*.json")
    child = event_in(json.loads(path.read_text()), "both", "instructions")
    assert parent["value"] == child["value"] > 300


def test_regions_inside_a_translated_program():
    need_soft_pmu()
    command = ["--backend=soft", "-e", "instructions", SCENES, "spinning"]
    document = stat(*command)
    check_spinning(document)
    assert document["events"][0]["value"] > 3 * 2 * 700000
    timed = stat(*command, env={"TALLY_EVENTS": "task-clock"})
    assert event_in(timed, "inner", "task-clock")["translated"]


@needs("x86-64-v3")
@pytest.mark.usefixtures("unsanitized")  # the sanitizer reads /proc
def test_a_program_with_regions_is_repeatable():
    words = ["--repeatable", "-e", "instructions,cache-misses", SCENES, "spinning"]
    first, second = stat(*words), stat("-r", "2", *words)
    assert first["repeatable"] and second["repeatable"]
    assert first["events"][0]["value"] == second["events"][0]["value"]
    check_spinning(first)
