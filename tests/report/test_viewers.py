"""The callgrind and script formats, against the tools whose formats they are."""

import re
from collections import Counter

import pytest
from built import compiled, exact_profile, line_of
from command import run, tally
from machine import need_program, needs
from reports import report

pytestmark = needs("x86-64")

SOURCE = """static volatile unsigned sink;

__attribute__((noinline)) void leaf(void)
{
    for (unsigned i = 0; i < 3000; i++)
        sink = i; /* the store */
}

__attribute__((noinline)) void descend(int depth)
{
    leaf();
    if (depth)
        descend(depth - 1);
    sink = 0;
}

int main(int argc, char **argv)
{
    descend(9 * argc);
    leaf();
    return !argv;
}
"""
OWN = ["main", "descend", "leaf"]


@pytest.fixture(scope="module", params=["-pie", "-no-pie"])
def program(request, tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("viewers"), "app", SOURCE, request.param)


def sampled(program, *options):
    path = program.with_name("sampled.data")
    tally("record", "-q", "-c", "1009", "-o", path, *options, program)
    return path


def callgrind_annotate(path, *options):
    need_program("callgrind_annotate", "valgrind")
    tally("report", "--format", "callgrind", "-o", path.with_suffix(".out"), path)
    argv = [
        "callgrind_annotate",
        "--threshold=100",
        "--show-percs=no",
        *options,
        path.with_suffix(".out"),
    ]
    done = run(*argv)
    assert not done.stderr
    return done.stdout.replace(",", "")


def costs_in(text):
    rows = re.findall(r"^ *([\d.]+) +([\d.]+) +\S*app\.c:(\w+)", text, re.M)
    assert len(rows) == len(OWN)
    return {name: [int(n.replace(".", "0")) for n in counts] for *counts, name in rows}


@pytest.mark.parametrize("record", [exact_profile, sampled])
def test_callgrind_annotate_shows_the_reports_counts(program, record):
    path = record(program, "-g", "-e", "instructions,stores")
    document = report("--inclusive", path)
    for key, option in ("self_period", "no"), ("period", "yes"):
        ours = {name: [0, 0] for name in OWN}
        for row in document["rows"]:
            if row["symbol"] in OWN:
                ours[row["symbol"]][row["event"] == "stores"] = row[key]
        text = callgrind_annotate(path, "--auto=no", f"--inclusive={option}")
        assert costs_in(text) == ours
        totals = re.search(r"(\d+) +(\d+) +PROGRAM TOTALS", text).groups()
        assert list(map(int, totals)) == [event["period"] for event in document["events"]]


def test_callgrind_annotate_shows_lines_and_calls(program):
    text = callgrind_annotate(exact_profile(program, "-g", "-e", "stores"))
    assert re.search(
        r"33000 +" + re.escape(SOURCE.splitlines()[line_of(SOURCE, "the store") - 1].strip()), text
    )
    assert re.findall(r"app\.c:(\w+) \((\d+)x\)", text) == [
        *[("leaf", "10"), ("descend", "9")],
        *[("descend", "1"), ("leaf", "1")],
    ]


@pytest.mark.parametrize("options", [[], ["-g"]])
@pytest.mark.parametrize("events", ["instructions", "instructions,stores"])
def test_script_is_perf_scripts_text(program, events, options):
    need_program("perf", "linux-perf")
    path = sampled(program, "-e", events, *options)

    def comparable(text):
        """The two choose differently among the names of the loader's and libc's code."""
        return re.sub(r"\S+ (\(\S+\.so\.\d\))$", r"\1", text, flags=re.M).splitlines()

    ours = tally("report", "--format", "script", path).stdout
    assert ours.count(" leaf+0x") > 50
    assert comparable(ours) == comparable(run("perf", "script", "-i", path).stdout)


def test_script_takes_filters_but_no_keys(program):
    path = sampled(program, "-e", "instructions")
    lines = tally("report", "--format=script", "--symbol=leaf", path).stdout.splitlines()
    assert lines and all(" leaf+0x" in line for line in lines)
    assert "do not apply" in tally("report", "--format=script", "--by=dso", path, status=2).stderr


def test_script_has_the_stacks_of_an_exact_call_graph(program):
    path = exact_profile(program, "-g", "-e", "stores")
    stacks = Counter()
    for sample in tally("report", "--format=script", path).stdout.strip().split("\n\n"):
        names = re.findall(r"^\t *\w+ ([^+ ]+)", sample, re.M)
        stacks[";".join(["app", *reversed(names)])] += int(re.search(r"(\d+) stores:", sample)[1])
    folded = Counter()
    for line in tally("report", "--format=folded", path).stdout.splitlines():
        stack, count = re.sub(r"\[[^;]*\]", "[unknown]", line).split()
        folded[stack] += int(count)
    assert stacks == folded


def test_frames_chooses_among_the_stacks_of_an_exact_call_graph(program):
    path = exact_profile(program, "-g", "-e", "stores")
    whole = {row["symbol"]: row["period"] for row in report("--inclusive", path)["rows"]}
    rows = report("--frames", "main,descend", path)["rows"]
    assert {row["symbol"]: row["period"] for row in rows} == {
        "descend": whole["descend"],
        "main": whole["main"] - whole["descend"],
    }
    for words in ["--calls"], ["--format=callgrind"], ["--by=line"]:
        assert "exact profile" in tally("report", "--frames=main", *words, path, status=2).stderr


def test_callgrind_has_the_calls_whichever_event_is_chosen(program):
    path = exact_profile(program, "-g", "-e", "instructions,stores")
    assert "\ncalls=10 " in tally("report", "--format=callgrind", "-e", "stores", path).stdout


NAMESAKES = """static volatile unsigned sink;
__attribute__((noinline)) void inner(void) __asm__("_Z4samev.isra.0");
__attribute__((noinline)) void outer(void) __asm__("_Z4samev");
void inner(void) { for (unsigned i = 0; i < 3000; i++) sink = i; }
__attribute__((noinline)) void between(void) { inner(); sink = 0; }
void outer(void) { between(); sink = 0; }
int main(void) { outer(); between(); return 0; }
"""


def test_callgrind_counts_a_name_once_if_its_symbols_nest(tmp_path):
    path = exact_profile(compiled(tmp_path, "app", NAMESAKES), "-g", "-e", "stores")
    text = callgrind_annotate(path, "--auto=no", "--inclusive=yes")
    (row,) = (row for row in report("--inclusive", path)["rows"] if row["symbol"] == "same")
    assert 6000 < int(re.search(r"(\d+) +\S*app\.c:same", text)[1]) == row["period"] < 6010
