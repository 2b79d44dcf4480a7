"""What each release wrote can still be read, whole. The folders here never change."""

import json
from pathlib import Path

import pytest
from command import tally, tally_json

pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("[0-9]*")))


def values(sheet, key):
    return {event["name"]: event[key] for event in sheet["events"]}


def test_a_result_of_stat(folder):
    stored = json.loads((folder / "stat.json").read_text())
    compared = tally_json("compare", folder / "stat.json", folder / "stat.json")
    for event, row in zip(stored["events"], compared["events"], strict=True):
        assert (row["a"]["mean"], row["a"]["stddev"]) == (event["value"], event["stddev"])


def test_regions(folder):
    stored = json.loads((folder / "regions.json").read_text())
    merged = tally_json("merge", folder / "regions.json")
    for region, row in zip(stored["regions"], merged["regions"], strict=True):
        assert (row["name"], row["calls"]) == (region["name"], region["calls"])
        assert values(row, "total") == values(region, "value")


def test_a_recording(folder):
    rows = tally_json("report", "--by", "dso", folder / "samples.data")["rows"]
    found = {row["dso"]: (row["samples"], row["period"]) for row in rows}
    assert found == {"ld-linux-x86-64.so.2": (6, 30), "libc.so.6": (3, 15)}


def test_a_table(folder):
    env = {"TALLY_PATH": folder / "table.tbl"}
    done = tally("stat", "--format", "json", "-M", "mine", "true", env=env)
    assert json.loads(done.stderr)["metrics"][0]["value"] == 3
