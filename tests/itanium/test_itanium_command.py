"""The Itanium models through the command."""

import pytest
from command import BUILD, run, tally, tally_json


def plan(model, events, *options):
    return tally_json("plan", "--pmu", model, "-e", events, "--as-given", *options)


def test_a_fine_inverted_range():
    options = ["--irange", "0x400000000019c650-0x400000000019cab0", "--set", "irange.invert=1"]
    [only] = plan("itanium2", "IA64_INST_RETIRED:u", *options)["passes"]
    irange = only["irange"]
    assert (irange["slack_before"], irange["slack_after"], irange["fine"]) == (16, 16, True)
    assert only["drange"] is None
    assert only["registers"]["pmc8"] == "0xffffffff3ffffffe"
    assert only["registers"]["ibr4"] == "0x400000000019cab0"


def test_a_conflict_names_its_events_and_its_rule():
    document = plan("montecito", "LOADS_RETIRED,CPU_OP_CYCLES_ALL,STORES_RETIRED")
    assert not document["fits"] and len(document["passes"]) == 2
    assert document["conflict"]["events"] == ["LOADS_RETIRED", "STORES_RETIRED"]
    assert "L1D" in document["conflict"]["reason"]


def test_decode_gives_back_the_settings():
    settings = (
        "irange=0x4000-0x4100,drange=0x600-0x700,opcm0.units=MF,opcm0.match=0x5,opcm0.mask=0xf0,"
        "dear.mode=cache,dear.umask=0x3,iear.mode=tlb,iear.umask=0x2,ipear.delay=9,system=1"
    )
    [only] = plan("montecito", "DATA_EAR_EVENTS:k", "--set", settings)["passes"]
    registers = [f"{name}={value}" for name, value in only["registers"].items()]
    document = tally_json("decode", "--pmu", "montecito", *registers)
    assert [event["name"] for event in document["events"]] == ["DATA_EAR_CACHE_LAT32:k"]
    assert document["settings"] == settings
    assert document["warnings"] == []


@pytest.mark.parametrize(
    "registers, words",
    [
        (["pmc4=0xcd28"], "no leader from L1D set 3"),
        (["pmc4=0xff28"], "no event with code 0xff"),
        (["pmc5=0xb428"], "cannot use counter 5"),
        (["pmc4=0x122a"], "differs in the bits 0x2"),
        (["pmc11=0x88", "pmc12=0x3f08"], "shuts out the branch trace"),
        (["dbr0=0x100", "dbr1=0x8fffffffffffff0", "dbr3=0x8ffffffffffffff"], "leave out 0x1-0x100"),
        (["dbr1=0x8ffffffffffff0f"], "has gaps"),
    ],
)
def test_decode_warns_of_what_no_plan_would_write(registers, words):
    warnings = tally_json("decode", "--pmu", "itanium2", *registers)["warnings"]
    assert any(words in warning for warning in warnings), warnings


@pytest.mark.parametrize(
    "options, words",
    [
        (["-e", "CPU_CYCLES", "--drange", "0x10-0x20"], "cannot be limited by a data range"),
        (["-e", "LOADS_RETIRED", "--irange", "0x18-0x20"], "not aligned"),
        (["-e", "LOADS_RETIRED", "--set", "dear.mode=alat"], "one of cache,tlb"),
        (["-e", "LOADS_RETIRED", "--linux"], "no perf_event driver"),
    ],
)
def test_bad_input_is_misuse(options, words):
    assert words in tally("plan", "--pmu", "merced", *options, status=2).stderr


def test_the_example():
    output = run(BUILD / "examples/itanium").stdout
    assert "DATA_EAR_TLB_VHPT\n" in output and output.endswith("slack: 64 bytes\n")


def test_a_function_goes_by_its_mangled_or_its_readable_name(tmp_path):
    source = """namespace app {
        struct point { int x; int operator-(point); };
        int point::operator-(point other) { return x - other.x; }
        void work(int) {}
        void work(long) {}
        int table[100];
    }
    int main() {}"""
    program = tmp_path / "program"
    run("c++", "-xc++", "-", "-o", program, input=source)

    def range_of(name):
        (only,) = plan("itanium2", "LOADS_RETIRED", "--drange", name, program)["passes"]
        return int(only["drange"]["start"], 16), int(only["drange"]["end"], 16)

    start, end = range_of("app::table")
    assert end - start == 400 and range_of("_ZN3app5tableE") == (start, end)
    assert range_of("app::work(long)") == range_of("_ZN3app4workEl") != range_of("app::work(int)")
    assert range_of("app::point::operator-") == range_of("_ZN3app5pointmiES0_")
    done = tally("plan", "--pmu=itanium2", "-e", "loads", "--drange=app::work", program, status=2)
    assert "give its parameter list" in done.stderr
