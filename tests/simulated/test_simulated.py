"""stat, record, run, list and plan with --pmu."""

import csv
import json
import random
import re

import pytest
from command import BUILD, ROOT, run, tally, tally_json
from machine import need_program, needs, skip_if

pytestmark = needs("x86-64")

KNOWN = BUILD / "tests/simulated/known"
THREADS = BUILD / "tests/simulated/threads"
PAPI_COUNTS = BUILD / "tests/simulated/papi_counts"
X86 = ["p5", "p6", "k7", "netburst", "netburst_p"]
ITANIUMS = ["merced", "itanium2", "montecito"]
MODELS = X86 + ITANIUMS
NOTICE = "x86-64 instruction stream, counted through the registers of a simulated"

# Of known_mix, which the program runs twice; see known.S.
TURNS = 80000
MAKE_UP = {
    "instructions": TURNS // 4 * 41 + 6,
    "branches": 4 * TURNS + 2,
    "PAPI_LD_INS": 3 * TURNS + 2,
    "PAPI_SR_INS": 2 * TURNS,
    "PAPI_FP_OPS": 2 * TURNS,
}
LACKING = {"p6": ["PAPI_LD_INS", "PAPI_SR_INS"],
           "k7": ["PAPI_LD_INS", "PAPI_SR_INS", "PAPI_FP_OPS"]}


def stat(*options, command=(KNOWN,)):
    done = tally("stat", "--format", "json", *options, "--", *command)
    return json.loads(done.stderr)


def readings(*options, **more):
    return {event["name"]: event for event in stat(*options, **more)["events"]}


def values(*options, **more):
    return {name: event["value"] for name, event in readings(*options, **more).items()}


def feeds(model):
    """For each event that a row of the model's table names, that row's formula."""
    name = "itanium" if model in ITANIUMS else model.removesuffix("_p")
    lines = (ROOT / f"data/simulated/{name}.tsv").read_text().splitlines()
    rows = csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t")
    formulas = {
        row["name"]: row["soft"] for row in rows
        if row["name"] != "-" and row["soft"] not in "-?"
        and (row.get("models", "-") == "-" or model in row["models"].split(","))
    }
    # These change with the marks of other events, or change those.
    for name in "NBOGUSNTAG", "NBOGUSTAG", "TAGLOADS", "TAGSTORES":
        formulas = {key: own for key, own in formulas.items() if not key.endswith(f":{name}")}
    if model == "netburst":
        del formulas["instr_completed:NBOGUS"]
    states = re.compile("L3_(READS|WRITES|INSERTS)" if model == "montecito" else "$^")
    return {name + ":M:E:S:I" * bool(states.match(name)): own for name, own in formulas.items()}


@pytest.fixture(scope="module")
def soft():
    """Works a formula out from the soft PMU's own counts of the known program."""
    names = {word for model in MODELS for own in feeds(model).values() for word in own.split()[::2]}
    counts = {"0": 0, **values("--backend", "soft", "-e", ",".join(sorted(names - {"0"})))}

    def evaluate(formula):
        words = ["+", *formula.split()]
        return sum(counts[name] * int(sign + "1") for sign, name in zip(words[::2], words[1::2]))
    return evaluate


@pytest.mark.parametrize("model", MODELS)
def test_a_kernel_of_known_make_up_gives_its_exact_counts(model):
    expected = {name: n for name, n in MAKE_UP.items() if name not in LACKING.get(model, [])}
    document = stat("--pmu", model, "--irange", "known_mix", "-e", ",".join(expected))
    assert {event["name"]: event["value"] for event in document["events"]} == expected
    for event in document["events"]:
        assert (event["source"], event["quality"], event["rings"]) == ("simulated", "exact", "user")
    assert NOTICE in document["hint"]


@pytest.mark.parametrize("model", MODELS)
def test_every_feed_and_random_sets_of_them_agree_with_the_soft_pmu(model, soft):
    formulas = feeds(model)
    names = sorted(formulas)
    chooser = random.Random(model)
    sets = [names[i:i + 24] for i in range(0, len(names), 24)]
    sets += [chooser.sample(names, chooser.randint(2, 9)) for _ in range(6)]
    for events in sets:
        expected = {name: soft(formulas[name]) for name in events}
        assert values("--pmu", model, "-e", ",".join(events)) == expected


