"""Folders in the layout of Linux's pmu-events, written here."""

import json

import pytest
from command import tally, tally_json
from machine import needs
from scripted import DEVICES, Machine

EVENTS = [
    dict(EventName="NEW.THING", EventCode="0x51", UMask="0x3", BriefDescription="A thing é😀"),
    dict(EventName="NEW.EDGES", EventCode=82, CounterMask="2", EdgeDetect="1", Invert="0"),
    dict(EventName="plain_name", EventCode="0x2A,0x2B", MSRIndex="0x1a6,0x1a7", MSRValue="0x10001"),
    dict(EventName="INST_RETIRED.ANY", UMask="0x1", Errata=["a", {"b": "]"}], Deprecated=None),
    dict(EventName="UNC_BOX.LINES", EventCode="0x7", Unit=" BOX ", ScaleUnit="64Bytes"),
    dict(EventName="SLOW.THING", EventCode="0x53", RetirementLatencyMean=12.5),
    dict(EventName="soft.faults", ConfigCode="2", Unit="software"),
]


def make_folder(top, *metrics, pattern="GenuineIntel-6-(F0|F1)", events=EVENTS):
    """A metric is its name and formula, or its entry."""
    (top / "x86/next").mkdir(parents=True)
    (top / "x86/mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\nGenuineIntel-6-F,v1,gone,core\n"
        f"{pattern},v1,next,core\n"
    )
    entries = [
        m if isinstance(m, dict) else dict(MetricName=m[0], MetricExpr=m[1]) for m in metrics
    ]
    (top / "x86/next/events.json").write_text(json.dumps(events, indent=4))
    (top / "x86/next/metrics.json").write_text(json.dumps(entries, indent=4))
    (top / "x86/next/metricgroups.json").write_text('{"Mine": "What the group is for"}')
    return {"TALLY_PATH": top}


@pytest.fixture
def machine():
    """A processor that tally has never heard of."""
    with Machine("skl", id="GenuineIntel-6-F1-3", smt=True) as scripted:
        scripted.stays = [(0, 1)]
        for box in ("uncore_box_0", "uncore_box_1", "uncore_box_2"):
            scripted.add_pmu(box, {"event": "0-7", "thresh": "24-31"})
            scripted.rate(box, 7, 10)
            scripted.rate(box, 0x01000007, 1)
        for config, count in ((0x351, 100), (0x02040052, 20), (0x01000351, 7), (0x53, 0)):
            scripted.rate("cpu", config, count)
        yield scripted


def test_events_are_encoded_through_the_kernel_s_formats(machine, tmp_path):
    names = (
        "new.thing,NEW:EDGES:u,plain_name,INST_RETIRED.ANY,cpu/plain_name,cmask=1/,UNC_BOX.LINES"
    )
    readings = machine.stat("-e", names, env=make_folder(tmp_path))
    assert [event[2:] for event in machine.opened()] == [
        (0x351, 0),
        (0x02040052, 0),
        (0x2A, 0x10001),
        (0xC0, 0),
        (0x0100002A, 0x10001),
    ] + 3 * [(7, 0)]
    assert (readings["UNC_BOX.LINES"]["value"], readings["UNC_BOX.LINES"]["unit"]) == (
        1920,
        "Bytes",
    )


