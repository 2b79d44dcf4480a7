"""tally plan, tally decode and tally list --pmu."""

import csv
import io

import pytest
from command import TALLY, run, tally, tally_json

RETIRED = "instr_retired:NBOGUSNTAG"


def plan(*argv, pmu="netburst_p", **options):
    return tally_json("plan", "--pmu", pmu, *argv, **options)


def test_json_has_the_spelling_the_route_and_the_registers():
    document = plan("--as-given", "-e", " INSTR_retired:nbogusntag:u ")
    assert (document["fits"], document["conflict"], document["warnings"]) == (True, None, [])
    (only,) = document["passes"]
    (event,) = only["events"]
    assert event["name"] == "INSTR_retired:nbogusntag:u"
    assert (event["escr"], event["counter"]) == ("CRU_ESCR0", 12)
    assert event["perf_config"] == "0x4c00020000030000"
    assert only["registers"] == {"CRU_ESCR0": "0x4000205", "IQ_CCCR0": "0x39000"}
    assert only["irange"] is None and only["drange"] is None


def test_what_a_model_lacks_is_null():
    (event,) = plan("-e", "BRANCHES", pmu="p5")["passes"][0]["events"]
    assert event["escr"] is None and event["perf_config"] is None


def test_a_conflict_is_no_failure():
    document = plan("-e", "cycles,PAPI_LD_INS", "-e", "PAPI_SR_INS")
    assert document["fits"] is False
    assert document["conflict"]["events"] == ["PAPI_LD_INS", "PAPI_SR_INS"]
    assert "RAT_ESCR0" in document["conflict"]["reason"]
    assert len(document["passes"]) == document["least_passes"] == 2
    assert [e["companion"] for e in document["passes"][1]["events"]] == [False, True]


@pytest.mark.parametrize(
    "options, fits",
    [([], True), (["--linux"], False), (["--taken", "CRU_ESCR1"], False), (["--taken=12"], True)],
)
def test_limits_narrow_the_plan(options, fits):
    assert plan(*options, "-e", "instructions,branch-misses")["fits"] is fits


def test_the_table_leads_from_event_to_escr_to_counter():
    done = tally("plan", "--pmu", "NetBurst", "-e", f"{RETIRED},x87_FP_uop:TAG0")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [RETIRED, "->", "CRU_ESCR0", "->", "12", "0x4c00020000030000"] in rows
    assert ["IQ_CCCR0", "0x36c", "0x00039000"] in rows
    assert "warning: x87_FP_uop:TAG0" in done.stderr


def test_csv_has_a_row_for_each_event_and_register(tmp_path):
    path = tmp_path / "plan.csv"
    tally("plan", "--pmu", "p6", "-e", "MUL,DIV:u", "--format", "csv", "-o", path)
    rows = list(csv.DictReader(io.StringIO(path.read_text())))
    assert [(r["pass"], r["name"], r["counter"]) for r in rows if r["kind"] == "event"] == [
        ("1", "MUL", "1"),
        ("2", "DIV:u", "1"),
    ]
    assert [r["value"] for r in rows if r["name"] == "EVNTSEL1"] == ["0x30012", "0x10013"]


def test_a_users_table_defines_presets(tmp_path):
    table = tmp_path / "own.tbl"
    table.write_text("pmu p6\nevent work = MUL + FLOPS\nevent loop = loop + 1\n")
    events = plan("-e", "work:u", pmu="p6", env={"TALLY_PATH": table})["passes"][0]["events"]
    assert [(e["name"], e["event"]) for e in events] == [("work:u", "MUL:u"), ("work:u", "FLOPS:u")]
    done = tally("plan", "--pmu", "p6", "-e", "loop", env={"TALLY_PATH": table}, status=2)
    assert "defined through itself" in done.stderr


def test_decode_undoes_plan():
    (only,) = plan("-e", f"{RETIRED}:k:thr=3,replay_event:NBOGUS:SP_ST_RET")["passes"]
    pairs = [f"{name}={value}" for name, value in only["registers"].items()]
    document = tally_json("decode", "--pmu", "netburst_p", *pairs)
    assert {e["name"] for e in document["events"]} == {e["event"] for e in only["events"]}
    assert document["fields"]["IQ_CCCR0"]["threshold"] == 3
    assert document["warnings"] == []


def test_decode_reads_a_config_in_every_format():
    argv = ["decode", "--pmu", "netburst", "config=0x4A0002000000A001"]
    name = "replay_event:NBOGUS:L1_LD_MISS"
    assert tally_json(*argv)["fields"]["config"]["linux_index"] == 37
    assert name in tally(*argv).stdout
    assert ["event", "", name, ""] in csv.reader(io.StringIO(tally(*argv, "--format=csv").stdout))


def test_a_range_may_be_a_symbol():
    line = next(s for s in run("nm", "-S", TALLY).stdout.splitlines() if s.endswith(" plan_verb"))
    start, size = (int(word, 16) for word in line.split()[:2])
    argv = ["-e", "LOADS_RETIRED", "--drange", "plan_verb", TALLY]
    cover = plan(*argv, pmu="itanium2")["passes"][0]["drange"]
    assert (int(cover["start"], 16), int(cover["end"], 16)) == (start, start + size)


