"""tally report --ibs, on made-up recordings whose answers are known."""

import csv
import io
import random

import ibs_data as ibs
import pytest
from command import tally, tally_json
from ibs_data import BRANCH, DRAM, L2_MISS, LOAD, MISS, REMOTE, STORE, IbsRecording
from perf_data import Program

FAR_LOAD = LOAD | MISS | L2_MISS


@pytest.fixture
def report(tmp_path):
    """The JSON of a report on a recording, or on its bytes."""

    def of(made, *words, **options):
        (tmp_path / "data").write_bytes(made if isinstance(made, bytes) else made.as_file())
        return tally_json("report", "--symfs", tmp_path, *words, tmp_path / "data", **options)

    return of


@pytest.fixture
def app(tmp_path):
    """`walk` has 200 loads, of which half miss with latencies of 1 to 100; `pick` has branches."""
    made = IbsRecording()
    code = Program(made, tmp_path, ["walk", "pick", "=<b>odd"])
    for cycles in range(1, 101):
        made.access(LOAD, ip=code["walk"], latency=999, data2=DRAM)
        kind, source = (LOAD | MISS, 0) if cycles <= 60 else (FAR_LOAD, DRAM)
        source |= REMOTE * (cycles > 90)
        made.access(kind, ip=code["walk"] + 4, latency=cycles, data2=source, address=0xA000)
    for i in range(20):
        made.op(code["pick"], BRANCH | ibs.TAKEN | ibs.MISPREDICTED * (i < 5), target=code["walk"])
    made.op(code["pick"], ibs.RIP_INVALID | BRANCH)
    made.fetch(code["=<b>odd"], ibs.COMPLETED | ibs.TRANSLATED | ibs.IC_MISS, latency=40)
    made.fetch(code["=<b>odd"], latency=500)
    made.save(tmp_path / "data")
    return made


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def values(document):
    return {row["name"]: row["value"] for row in document["rows"]}


def test_events_are_counted_or_summed_and_vanished_ones_absent(app, report):
    document = report(app, "--ibs")
    totals = values(document)
    assert (totals["IBS_OP_ALL"], totals["IBS_OP_BRANCH_RETIRED"]) == (220, 20)
    assert (totals["IBS_OP_DC_LOAD_LAT"], totals["IBS_FETCH_LATENCY"]) == (5050, 540)
    assert (totals["IBS_OP_STORE"], totals["IBS_OP_RESYNC"]) == (0, None)
    assert ("IBS_OP_L2_MISS", None, 40) in pick(document["rows"], "name", "code", "value")
    assert "1 of 223 IBS samples count towards nothing" in str(document["notes"])


def test_events_can_be_chosen_and_split_by_any_key(app, report):
    rows = report(app, "--ibs", "--ibs-events", "ibs_op_load, 0xf104", "--by", "symbol")["rows"]
    assert {row for row in pick(rows, "symbol", "code", "value") if row[2]} == {
        ("walk", "0xf201", 200),
        ("pick", "0xf104", 5),
    }
    keys = "event comm pid tid cpu ring dso symbol file line address offset data_symbol page"
    keys += " data_address page_size cache_line level tlb access latency source to_dso to_symbol"
    for key in keys.split():
        document = report(app, "--ibs-view", "all", "--by", key)
        name = "IBS_OP_TAKEN_BRANCH" if key.startswith("to_") else "IBS_OP_ALL"
        parts = [row["value"] for row in document["rows"] if row["name"] == name and key in row]
        assert sum(parts) == (20 if key.startswith("to_") else 220), key


def test_a_kind_that_was_not_sampled_is_not_zero(report):
    made = IbsRecording(events=["ibs_op//"])
    made.op()
    assert "IBS_FETCH_ALL" not in values(report(made, "--ibs"))
    [row] = report(made, "--ibs", "--ibs-events", "IBS_FETCH_ALL")["rows"]
    assert (row["value"], row["reason"]) == (None, "no fetch was sampled")