@pytest.mark.parametrize(
    "formula, value",
    [
        ("NEW.THING-NEW.EDGES/2/5", 98),
        ("cpu@NEW.THING\\,cmask\\=1@ + UNC_BOX.LINES@thresh\\=1@", 10),
        ("UNC_BOX.LINES / source_count(UNC_BOX.LINES)", 10),
        ("NEW.THING if #SMT_on else NO.SUCH", 100),
        ("1 if NEW.EDGES > NEW.THING else 2 if NEW.EDGES >= 20 else 3", 2),
        ("NEW.THING / SLOW.THING if SLOW.THING > 0 else NEW.EDGES", 20),
        ("d_ratio(NEW.THING, SLOW.THING) + min(NEW.THING, max(NEW.EDGES, 30)) % 7", 2),
        ("cycles\\-t / cycles if has_event(cycles\\-t) else 5 * has_event(NEW.THING)", 5),
        ("#system_tsc_freq / 1e9 * #num_cores * #num_packages + #core_wide + #has_pmem", 2.5),
        ("NEW.THING * (strcmp_cpuid_str(GenuineIntel\\-6\\-F1) & 1 ^ 0 | 0)", 100),
        ("NEW.EDGES * SLOW.THING:R", 250),
        ("share * 10", 2),
        ("NEW.THING / SLOW.THING", None),
    ],
)
def test_formulas(formula, value, machine, tmp_path):
    share = dict(MetricName="share", MetricExpr="NEW.EDGES / NEW.THING", ScaleUnit="100%")
    env = make_folder(tmp_path, ("mine", formula), share)
    values = machine.values("-M", "mine,share", env=env)
    assert (values["mine"], values["share"]) == (value, 20)


def test_a_latency_that_the_files_lack_gives_way_to_its_cap(machine, tmp_path):
    metrics = {
        "capped": "NEW.EDGES * min(NEW.THING:R, 3)",
        "tested": "NEW.EDGES * cpu@NEW.THING@R if 0 < cpu@NEW.THING@R else NEW.EDGES * 7",
        "known": "NEW.EDGES * min(SLOW.THING:R, 100)",
        "bare": "max(NEW.THING:R, 3) * NEW.EDGES",
    }
    readings = machine.stat("-M", ",".join(metrics), env=make_folder(tmp_path, *metrics.items()))
    assert [readings[name]["value"] for name in metrics] == [60, 140, 250, None]
    assert "upper bound" in readings["capped"]["reason"] and not readings["known"]["reason"]
    assert "retirement latency of NEW.THING" in readings["bare"]["reason"]


def test_a_metric_of_a_hundred_events(machine, tmp_path):
    events = [dict(EventName=f"E.N{n}", EventCode=hex(n), UMask="0x1") for n in range(1, 101)]
    for n in range(1, 101):
        machine.rate("cpu", 0x100 + n, n)
    env = make_folder(tmp_path, ("sum", " + ".join(e["EventName"] for e in events)), events=events)
    assert machine.values("-M", "sum", env=env)["sum"] == 5050


def test_groups_and_thresholds(machine, tmp_path):
    env = make_folder(
        tmp_path,
        dict(MetricName="top", MetricExpr="NEW.EDGES / NEW.THING", ScaleUnit="100%"),
        dict(
            MetricName="low", MetricExpr="top / 2", ScaleUnit="100%", MetricGroup="Flops;top_group"
        )
        | {"MetricThreshold": "low > 0.05 & top < 0.3"},
        dict(MetricName="typo", MetricExpr="NEW.THNG", MetricGroup="Flops"),
    )
    document = machine.document("stat", "-M", "Flops", "true", env=env)
    assert [(row["name"], row["level"], row["over_threshold"]) for row in document["tree"]] == [
        ("top", 1, None),
        ("low", 2, True),
        ("typo", 1, None),
    ]
    assert "metrics.json:16: NEW.THNG" in document["metrics"][2]["reason"]
    assert "flop-rate" in machine.values("-M", "flops", env=env)
    assert (
        "did you mean NEW.THING"
        in machine.tally("stat", "-Mtypo", "true", env=env, status=2).stderr
    )


def test_list_shows_them_here_and_by_the_folder_s_name(machine, tmp_path):
    env = make_folder(tmp_path, ("mine", "NEW.THING / 2"))
    here = {event["name"]: event for event in machine.document("list", "native", env=env)["events"]}
    assert here["NEW.THING"]["available"] and here["NEW.THING"]["description"] == "A thing é😀"
    assert here["UNC_BOX.LINES"]["formula"] == "box/event=0x7/"
    named = tally_json("list", "--pmu", "next", "mine", env=env)["metrics"]
    assert [metric["formula"] for metric in named] == ["NEW.THING / 2"]


