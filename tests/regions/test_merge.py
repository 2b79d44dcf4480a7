"""tally merge, on a real MPI job and on files whose sums are known."""

import csv
import json
import os
import random
import re
import statistics

import pytest
from command import BUILD, TALLY, run, tally, tally_json
from machine import need_program, skip_without
from results import SCENES, WORK, event_in, named, need_soft_pmu, reading, save

RANKS = BUILD / "tests/regions/ranks"


def mpirun(*command, **variables):
    need_program("mpirun", "openmpi-bin")
    if not RANKS.exists():
        skip_without("libopenmpi-dev")
    env = {
        "OMPI_ALLOW_RUN_AS_ROOT": 1,
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI's own
    }
    run("mpirun", "-n", 4, *command, env={**env, **variables})


def job(folder, values, **marks):
    for rank, value in enumerate(values):
        regions = {"solve": [reading("ticks", value, **marks)]}
        save(folder / f"{rank}.json", regions=regions, rank=rank, ranks=len(values), host="n")
    return folder


def outliers(row):
    return [outlier["rank"] for outlier in row["outliers"]]


@pytest.mark.parametrize("event, slow", [("page-faults", 2), ("instructions", 1)])
def test_a_real_job_shows_its_planted_imbalance(tmp_path, event, slow):
    if event == "instructions":
        need_soft_pmu()
    variables = {"TALLY_EVENTS": event, "TALLY_BACKEND": "soft"}
    mpirun(RANKS, slow, TALLY_OUTPUT=tmp_path / "run.json", **variables)
    assert sorted(os.listdir(tmp_path)) == [f"run.{rank}.json" for rank in range(4)]
    merged = tally_json("merge", *tmp_path.iterdir())
    solve = event_in(merged, "solve", event)
    assert outliers(solve) == [slow] == [solve["max_rank"]]
    assert solve["imbalance"] == pytest.approx(1, abs=0.05)
    assert outliers(event_in(merged, "even", event)) == []
    assert merged["ranks"] == 4 and named(merged["regions"], "solve")["calls"] == 8


def test_stat_writes_a_file_for_each_rank(tmp_path):
    output = tmp_path / "%h.%r.json"
    mpirun(TALLY, "stat", "-e", "page-faults", "--format=json", "-o", output, RANKS, 3)
    assert (tmp_path / f"{os.uname().nodename}.3.json").exists()
    merged = tally_json("merge", tmp_path)
    assert named(merged["events"], "page-faults")["max_rank"] == 3
    assert outliers(event_in(merged, "solve", "page-faults")) == [3]


def test_record_writes_a_file_for_each_rank(tmp_path):
    mpirun(TALLY, "record", "-e", "page-faults", "-o", tmp_path / "perf.data", WORK, 1, 10)
    assert sorted(os.listdir(tmp_path)) == [f"perf.{rank}.data" for rank in range(4)]


def test_every_format_has_the_same_figures(tmp_path):
    job(tmp_path, [1000, 1010, 4000, 990])
    row = event_in(tally_json("merge", tmp_path), "solve", "ticks")
    figures = {"total": 7000, "min": 990, "mean": 1750, "max": 4000, "min_rank": 3, "max_rank": 2}
    assert {key: row[key] for key in figures} == figures
    assert row["imbalance"] == pytest.approx(4000 / 1750 - 1)
    assert row["outliers"] == [
        {"rank": 2, "value": 4000, "host": "n", "file": str(tmp_path / "2.json")}
    ]
    lines = tally("merge", "--format=csv", tmp_path).stdout.splitlines()
    line = named(list(csv.DictReader(lines)), "ticks")
    assert {key: int(line[key]) for key in figures} == figures and line["outliers"] == "2"
    table = tally("merge", tmp_path).stdout
    assert re.search(r"ticks +7,000 +990 +1,750 +4,000 +2 +128.6% +2\n", table)


@pytest.mark.parametrize("seed", range(6))
def test_seeded_jobs_match_a_plain_computation(tmp_path, seed):
    chance = random.Random(seed)
    values = [round(chance.gauss(1e9, 1e7)) for _ in range(chance.randrange(8, 200))]
    high, low = chance.sample(range(len(values)), 2)
    values[high], values[low] = 1_500_000_000, 700_000_000
    row = event_in(tally_json("merge", job(tmp_path, values)), "solve", "ticks")
    assert (row["total"], row["median"]) == (sum(values), statistics.median(values))
    assert outliers(row) == [high, low]


def test_small_differences_are_no_outliers(tmp_path):
    for values, marks in [([0, 0, 0, 2], {}), ([1000, 1000, 1000, 1040], {"source": "soft"})]:
        merged = tally_json("merge", job(tmp_path, values, **marks))
        assert outliers(event_in(merged, "solve", "ticks")) == []


@pytest.mark.parametrize(
    "other",
    [{"source": "soft"}, {"rings": "user"}, {"translated": True}, {"quality": "modelled"}],
)
def test_different_sources_are_never_added(tmp_path, other):
    job(tmp_path, [10, 20, 0])
    save(tmp_path / "2.json", regions={"solve": [reading("ticks", 400, **other)]}, rank=2)
    merged = tally_json("merge", tmp_path)
    rows = merged["regions"][0]["events"]
    assert [(row["ranks"], row["total"]) for row in rows] == [(2, 30), (1, 400)]
    assert "different sources" in merged["notes"][0]


