import csv
import io
import json
import os
import pty
import re
import resource
import select
import signal
import statistics
import subprocess

import pytest
from command import BUILD, SANITIZED, TALLY, run, tally
from machine import needs
from machine import has, skip_if, skip_unless

WORKLOAD = BUILD / "tests/count/workload"


def stat(*argv, **options):
    document = json.loads(tally("stat", "--format", "json", *argv, **options).stderr)
    assert document["version"] == 1
    return document


def faults(sheet):
    return next(event["value"] for event in sheet["events"] if event["name"] == "page-faults")


def start(*argv, **options):
    argv = [TALLY, "stat", "--format", "json", "-e", "page-faults", *argv]
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options)


def test_threads_and_children_are_counted():
    few = faults(stat("-e", "page-faults", "sh", "-c", f"{WORKLOAD} 1 1; {WORKLOAD} 1"))
    many = faults(stat("-e", "page-faults", "sh", "-c", f"{WORKLOAD} 1001 2001; {WORKLOAD} 3001"))
    assert many - few == pytest.approx(6000, abs=60)


def test_a_real_program_does_its_work_and_agrees_with_the_kernel_s_own_books(tmp_path):
    file = tmp_path / "words"
    file.write_bytes(os.urandom(100_000).hex().encode())
    document = stat("--", "gzip", "-k", file)
    assert (tmp_path / "words.gz").exists()
    assert document["command"] == ["gzip", "-k", str(file)]
    assert document["translated"] is False
    for event in document["events"]:
        assert event["source"] != "soft"
        assert (event["value"] is None) == (event["quality"] == "none")
        assert event["value"] is not None or event["reason"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    run("gzip", "-kf", file)
    assert (
        20
        < faults(document)
        <= resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before + 20
    )


def test_the_readme_s_example_counts_its_pages():
    counted = re.search(r"page-faults +(\d+)", run(BUILD / "examples/count").stdout)
    assert 1000 <= int(counted[1]) <= (1300 if SANITIZED else 1010)


def test_names_are_repeated_as_typed():
    events = stat("-e", " Page-Faults:u , task-clock", "-e", "{faults,minor-faults}", "true")[
        "events"
    ]
    assert [e["name"] for e in events] == ["Page-Faults:u", "task-clock", "faults", "minor-faults"]
    assert events[0]["rings"] == "user"
    assert events[1]["unit"] == "ns"


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139), ("true", 0)])
def test_the_exit_status_is_the_command_s(script, status):
    assert stat("sh", "-c", script, status=status)["exit_status"] == status


def test_commands_that_cannot_run(tmp_path):
    assert "No such file" in tally("stat", "no-such-command", status=127).stderr
    script = tmp_path / "script"
    script.write_text("exit 3\n")
    assert "Permission denied" in tally("stat", script, status=126).stderr
    script.chmod(0o755)
    tally("stat", script, status=3)
    script.write_text("#!/no/such/shell\n")
    tally("stat", script, status=127)


def test_the_command_gets_what_a_plain_run_gets():
    script = "ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; cat; env"

    def limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    plain = run("sh", "-c", script, input="hello\n", preexec_fn=limit)
    counted = tally("stat", "sh", "-c", script, input="hello\n", preexec_fn=limit)
    assert counted.stdout == plain.stdout