def test_rates_latencies_and_sources(app, report):
    document = report(app, "--ibs-view", "all")
    assert pick(document["ops"], "symbol", "ops", "l1_miss", "l2_miss", "mispredict") == [
        ("walk", 200, 50, 20, None),
        ("pick", 20, None, None, 25),
    ]
    latencies = ("latency_mean", "p50", "p90", "p99", "latency_max")
    assert pick(document["ops"], *latencies) == [(50.5, 50, 90, 99, 100), (None,) * 5]
    assert pick(document["fetches"], "aborted", "l1_miss", "latency_mean") == [(50, 100, 40)]
    assert pick(document["sources"], "source", "loads", "latency_mean") == [
        ("L1", 100, None),
        ("L2", 60, 30.5),
        ("DRAM", 30, 75.5),
        ("DRAM, remote", 10, 95.5),
    ]
    assert pick(document["nodes"], "remote_share", "local_latency", "remote_latency") == [
        (25, 75.5, 95.5)
    ]
    assert pick(document["loads"], "address", "wait_share") == [("0x1000c", 100), ("0x10008", 0)]
    slowest = document["latency"][-3:]
    assert pick(slowest, "cycles_from", "samples") == [(46, 18), (64, 27), (91, 10)]
    assert pick(document["data"], "loads", "latency_sum") == [(200, 5050)]
    assert pick(document["lines"], "cache_line", "latency_sum") == [("0xa000", 5050), ("0x9000", 0)]


