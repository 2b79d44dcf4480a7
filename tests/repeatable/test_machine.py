"""--repeatable: what the program sees, and what the result says of it."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest
from command import TALLY, run, tally, tally_json
from machine import needs
from repeating import LANGUAGES, SCENES, SURVEY, Stat

pytestmark = needs("x86-64-v3")
MS = 1000000


def surroundings(turn):
    """A different environment, set of CPUs, use of saved translations and so on for each turn."""
    cpus = sorted(os.sched_getaffinity(0))
    mask = ",".join(map(str, cpus if turn % 3 == 0 else [cpus[turn % len(cpus)]]))
    env = {"PADDING": "x" * 37 * turn, "LANG": "C.UTF-8" if turn % 2 else "C", "HOME": f"/{turn}",
           "PYTHONHASHSEED": turn, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2" * (turn % 2)}
    if turn == 5:
        env["TALLY_CACHE"] = ""
    return {"env": env, "stdin": subprocess.DEVNULL if turn % 2 else subprocess.PIPE,
            "under": ["taskset", "-c", mask, *(["nohup"] if turn % 4 == 1 else [])]}


@pytest.mark.parametrize("language", LANGUAGES)
def test_twenty_runs_give_one_count(stat, language):
    runs = [stat(*LANGUAGES[language], **surroundings(turn)) for turn in range(15)]
    with subprocess.Popen([SCENES, "work", str(10**11)]) as load:
        try:
            runs += [stat(*LANGUAGES[language], **surroundings(turn)) for turn in range(15, 20)]
        finally:
            load.kill()
    assert len({(own.counts, own.stdout) for own in runs}) == 1
    assert all(own.document["repeatable"] for own in runs)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return Stat(tmp_path_factory.mktemp("survey") / "counts.json", SURVEY)


def test_every_way_of_asking_finds_the_same_processor(survey):
    answers = survey.answers()
    expected = {
        "xcr0": "7", "avx2": "1", "avx512": "0", "rdpid": "0", "getcpu": "0", "affinity": "1",
        "online": "1", "configured": "1", "l1": "32768", "l2": "524288", "l3": "16777216",
        "pages": str(4 << 20), "vdso": "0", "hwcap2": "0", "rdrand-keeps": "1",
        "cpuid-0-0": "d 756e6547 6c65746e 49656e69", "uname": "localhost 6.1.0 #1 x86_64",
        "/sys/devices/system/cpu/online": "0|", "/sys/fs/cgroup/cpu.max": "",
        "/sys/devices/system/cpu/cpu0/cache/index2/size": "512K|",
        "/sys/devices/system/cpu//cpu0/../cpu1/online": "",
        "/sys/devices/system/cpu": "cpu0|kernel_max|offline|online|possible|present|",
        "/sys/devices/system/cpu/cpu0/cache/": "index0|index1|index2|index3|",
    }
    assert {name: answers[name] for name in expected} == expected
    assert answers["/proc/cpuinfo"].count("processor\t") == 1


def test_random_bytes_are_fixed_but_not_alike(survey):
    values = [value for name, value in survey.answers().items() if name.startswith("random-")]
    assert len(set(values)) == len(values) == 7 and "0" not in values
    assert survey.stderr.count("not secret") == 1


def test_each_process_has_random_bytes_of_its_own(stat):
    script = "od -An -N8 -x /dev/urandom; od -An -N8 -x /dev/urandom; od -An -N8 -x </dev/random"
    first, second = (stat("sh", "-c", script, options=("--repeatable", "-r", 2)) for _ in range(2))
    assert first.stdout == second.stdout and len(set(first.stdout.splitlines())) == 3
    assert first.stderr.count("not secret") == 1 and first.disturbances == []


def test_the_environment_is_short_and_takes_what_is_named(stat):
    options = ("--repeatable", "--env", "KEPT", "--env", "GIVEN=a=b, c", "--env", "LANG=POSIX",
               "--env", "UNSET")
    done = stat("/usr/bin/env", options=options, env={"KEPT": "1", "DROPPED": "2"})
    assert done.stdout.splitlines() == ["GIVEN=a=b, c", "HOME=/nonexistent", "KEPT=1", "LANG=POSIX",
                                        "PATH=/usr/local/bin:/usr/bin:/bin",
                                        "PYTHONCOERCECLOCALE=0", "TZ=UTC0"]


def test_a_program_finds_itself_on_its_path(stat, tmp_path):
    (tmp_path / "sh").symlink_to("/bin/sh")
    done = stat("sh", "-c", "command -v sh", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert done.stdout == f"{tmp_path}/sh\n"


@pytest.mark.parametrize("language", ["C", "Python", "Perl"])
def test_it_does_not_matter_where_the_streams_lead(stat, tmp_path, language):
    piped = stat(*LANGUAGES[language])
    _, terminal = pty.openpty()
    with open(tmp_path / "output", "w") as file:
        for stream in (terminal, file, subprocess.DEVNULL):
            subprocess.run([TALLY, "stat", "--repeatable", "-e", "instructions", "-o", piped.path,
                            *LANGUAGES[language]], stdin=terminal, stdout=stream, stderr=stream)
            assert json.loads(piped.path.read_text())["events"][0]["value"] == piped.counts[0]
    assert piped.stdout in (tmp_path / "output").read_text()


def test_the_count_is_the_same_however_it_is_taken(stat, survey, tmp_path):
    for events, options in [("instructions,cache-misses", ()), ("instructions,load-bytes", ()),
                            ("instructions", ("--set", "hot-runs=2,code-cache=64k"))]:
        done = stat(SURVEY, events=events, options=("--repeatable", *options))
        assert (done.counts[0], done.stdout) == (survey.counts[0], survey.stdout)
    assert stat(SURVEY, options=("--repeatable", "--irange", "main")).stdout == survey.stdout
    assert tally("run", "--repeatable", SCENES, "measured").stdout.count(" ") == 1
    for how in (["-c", "1000"], ["--exact", "--set", "hot-runs=2"], ["--exact", "-g"]):
        done = tally("record", "--repeatable", *how, "-o", tmp_path / "perf.data", SURVEY)
        assert done.stdout == survey.stdout
    rows = tally_json("report", "-i", tmp_path / "perf.data")["events"][0]
    assert rows["period"] == survey.counts[0]


def test_the_model_has_the_virtual_processors_caches(stat):
    events = "L1-dcache-load-misses,LLC-loads,LLC-load-misses,dTLB-load-misses"
    geometry = "l1i=32k,8,64,l1d=32k,8,64,l2=512k,8,64,llc=16m,16,64,itlb=1024,8,dtlb=2048,8"
    plain, given, other = (
        stat(*LANGUAGES["C++"], events=events, options=("--repeatable", *options)).counts
        for options in [(), ("--set", geometry), ("--set", "l2=2m,8,64")])
    assert plain == given != other


def test_saved_translations_are_not_shared_with_the_real_processor(stat, tmp_path):
    env = {"TALLY_CACHE": tmp_path / "cache"}
    command = ["/lib64/ld-linux-x86-64.so.2", "--list-diagnostics"]
    real, first, second, again = (stat(*command, options=options, env=env) for options in [
        ["--backend", "soft"], ["--repeatable"], ["--repeatable"], ["--backend", "soft"]])
    assert len(list((tmp_path / "cache/translations").iterdir())) == 2
    assert (first.counts, first.stdout) == (second.counts, second.stdout)
    models = [[line for line in done.stdout.splitlines() if "basic.m" in line]
              for done in (run(*command), real, again, first)]
    assert models[0] == models[1] == models[2]
    assert "x86.cpu_features.basic.model=0x3c" in models[3]


def test_xsave_stays_within_the_size_that_cpuid_gives(stat):
    stat(SCENES, "saves-state")
    stat(SCENES, "saves-state", events="cache-misses")


def test_nothing_virtual_can_be_written_back_to_the_host(stat):
    assert "clock_settime" in run(SCENES, "sets-host", status=1).stderr
    stat(SCENES, "sets-host")


def test_directories_are_listed_in_order(stat, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    names = sorted(f"file{i * 7919 % 101}" for i in range(101))
    for name in names[::2] + names[1::2]:
        (folder / name).touch()
    whole, rest = stat(SCENES, "lists", cwd=folder).stdout.splitlines()
    assert whole.split() == [".", "..", *names] and rest.split() == names
    for i in range(3000):
        (folder / f"more{i}").touch()
    whole, rest = stat(SCENES, "lists", cwd=folder).stdout.splitlines()
    assert len(set(whole.split())) == 3103 and rest.split() == whole.split()[2:]


def test_the_result_file_does_not_change_what_python_imports_from(stat, tmp_path):
    counts = {stat("/usr/bin/python3", "-c", "import json", cwd=tmp_path).counts for _ in range(3)}
    assert len(counts) == 1


def test_the_clock_advances_a_nanosecond_for_each_instruction(stat):
    short, long = (list(map(int, stat(SCENES, "measured", turns).stdout.split()))
                   for turns in (1000000, 3000000))
    assert [b - a for a, b in zip(short, long)] == [4000000, 4000000]


def test_each_wait_takes_its_time_on_both_clocks(stat):
    start = time.monotonic()
    first = stat(SCENES, "waits")
    assert time.monotonic() - start > 0.1
    assert all(10 * MS <= int(ns) < 10.1 * MS for ns in first.stdout.split())
    second = stat(SCENES, "waits")
    assert (second.stdout, second.counts, second.disturbances) == (first.stdout, first.counts, [])


@pytest.mark.parametrize("events", ["instructions", "cache-misses"])
@pytest.mark.parametrize("scene", ["timer-descriptor", "interrupted"])
def test_deadlines_are_reached_with_timers(stat, scene, events):
    assert stat(SCENES, scene, events=events, timeout=20).disturbances == ["timers"]


def test_a_deadline_is_reached_although_every_wait_ends_early(stat):
    with subprocess.Popen(["sh", "-c", "while echo; do sleep 0.05; done"],
                          stdout=subprocess.PIPE) as beats:
        assert stat(SCENES, "listens", stdin=beats.stdout, timeout=60).disturbances == ["reads"]


@pytest.mark.parametrize("way", range(4), ids=["pause", "sigsuspend", "futex", "write"])
def test_so_it_is_when_the_waits_have_no_timeout(stat, way):
    assert "threads" in stat(SCENES, "blocks", way, timeout=30).disturbances


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_is_repeatable_unless_its_script_names_an_id(stat, tmp_path, shell):
    script = tmp_path / "script"
    script.write_text("for word in a b; do /bin/echo $word; done\n")
    runs = [stat(shell, script) for _ in range(5)]
    assert all(done.document["repeatable"] for done in runs)
    # The ids may have grown by a digit meanwhile, which the result records.
    assert (len({done.counts for done in runs}) <=
            len({str(done.document["circumstances"]) for done in runs}))
    script.write_text("echo $PPID\n")
    assert stat(shell, script).disturbances == ["process id"]
    assert "process id" in stat(shell, input="echo $$\n").disturbances


def test_a_flush_takes_a_millisecond(stat):
    assert stat(SCENES, "flushes").stdout == "100\n"


def test_a_program_that_reads_its_own_output_does_not_fill_the_disk(stat, tmp_path):
    log = tmp_path / "log"
    log.write_text("line\n" * 100000)
    done = stat("cat", log, under=["sh", "-c", f'ulimit -f 40000; exec "$@" >>{log}', "-"])
    assert done.disturbances == ["reads"] and log.stat().st_size < 1500000


@pytest.mark.parametrize("command, causes", [
    ([SCENES, "own-signals"], []),
    ([SCENES, "openmp"], []),
    ([SCENES, "deep-stack"], []),
    (["sh", "-c", "/bin/true; /bin/true"], []),
    (["sh", "-c", "echo $$"], ["process id"]),
    (["bash", "-c", "echo $((RANDOM % 2))"], ["process id"]),
    (["perl", "-e", "srand $$"], ["process id"]),
    ([SCENES, "spins", 1], ["threads"]),
    (["sh", "-c", "/bin/true | /bin/true"], ["processes"]),
    (["perl", "-e", "$SIG{CHLD} = sub { syswrite W, 1 };"
      "pipe R, W; fork or exit; sysread R, $_, 1"], ["processes"]),
    (["cat", "/proc/self/stat"], ["host files"]),
])
def test_the_result_names_what_could_change_a_count(stat, command, causes):
    done = stat(*command)
    assert (done.disturbances, done.document["repeatable"]) == (causes, not causes)


@pytest.mark.parametrize("scene, number, cause", [
    ("awaits-signal", signal.SIGUSR1, "signals from outside"),
    ("awaits-signal", signal.SIGKILL, "signals from outside"),
    ("polls", 0, "reads of varying size"),
])
def test_what_comes_from_outside_is_named(scene, number, cause):
    with subprocess.Popen([TALLY, "stat", "--repeatable", SCENES, scene], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        os.kill(int(process.stdout.readline()), number)
        assert cause in process.communicate()[1].partition("not repeatable, as it met")[2]


def test_a_program_that_runs_on_natively_is_not_called_repeatable():
    assert "could not be translated" in tally("run", "--repeatable", SCENES, "traced").stderr


def test_a_read_is_named_only_if_more_might_have_come(stat, tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"one\n")
    assert stat("head", "-n1", stdin=reader).disturbances == ["reads"]
    os.write(writer, b"two\n")
    os.close(writer)
    assert stat("head", "-n1", stdin=reader).disturbances == []


def test_record_and_run_say_so_too(tmp_path):
    for verb in (["record", "-o", tmp_path / "perf.data"], ["run"]):
        assert "threads that may race" in tally(*verb, "--repeatable", SCENES, "spins", 1).stderr


def test_runs_that_differ_are_not_called_repeatable(stat, tmp_path):
    done = stat("perl", "-e", "open F, '+>>file'; print F 'x'; 1 for 1 .. tell F",
                cwd=tmp_path, options=("--repeatable", "-r", 2))
    assert done.disturbances == ["variation"]


def test_a_loop_that_waits_takes_few_turns(stat):
    """Natively it takes millions. Each turn but the first few lasts a millisecond of real time."""
    brief = stat(SCENES, "spins", 0)
    long = stat(SCENES, "spins", 100)
    assert long.counts[0] - brief.counts[0] < 5000 + 10 * long.document["elapsed_ns"] / MS


def test_the_result_has_the_build_ids(survey):
    objects = {entry["path"]: entry["build_id"] for entry in survey.document["objects"]}
    assert {os.path.basename(path) for path in objects} == {
        "survey", "libc.so.6", "ld-linux-x86-64.so.2"}
    for path, build_id in objects.items():
        assert f"Build ID: {build_id}\n" in run("readelf", "-n", path).stdout


def test_a_document_on_standard_error_stays_whole():
    document = json.loads(tally("stat", "--repeatable", "--format", "json", "true").stderr)
    assert "not secret" in document["hint"]


@pytest.mark.parametrize("options, complaint", [
    (["--env", "A=1"], "goes with --repeatable"),
    (["--repeatable", "--env", "=1"], "NAME=VALUE"),
    (["--repeatable", "--env", "A,B"], "one NAME"),
    (["--repeatable", "--backend", "kernel"], "needs the soft PMU"),
    (["--repeatable", "-a"], "a command that tally starts"),
    (["--repeatable", "--set", "aslr=1"], "cannot have aslr=1"),
    (["--repeatable", "-e", "task-clock"], "add -e instructions"),
    (["--set", "clock-rate=2"], "for repeatable runs"),
])
def test_misuse_is_explained(options, complaint):
    assert complaint in tally("stat", *options, "true", status=2).stderr
