"""tally record on the real kernel. Page faults are exact, so most tests sample every one."""

import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import BUILD, TALLY, run, tally
from machine import need_program, needs, skip_unless
from recorded import wait_until
from reports import folded, report, table

WORKLOAD = BUILD / "tests/record/workload-omit"
WITH_FRAME_POINTERS = BUILD / "tests/record/workload-no-omit"
FAULTS = ("-e", "page-faults:u", "-c", "1")

as_root = needs("root", "whole-cpus")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def perf(*argv, **options):
    need_program("perf", "linux-perf")
    return run("perf", *argv, **options).stdout


def perf_symbols():
    return Counter(line.split()[1] for line in perf("script", "-G", "-F", "ip,sym").splitlines())


def touches(*argv, **options):
    return table("symbol", *argv, **options).get("touch", 0)


def callers_of_touch():
    stacks = folded("--symbol", "touch", "--weight", "samples")
    return {stack.partition(";main;")[2]: count for stack, count in stacks.items()}


@contextmanager
def started(*argv, **options):
    """A process that has said it is ready. It goes on when its input is closed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([str(a) for a in argv], text=True, **pipes, **options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def most_samples_a_second():
    """The kernel lowers it whenever samples take too long."""
    return int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())


def finish(process):
    process.stdin.close()
    return process.stderr.read(), process.wait(60)


def test_every_fault_of_threads_and_children_is_a_sample():
    done = tally("record", *FAULTS, "--", WORKLOAD, "touch=300", "thread=200", "child=100")
    by_thread = table("symbol,pid,tid")
    assert sorted(n for key, n in by_thread.items() if key[0] == "touch") == [100, 200, 300]
    assert f"wrote {sum(by_thread.values()):,} samples of user mode to perf.data" in done.stderr
    assert Path("perf.data").stat().st_mode & 0o777 == 0o600
    assert os.listdir() == ["perf.data"]
    assert perf_symbols()["touch"] == 600


def test_events_keep_their_names_and_periods():
    cpu = min(os.sched_getaffinity(0))
    events = "Page-Faults:u, minor-faults/period=50/u"
    tally("record", "-e", events, "-c", 10, "--pin", cpu, WORKLOAD, "touch=1000")
    periods = table("symbol,event", value="period")
    assert periods["touch", "Page-Faults:u"] == periods["touch", "minor-faults/period=50/u"] == 1000
    assert perf("evlist").split() == events.split(", ")
    assert perf_symbols()["touch"] == 120


def test_the_default_is_cycles_or_else_the_clock():
    most = most_samples_a_second()
    done = tally("record", WORKLOAD, "spin=60")
    (event,) = table("event")
    assert event == ("cpu-clock" if "sampling cpu-clock" in done.stderr else "cycles")
    symbols = table("symbol")
    assert symbols["spin"] == perf_symbols()["spin"] > 0
    frequency = int(re.search(r"sample_freq }: (\d+)", perf("evlist", "-v"))[1])
    assert min(most_samples_a_second(), 4000) <= frequency <= min(most, 4000)


def test_rates_beyond_the_kernels_limits_are_named():
    most = most_samples_a_second()
    clock = ("record", "-e", "cpu-clock")
    assert "perf_event_max_sample_rate" in tally(*clock, "-F", most + 1, "true").stderr
    assert "perf_event_max_sample_rate" not in tally(*clock, "-F", "max", "true").stderr
    assert "sampling every 10000" in tally(*clock, "-c", 100, "true").stderr


@pytest.mark.parametrize("form", ["-g", "--call-graph=stack"])
def test_stacks_are_right_without_frame_pointers(form):
    tally("record", form, *FAULTS, WORKLOAD, "touch=20", "deep=16")
    assert callers_of_touch() == {"outer;middle;touch": 20, "descend;" * 16 + "touch": 10}
    stacks = perf("script", "-F", "ip,sym", "--no-inline").split("\n\n")
    names = [stack.split()[1::2] for stack in stacks]
    assert sum(stack[:4] == ["touch", "middle", "outer", "main"] for stack in names) == 20


def test_stack_copies_are_trimmed():
    tally("record", "--call-graph", "stack,65528", *FAULTS, WORKLOAD, "deep=50")
    assert callers_of_touch() == {"descend;" * 50 + "touch": 10}
    assert Path("perf.data").stat().st_size < 48000 * report()["samples"]


def test_unwound_stacks_are_small_and_say_when_they_are_cut():
    done = tally("record", "-g", *FAULTS, WORKLOAD, "deep=40")
    assert "lack their outermost callers" in done.stderr
    (stack,) = folded("--symbol", "touch")
    assert stack.split(";")[1:3] == ["[truncated]", "descend"]
    assert report("--tree", "--symbol", "touch")["truncated"] == 10
    # Only innermost frames: what `touch` calls may fault too, depending on where libc lies.
    chains = [chain.split() for chain in perf("script", "-F", "ip,sym").split("\n\n")]
    assert perf_symbols()["touch"] == sum(chain[1:2] == ["touch"] for chain in chains) == 10
    done = tally("record", "--call-graph", "dwarf,60K", *FAULTS, WORKLOAD, "deep=40")
    assert "lack" not in done.stderr and callers_of_touch() == {"descend;" * 40 + "touch": 10}
    assert Path("perf.data").stat().st_size < 600 * report()["samples"]
    assert report("--tree", "--symbol", "touch")["truncated"] == 0


def test_chains_that_reach_the_kernels_limit_are_marked():
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    steps = ["touch=20", f"deep={limit + 5}"]
    done = tally("record", "--call-graph", "fp", *FAULTS, WITH_FRAME_POINTERS, *steps)
    assert "perf_event_max_stack" in done.stderr
    cut = {s.partition(";")[2]: n for s, n in folded("--symbol", "touch").items() if "[trunc" in s}
    assert cut == {"[truncated];" + "descend;" * (limit - 1) + "touch": 10}


def test_stacks_in_files_that_the_recorder_cannot_see_are_kept():
    shutil.copy(WORKLOAD, "moved")
    with started("./moved", "await=0", "touch=20") as process:
        with subprocess.Popen([TALLY, "record", "-g", *FAULTS, "-p", str(process.pid)]):
            wait_until(Path("perf.data").exists)
            os.rename("moved", "hidden")
            finish(process)
    os.rename("hidden", "moved")
    assert callers_of_touch() == {"outer;middle;touch": 20}


def test_frame_pointers_are_the_cheap_form():
    tally("record", "-g", "--call-graph", "fp", *FAULTS, WITH_FRAME_POINTERS, "touch=500")
    assert callers_of_touch() == {"outer;middle;touch": 500}
    assert Path("perf.data").stat().st_size < 200 * report()["samples"]


def test_data_addresses():
    tally("record", "-d", *FAULTS, WORKLOAD, "touch=50")
    assert sum(symbol == "touch" for symbol, _ in table("symbol,page")) == 50


@pytest.mark.parametrize("step", ["waiting=300", "await=0 thread=300"])
def test_a_running_process_with_old_and_new_threads(step):
    shutil.copy(WORKLOAD, "work load")
    with started("./work load", *step.split()) as process:
        with subprocess.Popen([TALLY, "record", *FAULTS, "-p", str(process.pid)]) as recorder:
            wait_until(Path("perf.data").exists)
            finish(process)
    assert recorder.returncode == 0
    assert table("comm,symbol")["work load", "touch"] == 300
    assert perf_symbols()["touch"] == 300

    shutil.copy(WITH_FRAME_POINTERS, "work load")
    assert touches() == 300
    no_cache = {"TALLY_CACHE": ""}
    assert "changed" in tally("report", env=no_cache).stderr and touches(env=no_cache) == 0


def test_a_process_that_never_stops_starting_threads():
    with started(WORKLOAD, "await=0", "churn=1000000000") as process:
        process.stdin.close()
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
        with subprocess.Popen([TALLY, "record", "-p", str(process.pid)]) as recorder:
            wait_until(lambda: recorder.poll() or os.path.exists("perf.data"))
            wait_until(lambda: recorder.poll() or report(status=1)["samples"])
            recorder.terminate()
    assert recorder.returncode == 0 and set(table("pid")) == {process.pid}


def test_one_thread_until_an_interrupt():
    with started(WORKLOAD, "await=0", "touch=70", "thread=300", "await=0") as process:
        with subprocess.Popen([TALLY, "record", *FAULTS, "-t", str(process.pid)]) as recorder:
            wait_until(Path("perf.data").exists)
            print(file=process.stdin, flush=True)
            process.stdout.readline()
            recorder.send_signal(signal.SIGINT)
    assert recorder.returncode == 0 and touches() == 70


@as_root
def test_the_whole_system_with_the_kernel():
    with started(WORKLOAD, "await=0", "spin=100000") as process:
        process.stdin.close()
        ticks = f"$(cut -d' ' -f14 /proc/{process.pid}/stat)"
        script = f"t={ticks}; {WORKLOAD} touch=20000; until [ {ticks} -gt $((t + 5)) ]; do :; done"
        tally("record", "-a", "-e", "cpu-clock", "sh", "-c", script)
    # Other processes have functions of the same names, in files that perf may no longer find.
    script = perf("script", "-G", "-F", "pid,ip,sym,dso", errors="replace")
    theirs = [line.split() for line in script.splitlines()]
    spins = sum(words[0] == str(process.pid) and words[2] == "spin" for words in theirs)
    assert table("pid,symbol")[process.pid, "spin"] == spins > 0
    kernel = table("symbol", "--dso", "[kernel.kallsyms]")
    busiest = max(kernel, key=kernel.get)
    assert kernel[busiest] == sum(words[2:] == [busiest, "([kernel.kallsyms])"] for words in theirs)


@as_root
def test_an_ordinary_user_gets_user_mode_and_stacks():
    def limit_locked_memory():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    skip_unless("perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(TALLY, folder)
        shutil.copy(WORKLOAD, folder)
        # All processes of a user share the allowance for buffers, so take one that has none.
        user = 50000 + os.getpid() % 10000
        nobody = {"user": user, "cwd": folder, "preexec_fn": limit_locked_memory}
        done = run("./tally", "record", "-g", "./workload-omit", "spin=50", **nobody)
        assert "of user mode" in done.stderr
        assert any(";main;spin" in stack for stack in folded(Path(folder, "perf.data")))
        refused = run("./tally", "record", "-a", "true", status=2, **nobody)
        assert "perf_event_paranoid=0" in refused.stderr
        refused = run("./tally", "record", "--buffer", "64M", "true", status=2, **nobody)
        assert "locked memory" in refused.stderr


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_tracepoints_come_with_their_formats(output):
    event = "syscalls:sys_enter_getppid"
    skip_unless("tracepoints")
    done = tally("record", "-e", event, "-o", output, WORKLOAD, "getppid=7", text=False)
    assert table("event", output, input=done.stdout, text=False) == {event: 7}
    assert perf("script", "-i", output, input=done.stdout, text=False).count(event.encode()) == 7


def test_a_pipe_gets_the_records_and_nothing_else():
    command = [WORKLOAD, "await=0", "touch=80"]
    done = tally("record", *FAULTS, "-o", "-", *command, input=b"", text=False)
    assert b"ready" in done.stderr and not os.listdir()
    assert touches("-", input=done.stdout, text=False) == 80
    assert perf("script", "-i", "-", input=done.stdout, text=False).count(b" touch+") == 80


def test_a_pipe_whose_recorder_was_killed_is_partial():
    argv = [TALLY, "record", *FAULTS, "-o", "-", WORKLOAD, "touch=80", "await=0"]
    with open("piped", "wb") as file:
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=file) as recorder:
            wait_until(lambda: Path("piped").stat().st_size and touches("piped", status=1) == 80)
            recorder.kill()
    assert "never finished" in report("piped", status=1)["damage"]["reason"]


def test_a_pipe_that_ends_between_any_two_records_is_partial():
    data = tally("record", "-e", "page-faults:u", "-c", 30, "-o", "-", "true", text=False).stdout
    end = 16
    while end < len(data):
        assert report("-", input=data[:end], text=False, status=1)["partial"], end
        end += int.from_bytes(data[end + 6:end + 8], "little")
    assert not report("-", input=data, text=False)["partial"]


def test_lost_samples_are_counted_and_shown():
    script = f"{WORKLOAD} await=0 touch=5000; touch done"
    with started(TALLY, "record", "-q", *FAULTS, "--buffer", "4K", "sh", "-c", script) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.stdin.close()
        wait_until(Path("done").exists)
        recorder.send_signal(signal.SIGCONT)
        message, status = finish(recorder)
    document = report()
    assert status == 0 and f"{document['lost']:,} samples were lost" in message
    # So small a buffer may have lost the program's mapping too.
    assert 5000 <= document["lost"] + touches() + table("dso").get("[unknown]", 0) < 6000


@pytest.mark.parametrize(
    "command, status",
    [([WORKLOAD, "exit=3"], 3), (["sh", "-c", "kill -KILL $$"], 128 + signal.SIGKILL)],
)
def test_the_exit_status_is_the_commands(command, status):
    tally("record", *FAULTS, *command, status=status)
    assert report()["samples"] > 0


def test_a_termination_reaches_the_command_and_leaves_a_whole_file():
    with started(TALLY, "record", *FAULTS, WORKLOAD, "touch=40", "await=0") as recorder:
        recorder.terminate()
        assert recorder.wait(60) == 128 + signal.SIGTERM
    assert touches() == 40


@pytest.mark.parametrize(
    "argv, status, words",
    [
        (["no-such-command"], 127, "cannot run"),
        (["/dev/null"], 126, "cannot run"),
        (["-e", "page-fualts", "true"], 2, "page-faults"),
        (["-e", "duration_time", "true"], 2, "not sampled"),
        (["-c", "5", "-F", "5", "true"], 2, "not both"),
        (["-c", "0", "true"], 2, "-c"),
        (["--call-graph", "dwarf,70000", "true"], 2, "65528"),
        (["--call-graph", "lbr", "true"], 2, "dwarf"),
        (["--buffer", "lots", "true"], 2, "a size"),
        (["-p", "2147483647"], 2, "no process"),
        (["-p", "1", "-a"], 2, "only one"),
        (["--html", "./perf.data", "true"], 2, "file of its own"),
        (["--html", "nowhere/page.html", "true"], 2, "nowhere/page.html"),
        (["-o", "nowhere/perf.data", "true"], 2, "nowhere/perf.data"),
        (["-o", ".", "true"], 2, "directory"),
        ([], 2, "needs a command"),
    ],
)
def test_a_recording_that_never_begins_touches_nothing(argv, status, words):
    Path("perf.data").write_text("earlier")
    assert words in tally("record", *argv, status=status).stderr
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_text() == "earlier"


def test_kills_leave_readable_files_and_the_earlier_recording():
    tally("record", *FAULTS, WORKLOAD, "touch=11")
    for pages, kept in (200, "perf.data.old"), (300, "perf.data.unfinished"):
        with started(TALLY, "record", *FAULTS, WORKLOAD, f"touch={pages}", "await=0") as recorder:
            # The earlier file is moved away before the new one takes its name.
            wait_until(lambda: Path(kept).exists() and Path("perf.data").exists())
            wait_until(lambda: touches(status=1) == pages)
            recorder.kill()
        assert table("event,symbol", status=1)["page-faults:u", "touch"] == pages
        assert touches("perf.data.old") == 11
    assert touches("perf.data.unfinished", status=1) == 200


def size_limit(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk_leaves_what_came_before():
    tally("record", *FAULTS, WORKLOAD, "touch=11")
    command = [WORKLOAD, "touch=5000", "await=0"]
    done = tally("record", *FAULTS, *command, input="", status=1, **size_limit(100000))
    assert "File too large" in done.stderr and done.stdout == "ready\n"
    assert 1500 < touches(status=1) < 2100
    assert touches("perf.data.old") == 11


@pytest.mark.parametrize("size", [0, 100])
def test_a_disk_that_is_full_from_the_start_changes_nothing(size):
    Path("perf.data").write_text("earlier")
    assert "File too large" in tally("record", "true", status=2, **size_limit(size)).stderr
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_text() == "earlier"


def test_devices_and_links_stay_what_they_are():
    tally("record", "-o", "/dev/null", "true")
    assert "No space left" in tally("record", "-o", "/dev/full", "true", status=2).stderr
    Path("real").write_text("earlier")
    Path("perf.data").symlink_to("real")
    tally("record", *FAULTS, WORKLOAD, "touch=5")
    assert Path("perf.data").is_symlink() and touches("real") == 5
    assert Path("real.old").read_text() == "earlier"


def test_hard_links_and_the_owner_stay():
    Path("perf.data").write_text("earlier")
    os.link("perf.data", "linked")
    owner = 65534 if os.geteuid() == 0 else os.geteuid()
    os.chown("perf.data", owner, -1)
    tally("record", *FAULTS, WORKLOAD, "touch=5")
    assert os.path.samefile("perf.data", "linked") and touches("linked") == 5
    assert Path("perf.data.old").read_text() == "earlier"
    os.unlink("linked")
    tally("record", *FAULTS, WORKLOAD, "touch=6")
    assert (touches(), touches("perf.data.old")) == (6, 5)
    file = os.stat("perf.data")
    assert (file.st_uid, file.st_mode & 0o777) == (owner, 0o600)


@pytest.mark.parametrize("name, number", [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7)])
def test_a_stream_is_appended_to_and_never_replaced(name, number):
    Path("log").write_bytes(b"earlier\n")
    command = f"{TALLY} record -q {' '.join(FAULTS)} -o {name} {WORKLOAD} touch=5 {number}>>log"
    run("sh", "-c", command)
    earlier, _, data = Path("log").read_bytes().partition(b"\n")
    assert earlier == b"earlier" and os.listdir() == ["log"]
    assert touches("-", input=data, text=False) == 5


def test_the_command_inherits_nothing_of_ours():
    probe = ["sh", "-c", "ls /proc/$$/fd; umask; grep -E 'SigBlk|SigIgn' /proc/self/status"]
    assert tally("record", *probe).stdout == run(*probe).stdout


def test_a_page_in_one_step():
    tally("record", *FAULTS, "--html", "page.html", WORKLOAD, "touch=20")
    assert "middle" in Path("page.html").read_text()
    assert Path("page.html").stat().st_mode & 0o777 == 0o600
    assert callers_of_touch() == {"outer;middle;touch": 20}


def test_ranks_write_files_of_their_own():
    rank = {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 4}
    tally("record", "--html", "page-%r.html", "true", env=rank)
    assert sorted(os.listdir()) == ["page-3.html", "perf.3.data"]


def test_the_examples():
    assert run(BUILD / "examples/overflow").stdout.split()[0] in ("4", "5")
    assert run(BUILD / "examples/sample").stdout.count(" touched ") in (4, 5)
    assert " 0x" in run(BUILD / "examples/histogram").stdout


@needs("x86-64")
def test_memory_samples_name_variables_the_stack_and_each_allocation():
    source = """
        #include <stdlib.h>
        static char global[1 << 16];
        static void fill(volatile char *data) { for (int i = 0; i < 1 << 16; i += 64) data[i] = 1; }
        int main(void)
        {
            char local[1 << 16];
            fill(global), fill(local), fill(malloc(1 << 16)), fill(malloc(1 << 22));
        }"""
    run("cc", "-xc", "-", "-o", "app", input=source)
    tally("record", "--backend", "soft", "--mem", "-c", 1, "./app")
    stores = table("data_symbol", "--mem", "--symbol", "fill", "--where", "access=store")
    assert sorted(name.split("+")[0] for name in stores) == \
        ["[stack]", "global", "main (app", "main (app"]
    assert min(stores.values()) > 512


@needs("x86-64")
def test_a_very_deep_soft_stack_keeps_both_its_ends():
    source = """
        volatile int sink;
        void leaf(void) { for (int i = 0; i < 5000; i++) sink = i; }
        void down(int n) { if (n) down(n - 1); else leaf(); }
        int main(void) { down(3000); }"""
    run("cc", "-xc", "-", "-o", "app", input=source)
    tally("record", "--backend", "soft", "-e", "stores", "-c", 100, "-g", "./app")
    (stack,) = folded("--symbol", "leaf")
    assert re.fullmatch(r".*;main(;down)+;\[truncated](;down)+;leaf", stack)
    assert perf_symbols()["leaf"] == table("symbol")["leaf"]


@needs("x86-64")
def test_perf_reads_what_the_soft_pmu_sampled():
    soft = ("record", "--backend", "soft", "-e", "stores", "-c", 10)
    tally(*soft, "-g", "-d", "-b", WORKLOAD, "touch=5000")
    (stack, count), *others = callers_of_touch().items()
    assert stack == "outer;middle;touch" and 500 <= count <= 502 and not others
    assert perf_symbols()["touch"] == count
    assert "separate runs" in tally(*soft, "-e", "page-faults", "true", status=2).stderr


@needs("x86-64")
def test_a_soft_recording_knows_its_build():
    shutil.copy(WORKLOAD, "app")
    tally("record", "--backend", "soft", "-e", "stores", "-c", 10, "./app", "touch=500")
    named = touches()
    os.utime("app", (time.time() + 60,) * 2)
    assert touches() == named > 0
    copy = Path("root" + os.path.abspath("app"))
    copy.parent.mkdir(parents=True)
    shutil.copy(WITH_FRAME_POINTERS, copy)
    assert "its build id differs" in tally("report", "--symfs", "root").stderr
    assert touches("--symfs", "root") == 0