def test_a_rank_that_could_not_count_is_not_a_zero(tmp_path):
    job(tmp_path, [10, 20, 0])
    save(tmp_path / "2.json", regions={"solve": [reading("TICKS", None, reason="no PMU")]}, rank=2)
    counted, refused = tally_json("merge", tmp_path)["regions"][0]["events"]
    assert (counted["ranks"], counted["min"], counted["mean"]) == (2, 10, 15)
    assert (refused["ranks"], refused["total"], refused["reason"]) == (1, None, "no PMU")


def test_metrics_have_no_total_and_exclusive_values_can_be_chosen(tmp_path):
    for rank in range(2):
        regions = {"a": [reading("ticks", 10, exclusive=rank + 1)]}
        metrics = [{"name": "ipc", "value": rank + 1.5, "quality": "exact"}]
        save(tmp_path / f"{rank}.json", [], regions, metrics=metrics, rank=rank)
    merged = tally_json("merge", "--exclusive", tmp_path)
    assert event_in(merged, "a", "ticks")["total"] == 3
    assert (merged["metrics"][0]["total"], merged["metrics"][0]["mean"]) == (None, 2)


def test_a_childs_file_adds_to_its_rank(tmp_path):
    job(tmp_path, [10, 10])
    regions = {"solve": [reading("ticks", 5)]}
    save(tmp_path / "1.pid7.json", regions=regions, rank=1, ranks=2, child=True, pid=7)
    row = event_in(tally_json("merge", tmp_path), "solve", "ticks")
    assert (row["ranks"], row["max"], row["max_rank"]) == (2, 15, 1)


def test_files_without_ranks_are_numbered_by_name(tmp_path):
    for i in range(12):
        save(tmp_path / f"run{i}.json", [reading("ticks", 9000 if i == 10 else 1000)])
    assert outliers(tally_json("merge", *tmp_path.iterdir())["events"][0]) == [10]


