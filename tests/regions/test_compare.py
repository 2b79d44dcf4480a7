"""tally compare, on commands and on saved results."""

import csv
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from command import BUILD, TALLY, run, tally, tally_json
from results import SCENES, WORK, event_in, named, need_soft_pmu, reading, save

TIMED = BUILD / "tests/regions/timed"
SOFT = {"source": "soft", "rings": "user"}


def saved_pair(folder, a, b):
    return save(folder / "a.json", a), save(folder / "b.json", b)


def test_one_percent_more_instructions_is_caught_in_few_runs():
    need_soft_pmu()
    base, slower = f"{WORK} 50000000 0", f"{WORK} 50500000 0"
    options = ["--backend=soft", "-e", "instructions", "--fail-above", "0.5%"]
    result = tally_json("compare", *options, base, slower, status=1)
    (row,) = result["events"]
    assert row["percent"] == pytest.approx(1, abs=0.02) and row["low_percent"] > 0.9
    assert (row["verdict"], row["source"], result["gate"]) == ("higher", "soft", "failed")
    assert row["a"]["runs"] == 3


def test_times_never_come_from_a_translated_run():
    need_soft_pmu()
    options = ["--backend=soft", "-e", "instructions,task-clock,duration_time"]
    rows = tally_json("compare", *options, *[f"{WORK} 2000000 0"] * 2)["events"]
    assert [row["translated"] for row in rows] == [False] * 3
    assert rows[0]["a"]["runs"] == 3
    assert abs(rows[0]["percent"]) < 0.05


def test_more_faults_are_found_and_the_gate_has_a_direction():
    few, many = f"{WORK} 1 1000", f"{WORK} 1 3000"
    options = ["-e", "page-faults", "-r", "4", "--fail-above"]
    (row,) = tally_json("compare", *options, "1%", few, many, status=1)["events"]
    assert row["low"] < row["difference"] == pytest.approx(2000, abs=50)
    assert tally_json("compare", *options, "1%", many, few)["events"][0]["verdict"] == "lower"
    assert tally_json("compare", *options, "500%", few, many)["gate"] == "passed"


def test_commands_take_turns_after_a_warm_up_and_stay_out_of_sight(tmp_path):
    commands = [f"echo noise; echo noise >&2; cat; printf {side} >> log" for side in "AB"]
    done = tally("compare", "-r", "3", "-w", "2", *commands, cwd=tmp_path, input="typed")
    assert (tmp_path / "log").read_text() == "ABBAABBAAB"
    assert "noise" not in done.stderr and "run 1 of 3" in done.stderr
    assert "task-clock" in done.stdout and "95% confidence" in done.stdout
    assert tally("compare", "-q", "-r", "1", "true", "true").stderr == ""


def test_a_terminal_sees_every_round():
    master, slave = pty.openpty()
    command = [TALLY, "compare", "-r", "3", "true", "true"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=slave, check=True)
    shown = b""
    while not shown.endswith(b"\r\033[K") or b"run 3" not in shown:
        shown += os.read(master, 4096)
    assert re.findall(rb"\r\033\[Krun (\d) of 3", shown) == [b"1", b"2", b"3"]


