"""PAPI_hl_*: its variables and its output."""

import json

import pytest
from command import BUILD, run


@pytest.fixture
def regions(tmp_path):
    def obey(words, **variables):
        words = words.split() if isinstance(words, str) else words
        env = {"PAPI_EVENTS": "perf::PAGE-FAULTS", "TALLY_BACKEND": "kernel", **variables}
        return run(BUILD / "tests/papi/regions", *words, env=env, cwd=tmp_path)

    return obey


def documents(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("papi_hl_output/*"))]


def records(folder, thread="0"):
    (document,) = documents(folder)
    return list(document["threads"][thread]["regions"].values())


def thousands(text):
    return round(int(text) / 1000)


def test_nested_regions_add_up_under_their_parents(regions, tmp_path):
    assert regions("+a 1000 +b 2000 -b +b 1000 -b -a +b 1000 -b").stdout == ""
    assert [
        (r["name"], r["parent_region_id"], r["region_count"], thousands(r["perf::PAGE-FAULTS"]))
        for r in records(tmp_path)
    ] == [("a", "-1", "1", 4), ("b", "0", "2", 3), ("b", "-1", "1", 1)]


def test_reads_and_instant_events(regions, tmp_path):
    regions(
        "+a 1000 -a +b 1000 ?b 1000 ?b 1000 -b",
        PAPI_EVENTS=" faults=delta, cs:x, minor-faults=instant",
    )
    b = records(tmp_path)[1]
    assert {key: thousands(value) for key, value in b["faults"].items()} == {
        "region_value": 3,
        "read_1": 1,
        "read_2": 2,
    }
    assert thousands(b["minor-faults"]["region_value"]) == 4
    assert documents(tmp_path)[0]["event_definitions"]["minor-faults"]["type"] == "instant"


def test_papis_own_script_reads_the_output(regions, tmp_path):
    regions("+a 1000 -a +a 1000 -a thread +a 1000 -a join")
    done = run("papi_hl_output_writer", "--source=papi_hl_output", "--type=summary", cwd=tmp_path)
    summary = json.loads(done.stdout)["a"]
    assert (summary["Region count"], thousands(summary["perf::PAGE-FAULTS"]["total"])) == (3, 3)


def test_many_passes_make_one_record(regions, tmp_path):
    regions("repeat +a ?a -a join")
    assert [record["region_count"] for record in records(tmp_path)] == ["100000"]
    assert next(tmp_path.glob("*/*")).stat().st_size < 2000


def test_mistakes_are_reported_and_the_rest_is_kept(regions, tmp_path):
    done = regions("-x +a -b -a +open", PAPI_EVENTS="nothing,faults")
    assert done.stdout == "-x -9\n-b -1\n"
    for words in ("leave out nothing", "'x' is read or ended", "'open' was begun and not ended"):
        assert words in done.stderr
    assert [record["name"] for record in records(tmp_path)] == ["a"]


def test_counting_goes_on_after_stop_and_shutdown(regions, tmp_path):
    assert regions("+a 1000 -a stop +a 1000 -a shutdown +a 1000 -a").stdout == ""
    assert thousands(records(tmp_path)[0]["perf::PAGE-FAULTS"]) == 3


@pytest.mark.parametrize(
    "words", ["+a reuse -a stop check", "thread +a -a reuse join check", "+a reuse shutdown check"]
)
def test_descriptors_that_the_program_reuses_are_left_alone(regions, tmp_path, words):
    done = regions(words)
    assert "descriptor" not in done.stdout and (tmp_path / "data").read_text() == "precious\n"
    assert len(records(tmp_path)) == words.startswith("thread")


def test_regions_may_overlap(regions, tmp_path):
    assert regions("+a 1000 +b 2000 -a 4000 -b").stdout == ""
    assert [thousands(r["perf::PAGE-FAULTS"]) for r in records(tmp_path)] == [3, 6]


def test_a_child_writes_its_own_regions(regions, tmp_path):
    regions("+parent fork join fork +child -child join -parent", OMPI_COMM_WORLD_RANK=3)
    names = [
        [r["name"] for r in d["threads"]["0"]["regions"].values()] for d in documents(tmp_path)
    ]
    assert names == [["parent"], ["child"]]
    assert (tmp_path / "papi_hl_output/rank_000003.json").exists()


def test_a_fork_during_the_first_region_does_not_repeat_it(regions, tmp_path):
    regions("forking +a -a join")
    assert len(documents(tmp_path)) == 1


def test_a_thread_that_is_cancelled_as_it_ends_holds_up_no_other(regions, tmp_path):
    regions("thread +a -a cancel join +b -b")
    assert [records(tmp_path, thread)[0]["name"] for thread in "01"] == ["a", "b"]


def test_ranks_share_a_folder_and_none_is_overwritten(regions, tmp_path):
    for rank in (0, 1, 1):
        regions("+a -a", SLURM_PROCID=rank, SLURM_NTASKS=2, SLURM_STEP_ID=0)
    assert len(list(tmp_path.glob("papi_hl_output*/rank_00000[01]*.json"))) == 3


def test_earlier_runs_are_moved_aside(regions, tmp_path):
    for name in "abc":
        regions(f"+{name} -{name}", PAPI_OUTPUT_DIRECTORY="new/folder")
    assert records(tmp_path / "new/folder")[0]["name"] == "c"
    assert len(list(tmp_path.glob("new/folder/papi_hl_output-*/rank_*.json"))) == 2


def test_any_name_stays_text(regions, tmp_path):
    name = b'"\\\n\x1b[31m\xff'
    done = regions([b"+" + name, b"-" + name, b"+\x1b[31m"], PAPI_REPORT=1)
    assert records(tmp_path)[0]["name"] == '"\\\n\x1b[31m\\xff'
    assert json.loads(done.stdout) == documents(tmp_path)[0]
    assert "\x1b" not in done.stdout + done.stderr


def test_results_that_cannot_be_saved_are_printed(regions, tmp_path):
    (tmp_path / "file").touch()
    done = regions("+a -a", PAPI_OUTPUT_DIRECTORY="file")
    assert "go to standard output" in done.stderr
    assert json.loads(done.stdout)["threads"]["0"]["regions"]["0"]["name"] == "a"


def test_variables_that_turn_things_off(regions, tmp_path):
    assert regions("+a ?a -a stop", PAPI_EVENTS="NONE").stdout == ""
    assert not list(tmp_path.iterdir())
    assert regions("+a -a thread +b -b join", PAPI_HL_THREAD_MULTIPLE=0).stdout == ""
    assert list(documents(tmp_path)[0]["threads"]) == ["0"]


def test_the_usual_events_never_translate_the_program(regions, tmp_path):
    regions("+a -a", PAPI_EVENTS="", TALLY_BACKEND="auto", PAPI_MULTIPLEX=1)
    events = documents(tmp_path)[0]["event_definitions"]
    assert "perf::TASK-CLOCK" in events
    assert "soft" not in [event["source"] for event in events.values()]