@pytest.mark.parametrize("model", MODELS)
def test_events_that_share_a_counter_feed_it_once(model, soft):
    events = "instructions,PAPI_TOT_INS,branches,PAPI_BR_INS"
    counted = values("--pmu", model, "-e", events, "-M", "ipc")
    assert counted["instructions"] == counted["PAPI_TOT_INS"] == soft("instructions")
    assert counted["branches"] == counted["PAPI_BR_INS"] == soft("branches")


@pytest.mark.parametrize("model", MODELS)
def test_every_preset_counts_among_all_the_others_as_it_does_alone(model):
    listed = tally_json("list", "--pmu", model, "PAPI_*")["events"]
    presets = [event["name"] for event in listed if event["available"]]
    together = values("--pmu", model, "-e", ",".join(presets))
    for name in random.Random(model).sample(presets, 5):
        assert values("--pmu", model, "-e", name) == {name: together[name]}


def test_presets_mean_what_they_do_on_the_soft_pmu():
    presets = "PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_BR_INS,PAPI_TLB_DM,PAPI_TLB_IM,PAPI_L1_ICM"
    presets += ",branch-misses"
    expected = values("--backend", "soft", "-e", presets)
    for model in MODELS:
        events = presets.replace("PAPI_TLB_DM,", "") if model == "p6" else presets
        assert values("--pmu", model, "-e", events).items() <= expected.items(), model


def test_the_pentium4_marks_and_counts_marks(soft):
    assert values("--pmu", "netburst", "-e", "uops_type:TAGSTORES,front_end_event:NBOGUS,"
                  "x87_FP_uop:ALL:TAG3,execution_event:NBOGUS3,PAPI_VEC_INS") == {
        "uops_type:TAGSTORES": 0, "front_end_event:NBOGUS": soft("stores"),
        "x87_FP_uop:ALL:TAG3": soft("flops-x87"), "execution_event:NBOGUS3": soft("flops-x87"),
        "PAPI_VEC_INS": 1000}
    unmarked = "instr_retired:NBOGUSNTAG"
    assert values("--pmu", "netburst", "-e", unmarked)[unmarked] == soft("instructions")
    assert "marks" in readings("--pmu", "netburst", "-e", f"{unmarked},loads")[unmarked]["reason"]


def test_thresholds_follow_from_one_instruction_a_cycle(soft):
    events = ["INST_RETIRED:c=1", "INST_RETIRED:c=1:i", "INST_RETIRED:c=2"]
    counted = readings("--pmu", "p6", "-e", ",".join(events))
    assert [counted[name]["value"] for name in events] == [
        soft("instructions"), soft("cycles - instructions"), 0]
    assert {event["quality"] for event in counted.values()} == {"modelled"}


@pytest.mark.parametrize("options", [[], ["--passes"]])
def test_events_that_conflict_are_exact_in_passes(options, soft):
    counted = readings("--pmu", "netburst", *options, "-e", "PAPI_LD_INS,PAPI_SR_INS,PAPI_LST_INS")
    assert [event["value"] for event in counted.values()] == [
        soft("loads"), soft("stores"), soft("loads + stores")]
    assert options or "of 3, all in the same run" in counted["PAPI_LST_INS"]["reason"]


