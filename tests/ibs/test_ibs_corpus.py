"""Beside other decoders: OProfile, perf and the IBS Toolkit, by their stored results."""

import csv
import io
from collections import Counter

import pytest
from command import BUILD, corpus, run, tally, tally_json
from ibs_data import CPUS, IbsRecording

GENERATIONS = ["fam10h", "zen2", "zen3", "zen4", "zen5"]
FETCH = ["fetch_ctl", "fetch_linaddr", "fetch_physaddr", "fetch_extd_ctl"]
OP = ["op_ctl", "op_rip", "data", "data2", "data3", "dc_linaddr", "dc_physaddr", "br_target"]

# perf prints all other fields even when they are stale.
HIDDEN_BY_PERF = {"OpReturn", "OpBrnTaken", "OpBrnMisp", "OpMemWidth", "L1TlbPgSz"}
HIDDEN_BY_PERF |= {"IbsOpRip", "IbsDCLinAd", "IbsDCPhysAd", "IbsFetchPhysAd", "IbsBrTarget"}
PAGES = {4096: "4KB", 16384: "16KB", 2**21: "2MB", 2**30: "1GB"}


def synthetic(name):
    return corpus("reference/ibs/synthetic", f"synthetic-{name}")


def table(path, delimiter="\t"):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def samples_of(path):
    """Each sample's kind, and its fields as (validity, value, bits)."""
    for line in run(BUILD / "tests/ibs/print_fields", path).stdout.splitlines():
        kind, *fields = line.split()
        parts = (field.split(",") for field in fields)
        yield kind, {name: (state, int(value), int(bits)) for name, state, value, bits in parts}


def as_perf_prints(kind, fields, generation):
    """What perf 6.1 shows of a sample, which knows neither family 10h nor Zen 5."""
    shown = {}
    for name, (state, value, bits) in fields.items():
        if state == "erratum" and name != "CacheHitSt":
            continue
        if state == "valid":
            shown[name] = value
        elif name not in HIDDEN_BY_PERF and (kind, name) != ("fetch", "L2Miss"):
            shown[name] = bits
    if "L1TlbPgSz" in shown:
        size = PAGES[shown["L1TlbPgSz"]]
        shown["L1TlbPgSz"] = "RESERVED" if (generation, size) == ("zen2", "16KB") else size
    if shown.get("DataSrc") not in ((1, 2, 5) if generation >= "zen4" else (2,)):
        shown.pop("CacheHitSt", None)
    if shown.get("DataSrc") == 0:
        del shown["DataSrc"]
    if "DcMabHit" in shown:
        shown["DcMissNoMabAlloc"] = shown["DcMabHit"]
    if "DcPageSize" in shown:
        shown["DcL1TlbHit2M"] = shown["DcPageSize"] == 2**21
        shown["DcL1TlbHit1G"] = shown["DcPageSize"] == 2**30
    return shown


@pytest.mark.parametrize("generation", GENERATIONS)
def test_derived_events_equal_oprofiles(generation):
    path = synthetic(f"{generation}-a.perf.data")
    rows = tally_json("report", "--ibs", "--by", "dso", path)["rows"]
    rows += [{"dso": "*", **row} for row in tally_json("report", "--ibs", path)["rows"]]
    ours = {(row["dso"], row["code"]): row["value"] for row in rows}
    expected = table(synthetic(f"{generation}-a.derived.tsv"))
    theirs = {(row["dso"], row["code"]): int(row["total"]) for row in expected}
    assert len(theirs) > 100 and {key: ours[key] for key in theirs} == theirs


@pytest.mark.parametrize("generation", GENERATIONS)
def test_fields_equal_perfs(generation):
    printed, sums = Counter(), Counter()
    for kind, fields in samples_of(synthetic(f"{generation}-a.perf.data")):
        for name, value in as_perf_prints(kind, fields, generation).items():
            if name in ("DataSrc", "L1TlbPgSz"):
                name, value = f"{name}={value}", 1
            printed[kind, name] += 1
            sums[kind, name] += value
    expected = table(synthetic(f"{generation}-a.fields.tsv"))
    theirs = {(r["sample"], r["field"]): (int(r["printed"]), int(r["sum"])) for r in expected}
    assert len(theirs) > 40 and {key: (printed[key], sums[key] % 2**64) for key in theirs} == theirs