def test_an_ignored_sigchld_does_not_lose_the_status():
    stat(
        "sh",
        "-c",
        "exit 4",
        status=4,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_are_passed_on_and_results_still_come(number):
    with start(
        "-r", "5", "cat", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        print("ready", file=process.stdin, flush=True)
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        document = json.load(process.stderr)
    assert document["runs"] == 1 and faults(document) > 0


def on_terminal(*argv, keys=b"", after=b"", env=None):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(
            TALLY, [TALLY, *argv], {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
        )
    screen = b""
    try:
        while select.select([terminal], [], [], 60)[0] and (more := os.read(terminal, 4096)):
            screen += more
            if keys and after in screen:
                os.write(terminal, keys)
                keys = b""
    except OSError:
        pass
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), screen.decode()


def test_ctrl_c_on_a_terminal():
    status, screen = on_terminal("stat", "sh", "-c", "echo go; exec cat", keys=b"\x03", after=b"go")
    assert status == 130 and "page-faults" in screen


def test_colour_is_for_terminals_alone():
    assert "\x1b[1m" in on_terminal("stat", "true")[1]
    assert "\x1b" not in on_terminal("stat", "true", env={"NO_COLOR": "1"})[1]
    assert "\x1b" not in tally("stat", "true", "\x1b[31m", b"\xff").stderr


def test_the_table_lines_its_names_up():
    table = tally("stat", "-e", "task-clock,page-faults,context-switches:u", WORKLOAD, 2000).stderr
    rows = [
        re.search(r"task-clock|page-faults|context-switches|elapsed", line)
        for line in table.splitlines()
    ]
    assert len({len(row.string[: row.start()]) for row in rows if row}) == 1
    assert re.search(r"2,\d\d\d +page-faults +[\d.]+ +[kM]?/s", table)
    assert re.search(r"not counted +context-switches:u +\[\d\]", table)
    assert "would always read 0" in table


def test_repeats_give_mean_and_spread(tmp_path):
    script = f"echo >>{tmp_path}/runs; exec {WORKLOAD} $(($(wc -l <{tmp_path}/runs) * 2000))"
    event = stat("-r", "3", "-e", "page-faults", "sh", "-c", script)["events"][0]
    assert event["runs"] == 3 and event["raw"] is None
    assert event["stddev"] == pytest.approx(statistics.stdev([2000, 4000, 6000]), rel=0.03)
    assert event["value"] == pytest.approx((event["min"] + event["max"]) / 2, rel=0.02)
    assert "%" in tally("stat", "-r", "2", "-e", "task-clock", "true").stderr


def test_intervals_come_as_they_end_and_add_up():
    with start("-I", "10", "sh", "-c", f"read line; {WORKLOAD} 5000") as process:
        lines = [process.stderr.readline() for _ in range(3)]
        process.stdin.close()
        lines += process.stderr.readlines()
    documents = [json.loads(line) for line in lines]
    assert 5000 < sum(faults(document) for document in documents) < 5500
    assert sum(document["elapsed_ns"] for document in documents) == documents[-1]["time_ns"]
    assert [document["exit_status"] for document in documents[-2:]] == [None, 0]


def attach(*argv):
    """Starts stat on a shell that waits, and returns both once the counters run."""
    shell = subprocess.Popen(
        ["sh", "-c", f"read line; {WORKLOAD} 3000; read line"], stdin=subprocess.PIPE
    )
    process = start("-I", "10", "-p", str(shell.pid), *argv)
    process.stderr.readline()
    return shell, process


@pytest.mark.parametrize("flags, sees_child", [([], False), (["--tree"], True)])
def test_a_running_process_is_counted_until_it_ends(flags, sees_child):
    shell, process = attach(*flags)
    with shell, process:
        shell.stdin.close()
        total = sum(faults(json.loads(line)) for line in process.stderr)
    assert process.returncode == 0
    assert (total > 3000) == sees_child


def test_an_interrupt_ends_the_watch_but_not_the_process():
    shell, process = attach()
    with shell, process:
        process.send_signal(signal.SIGINT)
        # Intervals that nobody reads would fill the pipe, and hold it up.
        process.communicate(timeout=60)
        assert process.returncode == 0 and shell.poll() is None


def test_a_watch_that_can_count_nothing_says_so_at_once():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        argv = [TALLY, "stat", "--backend", "soft", "-e", "branches", "-p", str(idle.pid)]
        with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as process:
            is_said = select.select([process.stderr], [], [], 60)[0]
            process.send_signal(signal.SIGINT)
            assert is_said
            assert process.stderr.readline().startswith("tally: nothing is being counted; branch")


def test_each_thread_of_a_command():
    pages = [100 * (i + 1) for i in range(12)]
    document = stat("--per-thread", "-e", "task-clock,page-faults", WORKLOAD, *pages)
    rows = {thread["comm"]: faults(thread) for thread in document["threads"]}
    for count in pages:
        assert count <= rows[f"t{count}"] <= count + 25
    assert len(rows) == 13 and sum(rows.values()) == faults(document)
    assert all(e["quality"] == "exact" for thread in document["threads"] for e in thread["events"])


def test_the_whole_system():
    document = stat("-a", "-e", "page-faults", WORKLOAD, 4000)
    if not has("whole-cpus"):
        assert "perf_event_paranoid=0" in document["events"][0]["reason"]
    skip_unless("whole-cpus")
    assert faults(document) >= 4000
    assert faults(stat("-C", "0", "--pin", "0", "-e", "page-faults", WORKLOAD, 4000)) >= 4000


def test_pin():
    cpu = max(os.sched_getaffinity(0))
    done = tally("stat", "--pin", cpu, "grep", "Cpus_allowed_list", "/proc/self/status")
    assert done.stdout.split()[1] == str(cpu)
    assert "cannot pin" in tally("stat", "--pin", "8000", "true", status=2).stderr


def test_strict():
    assert stat("--strict", "-e", "page-faults,context-switches:u", "true", status=1)["events"][0][
        "value"
    ]
    assert "--strict: cs:u" in tally("stat", "--strict", "-e", "cs:u", "true", status=1).stderr
    stat("--strict", "-e", "page-faults", "sh", "-c", "exit 5", status=5)


def test_csv():
    text = tally(
        "stat",
        "--format",
        "csv",
        "-o",
        "-",
        "-e",
        "page-faults,cs:u",
        "-M",
        "ipc",
        "--backend",
        "kernel",
        "true",
    ).stdout
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(text))}
    assert int(rows["page-faults"]["value"]) > 0
    assert rows["cs:u"]["value"] == "" and "drop :u" in rows["cs:u"]["reason"]
    assert rows["ipc"]["kind"] == "metric"