@pytest.mark.parametrize("model, event, words", [
    ("k7", "DATA_CACHE_LINES_EVICTED", "as in DATA_CACHE_LINES_EVICTED:MODIFIED"),
    ("p6", "RESOURCE_STALLS", "no such event"),
    ("p6", "instructions:k", "user mode only"),
    ("p6", "L2_LD:M", "cannot tell these masks"),
    ("p6", "DATA_MEM_REFS:c=2", "in which cycle"),
    ("netburst", "PAPI_L1_ICA", "not micro-operations"),
    ("p6", "soft::loads", "without --pmu"),
    ("netburst", "bnr:BIT0", "select no event"),
    ("netburst", "front_end_event:NBOGUS", "none is listed"),
    ("p5", "cache-misses", "has no event for it"),
    ("netburst", "instr_retired:BOGUSNTAG", "no wrong paths"),
    ("netburst", "branch_retired:MMTP:MMTM:cascade", "a cascade"),
    ("itanium2", "DATA_EAR_ALAT", "no meaning for x86 code"),
    ("itanium2", "instructions:ism=ia32", "no IA-32 code"),
    ("montecito", "L3_INSERTS:M", "states of lines"),
    ("ibs", "instructions", "IBS takes samples"),
])
def test_an_event_that_nothing_feeds_has_no_value_and_says_why(model, event, words):
    counted = readings("--pmu", model, "-e", f"{event},page-faults")
    assert (counted[event]["value"], counted[event]["quality"]) == (None, "none")
    assert words in counted[event]["reason"]
    assert counted["page-faults"]["source"] == "kernel"


@pytest.mark.parametrize("model, event, words", [
    ("p5", "PREDICTED_RETURNS", "predicts every return"),
    ("p6", "PAPI_TOT_IIS", "wrong paths"),
    ("k7", "RETIRED_FAR_CONTROL_TRANSFERS", "no interrupts"),
    ("itanium2", "INST_DISPERSED", "wrong paths"),
])
def test_a_feed_that_only_comes_close_is_modelled_and_says_how(model, event, words):
    reading = readings("--pmu", model, "-e", event)[event]
    assert reading["quality"] == "modelled" and words in reading["reason"]


def test_a_data_range_refuses_cycles_and_narrows_cache_events():
    ranged = ["--drange", "known_table", "-e"]
    counted = readings("--pmu", "p6", *ranged, "cycles,L2_RQSTS")
    assert counted["cycles"]["value"] is None and "data range" in counted["cycles"]["reason"]
    misses = values("--backend", "soft", *ranged, "L1-data-misses")["L1-data-misses"]
    assert counted["L2_RQSTS"]["value"] == misses > 0


def test_a_csv_file_names_its_source_and_the_notice_goes_beside_it(tmp_path):
    path = tmp_path / "counts.csv"
    done = tally("stat", "--pmu", "k7", "--format", "csv", "-o", path, "-e", "branches", KNOWN)
    assert [row["source"] for row in csv.DictReader(path.read_text().splitlines())] == ["simulated"]
    assert NOTICE in done.stderr


def test_csv_on_standard_error_has_the_notice_before_each_reason():
    done = tally("stat", "--pmu", "p6", "--format", "csv", "-e",
                 "PAPI_TOT_INS,PAPI_BR_INS,PAPI_BR_TKN", KNOWN)
    reasons = [row["reason"] for row in csv.DictReader(done.stderr.splitlines())]
    assert len(reasons) == 3
    assert all(NOTICE in reason and ". Also, the events do not fit" in reason for reason in reasons)


def test_the_notice_survives_the_warning_of_a_repeatable_run():
    hint = stat("--pmu", "k7", "--repeatable", "-e", "branches")["hint"]
    assert NOTICE in hint and "random bytes" in hint


@pytest.mark.parametrize("options, words", [
    ("--pmu itanium2 --set opcm0.units=F", "no meaning for x86 code"),
    ("--pmu merced --opcode mul*", "no meaning for x86 code"),
    ("--pmu montecito --set ipear.delay=4", "no meaning for x86 code"),
    ("--pmu merced --irange known_mox", "did you mean known_mix"),
    ("--pmu netbrust", "did you mean netburst"),
    ("--pmu p6 --backend soft", "drop --backend"),
    ("--pmu p6 --set variant=k7", "no variant"),
    ("--pmu p6 --set l1=4k", "no setting 'l1'"),
    ("--pmu ibs --set family=zen9", "zen4"),
    ("--pmu p6 -e INST_RETIRD", "INST_RETIRED"),
    ("--trace-registers", "goes with --pmu"),
    ("-e itanium2::FP_OPS_RETIRED", "add --pmu itanium2"),
])
def test_misuse_names_its_cause(options, words):
    assert words in tally("stat", *options.split(), "--", KNOWN, status=2).stderr


