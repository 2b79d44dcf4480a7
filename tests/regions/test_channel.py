"""Under tally stat, the regions that have ended are kept however their process ends."""

import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command import BUILD, run, tally
from region_scenes import about, stat
from results import SCENES, event_in, named

FOLDERS = Path("/dev/shm")


def folders_of(pid):
    return list(FOLDERS.glob(f"tally-regions-*-{pid}-*"))


def stat_to_file(tmp_path, *command):
    path = tmp_path / "stat.json"
    words = ["--format=json", "-o", path, "-e", "page-faults"]
    done = tally("stat", *words, "--", *command)
    return json.loads(path.read_text()), done


@pytest.mark.parametrize("how", ["_exit", "exec", "kill", "term"])
def test_ended_regions_outlive_their_process(tmp_path, how):
    document, _ = stat_to_file(tmp_path, "sh", "-c", f"{SCENES} dies {how}; {SCENES} dies {how}; :")
    assert named(document["regions"], "done")["calls"] == 2
    assert event_in(document, "done", "page-faults")["value"] == about(200)
    assert [r["name"] for r in document["regions"]] == ["done", "next"][: 1 + (how == "exec")]
    (warning,) = document["warnings"]
    assert "'open'" in warning and "not included" in warning


def test_sums_are_whole_wherever_the_process_is_killed():
    for _ in range(10):
        document = stat("-e", "page-faults,minor-faults", SCENES, "killed_at_work")
        busy = named(document["regions"], "busy")
        (value,) = {event[key] for event in busy["events"] for key in ("value", "exclusive")}
        assert value >= busy["calls"] > 0


def test_stat_evaluates_metrics_that_only_the_program_knows(tmp_path):
    (tmp_path / "own.tbl").write_text("metric twice [faults] = 2 * page-faults\n")
    env = [f"TALLY_PATH={tmp_path}", "TALLY_METRICS=twice,nonsense"]
    document, _ = stat_to_file(tmp_path, "env", *env, SCENES, "dies", "_exit")
    twice, nonsense = document["regions"][0]["metrics"]
    assert twice["value"] == 2 * event_in(document, "done", "page-faults")["value"]
    assert twice["unit"] == "faults" and nonsense["value"] is None


def test_a_child_without_fork_handlers_keeps_out_of_its_parents_totals():
    document = stat("-e", "page-faults", SCENES, "raw_fork")
    assert [(r["name"], r["calls"]) for r in document["regions"]] == [("parent", 2), ("child", 1)]
    assert len({region["threads"][0]["pid"] for region in document["regions"]}) == 2


def test_the_file_grows_with_the_names(tmp_path):
    document, _ = stat_to_file(tmp_path, SCENES, "many_names", "3000")
    assert [region["name"] for region in document["regions"]] == [f"name {i}" for i in range(3000)]


def test_a_file_that_cannot_grow_harms_nothing_and_is_named(tmp_path):
    document, done = stat_to_file(tmp_path, SCENES, "many_names", "300", "limited")
    assert 0 < len(document["regions"]) < 300 and "could not grow" in document["warnings"][0]
    assert "name 299" in done.stderr


@pytest.mark.parametrize("offset", range(0, 1200, 88))
def test_a_damaged_file_does_not_crash_stat(tmp_path, offset):
    damage = f"dd of=$file bs=1 seek={offset} count=24 conv=notrunc status=none"
    script = f"{SCENES} nested; for file in {FOLDERS}/tally-regions-*-$PPID-*/[0-9]*; do "
    script += f"test -s $file && tr '\\0' '\\3' </dev/zero | {damage}; done"
    document, _ = stat_to_file(tmp_path, "sh", "-c", script)
    assert document["events"][0]["value"] > 0


def test_no_folder_is_left_behind():
    script = f"{SCENES} nested; echo; read line"
    command = [BUILD / "tally", "stat", "-o", "/dev/null", "--", "sh", "-c", script]
    for is_killed in (False, True):
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            (folder,) = folders_of(process.pid)
            assert folder.stat().st_mode & 0o777 == 0o700
            if is_killed:
                process.kill()
        if is_killed:
            stat("true")
        assert not folders_of(process.pid)


def test_a_program_that_outlives_a_killed_stat_prints_its_regions_and_cleans_up():
    command = [BUILD / "tally", "stat", "-e", "page-faults", "--", SCENES, "waits_for_input"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdout.readline()
        process.kill()
        process.wait()
        process.stdin.close()
        assert b"before_the_wait" in process.stderr.read()
    assert not folders_of(process.pid)


def test_a_folder_that_others_can_write_is_not_used():
    """This process's children see it as an ancestor with a channel, which turns regions off."""
    start = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    folder = FOLDERS / f"tally-regions-2-{os.getpid()}-{start}"
    folder.mkdir()
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / "request").write_bytes(b"\1" + bytes(5))
        for mode, is_used in (0o777, False), (0o700, True):
            folder.chmod(mode)
            assert ("inner" not in run(SCENES, "nested").stderr) == is_used
    finally:
        shutil.rmtree(folder)
        os.close(lock)