def test_quotes_work_without_a_shell(tmp_path):
    tally("compare", "-r1", "touch 'a b'", r"touch c\ d", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["a b", "c d"]


def test_regions_stay_off(tmp_path):
    command = f"{SCENES} names a"
    tally("compare", "-r1", command, command, env={"TALLY_OUTPUT": tmp_path / "out.json"})
    assert os.listdir(tmp_path) == []


def test_a_failing_command_ends_it_as_in_a_shell():
    done = tally("compare", "true", "echo broken >&2; exit 7", status=7)
    assert "command B" in done.stderr and "7: broken" in done.stderr and done.stdout == ""
    assert "no-such-thing" in tally("compare", "true", "no-such-thing x", status=127).stderr
    tally("compare", "-i", "-r2", "false", "exit 3")


def test_an_interruption_keeps_the_finished_rounds(tmp_path):
    command = "echo >> log; [ $(wc -l < log) != 4 ] || { kill -INT $PPID; kill -INT $$; }"
    result = tally_json("compare", "-r", "50", "true", command, cwd=tmp_path, status=130)
    assert result["events"][0]["a"]["runs"] == 2


@pytest.mark.parametrize(
    "argv, words",
    [
        (["true"], "two commands"),
        (["true", " "], "empty"),
        (["-e", "pagefalts", "true", "true"], "page-faults"),
        (["--fail-above", "lots", "true", "true"], "percentage"),
        (["--fail-above", "-1%", "true", "true"], "percentage"),
        (["--fail-above", "0.01", "true", "true"], "0.01% or 1%"),
        (["--confidence", "100%", "true", "true"], "99.999%"),
        (["--fail-above", "other=1%", "-r2", "true", "true"], "no such event"),
        (["absent.json", "true"], "two of a kind"),
        (["absent.json", "absent.json"], "absent.json: cannot read"),
        (["-r3", "a.json", "b.json"], "--repeat is for commands"),
    ],
)
def test_misuse(argv, words):
    assert words in tally("compare", *argv, status=2).stderr


@pytest.mark.parametrize("after, status", [(1000000, 0), (1010000, 0), (1010001, 1), (9, 0)])
def test_the_gate_is_exact_for_exact_counts(tmp_path, after, status):
    files = saved_pair(tmp_path, [reading("n", 1000000, **SOFT)], [reading("N", after, **SOFT)])
    (row,) = tally_json("compare", "--fail-above", "1%", *files, status=status)["events"]
    assert row["low"] == row["high"] == after - 1000000


def test_an_events_own_limit_wins(tmp_path):
    a, b = ([reading(name, value, **SOFT) for name in ("x", "c/e=1/")] for value in (100, 110))
    limits = ["--fail-above", "c/e=1/=20%", "--fail-above", "5%"]
    result = tally_json("compare", *limits, *saved_pair(tmp_path, a, b), status=1)
    assert [row["regression"] for row in result["events"]] == [True, False]


def test_repeated_runs_give_welchs_interval(tmp_path):
    a = [reading("task-clock", 1000, unit="ns", runs=6, stddev=30)]
    b = [reading("task-clock", 1100, unit="ns", runs=6, stddev=30)]
    files = saved_pair(tmp_path, a, b)
    (row,) = tally_json("compare", *files)["events"]
    assert row["high"] - 100 == pytest.approx(2.228139 * 300**0.5)
    tally("compare", "--fail-above", "6%", *files, status=1)
    tally("compare", "--fail-above", "7%", *files)
    (line,) = csv.DictReader(tally("compare", "--format=csv", *files).stdout.splitlines())
    assert (line["percent"], line["verdict"]) == ("10", "higher")
    assert re.search(r"1.00 µs +1.10 µs +\+10.0% +± 3.86% +higher", tally("compare", *files).stdout)


@pytest.mark.parametrize(
    "a, b, words",
    [
        ({"source": "hardware"}, SOFT, "different sources"),
        (SOFT, {"quality": "none", "reason": "no PMU"}, "no PMU"),
        ({"translated": True, "runs": 5, "stddev": 1}, {"runs": 5, "stddev": 1}, "translated"),
        ({}, {}, "one run each"),
    ],
)
def test_a_gate_that_cannot_judge_does_not_pass(tmp_path, a, b, words):
    files = saved_pair(tmp_path, [reading("n", 100, **a)], [reading("n", 900, **b)])
    (row,) = tally_json("compare", *files)["events"]
    assert (row["verdict"], row["low"]) == ("unknown", None) and words in row["reason"]
    assert words in tally("compare", "--fail-above", "1%", *files, status=2).stderr


def test_real_results_of_stat_and_of_regions(tmp_path):
    for name, more in [("a", 0), ("b", 200)]:
        options = ["-e", "page-faults", "-r3", "--format=json", "-o", tmp_path / f"{name}.json"]
        tally("stat", *options, SCENES, "nested", more)
        (tmp_path / name).mkdir()
        for _ in range(3):
            run(SCENES, "nested", more, env={"TALLY_OUTPUT": tmp_path / name / "%p.json"})
    for operands in (["a.json", "b.json"], ["a", "b"]):
        options = ["-e", "page-faults", "--fail-above=10%"]
        result = tally_json("compare", *options, *operands, cwd=tmp_path, status=1)
        inner = event_in(result, "inner", "page-faults")
        assert inner["percent"] == pytest.approx(100, abs=5) and inner["b"]["runs"] == 3


def test_a_region_may_come_or_go(tmp_path):
    row = [reading("n", 5, **SOFT)]
    a = save(tmp_path / "a.json", regions={"kept": row, "old": row})
    b = save(tmp_path / "b.json", regions={"new": row, "kept": row})
    result = tally_json("compare", "-e", "n", "--fail-above", "0", a, b)
    assert [r["events"][0]["verdict"] for r in result["regions"]] == ["same", "unknown", "unknown"]
    assert named(result["regions"], "new")["events"][0]["a"] is None


def test_markdown_keeps_names_as_text(tmp_path):
    name = "a|b `c` <img> @all\n# x"
    a = save(tmp_path / "a.json", regions={name: [reading("n", 100, **SOFT)]})
    b = save(tmp_path / "b.json", regions={name: [reading("n", 103, **SOFT)]})
    text = tally("compare", "--format=markdown", "--fail-above=1%", a, b, status=1).stdout
    assert text.startswith("**Failed")
    row = "| `` a\\|b `c` <img> @all\\x0a# x `` | n | 100 | 103 | **+3.00%** | exact | **regr"
    assert row in text
    widths = {len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line[:1] == "|"}
    assert widths == {10}


def test_its_own_output_is_no_input(tmp_path):
    a, b = saved_pair(tmp_path, [reading("n", 1)], [reading("n", 1)])
    a.write_text(json.dumps(tally_json("compare", a, b)))
    assert "no result" in tally("compare", a, b, status=2).stderr


def test_the_saved_run_of_a_failed_command_passes_no_gate(tmp_path):
    a = save(tmp_path / "a.json", [reading("instructions", 900, **SOFT)], exit_status=0)
    b = save(tmp_path / "b.json", [reading("instructions", 5, **SOFT)], exit_status=139)
    assert "exited with 139" in tally("compare", "--fail-above", "1%", a, b, status=2).stderr
    assert "lower" in tally("compare", "-i", "--fail-above", "1%", a, b).stdout
    assert "exited with 139" in tally("merge", b).stdout


def test_an_event_that_is_gone_passes_no_gate(tmp_path):
    flops = reading("flops", 7, **SOFT)
    a, b = saved_pair(tmp_path, [reading("instructions", 9, **SOFT), flops], [flops])
    assert "only A has it" in tally("compare", "--fail-above", "1%", a, b, status=2).stderr
    tally("compare", "--fail-above", "1%", b, a)


@pytest.mark.parametrize("verb", ["compare", "merge"])
def test_counts_are_not_written_over(tmp_path, verb):
    a, b = saved_pair(tmp_path, [reading("faults", 9)], [reading("faults", 8)])
    before = a.read_text()
    assert "would be lost" in tally(verb, "-o", a, a, b, status=2).stderr
    assert a.read_text() == before
    for _ in range(2):
        tally("compare", "-o", tmp_path / "verdict.json", a, b)


def test_an_interval_wider_than_the_limit_is_undecided(tmp_path):
    a, b, faster = (
        save(tmp_path / f"{mean}.json", [reading("n", mean, runs=10, stddev=150)])
        for mean in (1000, 990, 500)
    )
    result = tally_json("compare", "--fail-above=1%", a, b, status=2)
    assert (result["gate"], result["events"][0]["undecided"]) == ("undecided", True)
    done = tally("compare", "--fail-above=1%", "--format=markdown", a, b, status=2)
    assert done.stdout.startswith("**Undecided") and "wider than the limit of 1%" in done.stderr
    assert tally_json("compare", "--fail-above=20%", a, b)["gate"] == "passed"
    assert tally_json("compare", "--fail-above=1%", a, faster)["gate"] == "passed"


@pytest.mark.parametrize(
    "mean, stddev, status", [(10**6, 20, 0), (10**6, 5000, 2), (10**6 + 99, 20, 1)]
)
def test_a_limit_of_zero_passes_counts_that_repeat(tmp_path, mean, stddev, status):
    a, b = ([reading("n", value, runs=10, stddev=stddev, **SOFT)] for value in (10**6, mean))
    tally("compare", "--fail-above=0%", *saved_pair(tmp_path, a, b), status=status)


def test_one_run_is_not_exact_if_the_warm_up_differed(tmp_path):
    need_soft_pmu()
    argv = ["--backend=soft", "-e", "instructions", "-r1", "--fail-above=500%"]
    growing = f"echo >> log; exec {WORK} $(($(wc -l < log) * 1000000)) 0"
    (row,) = tally_json("compare", *argv, growing, growing, cwd=tmp_path, status=2)["events"]
    assert row["verdict"] == "unknown" and "repeat them" in row["reason"]
    assert tally_json("compare", *argv, *[f"{WORK} 1000000 0"] * 2)["gate"] == "passed"


def varying(side, pages):
    """A command whose page faults go through the given values, run by run."""
    turn = f"$(($(wc -l < {side}) % {len(pages)}))"
    return f"echo >> {side}; set -- {' '.join(map(str, pages))}; shift {turn}; exec {WORK} 1 $1"


@pytest.mark.parametrize(
    "options, status, rounds",
    [
        (["--fail-above=100%"], 0, [10]),
        (["--fail-above=25%"], 0, [20, 40, 80]),
        (["--fail-above=1%"], 2, [80]),
        (["--fail-above=1%", "-r12"], 2, [12]),
        ([], 0, [10]),
    ],
)
def test_a_gate_takes_more_rounds_up_to_a_bound(tmp_path, options, status, rounds):
    commands = varying("a", [300, 700]), varying("b", [700, 300])
    argv = ["-e", "page-faults", *options, *commands]
    (row,) = tally_json("compare", *argv, cwd=tmp_path, status=status)["events"]
    assert row["a"]["runs"] in rounds


@pytest.mark.parametrize("order", [1, -1])
def test_a_command_that_times_itself_passes_no_gate(order):
    need_soft_pmu()
    commands = [f"{TIMED} {turns} 30" for turns in (1000, 2000)][::order]
    argv = ["--backend=soft", "-e", "instructions", "--fail-above=500%", *commands]
    (row,) = tally_json("compare", *argv, status=2)["events"]
    assert row["verdict"] == "unknown" and "times itself" in row["reason"]


def test_a_command_that_only_varies_is_judged(tmp_path):
    need_soft_pmu()
    command = f"echo >> log; exec {WORK} $((1000000 + $(wc -l < log) % 7 * 100000)) 0"
    argv = ["--backend=soft", "-e", "instructions", "--fail-above=50%", command, command]
    assert tally_json("compare", *argv, cwd=tmp_path)["gate"] == "passed"


@pytest.mark.parametrize("key", ["id", "features", "tunables"])
def test_counts_from_unlike_machines_are_unknown(tmp_path, key):
    a, b = tmp_path / "a.json", tmp_path / "b.json"
    tally("stat", "-e", "page-faults", "-o", a, "true")
    document = {**json.loads(a.read_text()), "events": [reading("n", 100, **SOFT)]}
    assert document["processor"]["features"].split()[0] in Path("/proc/cpuinfo").read_text()
    a.write_text(json.dumps(document))
    b.write_text(json.dumps({**document, "host": "its twin"}))
    tally("compare", "--fail-above=1%", a, b)
    document["processor"][key] = "another"
    b.write_text(json.dumps(document))
    (row,) = tally_json("compare", "--fail-above=1%", a, b, status=2)["events"]
    assert row["verdict"] == "unknown" and "unlike machines" in row["reason"]
    tally("merge", "-o", tmp_path / "merged", "--format=json", b)
    tally("compare", "--fail-above=1%", a, tmp_path / "merged", status=2)


def test_only_the_tunables_of_the_processor_are_recorded():
    env = {"GLIBC_TUNABLES": "glibc.malloc.perturb=0:glibc.cpu.hwcaps=-AVX2:glibc.rtld.nns=4"}
    processor = tally_json("stat", "-o-", "true", env=env)["processor"]
    assert processor["tunables"] == "glibc.cpu.hwcaps=-AVX2"


def test_soft_counts_of_other_hosts_need_a_known_processor(tmp_path):
    events = [reading("n", 100, **SOFT)]
    a, b = (save(tmp_path / f"{host}.json", events, host=host) for host in "ab")
    assert "different hosts" in tally("compare", "--fail-above=1%", a, b, status=2).stderr
    tally("compare", "--fail-above=1%", a, a)


def save_process(path, value, **keys):
    path.parent.mkdir(exist_ok=True)
    return save(path, regions={"solve": [reading("n", value, exclusive=1, **SOFT)]}, **keys)


def test_a_job_and_its_merged_result_give_the_same(tmp_path):
    for name, values in [("a", [100, 200, 300]), ("b", [100, 260, 300])]:
        for rank, value in enumerate(values):
            save_process(tmp_path / name / f"{rank}.json", value, rank=rank, ranks=3)
        tally("merge", "-o", f"{name}.json", name, cwd=tmp_path)
    for operands in (["a", "b"], ["a.json", "b.json"], ["a.json", "b"]):
        result = tally_json("compare", "--fail-above=5%", *operands, cwd=tmp_path, status=1)
        row = event_in(result, "solve", "n")
        assert (row["a"]["mean"], row["b"]["mean"], row["b"]["runs"]) == (600, 660, 1)
    tally("merge", "--exclusive", "-o", "b.json", "b", cwd=tmp_path)
    assert "--exclusive" in tally("compare", "a", "b.json", cwd=tmp_path, status=2).stderr
    assert "merged already" in tally("merge", "a.json", cwd=tmp_path, status=2).stderr


def test_a_partial_job_passes_no_gate(tmp_path):
    for name in "ab":
        for rank in range(3):
            save_process(tmp_path / name / f"{rank}.json", 100, rank=rank, ranks=3)
    save(tmp_path / "b/1.json", regions={"solve": [reading("n", 100)]}, rank=1, ranks=3)
    for words, status in [("not every rank", 0), ("ranks are missing", 1)]:
        tally("merge", "-o", "b.json", "b", cwd=tmp_path, status=status)
        for operand in ("b", "b.json"):
            done = tally("compare", "--fail-above=1%", "a", operand, cwd=tmp_path, status=2)
            assert words in done.stderr
        (tmp_path / "b/1.json").unlink(missing_ok=True)
    tally("compare", "--fail-above=1%", "a/2.json", "b/2.json", cwd=tmp_path)


def test_a_folder_holds_runs_with_their_children(tmp_path):
    for pid, value in [(10, 100), (11, 20), (12, 3), (20, 100), (21, 27)]:
        save_process(tmp_path / f"{pid}.json", value, pid=pid, child=pid % 10 > 0)
    side = event_in(tally_json("compare", tmp_path, tmp_path), "solve", "n")["a"]
    assert side == {"mean": 125, "runs": 2, "stddev": pytest.approx(8**0.5)}
