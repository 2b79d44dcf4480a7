"""Unchanged programs that open their own counters, on loops of known make-up; see work.h."""

import csv
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command import BUILD, TALLY, run
from machine import need_program, need_working_papi, needs
from recorded import wait_until

pytestmark = needs("x86-64")
HERE = BUILD / "tests/serve"
SERVED = [TALLY, "run", "--backend", "soft", "--"]
TURNS = 1_000_000


def rows_of(output):
    return [row for row in csv.reader(output.read_text().splitlines()) if len(row) > 3]


def perf_stat(tmp_path, options, *arguments, under=(), **more):
    perf = need_program("perf", "linux-perf")
    output = tmp_path / "perf.csv"
    run(*under, *SERVED, perf, "stat", "-x,", "-o", output, *options, HERE / "loop", *arguments,
        **more)
    return rows_of(output)


def counts(rows):
    return {row[2].split(":")[0]: float(row[0]) for row in rows if row[0][0].isdigit()}


def growth(tmp_path, options, **more):
    """Both runs take arguments of one length, so they differ in the loop alone."""
    short, long = (counts(perf_stat(tmp_path, options, n * TURNS, **more)) for n in (1, 2))
    return {name: long[name] - short[name] for name in long}


def test_perf_stat_with_its_default_events(tmp_path):
    grown = growth(tmp_path, [])
    assert (grown["instructions"], grown["branches"]) == (4 * TURNS, TURNS)
    assert grown["cycles"] == pytest.approx(4 * TURNS, rel=0.01)
    assert abs(grown["branch-misses"]) < 100 and "task-clock" in grown


def test_perf_stat_where_the_kernel_forbids_the_call(tmp_path):
    events = "instructions,{branches,L1-dcache-loads}"
    grown = growth(tmp_path, ["-e", events], under=[HERE / "forbid"])
    assert grown == {"instructions": 4 * TURNS, "branches": TURNS, "L1-dcache-loads": TURNS}


@pytest.mark.parametrize("events", ["instructions,page-faults", "page-faults,instructions"])
def test_perf_stat_with_a_mixed_group(tmp_path, events):
    rows = perf_stat(tmp_path, ["-e", f"{{{events},branches}}"], TURNS)
    found = counts(rows)
    assert 0 < found["instructions"] - 4 * TURNS < 400_000
    assert 0 < found["branches"] - TURNS < 100_000
    assert found["page-faults"] > 20 and {row[4] for row in rows} == {"100.00"}


def test_perf_stat_repeats(tmp_path):
    once = counts(perf_stat(tmp_path, ["-e", "instructions"], TURNS))
    (row,) = perf_stat(tmp_path, ["-r", 3, "-e", "instructions"], TURNS)
    assert (float(row[0]), row[3]) == (once["instructions"], "0.00%")


def test_perf_stats_intervals_add_up_over_children(tmp_path):
    whole = counts(perf_stat(tmp_path, ["-e", "branches"], TURNS, 1, input="xxx"))
    output = tmp_path / "perf.csv"
    output.write_text("")

    def parts():
        return [int(row[1]) for row in rows_of(output) if row[1].isdigit()]

    reader, writer = os.pipe()
    with ThreadPoolExecutor() as pool, open(reader), open(writer, "wb", 0) as go:
        options = ["-I", 100, "-e", "branches"]
        running = pool.submit(perf_stat, tmp_path, options, TURNS, 1, stdin=reader)
        for children in 1, 2, 3:
            wait_until(lambda: sum(parts()) >= children * TURNS)
            go.write(b"x")
        running.result()
    assert len(parts()) >= 3 and sum(parts()) == whole["branches"] > 3 * TURNS


def test_perf_stat_marks_what_is_not_served(tmp_path):
    rows = perf_stat(tmp_path, ["-e", "r00c0,ref-cycles,instructions:k,instructions:u"], 1)
    assert [row[0] for row in rows[:3]] == ["<not supported>"] * 3 and int(rows[3][0]) > 50_000


@pytest.mark.usefixtures("unsanitized")
def test_tally_attaches_to_a_process_of_the_same_run(tmp_path):
    stat = f"{TALLY} stat --format json -o counts.json -e fp-multiply"
    script = f"""(read line < go; exec {HERE}/loop {TURNS} > done) &
        {stat} -p $! -- sh -c 'echo > go; cat done' || kill $!"""
    run("mkfifo", "go", "done", cwd=tmp_path)
    run(*SERVED, "sh", "-c", script, cwd=tmp_path)
    assert json.loads((tmp_path / "counts.json").read_text())["events"][0]["value"] == TURNS


def papi_growth(*command, **options):
    description, _, *lines = run(*command, **options).stdout.splitlines()
    short, long = ([int(word) for word in line.split()] for line in lines)
    return description, [b - a for a, b in zip(short, long)]


@pytest.fixture(scope="module")
def papi(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papi")
    source = Path(__file__).with_name("papi_client.c")
    run("cc", "-O1", source, "-lpapi", "-o", folder / "shared")
    run("cc", "-O1", source, "-l:libpapi.a", "-lpfm", "-o", folder / "static")
    return folder


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize(
    "linked, events",
    [
        ("shared", ["perf::INSTRUCTIONS", "perf::BRANCHES", "perf::L1-DCACHE-LOADS"]),
        ("static", ["PAPI_TOT_INS", "PAPI_BR_INS", "PAPI_L1_DCA"]),
    ],
)
def test_debians_own_libpapi(papi, linked, events, threads):
    need_working_papi()
    command = ["env", "-u", "LD_LIBRARY_PATH", papi / linked, threads, *events]
    description, grown = papi_growth(*SERVED, *command)
    turns = 100_000 * (threads + 1)
    assert "tally" not in description
    assert grown == pytest.approx([4 * turns, turns, turns], abs=100 * threads)


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("options", [[], ["--backend", "soft"]])
@pytest.mark.parametrize("threads", [2, -2])
def test_the_drop_in_inherits_or_counts_the_process(papi, options, threads):
    command = [papi / "shared", threads, "PAPI_FML_INS"]
    description, grown = papi_growth(TALLY, "run", *options, "--", *command)
    assert "tally" in description and grown == [300_000]


@pytest.mark.usefixtures("unsanitized")
def test_the_drop_in_attaches_to_a_child_that_is_stopped_before_it_has_run(tmp_path):
    source = Path(__file__).with_name("papi_attacher.c")
    run("cc", "-O1", "-D_GNU_SOURCE", source, "-lpapi", "-o", tmp_path / "attacher")
    assert run(*SERVED, tmp_path / "attacher").stdout.split() == ["1000"] * 20
