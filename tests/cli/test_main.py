import json
import re

import pytest
from command import BUILD, TALLY, run, tally
from perf_data import Recording


def test_version():
    assert tally("--version").stdout.startswith("tally 1.")


def test_no_verb_is_misuse():
    assert "usage: tally" in tally(status=2).stderr


def test_control_characters_stay_text():
    assert "\\x1b[2J" in tally("\x1b[2J", status=2).stderr


def test_nothing_is_loaded_from_the_current_folder():
    for file in [TALLY, *BUILD.glob("*.so"), *BUILD.glob("lib*/**/*.so*")]:
        for path in re.findall(r"path: \[(.*)\]", run("readelf", "-d", file).stdout):
            assert "" not in path.split(":"), file


@pytest.mark.parametrize(
    "argv",
    [
        ["stat", "-e", "page-faults", "true"],
        ["list", "page-faults"],
        ["doctor"],
        ["compare", "-r", "2", "true", "true"],
        ["plan", "--pmu", "p6", "-e", "cycles"],
        ["decode", "--pmu", "k7", "EVNTSEL0=0x4300c0"],
        ["report", "made.data"],
    ],
    ids=lambda argv: argv[0],
)
def test_the_ending_sets_the_format_unless_one_is_named(argv, tmp_path):
    recording = Recording()
    recording.sample(0x1000)
    recording.save(tmp_path / "made.data")
    verb, *rest = argv
    tally(verb, "-o", "out.JSON", *rest, cwd=tmp_path)
    assert json.loads((tmp_path / "out.JSON").read_text())["version"] == 1
    tally(verb, "--format", "csv", "-o", "out.JSON", *rest, cwd=tmp_path)
    assert re.match(r"[a-z_]+,", (tmp_path / "out.JSON").read_text())
