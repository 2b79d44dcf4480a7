"""tally decode --pmu ibs, and tally list --pmu ibs."""

import pytest
from command import tally, tally_json

FAM10H = ["--pmu", "ibs", "--set", "family=0x10", "--set", "model=2"]
ZEN4 = ["--pmu", "IBS", "--set", "family=25", "--set", "model=17"]


def derived(document):
    return {event["code"] or event["name"]: event["value"] for event in document["derived"]}


def test_an_op_gives_the_events_that_it_counts_towards():
    document = tally_json("decode", *FAM10H, "data=0x440005", "data2=0x13", "data3=0x81")
    assert document["derived"][0] == {"code": "0xf100", "name": "IBS_OP_ALL", "value": 1}
    assert derived(document) == {
        **{"0xf100": 1, "0xf101": 68, "0xf102": 5, "0xf200": 1, "0xf201": 1, "0xf206": 1},
        **{"0xf219": 0, "0xf241": 1, "0xf246": 1, "0xf24c": 0},
    }
    assert document["fields"]["DataSrc"] == 3 and "IbsOpRip" not in document["fields"]


def test_a_fetch_on_zen_has_named_events_and_no_stale_field():
    document = tally_json("decode", *ZEN4, "fetch_ctl=0x1400000500000000", "fetch_physaddr=0x1000")
    assert derived(document)["IBS_FETCH_OP_CACHE_MISSES"] == 1
    assert "IBS_FETCH_L2_MISSES" not in derived(document)
    assert document["fields"]["L2Miss"] is None and document["fields"]["IbsFetchPhysAd"] is None
    assert document["invalid"]["L2Miss"] == {"bits": "0x1", "reason": "not set by this sample"}


def test_vanished_events_reserved_bits_and_void_samples_are_named():
    document = tally_json("decode", *ZEN4, "data=0x4100000000")
    assert document["derived"] == []
    assert {e["name"]: e["value"] for e in document["absent"]}["IBS_OP_RESYNC"] is None
    assert document["warnings"] == [
        "data: bits 0x100000000 are reserved on Zen 4, and ignored",
        "this sample counts towards no event: the op's address is not known",
    ]


def test_values_may_be_pasted_from_a_dump_or_a_manual():
    clean = tally_json("decode", *ZEN4, "data3=0x6800000081")
    typed = ["--pmu", "ibs", "--set", "Family = 19h, model=11H", " DATA3 = 0000006800000081 "]
    assert tally_json("decode", *typed) == clean and clean["fields"]["DcMissLat"] == 104


def test_table_and_csv_show_the_same():
    assert "DcMissLat 104 cycles" in " ".join(
        tally("decode", *ZEN4, "data3=0x6800000081").stdout.split()
    )
    lines = tally("decode", *ZEN4, "--format", "csv", "data3=0x6800000081").stdout.splitlines()
    assert "derived,,IBS_OP_DC_LOAD_LAT,104,0xf219" in lines
    assert "field,data3,DcL1TlbMiss,,not set by this sample" in lines


def test_a_guess_is_said_to_be_one():
    done = tally("decode", "--pmu", "ibs", "--set", "family=0x19", "data=1")
    assert "assuming Zen 3" in done.stderr


def test_a_generation_goes_by_name_and_a_padded_value_is_hex():
    named = tally("decode", "--pmu", "ibs", "--set", "family=zen4", "data3=00000081")
    assert (named.stdout, named.stderr) == (tally("decode", *ZEN4, "data3=0x81").stdout, "")


@pytest.mark.parametrize(
    "words, message",
    [
        (["--pmu", "ibs", "data=1"], "--set family="),
        (["--pmu", "ibs", "--set", "family=6", "data=1"], "has no IBS"),
        (["--pmu", "ibs", "--set", "family=0x100000010", "data=1"], "32 bits"),
        ([*ZEN4, "--set", "stepping=1", "data=1"], "no setting 'stepping'; there are family"),
        (ZEN4, "give the registers"),
        ([*ZEN4, "data5=1"], "no register 'data5'"),
        ([*ZEN4, "data=1", "data=2"], "twice"),
        ([*ZEN4, "data"], "expected NAME=VALUE"),
        ([*ZEN4, "data=0x10000000000000000"], "64 bits"),
        ([*ZEN4, "data=1", "fetch_ctl=1"], "one sample at a time"),
    ],
)
def test_misuse_is_explained(words, message):
    done = tally("decode", *words, status=2)
    assert message in done.stderr and not done.stdout


def test_counting_points_to_sampling():
    assert "IBS takes samples and counts nothing" in tally("stat", "-e", "ibs_op,cs", "true").stderr


def test_the_list_explains_each_event_and_says_where_it_exists():
    events = tally_json("list", "--pmu", "ibs")["events"]
    assert sum(bool(event["code"]) for event in events) == 64
    assert all(event["description"] and event["formula"] for event in events)
    supports = {event["name"]: event["supports"] for event in events}
    assert "fam10h" in supports["IBS_OP_RESYNC"] and "zen" not in str(supports["IBS_OP_RESYNC"])
    assert "zen4" in supports["IBS_FETCH_OP_CACHE_MISSES"]
    assert "Fetches that needed a page walk" in tally("list", "--pmu", "ibs").stdout
