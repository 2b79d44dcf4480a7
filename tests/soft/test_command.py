"""Whole commands on the soft PMU: exact counts, and programs that behave as they do natively."""

import json
import re
import shutil
import signal
import sys

import pytest
from command import BUILD, ROOT, run, tally, tally_json
from machine import need_module, need_program, needs

pytestmark = needs("x86-64")

HERE = BUILD / "tests" / "soft"
GUEST = HERE / "guest"
MULTIPLY = BUILD / "examples" / "multiply"
# The translator is never sanitized, so the long runs of other programs would only be repeated.
plain_only = pytest.mark.usefixtures("unsanitized")


@pytest.mark.parametrize("events", ["instructions", "instructions,cycles"])
@pytest.mark.parametrize("arguments, status, instructions", [
    (0, 7, 2007),
    (1, 128 + signal.SIGSEGV, 2006),
    (2, 128 + signal.SIGKILL, 2010),
    (3, 7, 2010 + 2007),
    (4, 128 + signal.SIGSEGV, 2006),
], ids=["exit", "fault", "killed", "exec", "wild-jump"])
def test_a_program_is_counted_from_first_to_last(count, events, arguments, status, instructions):
    # A logged system call is counted when it comes back.
    lost = "cycles" in events and status == 128 + signal.SIGKILL
    counted = count(events, HERE / "bare", *"x" * arguments, status=status)
    assert counted["instructions"] == instructions - lost


@pytest.mark.parametrize("program", ["guest", "guest_static"])
@pytest.mark.parametrize("arguments", [("", "a b"), ("again", "x"), ("by-descriptor", "x")])
def test_a_program_cannot_tell(count, program, arguments):
    command = (HERE / program, *arguments)
    native = tally("stat", "-e", "task-clock", "--", *command).stdout
    counted = count("instructions", *command)
    if arguments[0] == "by-descriptor":  # kernels differ in how they name such a program
        native, counted.stdout = (re.sub(r"(?m)^(\d+|guest\w*)\n", "", text)
                                  for text in (native, counted.stdout))
    assert counted.stdout == native
    assert counted["instructions"] > 10000


def test_scripts_get_the_kernels_arguments(count, tmp_path):
    inner, outer, plain = tmp_path / "inner", tmp_path / "outer", tmp_path / "plain"
    inner.write_text(f"#! {GUEST}  one two \n")
    outer.write_text(f"#!{inner}\n")
    plain.write_text("echo no interpreter line\n")
    for script in inner, outer, plain:
        script.chmod(0o755)
    command = ("bash", "-c", f"{outer} x; {plain}; {tmp_path}; {tmp_path}/absent; echo $?")
    native, counted = run(*command), count("instructions", *command)
    assert (counted.stdout, counted.stderr) == (native.stdout, native.stderr)
    assert counted["instructions"] > 0


@pytest.mark.parametrize("seed, events, options", [
    (1, "", ()),
    (2, ",cycles", ()),
    (3, "", ("--set", "code-cache=64k")),
])
def test_stress(count, seed, events, options):
    counted = count("instructions,not-taken-branches" + events, HERE / "stress", seed,
                    options=("--irange", "kernel_branches", *options))
    calls, turns, _ = map(int, counted.stdout.split())
    assert counted["instructions"] == 26 * turns + 5 * calls
    assert counted["not-taken-branches"] == 3 * turns + calls


def test_stress_with_a_set_in_each_thread(count):
    run(HERE / "stress", 4, "own")
    counted = count("flops-dp", HERE / "stress", 5, "own")
    _, turns, plugin_flops = map(int, counted.stdout.split())
    assert counted["flops-dp"] == turns + plugin_flops


def test_threads_are_counted_apart(count):
    counted = count("flops", GUEST, "threads", 70, options=["--per-thread"])
    rows = [(row["comm"], row["events"][0]["value"]) for row in counted.document["threads"]]
    assert sorted(rows) == [("guest", 0)] + [("worker", n) for n in range(1, 71)]
    assert counted["flops"] == 70 * 71 // 2


