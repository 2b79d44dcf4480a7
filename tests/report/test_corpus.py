"""Other people's recordings, against what perf makes of them."""

import csv

import pytest
from command import corpus
from reports import folded, pprof, report, table

FOLDERS = ["perf-data", "reference/ibs/synthetic"]


def expected(folder, name):
    with corpus(folder, name).open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    files = sorted({row["file"] for row in rows})
    assert files
    return [(corpus(folder, f), [row for row in rows if row["file"] == f]) for f in files]


@pytest.mark.parametrize("folder", FOLDERS)
def test_samples_and_periods_by_event(folder):
    for path, rows in expected(folder, "expected.tsv"):
        found = report("--by", "event", path)["rows"]
        assert {row["event"]: (row["samples"], row["period"]) for row in found} == {
            row["event"]: (int(row["samples"]), int(row["period_sum"])) for row in rows
        }, path


@pytest.mark.parametrize("folder", FOLDERS)
def test_samples_by_dso(folder):
    for path, rows in expected(folder, "by-dso.tsv"):
        wanted = {(row["event"], row["dso"]): int(row["samples"]) for row in rows}
        assert table("event,dso", path) == wanted, path
        assert table("event,dso", "-", input=path.read_bytes(), text=False) == wanted, path


def test_every_view_of_stacks_keeps_every_sample():
    for path, rows in expected("perf-data", "expected.tsv"):
        samples = sum(int(row["samples"]) for row in rows)
        assert sum(folded("--weight", "samples", path).values()) == samples, path
        assert sum(row["self_samples"] for row in report("--tree", path)["rows"]) == samples, path
        assert sum(sum(values[::2]) for _, values, _ in pprof(path)[1]) == samples, path


def test_real_branch_history():
    rows = report("--branches", "--by", "dso", corpus("perf-data", "perf.data.branch-4.14"))["rows"]
    assert {row["dso"]: (row["branches"], row["mispredicted"]) for row in rows} == {
        "[kernel.kallsyms]": (323, 17),
        "ld-2.23.so": (62, 3),
        "libc-2.23.so": (2, 1),
    }