def test_a_native_name_points_to_the_soft_event_where_there_is_no_pmu():
    skip_if("hardware-counters")
    for name, advice in [("FP_ARITH_INST_RETIRED", "-e flops"),
                         ("fp_arith_inst_retired.256b_packed_double:u", "-e fp-256"),
                         ("MEM_LOAD_RETIRED:L1_MISS", "--backend soft -e L1-dcache-load-misses")]:
        assert advice in tally("stat", "-e", name, "--", KNOWN, status=None).stderr


@pytest.mark.parametrize("name", ["BR_INST_RETIRED.FAR_BRANCH", "INST_RETIRED:NOP",
                                  "ex_ret_brn_far"])
def test_a_narrow_native_event_does_not_point_to_a_wider_soft_one(name):
    skip_if("hardware-counters")
    text = tally("stat", "-e", name, "--", KNOWN, status=None).stderr
    assert name in text and "the same question" not in text


def symbol(name):
    (line,) = re.findall(rf"(?m)^(\w+) \w {name}$", run("nm", KNOWN).stdout)
    return int(line, 16)


def test_ranges_have_the_slack_that_a_plan_shows():
    need_program("nm", "binutils")
    table, load = symbol("known_table"), symbol("known_mix") + 11
    drange = f"{table + 100:#x}-{table + 70001:#x}"
    for model in ITANIUMS:
        plan = tally_json("plan", "--pmu", model, "-e", "loads", "--drange", drange)
        cover = plan["passes"][0]["drange"]
        first, end = 100 - cover["slack_before"], 70001 + cover["slack_after"]
        loads = readings("--pmu", model, "--drange", drange, "-e", "loads")["loads"]
        watched = sum(first <= at < end for at in range(0, end, 8) if at % 64 < 16)
        assert loads["value"] == 2 * watched
        assert f"{cover['slack_before']} bytes more before" in loads["reason"]
    # One instruction is asked for, and the two bundles around it count.
    narrow = ["--pmu", "itanium2", "--irange", f"{load:#x}-{load + 1:#x}", "-e", "PAPI_FP_OPS"]
    assert values(*narrow)["PAPI_FP_OPS"] == 2 * TURNS
    whole, outside = (values("--pmu", "itanium2", *options, "-e", "loads")["loads"] for options in
                      ([], ["--irange", "known_mix", "--set", "irange.invert=1"]))
    assert whole - outside == MAKE_UP["PAPI_LD_INS"]


def test_threads_add_up_and_can_be_told_apart():
    document = stat("--pmu", "montecito", "--per-thread", "-e", "PAPI_FP_OPS", command=[THREADS])
    assert document["events"][0]["value"] == 160000
    assert [thread["events"][0]["value"] for thread in document["threads"]] == [80000, 80000]


def test_a_contended_line_shows_on_the_itaniums_bus():
    counted = values("--pmu", "itanium2", "-e", "BUS_HITM", command=(THREADS,))
    assert counted["BUS_HITM"] > 10000


def test_the_trace_shows_the_planned_values_and_the_count():
    shown = tally("stat", "--pmu", "p6", "--trace-registers", "--irange", "known_mix", "-e",
                  "branches:u", "--", KNOWN).stderr
    accesses = re.findall(r"(?m)^p6: (\w+) +(\w+) +\w+ += (\w+)$", shown)
    start = accesses.index(("write", "EVNTSEL0", "0x4100c4"))
    assert accesses.index(("read", "PERFCTR0", hex(MAKE_UP["branches"]))) > start
    assert NOTICE in " ".join(shown.split())


@pytest.fixture
def record(tmp_path):
    def record(*options, command=(KNOWN,)):
        path = tmp_path / "perf.data"
        assert NOTICE in tally("record", "-o", path, *options, "--", *command).stderr
        return path
    return record


def rows(path, *options):
    return tally_json("report", "-i", path, *options)["rows"]


@pytest.mark.parametrize("model", MODELS)
def test_overflows_become_samples_with_their_callers(model, record):
    path = record("--pmu", model, "--irange", "known_mix", "-e", "branches", "-c", "1000", "-g")
    (row,) = rows(path, "--by", "symbol")
    assert (row["symbol"], row["samples"], row["period"]) == ("known_mix", 320, 320000)
    done = tally("report", "-i", path, "--format", "folded")
    assert "_start;known_mix" in done.stdout and NOTICE in done.stderr
    assert "(simulated, exact)" in tally("report", "-i", path).stdout