@pytest.mark.parametrize("events", ["flops", "flops,cycles"])
def test_openmp(count, events):
    counted = count(events, HERE / "openmp", options=["--irange", "kernel_branches"])
    assert (counted.stdout, counted["flops"]) == ("400000\n", 80000)


SQL = "with recursive n(i) as (select 1 union all select i+1 from n where i<2000) " \
      "select sum(i*i), avg(1.0/i), max(hex(i)) from n"
PROGRAMS = {
    "gzip": f"gzip -c {GUEST}_static | gzip -d | cksum",
    "xz": f"xz -T2 -1 --block-size=200k -c {GUEST}_static | cksum",
    "sqlite3": f"sqlite3 :memory: '{SQL}'",
    "gcc": f"gcc -O2 -o a {ROOT}/bench/soft/multiply.c && cksum a",
    "bash": "trap 'echo trapped' USR1; kill -USR1 $$; f() { (exit $1); echo $? $((7**9)); }; f 3",
    "luajit": "luajit -e 'local s=0 for i=1,3e6 do s=s+(i%7==0 and i/3 or 1) end print(s)'",
    "node": "node -e 'let s=0; for (let i=0;i<3e6;i++) s+=Math.sqrt(i%7); console.log(s)'",
}


@plain_only
@pytest.mark.parametrize("program", PROGRAMS)
def test_programs_behave_as_they_do_natively(count, tmp_path, program):
    need_program(program, {"xz": "xz-utils", "node": "nodejs"}.get(program))
    command = ("bash", "-o", "pipefail", "-c", PROGRAMS[program])
    counted = count("instructions", *command, cwd=tmp_path)
    assert counted.stdout == run(*command, cwd=tmp_path).stdout != ""
    assert counted["instructions"] > 100000


def test_code_may_change_behind_a_private_mapping(count):
    assert count("instructions", GUEST, "rewrite")["instructions"] > 0


def test_there_is_no_limit_on_signal_handlers(count):
    assert count("instructions", GUEST, "handlers")["instructions"] > 0


# Parts that neither sleep for long nor depend on timing.
PYTHON_SUITES = {
    "test_signal": ["PosixTests", "WakeupFDTests", "RaiseSignalTest", "PidfdSignalTest"],
    "test_threading": ["ThreadingExceptionTests", "ExceptHookTests", "MiscTestCase"],
    "test_subprocess": ["POSIXProcessTestCase.test_exception_*", "POSIXProcessTestCase.test_args_*",
                        "POSIXProcessTestCase.test_preexec*", "ProcessTestCase.test_communicate"],
    "test_ctypes": ["test_callbacks", "test_functions", "test_libc", "test_loading"],
}


@plain_only
@pytest.mark.parametrize("suite", PYTHON_SUITES)
def test_pythons_own_tests_pass(count, tmp_path, suite):
    need_module(f"test.{suite}", "libpython3.11-testsuite")
    patterns = [word for part in PYTHON_SUITES[suite] for word in ("-k", f"*.{part}*")]
    counted = count("instructions", sys.executable, "-m", "unittest", *patterns, f"test.{suite}",
                    cwd=tmp_path)
    assert int(re.search(r"Ran (\d+) tests", counted.stderr)[1]) >= 5
    assert counted["instructions"] > 0


def test_what_cannot_be_translated_runs_on_without_a_count(count):
    counted = count("instructions", "sh", "-c", f"{GUEST} far && echo done")
    event = counted.events["instructions"]
    assert (counted.stdout, event["value"], event["quality"]) == ("done\n", None, "none")
    assert "far or 16-bit branch" in event["reason"]


@plain_only
def test_a_debuggers_breakpoint_still_works():
    need_program("gdb")
    output = run("gdb", "-batch", "-nx", "-ex", "break blocked", "-ex", "run", "-ex", "continue",
                 MULTIPLY, env={"TALLY_BACKEND": "soft"}).stdout
    assert re.search(r"Breakpoint 1, .*blocked", output) and "exited normally" in output
    assert re.search(r"naive .* 33554432", output) and re.search(r"blocked +-?nan", output)