@pytest.mark.parametrize(
    "content, words",
    [
        ("", "empty"),
        ('{"version": 1, "regions": [{"na', "cut short"),
        ("Counts for true", "not JSON"),
        ("PERFILE2\0\0", "tally report"),
        ("[" * 100000, "not JSON"),
        ('{"a":' * 100000, "depth"),
        ('{"events": []}\n{"events": []}', "stat -I"),
        ('{"rows": []}', "no result"),
        ('{"events": [] "rank": 1}', "line 1: a comma"),
        ('{"events": [],\n\n "regions": [{"name":\n oops}]}', "line 4: invalid token"),
        ('{"events": [], 7: 1}', "a key"),
        ('{"events": [], "rank": 1', "cut short"),
        ('{"event_definitions": {}, "threads": {"0": {"regions": {"0": {}}}}}', "name"),
        ('{"version": 2, "events": []}', "version"),
        ('{"events": [{"name": "a", "value": "7"}]}', "neither a number nor null"),
        ('{"events": [{"name": "a", "value": 7, "source": "guess"}]}', "guess"),
        ('{"events": [], "rank": -1}', "whole number"),
        ('{"events": [], "rank": 0}', "rank 0 is already in"),
        ('{"events": [], "rank": 5, "ranks": 8}', "job of 8 ranks"),
        ('{"regions": [{"name":"solve", "events":[{"name":"ticks", "value":9}]}, 4]}', "name"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_named_and_adds_nothing(tmp_path, content, words):
    job(tmp_path, [1, 2, 4, 8])
    (tmp_path / "1.json").write_text(content)
    done = tally("merge", "--format=json", tmp_path, status=1)
    merged = json.loads(done.stdout)
    assert re.search(f"left out .*1.json: .*{words}", done.stderr)
    assert merged["missing_ranks"] == [1] and words in merged["left_out"][0]["reason"]
    assert event_in(merged, "solve", "ticks")["total"] == 13


def test_missing_ranks_and_files_are_named(tmp_path):
    job(tmp_path, [1] * 8)
    files = [tmp_path / name for name in ("1.json", "5.json", "absent.json")]
    done = tally("merge", *files, status=1)
    assert "missing: ranks 0, 2-4, 6-7" in done.stderr and "absent.json" in done.stderr
    save(tmp_path / "vast", [reading("ticks", 1)], rank=0, ranks=2**31 - 1)
    assert "1-2147483646" in tally("merge", "--format=html", tmp_path / "vast", status=1).stderr


def test_nothing_usable_is_misuse_and_keeps_an_earlier_output(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    tally("merge", status=2)
    tally("merge", tmp_path, status=2)
    tally("merge", "-o", tmp_path / "out.csv", tmp_path / "absent.json", status=2)
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_files_as_windows_saves_them(tmp_path):
    path = job(tmp_path, [1, 2]) / "1.json"
    text = path.read_text()
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert event_in(tally_json("merge", tmp_path), "solve", "ticks")["total"] == 3
    path.write_bytes(text.encode("utf-16"))
    assert "UTF-8" in tally("merge", tmp_path, status=1).stderr


def test_names_stay_text(tmp_path):
    save(tmp_path / "0.json", regions={"=1+1\033[2J": [reading("a,b", 1)]})
    assert "\033" not in tally("merge", tmp_path).stdout
    rows = list(csv.reader(tally("merge", "--format=csv", tmp_path).stdout.splitlines()))
    assert rows[2][:2] == ["'=1+1\\x1b[2J", "a,b"]


def test_names_that_differ_stay_apart(tmp_path):
    names = [b"\xff", b"\\xff", b"\\x5cxff", b"\x1b", b"\\x1b"]
    env = {"TALLY_EVENTS": "page-faults", "TALLY_OUTPUT": tmp_path / "run.json"}
    run(SCENES, "names", *names, env=env)
    stored = [region["name"] for region in json.loads(env["TALLY_OUTPUT"].read_text())["regions"]]
    assert stored[0] == "\\xff" and len(set(stored)) == len(names)
    assert [region["name"] for region in tally_json("merge", tmp_path)["regions"]] == stored
    rows = csv.DictReader(tally("merge", "--format=csv", tmp_path).stdout.splitlines())
    assert len({row["region"] for row in rows}) == len(names)


def test_names_that_the_first_release_wrote_alike_are_both_kept(tmp_path):
    regions = [{"name": "\\xff", "events": [reading("n", value)]} for value in (1, 2)]
    (tmp_path / "run.json").write_text(json.dumps({"version": 1, "regions": regions}))
    merged = tally_json("merge", tmp_path)["regions"]
    assert [region["events"][0]["total"] for region in merged] == [1, 2]


def test_rates_and_the_time_that_passed_survive(tmp_path):
    for rank, elapsed in enumerate([1e9, 4e9]):
        region = {"name": "solve", "elapsed_ns": elapsed, "events": [reading("flops", 8e9)]}
        region["metrics"] = [reading("rate", 8e9 / elapsed, unit="GFLOP/s")]
        (tmp_path / f"{rank}.json").write_text(json.dumps({"rank": rank, "regions": [region]}))
    (region,) = tally_json("merge", tmp_path)["regions"]
    (rate,) = region["metrics"]
    assert (region["elapsed_ns"], rate["min"], rate["max"], rate["total"]) == (4e9, 2, 8, None)


def save_as_papi(path, scale):
    """Two threads, each with outer(inner(inner)) and then outer again."""
    passes = [("outer", -1, 100), ("inner", 0, 30), ("inner", 1, 10), ("outer", -1, 5)]
    regions = {
        str(number): {
            "name": name,
            "parent_region_id": str(parent),
            "real_time_nsec": str(value),
            "PAPI_TOT_INS": {"region_value": str(value * scale), "read_1": "1"},
            "level": str(number),
        }
        for number, (name, parent, value) in enumerate(passes)
    }
    definitions = {"PAPI_TOT_INS": {"type": "delta"}, "level": {"type": "instant"}}
    threads = {"0": {"regions": regions}, "1": {"regions": regions}}
    path.write_text(json.dumps({"event_definitions": definitions, "threads": threads}))


def test_papis_own_files(tmp_path):
    for rank in (0, 1, 3):
        save_as_papi(tmp_path / f"rank_{rank:06}.json", rank + 1)
    merged = tally_json("merge", tmp_path, status=1)
    assert merged["missing_ranks"] == [2]
    outer = event_in(merged, "outer", "PAPI_TOT_INS")
    assert (outer["min"], outer["max"], outer["max_rank"]) == (210, 840, 3)
    assert event_in(merged, "inner", "PAPI_TOT_INS")["min"] == 60
    assert event_in(merged, "inner", "real_time_nsec")["unit"] == "ns"
    inner = named(merged["regions"], "inner")
    assert (inner["calls"], named(inner["metrics"], "level")["mean"]) == (12, 2)
    merged = tally_json("merge", "--exclusive", tmp_path, status=1)
    assert event_in(merged, "outer", "PAPI_TOT_INS")["min"] == 150
    assert event_in(merged, "inner", "PAPI_TOT_INS")["min"] == 60


def test_reordered_records_are_not_misread(tmp_path):
    path = tmp_path / "rank_000000.json"
    save_as_papi(path, 1)
    document = json.loads(path.read_text())
    path.write_text(json.dumps(dict(reversed(document.items()))))
    assert "keep the order" in tally("merge", path, status=2).stderr
    thread = document["threads"]["0"]
    thread["regions"] = dict(reversed(thread["regions"].items()))
    path.write_text(json.dumps(document))
    assert "keep the order" in tally("merge", path, status=2).stderr


def test_papis_process_ids_are_no_ranks(tmp_path):
    for pid in (4711, 4712):
        save_as_papi(tmp_path / f"rank_{pid:06}.json", 1)
    merged = tally_json("merge", tmp_path)
    assert (merged["ranks"], merged["missing_count"]) == (2, 0)