def test_an_earlier_result_survives_a_failure(tmp_path):
    file = tmp_path / "result"
    file.write_text("earlier")
    tally("stat", "-o", file, "no-such-command", status=127)
    tally("stat", "-o", file, "-e", "nonsense", "true", status=2)
    assert file.read_text() == "earlier" and os.listdir(tmp_path) == ["result"]
    assert tally("stat", "-o", file, "true").stderr == ""
    assert "page-faults" in file.read_text()
    assert "No space left" in tally("stat", "-o", "/dev/full", "true", status=2).stderr


def test_a_closed_pipe_lets_the_command_finish(tmp_path):
    with start("-I", "5", "sh", "-c", f"read line; touch {tmp_path}/done") as process:
        assert json.loads(process.stderr.readline())["exit_status"] is None
        process.stderr.close()
        process.stdin.close()
    assert process.returncode == 2 and (tmp_path / "done").exists()


def test_the_descriptor_limit_is_raised():
    def limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (12, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    events = "faults:u,minor-faults:u,major-faults:u,task-clock,cpu-clock,alignment-faults:u"
    stat("--strict", "--per-thread", "-e", events, "true", preexec_fn=limit)


@pytest.mark.parametrize(
    "argv, words",
    [
        (["-e", "cycels", "touch"], "did you mean cycles"),
        (["-M", "cahce", "touch"], "did you mean cache"),
        (["-e", "", "touch"], "names nothing"),
        (["-e", "{faults", "touch"], "closing brace"),
        (["-r", "0", "touch"], "from 1"),
        (["-r", "2", "-I", "10", "touch"], "-I follows one run"),
        (["-p", "1", "-a", "touch"], "only one"),
        (["--backend", "magic", "touch"], "auto, kernel, soft or registers"),
        (["--pases", "touch"], "--passes"),
        (["-o", "/no/such/folder/file", "touch"], "cannot write"),
    ],
)
def test_misuse_runs_nothing(argv, words, tmp_path):
    assert words in tally("stat", *argv, tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_with_nothing_named_the_output_says_how_to_get_more():
    skip_if("hardware-counters")
    assert "tally " in stat("true")["hint"]


@pytest.mark.parametrize(
    "flags", [["--drange", "0x10-0x20"], ["--set", "irange.nofine=1, OPCODE = div"]]
)
def test_a_filter_is_never_ignored(flags):
    event = stat("--backend", "kernel", *flags, "-e", "page-faults", "true")["events"][0]
    assert event["value"] is None and "cannot narrow" in event["reason"]


def test_a_repeated_option_adds_to_its_list():
    labels = ["x" * length for length in range(1, 200)]
    options = [word for label in labels for word in ("-e", f"duration_time/name={label}/")]
    events = json.loads(tally("stat", "--format=json", *options, "true").stderr)["events"]
    assert [event["name"] for event in events] == labels


@pytest.mark.parametrize("option", ["--pid", "--tid", "--cgroup"])
def test_a_second_target_is_refused(option):
    assert "only once" in tally("stat", option, "1", option, "2", "true", status=2).stderr


@needs("x86-64")
def test_csv_on_standard_error_says_that_counts_are_simulated():
    text = tally("stat", "--pmu=k7", "--format=csv", "-e", "instructions", "true").stderr
    (row,) = csv.DictReader(text.splitlines())
    assert row["source"] == "simulated" and "simulated" in row["reason"]
