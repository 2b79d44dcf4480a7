"""What compare makes of repeatable runs."""

import json
import os
import re

import pytest
import results
from command import ROOT, TALLY, run, tally, tally_json
from machine import needs
from repeating import SCENES, Stat

pytestmark = needs("x86-64-v3")
GATE = ("--fail-above", "0%")


def edited(result, path, change):
    document = json.loads(result.path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


def elsewhere(document):
    document["host"] = "other"
    document["processor"] = {"id": "GenuineIntel-6-8F-8", "model": "Xeon", "features": "avx512f"}


@pytest.fixture
def pair(tmp_path):
    """Two runs, of which the second has two more instructions."""
    return lambda **more: [Stat(tmp_path / f"{turns}.json", SCENES, "work", turns, **more)
                           for turns in (1000000, 1000001)]


def test_single_runs_from_different_hosts_compare_exactly(pair, tmp_path):
    a, b = pair()
    document = tally_json("compare", *GATE, a.path, edited(b, tmp_path / "b.json", elsewhere),
                          status=1)
    (row,) = [row for row in document["events"] if row["name"] == "instructions"]
    assert (row["low"], row["high"], row["verdict"]) == (2, 2, "higher")
    assert document["repeatable"] and not document["notes"]


@pytest.mark.parametrize("how", ["real", "disturbed", "moved"])
def test_other_single_runs_get_no_verdict_on_a_tiny_difference(pair, tmp_path, how):
    a, b = pair(options=["--backend", "soft"] if how == "real" else ["--repeatable"])

    def change(document):
        if how == "disturbed":
            document.update(repeatable=False, disturbances=["threads"])
        for circumstance in document["circumstances"] if how == "moved" else []:
            circumstance["value"] += "0"

    document = tally_json("compare", *GATE, a.path, edited(b, tmp_path / "b.json", change),
                          status=2)
    assert (document["events"][0]["verdict"], document["gate"]) == ("noise", "undecided")
    assert {"real": "", "disturbed": "B was not repeatable, as it met threads",
            "moved": "ld.so.cache differs"}[how] in " ".join(document["notes"])


def test_another_environment_is_named_and_its_values_are_not_kept(pair, tmp_path):
    a, _ = pair()
    b = Stat(tmp_path / "b.json", SCENES, "work", options=["--repeatable", "--env", "KEY=hush"])
    assert "size of the environment differs" in tally("compare", a.path, b.path).stdout
    assert "hush" not in b.path.read_text()


def test_real_and_virtual_machines_are_not_compared(pair, tmp_path):
    a, b = pair()
    newer = edited(b, tmp_path / "newer.json", lambda own: own.update(machine="tally-x86-64-v3-9"))
    real = Stat(tmp_path / "real.json", SCENES, "work", options=["--backend", "soft"])
    for other in (newer, real.path):
        assert "unlike machines" in tally("compare", *GATE, a.path, other, status=2).stderr


def test_a_library_that_differs_is_named(tmp_path):
    results = []
    for side, value in enumerate([1, 2]):
        folder = tmp_path / str(side)
        folder.mkdir()
        run("cc", "-shared", "-Wl,--build-id", "-o", folder / f"libextra.so.{value}", "-xc", "-",
            input=f"int extra = {value};")
        results.append(Stat(folder / "counts.json", SCENES, "work", options=[
            "--repeatable", "--env", f"LD_PRELOAD={folder}/libextra.so.{value}"]).path)
    (library,) = tally_json("compare", *results)["libraries"]
    assert library["name"] == "libextra.so.1" and library["a"] != library["b"]
    for form in ("table", "markdown"):
        assert "libextra.so.1 differs" in tally("compare", "--format", form, *results).stdout


def test_commands_need_one_round():
    done = tally("compare", "--repeatable", "--format", "json", *GATE, f"{SCENES} work 1000",
                 f"{SCENES} work 1001", status=1)
    document = json.loads(done.stdout)
    (row,) = document["events"]
    assert (row["a"]["runs"], row["low"], row["high"]) == (1, 2, 2)
    assert [function["difference"] for function in document["functions"]] == [2]
    assert done.stderr.count("not secret") == 1


def test_commands_that_are_not_repeatable_take_more():
    document = tally_json("compare", "--repeatable", "--no-functions", *[f"{SCENES} spins 1"] * 2)
    assert document["events"][0]["a"]["runs"] > 1 and not document["repeatable"]


def test_a_baseline_needs_one_run_of_the_command(tmp_path):
    baseline = Stat(tmp_path / "baseline.json", SCENES, "announced", 1000,
                    events="instructions,branches")
    done = tally("compare", "--repeatable", "--format", "json", "--show-output", *GATE,
                 baseline.path, f"{SCENES} announced 1001", status=1)
    rows = json.loads(done.stdout)["events"]
    assert [(row["low"], row["high"]) for row in rows] == [(2, 2), (1, 1)]
    assert done.stderr.count("at work") == 1
    real = Stat(tmp_path / "real.json", "true", options=["--backend", "soft"])
    assert "not counted" in tally("compare", "--repeatable", real.path, "true", status=2).stderr
    assert "status 1" in tally("compare", "--repeatable", baseline.path, "false", status=1).stderr


@pytest.mark.parametrize("saved, scene", [(0, "self-timed"), (1, "self-timed"), (2, "self-timed"),
                                          (2, "calibrated")])
def test_a_command_that_times_itself_passes_no_gate(tmp_path, saved, scene):
    """Each turn of B is twice the work, and yet it counts no more."""
    operands = [Stat(tmp_path / f"{turns}.json", SCENES, scene, turns).path
                if side < saved else f"{SCENES} {scene} {turns}"
                for side, turns in enumerate([10000, 20000])]
    done = tally("compare", "--repeatable", "--fail-above", "5%", "--format", "json", *operands,
                 status=2)
    assert json.loads(done.stdout)["gate"] == "undecided"
    assert ("--repeatable A.json" if saved == 2 else "fixed number of iterations") in done.stderr


def test_a_command_that_only_looks_at_the_clock_is_judged(tmp_path):
    baseline = Stat(tmp_path / "baseline.json", SCENES, "stamped", 2000).path
    for a in (baseline, f"{SCENES} stamped 2000"):
        tally("compare", "--repeatable", *GATE, a, f"{SCENES} stamped 1999")
        tally("compare", "--repeatable", *GATE, a, f"{SCENES} stamped 2001", status=1)


def test_saved_results_of_python_pass_although_it_reads_the_clock(tmp_path):
    a, b = (Stat(tmp_path / f"{size}.json", "/usr/bin/python3", "-c",
                 f"import json; json.dumps(list(range({size})))", cwd="/") for size in (9000, 8000))
    assert b.document["clock_reads"] > 50
    assert "lower" in tally("compare", *GATE, a.path, b.path).stdout


def test_a_process_id_that_was_asked_for_rules_out_a_tiny_verdict(tmp_path):
    a, b = (Stat(tmp_path / f"{turns}.json", "sh", "-c", f": $$; {SCENES} work {turns}")
            for turns in (1000, 1001))
    assert "its process id" in tally("compare", *GATE, a.path, b.path, status=2).stdout


@pytest.mark.parametrize("turns, status", [(20000000, 0), (20400000, 1)])
def test_the_workflow_for_ci_works_as_printed(tmp_path, turns, status):
    page = (ROOT / "docs/manual/compare.md").read_text()
    steps = [re.search(rf"{start}\n(.*?)```", page, re.S)[1] for start in ("```sh", r"run: \|")]
    env = {"PATH": f"{TALLY.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary"}
    for script, own, expected in zip(steps, (20000000, turns), (0, status)):
        (tmp_path / "app").write_text(f"#!/bin/sh\nexec {SCENES} work {own}\n")
        (tmp_path / "app").chmod(0o755)
        run("sh", "-ec", script, cwd=tmp_path, env=env, status=expected)
    assert (tmp_path / "summary").read_text().startswith("**Failed" if status else "**Passed")


def test_the_name_of_a_baseline_brings_no_shell_into_the_command(tmp_path):
    baseline = Stat(tmp_path / "base (1).json", SCENES, "work", 1000)
    document = tally_json("compare", "--repeatable", *GATE, baseline.path, f"{SCENES} work 1000")
    assert document["events"][0]["verdict"] == "same"


@pytest.mark.usefixtures("unsanitized")  # the sanitizer reads /proc
def test_the_regions_of_a_baseline_are_held_against_those_of_a_command(tmp_path):
    baseline = Stat(tmp_path / "a.json", results.SCENES, "spinning", 1)
    document = tally_json("compare", "--repeatable", *GATE, baseline.path,
                          f"{results.SCENES} spinning 8", status=1)
    rows = {region["name"]: region["events"][0] for region in document["regions"]}
    assert (rows["inner"]["difference"], rows["inner"]["regression"]) == (3 * 7 * 2, True)
    assert rows["empty"]["verdict"] == "same"