def test_percentiles_are_exact_in_every_group(report):
    dice, made, expected = random.Random(3), IbsRecording(), {}
    for tid in range(1, 40):
        cycles = sorted(dice.choice([0, 65535, dice.randrange(400)]) for _ in range(tid))
        expected[tid] = tuple(cycles[-(-tid * percent // 100) - 1] for percent in (50, 90, 99))
        for latency in dice.sample(cycles, tid):
            made.access(LOAD | MISS, latency=latency, tid=tid)
    rows = report(made, "--ibs-view", "ops", "--by", "tid")["ops"]
    assert {row["tid"]: (row["p50"], row["p90"], row["p99"]) for row in rows} == expected


@pytest.mark.parametrize(
    "cpu, expected",
    [
        ("zen4", [(4096, 3, 1, None, 2), (2**21, 2, 0, None, 1), (None, 0, 0, 1, None)]),
        ("zen5", [(4096, 3, 1, 1, 3), (2**21, 2, 0, 0, 1)]),
    ],
)
def test_tlb_reach_has_walks_only_where_their_page_size_is_known(cpu, expected, report):
    made = IbsRecording(cpu)
    for address in (0x1000, 0x1FF8, 0x2000):
        made.access(LOAD, address)
    made.access(STORE | ibs.TLB_MISS, 0x2008)
    made.access(LOAD | ibs.TLB_MISS | ibs.L2_TLB_MISS, 0x5000)
    made.access(LOAD | ibs.PAGE_2M, 0x200000)
    made.access(LOAD | ibs.PAGE_2M, 0x3FF000)
    rows = report(made, "--ibs-view", "tlb")["tlb"]
    assert pick(rows, "page_size", "l1_hits", "l2_hits", "walks", "pages") == expected
    assert rows[1]["megabytes"] == 2


def test_contended_lines_tell_false_sharing_from_true(report, tmp_path):
    made = IbsRecording()
    writer = Program(made, tmp_path, ["bump"])["bump"]
    for line, offset, cycles in ((0x1000, 8, 300), (0x2000, 4, 200)):
        made.access(STORE, line, ip=writer, tid=1)
        made.access(FAR_LOAD, line + offset, cycles, width=4, data2=2, tid=2)
    made.access(FAR_LOAD, 0x3000, 900, data2=DRAM, tid=1)
    made.access(LOAD, 0x3000, tid=2)  # shared, but only read
    made.access(STORE, 0x4000, pid=1)
    made.access(STORE, 0x4000, pid=2)  # another address space
    rows = report(made, "--ibs-view", "sharing")["sharing"]
    assert pick(rows, "cache_line", "sharing", "threads", "writers", "modified", "written_by") == [
        ("0x1000", "false", 2, 1, 1, "bump"),
        ("0x2000", "true", 2, 1, 1, "bump"),
    ]


def test_a_hot_line_outlives_any_number_of_cold_ones(report):
    made = IbsRecording()
    for i in range(40000):
        made.access(LOAD, 0x100000 + 64 * i)
        if i % 1000 == 0:
            made.access(FAR_LOAD | STORE, 0x40, 100, tid=1 + i // 1000 % 2)
    document = report(made, "--ibs-view", "sharing")
    assert pick(document["sharing"], "cache_line", "stores", "latency_sum") == [("0x40", 40, 4000)]
    assert "lower bounds" in str(document["notes"])


def test_the_memory_and_branch_views_and_filters_see_ibs(app, report):
    rows = report(app, "--mem", "--by", "level")["rows"]
    assert set(pick(rows, "level", "samples", "latency_sum")) == {
        ("L1", 100, None),
        ("L2", 60, 1830),
        ("DRAM", 30, 2265),
        ("remote DRAM", 10, 955),
    }
    rows = report(app, "--branches", "--by", "symbol,to_symbol")["rows"]
    assert pick(rows, "to_symbol", "branches", "mispredicted") == [("walk", 20, 5)]
    rows = report(app, "--ibs-events", "IBS_OP_L2_MISS,0xf104", "--by", "derived,symbol")["rows"]
    assert set(pick(rows, "derived", "symbol", "samples")) == {
        ("IBS_OP_L2_MISS", "walk", 40),
        ("IBS_OP_MISPREDICTED_BRANCH", "pick", 5),
    }
    assert values(report(app, "--ibs", "--symbol", "pick"))["IBS_OP_ALL"] == 20


def test_a_row_for_each_sample_leaves_stale_fields_empty(app, tmp_path):
    words = ["--symfs", tmp_path, "--ibs-view", "samples", "--format", "csv", tmp_path / "data"]
    rows = list(csv.DictReader(io.StringIO(tally("report", *words).stdout)))
    assert len(rows) == 223
    assert len(tally("report", "--limit", "5", *words).stdout.splitlines()) == 1 + 5
    assert pick(rows[:2], "DcMiss", "DcMissLat", "DataSrc", "IbsDCLinAd", "level", "Lat") == [
        ("0", "", "", "0x9000", "L1", ""),
        ("1", "1", "", "0xa000", "L2", ""),
    ]
    assert pick(rows[-1:], "sample", "symbol", "Lat", "LdOp") == [("fetch", "'=<b>odd", "500", "")]


def test_the_overview_and_chosen_events_as_tables(app, tmp_path):
    def table(*words):
        text = tally("report", "--symfs", tmp_path, "--ibs", *words, tmp_path / "data").stdout
        return [" ".join(line.split()) for line in text.splitlines()]

    lines = table()
    assert {"Ops", "Fetches", "Costliest loads", "Data TLB reach", "Derived events"} <= set(lines)
    assert "- absent 0xf109 IBS_OP_RESYNC Zen 4 has no field BrnResync" in lines
    lines = table("--by", "symbol", "--ibs-events", "IBS_OP_LOAD,IBS_OP_RESYNC,IBS_OP_ALL")
    assert lines[-4:-1] == ["OP LOAD OP RESYNC OP ALL symbol", "200 - 200 walk", "0 - 20 pick"]


def test_precise_cycles_are_ibs_on_amd_alone(report):
    made = IbsRecording("zen2", ["cycles:pp"])
    made.access(LOAD)
    assert values(report(made, "--ibs"))["IBS_OP_LOAD"] == 1
    assert values(report(made.as_pipe(), "--ibs"))["IBS_OP_LOAD"] == 1
    made.cpu_id = "GenuineIntel,6,85,4"
    done = tally("report", "--ibs", "-", input=made.as_pipe(), text=False, status=2)
    assert b"holds no IBS samples" in done.stderr


def test_an_event_named_after_a_derived_one_stands_for_its_samples(report):
    made = IbsRecording(events=["ibs_op_load/cnt_ctl=1/", "IBS_OP_DC_LOAD_LAT:u"])
    for event in (0, 1):
        made.access(STORE, event=event, period=1000)
        made.access(LOAD, event=event, period=1000)
        made.access(LOAD | MISS, latency=30, event=event, period=1000)
    rows = report(made, "--by", "event")["rows"]
    assert pick(rows, "samples", "period") == [(2, 2000), (1, 30000)]
    assert values(report(made, "--ibs"))["IBS_OP_STORE"] == 2


def test_a_recording_without_its_features_is_read_by_its_shape(report):
    made = IbsRecording()
    made.access(FAR_LOAD, data2=0x40)
    made.fetch()
    cut = made.as_file()[: made.data_offset() + sum(map(len, made.records))]
    document = report(cut, "--ibs", status=1)
    assert values(document)["IBS_OP_SOURCE_EXTENSION"] == values(document)["IBS_FETCH_ALL"] == 1
    assert "read as Zen 4" in str(document["notes"])
    made.cpu_id = "AuthenticAMD,6,6,3"  # as some hypervisors have it
    assert "read as Zen 4" in str(report(made, "--ibs")["notes"])


@pytest.mark.parametrize("event", [0, 1])
@pytest.mark.parametrize("change", [-4, -1, 1, 50])
def test_a_raw_sample_of_the_wrong_size_is_damage(event, change, report):
    made = IbsRecording()
    made.op()
    offset = made.data_offset() + len(made.records[0])
    made.raw(0x1000, [0] * ((4 if event else 8) + change), event=event)
    document = report(made, "--ibs", status=1)
    assert values(document)["IBS_OP_ALL"] == 1 and document["damage"]["offset"] == offset
    kind, verdict = "fetch" if event else "op", "short" if change < 0 else "long"
    assert f"raw IBS {kind} sample is too {verdict}" in document["damage"]["reason"]


def test_old_kernels_put_other_registers_behind_a_fetch(report):
    made = IbsRecording("zen2")
    made.release = "5.4.0-42-generic"
    made.fetch(control=ibs.COMPLETED, refill=0x7F0000001234)
    made.fetch(control=ibs.COMPLETED, refill=9)
    assert values(report(made, "--ibs"))["IBS_FETCH_ITLB_REFILL_LAT"] == 9
    made.raw(0x1000, [0] * 7)
    assert report(made, "--ibs", status=1)["partial"]
    made.release = "3.13.0"
    assert values(report(made, "--ibs"))["IBS_OP_ALL"] == 1


def test_a_hardware_filter_is_said_to_skew_the_rates(report):
    made = IbsRecording("zen5")
    made.access(FAR_LOAD, control=1 << 63 | 1 << 59 | 1 << 16)
    assert "only loads of at least 256 cycles" in str(report(made, "--ibs")["notes"])


OPS = [(0x400000, 0, DRAM, FAR_LOAD | 7 << 32, 0, 5 + i % 2) for i in range(1000)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_toolkit_dump_is_a_recording(newline, report):
    dump = ibs.toolkit_dump(OPS, newline=newline)
    rows = report(dump, "--ibs", "--ibs-events", "0xf24b", "--by", "pid,tid")["rows"]
    assert pick(rows, "pid", "tid", "value") == [(7, 5, 3500), (7, 6, 3500)]
    document = report(dump[:-1], "--ibs", status=1)
    assert values(document)["IBS_OP_ALL"] == 999
    assert document["damage"]["offset"] == len(dump) - 104


@pytest.mark.parametrize(
    "dump, message",
    [
        (ibs.toolkit_dump([], version="2"), "version 2"),
        (ibs.toolkit_dump([], family="zen"), "'AMD Processor Family' is not followed by a number"),
        (ibs.toolkit_dump([], family="6"), "has no IBS"),
        (ibs.toolkit_dump([])[:60], "header has no end"),
        (b"IBS is a way to sample\n", "not a recording"),
    ],
)
def test_a_bad_dump_is_explained(dump, message):
    done = tally("report", "--ibs", "-", input=dump, text=False, status=2)
    assert message in done.stderr.decode()


@pytest.mark.parametrize(
    "words, message",
    [
        ("--ibs-view lode", "there is no IBS view 'lode'; there are all, events"),
        ("--ibs --ibs-events IBS_OP_LAOD", "did you mean IBS_OP_LOAD"),
        ("--ibs-view samples", "only with --format csv"),
        ("--ibs-view ops,loads --format csv", "one table"),
        ("--ibs --format folded", "hold stacks"),
        ("--by derived", "--ibs-events"),
    ],
)
def test_misuse_is_explained(words, message, app, tmp_path):
    assert message in tally("report", *words.split(), tmp_path / "data", status=2).stderr