@pytest.mark.parametrize("model", ["p6", "itanium2"])
def test_two_names_for_one_event_each_get_their_samples(model, record):
    path = record("--pmu", model, "--irange", "known_mix", "-c", "1000",
                  "-e", "branches,PAPI_BR_INS")
    for name in "branches", "PAPI_BR_INS":
        assert [row["samples"] for row in rows(path, "-e", name, "--by", "symbol")] == [320]


@pytest.mark.parametrize("model", ITANIUMS)
def test_the_ears_record_data_and_code(model, record):
    top = rows(record("--pmu", model, "--mem"), "--mem")[0]
    assert (top["symbol"], top["data_symbol"], top["samples"]) == ("known_mix", "known_table", 79)
    top = rows(record("--pmu", model, "-e", "DATA_EAR_TLB_VHPT", "-c", "10"), "--by", "tlb")
    assert [row["tlb"] for row in top] == ["miss"]
    iear = "INSTRUCTION_EAR_CACHE_LAT4" if model == "merced" else "L1I_EAR_CACHE_LAT4"
    misses = rows(record("--pmu", model, "-e", iear, "-c", "1"), "--by", "symbol")
    assert {row["symbol"]: row["samples"] for row in misses}["known_mix"] == 1


@pytest.mark.parametrize("model", ITANIUMS)
def test_a_branch_history_comes_from_the_branch_trace(model, record):
    pairs = rows(record("--pmu", model, "-b", "-e", "instructions", "-c", "10007"), "--branches")
    assert pairs and pairs[0]["symbol"] == "known_mix"


@pytest.mark.parametrize("options", [["--mem"], ["-b"], ["-d"], ["--exact"]])
def test_what_no_register_holds_cannot_be_recorded(options, tmp_path):
    done = tally("record", "--pmu", "k7", *options, "-o", tmp_path / "p", "--", KNOWN, status=2)
    assert "register" in done.stderr


def derived(path):
    return {row["name"]: row["value"] for row in rows(path, "--ibs")}


@pytest.mark.parametrize("family, counts_ops", [
    ("10h", 1), ("zen2", 1), ("zen3", 1), ("zen4", 1), ("zen5", 1), ("zen4", 0)])
def test_ibs_samples_estimate_the_make_up(family, counts_ops, record):
    path = record("--pmu", "ibs", "--set", f"family={family}", "-c", "256", "--irange", "known_mix",
                  "-e", f"ibs_op/cnt_ctl={counts_ops}/,ibs_fetch/rand_en=1/")
    events = derived(path)
    for name, in_four_turns in [("LOAD", 12), ("STORE", 8), ("BRANCH_RETIRED", 16), ("RETURNS", 4),
                                ("TAKEN_BRANCH", 15), ("DATA_CACHE_MISS", 4)]:
        share = events[f"IBS_OP_{name}"] / events["IBS_OP_ALL"]
        assert share == pytest.approx(in_four_turns / 41, rel=0.15), name
    assert events["IBS_FETCH_COMPLETED"] == pytest.approx(MAKE_UP["instructions"] / 248.5, rel=0.01)
    assert events["IBS_OP_LOCKED"] is None and events["IBS_OP_COMP_TO_RET"] is None


def test_ibs_filters_and_derived_events_keep_only_misses(record):
    for event in "ibs_op/l3missonly=1/", "ibs_op/ldlat=128/", "IBS_OP_L2_MISS":
        path = record("--pmu", "ibs", "--set", "family=zen5", "-c", "1024", "--irange", "known_mix",
                      "-e", event)
        assert [row["data_symbol"] for row in rows(path, "--by", "data_symbol")][0] == "known_table"
        events = derived(path)
        assert (events["IBS_OP_ALL"] == events["IBS_OP_L2_MISS"]) == event.startswith("ibs_op/")
    assert "Zen 5" in tally("record", "--pmu", "ibs", "-e", "ibs_op/ldlat=128/", "-o", path, KNOWN,
                            status=2).stderr