def test_a_folder_s_list_has_every_type_of_core_and_nothing_else(tmp_path):
    events = [dict(EventName=unit.upper(), Unit=f"cpu_{unit}") for unit in ("core", "atom")]
    listed = tally_json("list", "--pmu", "next", env=make_folder(tmp_path, events=events))
    assert [entry["name"] for entry in listed["events"] + listed["metrics"]] == ["CORE", "ATOM"]


@pytest.mark.parametrize(
    "path",
    ["", "tools", "tools/perf/pmu-events/", "{}", "{}/x86//", "{}/x86/mapfile.csv", "{}/x86/next"]
    + ["{}/x86/other"],
)
def test_the_mapfile_is_found_from_above_and_below(path, machine, tmp_path):
    arch = "tools/perf/pmu-events/arch"
    make_folder(tmp_path / arch, ("mine", "NEW.THING"))
    (tmp_path / arch / "x86/other").mkdir()
    (tmp_path / arch / "x86/other/a.json").write_text('[{"EventName": "NEW.THING"}]')
    env = {"TALLY_PATH": f"{tmp_path}/{path.format(arch)}"}
    assert machine.values("-M", "mine", env=env)["mine"] == 100


def test_what_is_not_such_a_folder_gets_the_way_to_one(machine, tmp_path):
    make_folder(tmp_path)
    (tmp_path / "x86/mapfile.csv").write_text("GenuineIntel-6-F1,V1,/NEXT/next_core.json,core")
    for path, words in (("x86/next/events.json", "folder pmu-events"), ("", "create_perf_json.py")):
        env = {"TALLY_PATH": tmp_path / path}
        assert words in machine.tally("stat", "-Mmine", "true", env=env, status=2).stderr


def test_each_type_of_core_has_its_own_codes_and_metrics(tmp_path):
    events = [
        dict(EventName="A.B", EventCode=hex(n), Unit=u)
        for n, u in ((1, "cpu_core"), (2, "cpu_atom"))
    ]
    metrics = [
        dict(MetricName="m", MetricExpr=f"{n} * A.B + cpu_{u}@A.B@", Unit=f"cpu_{u}")
        for n, u in ((2, "core"), (3, "atom"))
    ]
    env = make_folder(tmp_path, *metrics, pattern="GenuineIntel-6-97", events=events)
    with Machine("adl_glc") as machine:
        machine.stays = [(0, 1), (1, 1)]
        machine.rate("cpu_core", 1, 100)
        machine.rate("cpu_atom", 2, 10)
        values = machine.values("-e", "A.B", "-M", "m", env=env)
    assert (values["A.B"], values["cpu_core/m/"], values["cpu_atom/m/"]) == (110, 300, 40)


def test_arm_s_standard_events_are_completed(tmp_path):
    root = tmp_path / "tools/perf/pmu-events/arch/arm64"
    (root / "maker/core").mkdir(parents=True)
    (root / "mapfile.csv").write_text("# MIDR\n0x00000000410fd8e0,v1,maker/core,core\n")
    (root / "common.json").write_text(
        json.dumps(
            [
                dict(EventName="COMMON_ONE", EventCode="0x4321"),
                dict(
                    MetricName="width",
                    MetricExpr="COMMON_ONE / #slots",
                    ScaleUnit="2percent of all",
                ),
            ]
        )
    )
    (root / "maker/core/a.json").write_text(
        '[{"ArchStdEvent":"common_one"},{"ArchStdEvent":"width"}]'
    )
    with Machine("arm_n3") as machine:
        machine.stays = [(0, 1)]
        machine.rate("armv8_pmuv3_0", 0x4321, 50)
        assert (
            "#slots" in machine.stat("-M", "width", env={"TALLY_PATH": tmp_path})["width"]["reason"]
        )
        machine.write(f"{DEVICES}/armv8_pmuv3_0/caps/slots", "0x00000005")
        width = machine.stat("-M", "width", env={"TALLY_PATH": tmp_path})["width"]
    assert (width["value"], width["unit"]) == (20, "%")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n") + "\n\n",
        lambda text: text.replace("v1,next", ' v1, "next"'),
    ],
)
def test_files_load_however_they_were_saved(change, machine, tmp_path):
    env = make_folder(tmp_path, ("mine", "NEW.THING"))
    for path in tmp_path.rglob("*.*"):
        path.write_bytes(change(path.read_text()).encode())
    assert machine.values("-M", "mine", env=env)["mine"] == 100