def test_a_missing_translator_is_named():
    done = tally("stat", "--backend", "soft", "-e", "calls", "--", "true", status=None,
                 env={"TALLY_SOFT_PMU": "/nonexistent"})
    assert "the soft PMU is absent" in done.stderr


def test_the_translator_says_what_it_is():
    assert "tally stat" in run(BUILD / "libtally-soft.so", status=126).stderr


def test_auto_takes_the_soft_pmu_only_when_it_is_named():
    assert re.search(r"calls .*soft", tally("stat", "-e", "calls", "--", "true").stderr)
    unnamed = json.loads(tally("stat", "--format", "json", "--", "true").stderr)
    assert "soft" not in {event["source"] for event in unnamed["events"]}


@pytest.mark.parametrize("program", ["guest", "guest_static"])
def test_ranges_by_symbol_and_by_address(count, program):
    command = (HERE / program, "sum", 100)
    start, size = (int(n, 16) for n in re.search(
        r"(\w+) (\w+) T kernel_sum\n", run("nm", "-S", HERE / program).stdout).groups())
    for place in "kernel_sum", f"{start:#x}-{start + size:#x}":
        assert count("instructions", *command, options=["--irange", place])["instructions"] == 503
    counted = count("loads,instructions", *command, options=["--drange", "kernel_array"])
    assert counted["loads"] == 100
    assert "data range" in counted.events["instructions"]["reason"]
    absent = count("loads", *command, options=["--irange", "absent"]).events["loads"]
    assert absent["value"] is None and "irange" in absent["reason"]


def test_a_range_follows_libraries_that_come_and_go(count):
    counted = count("flops", HERE / "stress", 6, options=["--irange", "plugin_work"])
    assert counted["flops"] == int(counted.stdout.split()[2])


# On one CPU, the main thread wakes while the other is anywhere in its loop, and loads the library
# before that goes on.
RELOADER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t size;