def test_list_describes_a_models_events():
    events = {e["name"]: e for e in tally_json("list", "--pmu", "netburst_p")["events"]}
    assert events["instr_completed"]["description"]
    assert "front_end_event" in events["PAPI_LD_INS"]["formula"]


@pytest.mark.parametrize(
    "argv, words",
    [
        (["plan", "-e", "cycles"], "--pmu: name a model; there are p5, p6"),
        (["plan", "--pmu", "p9", "-e", "cycles"], "netburst_p"),
        (["plan", "--pmu", "p6"], "name events with -e"),
        (["plan", "--pmu", "p6", "MUL"], "name events with -e"),
        (["plan", "--pmu", "p6", "-e", "MUL:c=256"], "from 0 to 255"),
        (["plan", "--pmu", "p6", "-e", "{MUL,DIV}"], "counter 1"),
        (["list", "--pmu", "itanium2", "--supports", "drnage"], "drange"),
        (["plan", "--pmu", "p6", "-e", "\x1b[2J"], "\\x1b"),
        (["plan", "--pmu", "p6", "-e", "MUL", "--irange", "0x0-0x10"], "no setting 'irange'"),
        (["plan", "--pmu", "merced", "-e", "cycles", "--irange", "main"], "name its program"),
        (["plan", "--pmu", "merced", "-e", "cycles", "--irange", "mian", TALLY], "mean main"),
        (["plan", "--pmu", "merced", "-e", "cycles", "--irange", "main", __file__], "no ELF"),
        (["decode", "--pmu", "k7"], "give a register"),
        (["decode", "--pmu", "k7", "EVNTSEL0"], "NAME=VALUE"),
        (["decode", "--pmu", "k7", "EVNTSEL0=43zz"], "such as 0x"),
        (["decode", "--pmu", "k7", "EVNTSEL0=1", "EVNTSEL0=2"], "two values"),
        (["decode", "--pmu", "netburst", "CRU_ESCR9=1"], "CRU_ESCR0"),
        (["decode", "--pmu", "p5", "config=1"], "no raw config"),
    ],
)
def test_misuse_is_explained(argv, words):
    done = tally(*argv, status=2)
    assert words in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "name, model",
    [
        ("pentium4", "netburst"),
        ("Pentium 4", "netburst"),
        ("i386/p4-ht", "netburst"),
        ("Pentium4 (Prescott)", "netburst_p"),
        ("netburst-p", "netburst_p"),
        ("athlon-xp", "k7"),
        ("Pentium III", "p6"),
        ("itanium", "merced"),
        ("ia64/itanium2", "itanium2"),
    ],
)
def test_a_model_goes_by_the_names_of_other_tools(name, model):
    assert plan("-e", "PAPI_TOT_INS", pmu=name) == plan("-e", "PAPI_TOT_INS", pmu=model)
    (registers,) = [one["registers"] for one in plan("-e", "cycles", pmu=model)["passes"]]
    words = [f"{register}={value}" for register, value in registers.items()]
    assert tally_json("decode", "--pmu", name, *words) == tally_json(
        "decode", "--pmu", model, *words
    )


def test_a_name_that_is_a_variant_chooses_it():
    assert "ppro has no event" in tally(
        "plan", "--pmu", "pentiumpro", "-e", "MMX_INSTR_EXEC", status=2
    ).stderr
    assert plan("-e", "MMX_INSTR_EXEC", pmu="pentium2")["warnings"] == []


@pytest.mark.parametrize("model", ["netburst", "netburst_p"])
def test_pentium4_may_stand_before_an_event(model):
    assert plan("-e", f"Pentium4::{RETIRED}", pmu=model)["fits"]
    tally("plan", "--pmu", model, "-e", f"athlon::{RETIRED}", status=2)


def test_a_table_may_be_for_pentium4(tmp_path):
    (tmp_path / "own.tbl").write_text(f"pmu pentium4\nevent mine = {RETIRED}\n")
    env = {"TALLY_PATH": tmp_path}
    assert plan("-e", "mine", pmu="netburst", env=env)["fits"]
    tally("plan", "--pmu", "p6", "-e", "mine", env=env, status=2)


@pytest.mark.parametrize(
    "pasted, name",
    [
        ("cycles/period=1000/u", "cycles/period=1000/u"),
        ("cycles/name=mine,period=1000,call-graph=fp/u", "mine"),
        ("perf::CYCLES:period=1000:u=1", "perf::CYCLES:period=1000:u=1"),
    ],
)
def test_perfs_terms_are_understood(pasted, name):
    (only,) = plan("-e", pasted)["passes"]
    assert only["registers"] == plan("-e", "cycles:u:period=1000")["passes"][0]["registers"]
    assert only["events"][0]["name"] == name


@pytest.mark.parametrize("name, model", [("pentium4", "netburst"), ("Itanium", "merced")])
def test_list_takes_the_other_names_too(name, model):
    listed = tally_json("list", "--pmu", name)["events"]
    assert listed == tally_json("list", "--pmu", model)["events"]
