import json
import re
import shutil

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


@pytest.mark.parametrize(
    "argv",
    [
        ["report", "--html", "made.data"],
        ["record", "--html", "./app", "true"],
        ["stat", "-o", "./app", "true"],
        ["list", "-o", "made.data"],
    ],
    ids=lambda argv: argv[0],
)
def test_results_replace_no_program_and_no_recording(argv, tmp_path):
    Recording().save(tmp_path / "made.data")
    shutil.copy(shutil.which("true"), tmp_path / "app")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert "would be lost" in tally(*argv, status=2, cwd=tmp_path).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_missing_interpreter_is_named(tmp_path):
    script = tmp_path / "crlf.sh"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    assert "interpreter is missing" in tally("stat", script, status=127).stderr


def test_hex_without_its_prefix_is_never_taken_for_decimal():
    plan = ["plan", "--pmu", "itanium2", "-e", "loads", "--format", "csv", "--drange"]
    padded = tally(*plan, "0000000000601010-0000000000603450")
    assert padded.stdout == tally(*plan, "0x601010-0x603450").stdout
    decode = ["decode", "--pmu", "p6"]
    assert tally(*decode, "EVNTSEL0=00430079").stdout == tally(*decode, "EVNTSEL0=0x430079").stdout
    assert "hex number" in tally(*decode, "EVNTSEL0=430079", status=2).stderr


def test_a_misspelt_setting_is_refused_though_the_kernel_counts_alone():
    done = tally("stat", "--set", "drnage=0x10-0x20", "-e", "page-faults", "true", status=2)
    assert "no setting 'drnage'" in done.stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n", " # why\r"])
def test_a_continued_formula_reads_the_same_with_any_line_ending(tmp_path, ending):
    table = tmp_path / "own.tbl"
    table.write_bytes(f"event twice = 2\\{ending}* page-faults{ending}".encode())
    listed = tally("list", "--format", "csv", "twice", env={"TALLY_PATH": str(table)}).stdout
    assert ",2 * page-faults," in listed