@pytest.mark.parametrize(
    "file, text, words",
    [
        ("next/events.json", '[\n{"EventName": "A"\n "UMask": "1"}]', ":3:2: expected ','"),
        ("next/events.json", '[{"EventName": "A', ":1:18: the file ends early"),
        ("next/events.json", "", ":1:1: "),
        ("next/events.json", '[{"EventName": "A",\n"UMask": "x"}]', ":2: UMask takes a number"),
        ("next/events.json", '[\n{"ArchStdEvent": "A"}]', ":2: no file beside mapfile.csv"),
        (
            "next/metrics.json",
            '[{"MetricName": "mine",\n"MetricExpr": "1 + * 2"}]',
            ":2: the MetricExpr",
        ),
        (
            "next/metrics.json",
            '[{"MetricName": "mine", "MetricExpr": "sqrt(2)"}]',
            ":1: the MetricExpr",
        ),
        ("mapfile.csv", "x,y,z\nGenuine(,v1,next,core", ":2: 'Genuine(' is no pattern"),
        ("mapfile.csv", "\r\n\r\n.*,v1,gone,core", ":3: there is no folder"),
        ("mapfile.csv", "no commas", ":1: expected ID"),
    ],
)
def test_a_bad_file_gets_its_place(file, text, words, machine, tmp_path):
    env = make_folder(tmp_path, ("mine", "NEW.THING"))
    (tmp_path / "x86" / file).write_text(text)
    assert file + words in machine.tally("stat", "-Mmine", "true", env=env, status=2).stderr
    findings = {
        finding["topic"]: finding for finding in machine.document("doctor", env=env)["findings"]
    }
    assert findings["vendor's events"]["health"] == "missing"
    assert file + words.split(";")[0] in findings["vendor's events"]["detail"]


def test_an_unknown_constant_gets_its_place(machine, tmp_path):
    env = make_folder(tmp_path, ("mine", "#moons"))
    message = machine.tally("stat", "-Mmine", "true", env=env, status=2).stderr
    assert "metrics.json:4: there is no constant #moons" in message


def test_the_doctor_says_how_to_get_the_folder(machine, tmp_path):
    def finding(**env):
        findings = machine.document("doctor", env=env)["findings"]
        return next(finding for finding in findings if finding["topic"] == "vendor's events")

    assert "tools/perf/pmu-events" in finding()["fix"] and "TALLY_PATH" in finding()["fix"]
    assert (
        "no line for GenuineIntel-6-F1-3"
        in finding(**make_folder(tmp_path / "a", pattern="X"))["detail"]
    )
    assert finding(**make_folder(tmp_path / "b"))["detail"].startswith("7 events and 0 metrics")


@needs("software-events")
def test_a_run_that_names_none_of_them_reads_none(tmp_path):
    env = make_folder(tmp_path, pattern=".*")
    (tmp_path / "x86/mapfile.csv").write_text("broken")
    tally("stat", "true", env=env)
    names = "page-faults,loads,load-bytes,PAPI_TOT_INS,duration_time,r01c2,cpu/event=1/"
    tally("stat", "-e", names, "-M", "ipc,cache,flops", "true", env=env)


@needs("software-events")
def test_on_this_machine_s_own_kernel(tmp_path):
    rate = ("rate", "soft.faults / duration_time"), ("same", "page\\-faults / soft.faults")
    env = make_folder(tmp_path, *rate, pattern=".*")
    document = tally_json("stat", "-o-", "-M", "rate,same", "true", env=env)
    values = {r["name"]: r["value"] for r in document["events"] + document["metrics"]}
    assert values["same"] == 1
    assert values["rate"] == pytest.approx(values["soft.faults"] / values["duration_time"] * 1e9)
    tally("record", "-e", "soft.faults", "-c1", "-o", tmp_path / "data", "true", env=env)
    assert "soft.faults" in tally("report", "-i", tmp_path / "data").stdout