static void *map_and_unmap(void *unused)
{
    for (;;)
        munmap(mmap(0, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
    return unused;
}

int main(int argc, char **argv)
{
    cpu_set_t one = { 0 };
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    void *library = dlopen(argv[1], RTLD_NOW);
    struct dl_find_object object;
    _dl_find_object(dlsym(library, "plugin_work"), &object);
    size = (char *)object.dlfo_map_end - (char *)object.dlfo_map_start;
    dlclose(library);
    pthread_create(&(pthread_t){ 0 }, 0, map_and_unmap, 0);
    for (int i = 0; i < 500; i++) {
        usleep(300);
        library = dlopen(argv[1], RTLD_NOW);
        usleep(300);
        ((long (*)(long))dlsym(library, "plugin_work"))(0);
        dlclose(library);
    }
    return 0;
}
"""


@plain_only
@pytest.mark.parametrize("aslr", [0, 1])
def test_a_library_may_come_where_another_thread_has_just_unmapped(count, tmp_path, aslr):
    (tmp_path / "app.c").write_text(RELOADER)
    run("cc", "-O1", "-pthread", "app.c", "-o", "app", "-ldl", cwd=tmp_path)
    counted = count("flops", tmp_path / "app", HERE / "plugin1.so",
                    options=["--irange", "plugin_work", "--set", f"aslr={aslr}"])
    assert counted["flops"] == 500


def test_mix_and_roofline(count):
    options = ["-M", "mix,roofline", "--irange", "kernel_sum"]
    counted = count("", GUEST, "sum", 1000, options=options)
    shares = {name: value for name, value in counted.metrics.items() if name.startswith("mix-")}
    assert sum(shares.values()) == pytest.approx(100)
    assert shares["mix-fp-scalar"] == pytest.approx(100 * 1000 / 5003)
    assert counted.metrics["vectorised-flops"] == 0
    assert counted.metrics["flops-per-byte"] == pytest.approx(1000 / 8008)


@plain_only
@pytest.mark.parametrize("command", [("gzip", "-c", f"{GUEST}_static"), (MULTIPLY, "naive")],
                         ids=["gzip", "multiply"])
def test_the_model_agrees_with_cachegrind(count, command):
    need_program("valgrind")
    report = run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64",
                 "--cachegrind-out-file=/dev/null", *command, text=False).stderr.decode()
    theirs = int(re.search(r"D1  misses: +([\d,]+)", report)[1].replace(",", ""))
    ours = count("PAPI_L1_DCM", *command, options=["--set", "l1d=32768,8,64"], text=False)
    assert ours["PAPI_L1_DCM"] == pytest.approx(theirs, rel=0.02)


def record(tmp_path, keys, *arguments):
    data = tmp_path / "perf.data"
    tally("record", "--backend", "soft", "-o", data, *arguments)
    return tally_json("report", "--by", keys, data)["rows"]


def test_samples_show_where_the_flops_are(tmp_path):
    rows = record(tmp_path, "symbol", "-e", "flops", "-c", 10, "-g", "--", GUEST, "sum", 1000)
    assert [(row["symbol"], row["samples"]) for row in rows] == [("kernel_sum_add", 100)]
    folded = tally("report", "--format", "folded", tmp_path / "perf.data").stdout
    assert re.search(r";main;kernel_outer\w*;kernel_sum_add 1000\n", folded)


def test_samples_in_generated_code_have_a_mapping(tmp_path):
    rows = record(tmp_path, "dso", "-e", "flops", "-c", 1, "--", GUEST, "generate")
    assert [(row["dso"][:5], row["samples"]) for row in rows] == [("[JIT]", 2)]


def test_data_addresses_are_named_after_their_mappings(tmp_path):
    rows = record(tmp_path, "data_symbol", "--mem", "-e", "loads", "-c", 1,
                  "--irange", "kernel_walk", "--", GUEST, "walk")
    samples = {row["data_symbol"]: row["samples"] for row in rows}
    # The function also reads its arguments and its return address, from the stack.
    assert samples.pop("[stack]") > 10
    [remapped] = [name for name in samples if re.fullmatch(r"\w+ \(guest\.c:\d+\)", name)]
    assert (samples.pop("[heap]"), samples.pop(remapped)) == (20, 30)
    ((shared, count),) = samples.items()
    assert "SYSV" in shared and count == 40


def test_a_recording_has_the_build_id_of_the_file_that_ran(tmp_path):
    program = shutil.copy(GUEST, tmp_path)
    script = f"{program} sum 10; rm {program}; cp {GUEST}_static {program}"
    record(tmp_path, "dso", "-e", "flops", "-c", 1, "--", "sh", "-c", script)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", GUEST).stdout)[1]
    assert bytes.fromhex(build_id) in (tmp_path / "perf.data").read_bytes()


def test_no_sample_is_lost_among_threads_and_children(tmp_path):
    rows = record(tmp_path, "symbol", "-e", "flops", "-c", 1, "--irange", "kernel_branches",
                  "--", "sh", "-c", f"{GUEST} threads 150; {GUEST}_static threads 10")
    assert sum(row["samples"] for row in rows) == 150 * 151 // 2 + 55


@plain_only
def test_mem_names_the_column_wise_load_and_its_array(tmp_path):
    top = record(tmp_path, "line,data_symbol", "--mem", "--", MULTIPLY, "naive")[0]
    source = (ROOT / "examples" / "multiply.c").read_text().splitlines()
    assert top["data_symbol"] == "b"
    assert "a[i][k] * b[k][j]" in source[int(top["line"].split(":")[1]) - 1]


@plain_only
@pytest.mark.parametrize("how", ["-no-pie", "-static"])
def test_programs_may_link_the_static_library(tmp_path, how):
    run("gcc", "-O2", how, f"-I{ROOT}/include", ROOT / "examples" / "multiply.c",
        BUILD / "libtally.a", "-o", tmp_path / "multiply")
    output = run(tmp_path / "multiply", env={"TALLY_BACKEND": "soft"}).stdout
    assert output.count(" 33554432  soft") == 2