@pytest.mark.parametrize("options, complaint", [
    (["--set", "family=0"], "there is no family 0"),
    (["--set", "family=zen5", "-e", "ibs_op/ldlat/"], "from 128 to 2048, not ''"),
])
def test_ibs_refuses_values_that_mean_nothing(tmp_path, options, complaint):
    done = tally("record", "--pmu", "ibs", *options, "-o", tmp_path / "out", KNOWN, status=2)
    assert complaint in done.stderr


def test_an_absent_ibs_event_tells_the_processors_lack_from_the_simulators(record):
    reasons = {row["name"]: row["reason"] for row in rows(record("--pmu", "ibs"), "--ibs")}
    assert reasons["IBS_OP_LOCKED"] == "nothing feeds the field DcLockedOp in the simulator"
    assert reasons["IBS_OP_RESYNC"] == "Zen 4 has no field BrnResync"


def test_every_ibs_view_has_rows_with_names_and_lines(record):
    path = record("--pmu", "ibs", "-c", "512", "-e", "ibs_op,ibs_fetch", command=[THREADS])
    views = tally_json("report", "-i", path, "--ibs-view", "all")
    for name in ("ops fetches sources nodes latency fetch_latency tlb fetch_tlb loads data lines "
                 "sharing").split():
        assert views[name], name
    assert "shared_line" in [row["data_symbol"] for row in views["sharing"]]
    assert any(row["line"].startswith("threads.c:") for row in rows(path, "--ibs", "--by", "line"))


def test_perf_reads_the_ibs_registers(record):
    need_program("perf", "linux-perf")
    path = record("--pmu", "ibs", "-c", "4096", "-e", "ibs_op,ibs_fetch")
    events = derived(path)
    dump = run("perf", "report", "-D", "-i", path).stdout
    assert dump.count("LdOp 1") == events["IBS_OP_LOAD"] > 0
    assert dump.count("ibs_fetch_ctl:") == events["IBS_FETCH_ALL"] > 0
    assert "known_mix" in run("perf", "report", "--stdio", "-i", path).stdout


@pytest.mark.parametrize("model, events, lines", [
    ("itanium2", "PAPI_TOT_INS PAPI_LD_INS", "Itanium 2 (simulated)|31|4|41000|12000"),
    ("netburst", "PAPI_LST_INS PAPI_LD_INS", "Pentium 4 (simulated)|15|18|20000|12000"),
    ("p6", "PAPI_TOT_INS PAPI_BR_INS PAPI_FP_OPS", "Pentium III (simulated)|6|2|conflict"),
])
def test_a_papi_program_runs_on_the_simulated_processor(model, events, lines):
    done = tally("run", "--pmu", model, "--", PAPI_COUNTS, *events.split())
    assert done.stdout.splitlines() == lines.split("|")
    assert (NOTICE in done.stderr) != lines.endswith("conflict")


def test_the_list_shows_which_events_can_run():
    for model, can, cannot in [("netburst", "branch_retired", "machine_clear"),
                               ("montecito", "L3_READS_ALL_MISS", "NOPS_RETIRED"),
                               ("ibs", "IBS_OP_LOAD", "IBS_OP_LOCKED")]:
        listed = {event["name"]: event for event in tally_json("list", "--pmu", model)["events"]}
        assert (listed[can]["available"], listed[can]["source"]) == (True, "simulated")
        assert listed[cannot]["available"] is False and listed[cannot]["reason"]


def test_a_plan_takes_metrics():
    def planned(*options):
        passes = tally_json("plan", "--pmu", "itanium2", *options)["passes"]
        return {event["event"].split(":")[0] for own in passes for event in own["events"]}
    assert planned("-M", "ipc") == {"IA64_INST_RETIRED", "CPU_CYCLES"}
    assert planned("-M", "flop-rate", "-e", "loads") == {"FP_OPS_RETIRED", "LOADS_RETIRED"}
    assert "flop-rate-sp" in tally("plan", "--pmu", "itanium2", "-M", "flops").stderr
    assert "no such metric" in tally("plan", "--pmu", "k7", "-M", "ipx", status=2).stderr