def test_names_and_codes_are_oprofiles():
    listed = {e["code"]: e["name"] for e in tally_json("list", "--pmu", "ibs")["events"]}
    expected = table(corpus("reference/ibs/derived-events.tsv"))
    assert set(listed) - {None} == {row["code"] for row in expected}
    assert all(row["name"] in ("-", listed[row["code"]]) for row in expected)


@pytest.mark.parametrize("number", range(8))
def test_real_samples_decode_as_perf_decodes_them(number, tmp_path):
    row = table(corpus("reference/ibs/real-samples.tsv"))[number]
    theirs = dict(field.split("=") for field in row["perf_fields"].split(","))
    family, model, _ = CPUS[row["decoded_as"]]
    registers = zip(OP if row["sample"] == "op" else FETCH, row["registers"].split(","))
    given = [f"{name}={value}" for name, value in registers if value != "-"]
    ours = tally_json("decode", "--pmu", "ibs", "--set", f"family={family},model={model}", *given)
    stale = {name: int(entry["bits"], 16) for name, entry in ours["invalid"].items()}
    assert {name: str({**ours["fields"], **stale}[name]) for name in theirs} == theirs
    assert all(ours["fields"][name] is None for name in stale) and ours["warnings"] == []

    if row["record_hex"] != "-":
        made = IbsRecording(row["decoded_as"], [f"ibs_{row['sample']}"], row["sample_type"])
        made.records.append(bytes.fromhex(row["record_hex"]))
        [(kind, fields)] = samples_of(made.save(tmp_path / "real"))
        shown = as_perf_prints(kind, fields, row["decoded_as"])
        assert {name: str(shown[name]) for name in theirs} == theirs


TOOLKIT_NAMES = {
    "op": "TSC:time_ticks CPU_Number:cpu TID:tid PID:pid IbsOpMaxCnt[26:0]:MaxCnt IbsOpRip:IbsOpRip"
    " IbsCompToRetCtr:CompToRetCtr IbsTagToRetCtr:TagToRetCtr IbsOpBrnRet:BrnRet"
    " IbsOpBrnTaken:OpBrnTaken IbsOpBrnMisp:OpBrnMisp IbsLdOp:LdOp IbsStOp:StOp IbsDcMiss:DcMiss"
    " IbsDcL1tlbMiss:DcL1TlbMiss IbsL2Miss:L2Miss IbsOpMemWidth:OpMemWidth IbsDcMissLat:DcMissLat"
    " IbstlbRefillLat:TlbRefillLat IbsDcLinAd:IbsDCLinAd IbsDcPhysAd:IbsDCPhysAd"
    " IbsBrnTarget:IbsBrTarget",
    "fetch": "TSC:time_ticks CPU_Number:cpu TID:tid PID:pid IbsFetchLinAd:IbsFetchLinAd"
    " IbsFetchPhysAd:IbsFetchPhysAd IbsFetchMaxCnt[19:0]:MaxCnt IbsFetchLat:Lat IbsFetchComp:Comp"
    " IbsIcMiss:IcMiss IbsL1TlbPgSz:L1TlbPgSz IbsL1TlbMiss:L1TlbMiss IbsFetchL2Miss:L2Miss"
    " IbsItlbRefillLat:IbsItlbRefillLat",
}


@pytest.mark.parametrize("kind", ["op", "fetch"])
def test_dumps_equal_the_toolkits_decoding(kind):
    dump = synthetic(f"toolkit-zen2-a-{kind}.dat")
    text = tally("report", "--ibs-view", "samples", "--format", "csv", dump).stdout
    ours = list(csv.DictReader(io.StringIO(text)))
    theirs = table(dump.with_suffix(".csv"), ",")
    assert len(ours) == len(theirs) >= 150
    assert [row["ring"] == "kernel" for row in ours] == [row["Kern_mode"] == "1" for row in theirs]
    for pair in TOOLKIT_NAMES[kind].split():
        their_name, our_name = pair.rsplit(":", 1)
        # The toolkit shows some stale values, and we show none; but nothing that it hides.
        valid = [(a[our_name], b[their_name]) for a, b in zip(ours, theirs) if a[our_name]]
        spelt = [b.replace(" ", "").replace("Reserved-6", "32") for _, b in valid]
        assert valid and [a for a, _ in valid] == spelt, our_name
