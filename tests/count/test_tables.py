"""Users' tables, and the verbs that describe the machine."""

import csv
import io
import json

import pytest
from command import BUILD, run, tally, tally_json
from machine import skip_unless
from results import need_soft_pmu

TABLE = """\
# Mine
event small-faults = page-faults - major-faults  "Those that needed no disk"

group memory
metric fault-share [%] = 100 * minor-faults \\
    / page-faults
"""


def count_with(path, *argv, **options):
    done = tally("stat", "--format", "json", *argv, "true", env={"TALLY_PATH": path}, **options)
    return done.stderr if done.returncode else json.loads(done.stderr)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", " \t\n").rstrip(),
        TABLE.replace("event", "EVENT")
        .replace("page-faults", "Page-Faults")
        .replace("memory", "Memory"),
    ],
)
def test_a_table_loads_however_it_was_saved(saved, tmp_path):
    (tmp_path / "mine.tbl").write_bytes(saved.encode())
    document = count_with(tmp_path, "-e", "small-faults", "-M", "memory")
    events = {event["name"].lower(): event["value"] for event in document["events"]}
    assert 0 < events["small-faults"] <= events["page-faults"]
    share = document["metrics"][0]
    assert (share["name"], share["unit"]) == ("fault-share", "%")
    assert share["value"] == pytest.approx(100 * events["minor-faults"] / events["page-faults"])


@pytest.mark.parametrize(
    "line, words",
    [
        ("event a = page-faults +", ""),
        ("event a = (page-faults", ")"),
        ("evnt a = page-faults", "not 'evnt'"),
        ("event a = pgae-faults", "did you mean page-faults"),
        ("event a = a + 1", "through itself"),
        ('event a = page-faults "open', 'expected "'),
    ],
)
def test_a_bad_table_gets_file_and_line(line, words, tmp_path):
    file = tmp_path / "bad.tbl"
    file.write_text(f"# one\n\n{line}\n")
    message = count_with(file, "-e", "a", status=2)
    assert f"{file}:3: " in message and words in message
    finding = tally_json("doctor", env={"TALLY_PATH": file})["findings"][-1]
    assert finding["health"] == "missing" and f"{file}:3: " in finding["detail"]


def test_a_user_s_definition_wins_and_a_zero_divisor_gives_no_value(tmp_path):
    (tmp_path / "a.tbl").write_text(
        "event PAPI_TOT_INS = 2 * faults\nmetric m = faults / (0 * faults)"
    )
    document = count_with(tmp_path, "-e", "PAPI_TOT_INS,faults", "-M", "m")
    assert document["events"][0]["value"] == 2 * document["events"][1]["value"]
    assert document["metrics"][0]["value"] is None and "zero" in document["metrics"][0]["reason"]


def test_what_is_listed_can_be_counted():
    names = [event["name"] for event in tally_json("list", "--backend", "kernel")["events"]]
    assert "page-faults" in names
    for event in count_with("", "--backend", "kernel", "-e", ",".join(names[:40]))["events"]:
        assert event["source"], event


def test_everything_else_has_its_reason():
    events = tally_json("list", "--all", "preset")["events"]
    assert len([event for event in events if event["name"].startswith("PAPI_")]) == 108
    assert all(event["description"] and (event["available"] or event["reason"]) for event in events)


def test_search():
    found = {event["name"] for event in tally_json("list", "SOFTWARE", "m*-faults")["events"]}
    assert found == {"minor-faults", "major-faults"}
    assert "Nothing matches" in tally("list", "no-such-word").stdout


def test_another_processor_s_events_and_masks():
    skip_unless("x86-64")  # libpfm4 knows Intel's models on x86 alone
    text = tally("list", "--pmu", "SKL", "--format", "csv", "BR_INST_RETIRED").stdout
    assert "NEAR_CALL" in {row["mask"] for row in csv.DictReader(io.StringIO(text))}
    assert "did you mean" in tally("list", "--pmu", "skll", status=2).stderr


def test_the_doctor_agrees_with_stat():
    findings = {finding["topic"]: finding for finding in tally_json("doctor")["findings"]}
    counted = count_with("", "--backend", "kernel", "-e", "instructions")["events"][0]
    assert (findings["counters"]["health"] == "ok") == (counted["value"] is not None)
    assert counted["value"] is not None or findings["counters"]["fix"] in counted["reason"]
    assert {"processor", "kernel", "privileges", "soft PMU"} <= set(findings)


@pytest.mark.parametrize(
    "example, words",
    [
        ("metrics", "branch-share"),
        ("fast_read", "step 5 took"),
        ("enumerate", "minor-faults"),
    ],
)
def test_examples(example, words):
    assert words in run(BUILD / "examples" / example).stdout


def test_the_soft_pmus_own_names_need_no_libpfm4_and_yield_to_a_table(tmp_path):
    need_soft_pmu()
    argv = ["--backend=soft", "-e", "instructions,loads,stores,flops"]
    loader = tally("stat", "--strict", *argv, "true", env={"LD_DEBUG": "files"}).stderr
    assert "libtally-soft" in loader and "libpfm" not in loader
    (tmp_path / "mine.tbl").write_text("event loads = 3 * instructions\n")
    instructions, loads, *_ = count_with(tmp_path, *argv)["events"]
    assert loads["value"] == 3 * instructions["value"]
