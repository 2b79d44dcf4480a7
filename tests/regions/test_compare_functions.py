"""The functions that compare lists for a difference."""

import csv

import pytest
from built import compiled
from command import tally, tally_json
from machine import needs

pytestmark = needs("x86-64")

SOURCE = """#include <stdio.h>
static volatile unsigned sink;
#define LOOP(name) __attribute__((noinline)) void name(unsigned n) { while (n--) sink = n; }
LOOP(grows) LOOP(shrinks) LOOP(steady)
int main(int argc, char **argv)
{
    grows(100000 + 50000 * NEW);
    shrinks(100000 - 10000 * NEW);
    steady(100000);
    /* Fails at its third run, which is the one after the rounds. */
    FILE *runs = argc > 1 ? fopen(argv[1], "a") : NULL;
    return runs && fputc('x', runs) && ftell(runs) == 3;
}
"""
GATE = ["-q", "--backend=soft", "-e", "stores", "--fail-above", "1%"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return [
        compiled(folder, name, SOURCE, f"-DNEW={new}") for new, name in enumerate(["old", "new"])
    ]


def test_a_failed_gate_names_the_functions(programs):
    document = tally_json("compare", *GATE, *programs, status=1)
    keys = ["event", "dso", "symbol", "a", "b", "difference"]
    assert [[row[key] for key in keys] for row in document["functions"][:2]] == [
        ["stores", "new", "grows", 100000, 150000, 50000],
        ["stores", "new", "shrinks", 100000, 90000, -10000],
    ]
    assert "steady" not in [row["symbol"] for row in document["functions"]]


def test_every_format_has_them(programs):
    def printed(name):
        return tally("compare", *GATE, "--format", name, *programs, status=1).stdout

    assert "+50,000" in next(line for line in printed("table").splitlines() if "grows" in line)
    markdown = printed("markdown")
    assert "| 100,000 | 150,000 | `new` | `grows` |" in markdown
    assert "\nIn the list of functions, old in A is taken for new in B.\n" in markdown
    whole, first, *_ = csv.DictReader(printed("csv").splitlines())
    assert (whole["kind"], whole["symbol"], None in whole) == ("event", "", False)
    keys = ["kind", "event", "symbol", "b_mean", "difference", "source"]
    assert [first[key] for key in keys] == [
        "function",
        "stores",
        "grows",
        "150000",
        "50000",
        "soft",
    ]


def test_irange_narrows_the_counts_and_the_functions(programs):
    document = tally_json("compare", *GATE, "--irange", "shrinks", *programs)
    assert document["events"][0]["difference"] == -10000
    assert [row["symbol"] for row in document["functions"]] == ["shrinks"]
    assert "functions" not in tally_json("compare", *GATE, "--irange", "steady", *programs)


def test_the_extra_run_changes_no_verdict(programs, tmp_path):
    commands = [f"{program} {tmp_path / program.name}" for program in programs]
    document = tally_json("compare", *GATE, "-w0", "-r2", *commands, status=1)
    assert "functions" not in document and "exited with status 1" in document["notes"][0]
    for program in programs:
        (tmp_path / program.name).unlink()
    tally("compare", *GATE, "-w0", "-r2", "--no-functions", *commands, status=1)
    assert (tmp_path / "old").read_text() == "xx"


def test_a_derived_event_hides_no_other(programs):
    events = ["--backend=soft", "-e", "PAPI_L1_DCA,stores/name=mine/"]
    document = tally_json("compare", "-q", "-r2", *events, *programs)
    assert {row["event"] for row in document["functions"]} == {"mine"}
    assert "PAPI_L1_DCA" in document["notes"][0]
