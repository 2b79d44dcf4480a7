"""`record --exact`. tests/oracle holds its counts by address against single-stepping."""

import json
import os
import re
import select
import signal
from collections import Counter

import pytest
from command import BUILD, ROOT, TALLY, run, tally
from machine import need_program, needs
from reports import folded, pprof, report, table

pytestmark = needs("x86-64")

SCENES = BUILD / "tests/soft/calls"
# The second is counted from the access log.
WAYS = pytest.mark.parametrize("events", ["instructions", "instructions,l1d-misses"])


def spin(turns):
    return 2 * turns + 1


@pytest.fixture
def record(tmp_path):
    def record(*command, options=("-g",), events="instructions", name="exact.data", **more):
        done = tally("record", "--exact", "-e", events, *options, "-o", tmp_path / name, "--",
                     *command, **more)
        record.stderr = done.stderr
        return tmp_path / name
    return record


def own(path):
    return table("symbol", "-e", "instructions", path, value="period")


def functions(path):
    rows = report("--inclusive", "-e", "instructions", path)["rows"]
    return {row["symbol"]: row for row in rows}


def edges(path):
    rows = report("--calls", "--by", "symbol,to_symbol", "-e", "instructions", path)["rows"]
    return {(row["symbol"], row["to_symbol"]): (row["calls"], row["period"]) for row in rows}


def stacks(path, start="main"):
    found = Counter()
    for stack, count in folded("-e", "instructions", path).items():
        frames = stack.split(";")
        if start in frames:
            found[";".join(frames[frames.index(start):])] += count
    return found


@pytest.mark.parametrize("events, options", [
    ("instructions,loads,stores,branches,taken-branches,flops", ()),
    ("instructions,loads", ("-g",)),
    ("instructions,load-bytes,l1d-misses,llc-misses,branch-misses,cycles", ("-g",)),
])
def test_the_totals_are_what_stat_counts(record, count, events, options):
    command = ("sort", ROOT / "LICENSE")
    counted = count(events, *command, options=["--repeatable"])
    path = record(*command, events=events, options=["--repeatable", *options])
    totals = table("event", path, value="period")
    assert totals == {name: counted[name] for name in events.split(",") if counted[name]}
    for name in totals if options else ():
        assert sum(folded("-e", name, path).values()) == totals[name]


@WAYS
def test_recursion_counts_nothing_twice(record, events):
    path = record(SCENES, "recursion", 15, events=events)
    counts, rows = own(path), functions(path)
    assert (rows["fibonacci"]["period"], rows["fibonacci"]["calls"]) == (counts["fibonacci"], 1973)
    assert rows["even"]["period"] == counts["even"] + counts["odd"] + spin(1000)
    assert 0 < rows["even"]["period"] - rows["odd"]["period"] < 30
    assert edges(path)["odd", "even"] == (15, 0)
    assert stacks(path)["main;even;odd;even;spin"] == spin(1000)


@WAYS
def test_a_tail_call_lasts_as_long_as_its_caller(record, events):
    path = record(SCENES, "tails", 1000, events=events)
    calls = edges(path)
    assert calls["main", "jumps"] == (1, 2 + 2 + 1 + 1 + spin(1000))
    assert calls["branches", "falls"] == (1, 1 + 1 + spin(1000))
    assert calls["falls", "lands"] == (1, 1 + spin(1000))
    assert calls["main", "ping"] == (1, spin(1000) + 999)
    assert calls["pong", "ping"] == (999, 0)
    assert calls["hot", "hot.cold"] == (1000, 1000 * (3 + spin(1)))
    assert ("hot.cold", "hot") not in calls
    assert stacks(path)["main;hot"] == 4 + 3 * 1000


@WAYS
@pytest.mark.parametrize("scene", ["longjmp", "throw"])
def test_calls_end_where_the_stack_is_unwound(record, scene, events):
    path = record(SCENES, scene, 10, events=events)
    found, counts = stacks(path), own(path)
    assert found["main;catcher;spin"] == 10 * spin(1000)
    assert found["main;catcher"] == counts["catcher"]
    assert functions(path)["escape"]["calls"] == 60


@WAYS
@pytest.mark.parametrize("scene", ["signals", "signal-stack"])
def test_a_handler_is_called_by_what_it_interrupts(record, scene, events):
    found = stacks(record(SCENES, scene, 10, events=events), "raiser")
    assert found["raiser;spin"] == 10 * spin(1000)
    assert [count for stack, count in found.items() if stack.endswith(";handler;set_up")] == [
        10 * spin(100)]


def test_a_jump_out_of_a_handler_reaches_the_owner_of_its_stack(record):
    path = record(SCENES, "own-signal-stack", 10)
    assert edges(path)["owner", "fibonacci"] == (1, own(path)["fibonacci"])


@pytest.mark.parametrize("events, settings", [
    ("instructions", ()), ("instructions,loads", ("--set", "hot-runs=2")),
    ("instructions,l1d-misses", ()),
])
def test_signals_at_any_moment_change_no_call(record, events, settings):
    path = record(SCENES, "storm", 1000, options=["-g", *settings], events=events)
    counts, rows = own(path), functions(path)
    turns = counts["jumps"] // 2
    calls = {"jumps": 1, "branches": 1, "falls": 1, "lands": 1, "ping": 3, "pong": 2, "hot": 1,
             "hot.cold": 2, "spin": 3}
    assert {name: rows[name]["calls"] / turns for name in calls} == calls
    assert rows["set_up"]["period"] == rows["tick"]["calls"] * spin(1)
    by_function = Counter()
    for stack, count in stacks(path).items():
        by_function[stack.rsplit(";", 1)[-1]] += count
    assert {name: by_function[name] for name in calls} == {name: counts[name] for name in calls}


@WAYS
@pytest.mark.parametrize("scene", ["coroutines", "high-coroutines"])
def test_a_coroutine_is_called_by_what_resumes_it(record, scene, events):
    path = record(SCENES, scene, 100, events=events)
    first = "main;coroutines;switch_to;swapcontext;coroutine"
    # The second coroutine is the same function again, and so is folded into the first.
    second = f"{first};yield;switch_to;swapcontext;coroutine"
    work = Counter()
    for stack, count in stacks(path).items():
        if stack.endswith(("spin", "set_up", "tear_down")):
            work[stack.replace("__swap", "swap").replace(second, first)] += count
    assert work == {"main;coroutines;spin": 101 * spin(10), f"{first};set_up": 200 * spin(10),
                    f"{first};yield;tear_down": 199 * spin(10)}
    assert functions(path)["coroutine"]["calls"] == 2


def test_a_stripped_static_program_has_its_tail_calls(record, tmp_path):
    source = tmp_path / "tail.c"
    source.write_text("__attribute__((noipa)) int callee(int n) { return n; }\n"
                      "__attribute__((noipa)) int caller(int n) { return callee(n); }\n"
                      "int main(void) { for (int i = 0; i < 7777; i++) caller(i); }\n")
    run("cc", "-O2", "-static", "-s", "-o", tmp_path / "tail", source)
    rows = report("--calls", "--by", "address", record(tmp_path / "tail"))["rows"]
    assert [row["calls"] for row in rows].count(7777) == 2


def test_symbols_with_one_name_are_one_function(record, tmp_path):
    path = record(SCENES, "one-name", 1000)
    calls = edges(path)
    assert ("split", "split") not in calls
    assert calls["Pair::~Pair", "Pair::~Pair"] == (1, 0)
    assert functions(path)["split"]["calls"] == 1
    assert stacks(path)["main;split;spin"] == spin(1000)
    (listing,) = json.loads(tally("annotate", "-i", path, "--format", "json", "split").stdout)[
        "functions"]
    assert (listing["counts"], listing["callees"]) == ([4], [spin(1000)])


def test_a_library_call_goes_past_its_stub(record):
    calls = edges(record(SCENES, "longjmp", 10))
    assert calls["catcher", "__sigsetjmp"][0] == 10
    assert not [caller for caller, _ in calls if caller and caller.endswith("@plt")]


@pytest.mark.parametrize("scene, short, long", [
    ("recursion", 18, 23), ("tails", 10_000, 100_000), ("throw", 100, 1000),
    ("signal-stack", 100, 1000), ("coroutines", 1000, 10_000),
])
def test_the_size_does_not_follow_the_running_time(record, scene, short, long):
    sizes = [record(SCENES, scene, size).stat().st_size for size in (short, long)]
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize("script, short, most_bytes_a_turn", [
    ("ZwD", 10, 0), ("t", 260, 500), ("p", 10, 8000),
], ids=["dumps", "threads", "unloading"])
def test_the_size_does_not_follow_how_often_counts_are_collected(record, script, short,
                                                                 most_bytes_a_turn):
    sizes = [record(SCENES, "requests", 10, script * turns, SCENES.parent / "plugin1.so")
             .stat().st_size for turns in (short, short + 100)]
    assert sizes[1] < 1.02 * sizes[0] + 100 * most_bytes_a_turn


def test_threads_that_end_late_are_added_up(record):
    path = record(SCENES, "requests", 10, "t" * 300 + "Z" + "t" * 20 + "D" + "t" * 5 + "Z" + "t")
    rows = report("--by", "comm,tid", "--symbol", "set_up", path)["rows"]
    assert [(row["comm"], row["tid"], row["period"]) for row in rows] == [
        ("calls", None, 21 * spin(10))]
    assert edges(path)["set_up_aside", "set_up"] == (21, 21 * spin(10))
    assert sum(folded(path).values()) == sum(own(path).values())


def test_pruned_stacks_leave_each_function_its_whole_counts(record):
    path = record(SCENES, "wander", 100_000)
    counts, rows = own(path), functions(path)
    wandering = sum(counts[name] for name in counts if re.search("wander|choose", name or ""))
    assert rows["spin"]["period"] == counts["spin"] == 100_000 * spin(1)
    assert rows["spin"]["calls"] == 100_000
    (first,) = (row for name, row in rows.items() if name and "wander<0>" in name)
    assert rows["Pair::~Pair"]["period"] == 100_000 * (3 + spin(1))
    assert first["period"] == wandering + counts["spin"] + rows["Pair::~Pair"]["period"]
    assert sum(folded(path).values()) == sum(counts.values())
    assert "too many and too small" in " ".join(report("--tree", path)["notes"])
    assert path.stat().st_size < 12e6


@WAYS
@pytest.mark.parametrize("options", [(), ("-g",), ("-g", "--set", "code-cache=64k")])
def test_threads_and_children_are_counted(record, options, events):
    path = record(SCENES, "family", 1000, options=options, events=events)
    by_thread = table("tid", "--symbol", "spin", "-e", "instructions", path, value="period")
    assert sorted(by_thread.values()) == [spin(1000)] * 3 + [3 * spin(1000)]
    if options:
        assert sum(folded("-e", "instructions", path).values()) == sum(own(path).values())


@pytest.mark.parametrize("scene, status", [("busy-exec", 0), ("busy-death", 128 + signal.SIGTERM)])
def test_counts_are_taken_from_threads_that_run_and_start(record, scene, status):
    for _ in range(3):
        path = record(SCENES, scene, 10, status=status)
        assert "missing" not in record.stderr
        # A count that has fallen below zero would be near 2**64.
        assert max(folded(path).values()) < 2**50


def test_generated_code_is_counted(record):
    path = record(SCENES, "generated", 1000)
    by_address = table("address", path, value="period")
    assert [by_address[hex(0x10000000 + at)] for at in (0, 3, 5)] == [1000, 1000, 1]
    assert [count for stack, count in stacks(path).items() if ";generated;[JIT]" in stack] == [
        spin(1000)]


def test_a_library_that_takes_the_place_of_another_keeps_its_own_counts(record):
    libraries = [SCENES.parent / f"plugin{number}.so" for number in (1, 2)]
    path = record(SCENES, "plugins", 0, *libraries)
    assert table("dso", "--symbol", "plugin_work", path, value="period") == {
        "plugin1.so": 4, "plugin2.so": 40}
    rows = report("--inclusive", path)["rows"]
    assert {row["dso"]: row["calls"] for row in rows if row["symbol"] == "plugin_work"} == {
        "plugin1.so": 1, "plugin2.so": 10}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGABRT, signal.SIGSEGV, signal.SIGPIPE,
                                    signal.SIGRTMIN + 3])
def test_a_process_that_dies_of_a_signal_keeps_its_counts(record, number):
    path = record("env", "--default-signal", SCENES, "signalled", 1000, int(number),
                  status=128 + number)
    assert own(path)["spin"] == spin(1000)
    assert not report(path)["partial"]


def test_so_does_one_that_outlives_the_command(record, tmp_path):
    os.mkfifo(tmp_path / "outcome")
    with open(os.open(tmp_path / "outcome", os.O_RDWR)) as outcome:
        path = record(SCENES, "outlives", 1000, env={"OUTCOME": tmp_path / "outcome"})
        assert own(path)["spin"] == spin(1000) and not report(path)["partial"]
        assert select.select([outcome], [], [], 60)[0] and outcome.readline() == "0\n"


def test_counts_that_were_lost_are_owned_up_to(record):
    path = record("sh", "-c", f"{SCENES} signalled 1000 9; true", options=["-q"])
    assert "SIGKILL" in record.stderr
    document = report(path, status=1)
    assert document["partial"] and "missing" in document["damage"]["reason"]


@WAYS
@pytest.mark.parametrize("script, settings, expected", [
    ("uBwEd", (), {"spin": 1}),
    ("EuBwEdBw", (), {"spin": 2}),
    ("tuZw", (), {"spin": 1}),
    ("TuTwTd", (), {"spin": 1}),
    ("TtTw", (), {"set_up": 1, "spin": 1}),
    ("uTwTd", ("--set", "collect-at-start=0"), {"spin": 1}),
    ("uZwDuZwDd", (), {"spin": 2, "tear_down": 1}),
    ("EtBw", (), {"spin": 1}),
    ("tDuZw", (), {"set_up": 1, "spin": 1}),
])
def test_client_requests_choose_what_is_counted(record, script, settings, expected, events):
    path = record(SCENES, "requests", 1000, script, options=["-g", *settings], events=events)
    counts, rows = own(path), functions(path)
    work = {name: counts[name] for name in ("set_up", "spin", "tear_down") if name in counts}
    assert work == {name: times * spin(1000) for name, times in expected.items()}
    assert {name: rows[name]["calls"] for name in work} == expected
    assert sum(folded("-e", "instructions", path).values()) == sum(counts.values())


def test_unloading_a_library_keeps_no_other_calls_from_being_dropped(record):
    path = record(SCENES, "requests", 1000, "upZw", SCENES.parent / "plugin1.so")
    assert "set_up" not in functions(path) and "spin" in functions(path)


def test_the_functions_of_a_comparison_ignore_requests_as_its_counts_do():
    commands = [f"{SCENES} requests 1000 {script}" for script in ("uZw", "uuZw")]
    document = json.loads(tally("compare", "-q", "-r2", "-w0", "--backend=soft", "-e",
                                "instructions", "--format=json", *commands).stdout)
    first = document["functions"][0]
    assert (first["symbol"], first["difference"]) == ("set_up", spin(1000))


def test_every_view_and_format_takes_it(record, tmp_path):
    path = record(SCENES, "recursion", 20)
    total = sum(own(path).values())
    for view in ("--tree", "--callers", "--inclusive", "--calls", "--focus=fibonacci", "--by=line"):
        text = tally("report", view, path).stdout
        assert f"instructions: {total:,} (soft, exact)" in text and "samples" not in text
    assert sum(values[1] for _, values, _ in pprof(path)[1]) == total
    assert "fibonacci" in tally("report", "--format", "html", path).stdout
    assert "no times" in tally("report", "--time", "0-1", path, status=2).stderr
    assert "annotate" in tally("report", "--tree", "--by", "line", path, status=2).stderr
    flat = record(SCENES, "recursion", 10, options=())
    assert "--exact -g" in tally("report", "--calls", flat, status=2).stderr


def test_what_a_profile_lacks_is_not_shown_as_zero(record):
    flat = record(SCENES, "spin", 10, options=(), name="flat.data")
    path = record(SCENES, "spin", 10)
    assert "only B holds callers" in tally("diff", "--inclusive", flat, path, status=2).stderr
    nothing = record(SCENES, "spin", 10, events="flops")
    assert "no samples" in tally("annotate", "-i", nothing, status=2).stderr


def test_perf_reads_the_counts_from_a_file_and_a_pipe(record):
    perf = need_program("perf", "linux-perf")
    path = record(SCENES, "spin", 1000)
    piped = tally("record", "--exact", "-g", "-o", "-", SCENES, "spin", 1000, text=False).stdout
    for source, data in ((path, b""), ("-", piped)):
        text = run(perf, "report", "--stdio", "-F", "period,sym", "-i", source, input=data,
                   text=False).stdout.decode()
        assert re.search(rf"^ +{spin(1000)} +\[.\] spin\b", text, re.MULTILINE)
    (path.parent / "piped").write_bytes(piped)
    assert functions(path.parent / "piped")["spin"]["calls"] == 1


@pytest.mark.parametrize("options, words", [
    (("-c", 100), "no period"), (("-F", 100), "no period"), (("-b",), "only with samples"),
    (("-e", "task-clock"), "not an event of the soft PMU"), (("-a",), "start the command"),
    (("--backend", "kernel"), "only the soft PMU"), (("-e", "loads/period=5/"), "no terms"),
])
def test_what_it_cannot_do_is_refused(tmp_path, options, words):
    done = tally("record", "--exact", *options, "-o", tmp_path / "x", "--", "true", status=2)
    assert words in done.stderr


def callgrind_functions(path):
    """Each function's own and inclusive instructions, and its calls, by file and name."""
    names, found = {}, {}
    current = {"ob": None, "fn": None, "cob": None, "cfn": None}
    calls = None
    for line in path.read_text().splitlines():
        if named := re.fullmatch(r"(c?)(ob|fn)=\((\d+)\)(?: (.*))?", line):
            name = names.setdefault(named.group(2, 3), named[4])
            current[named[1] + named[2]] = name.rsplit("/", 1)[-1] if named[2] == "ob" else name
        elif line.startswith("calls="):
            calls = int(line[6:].split()[0])
        elif cost := re.fullmatch(r"[-+*\d]\S* (\d+)", line):
            if calls is None:
                name = current["fn"].split("'")[0]
                found.setdefault((current["ob"], name), [0, 0, 0])[0] += int(cost[1])
                continue
            name, _, depth = current["cfn"].partition("'")
            row = found.setdefault((current["cob"] or current["ob"], name), [0, 0, 0])
            row[1] += 0 if depth else int(cost[1])
            row[2] += calls
            calls = current["cob"] = None
    return found


def with_string_instructions(program):
    """Callgrind counts each turn of a `rep` instruction, and the soft PMU counts it once."""
    listing = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    return {name for name, body in re.findall(r"<(\S+)>:\n((?:.+\n)+)", listing)
            if re.search(r"\trepn?z? +(stos|movs|scas|cmps)", body)}


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("command, least_own, least_inclusive", [
    ((SCENES, "recursion", 15), 4, 1),
    ((TALLY, "plan", "--pmu", "netburst", "-e", "PAPI_TOT_INS,PAPI_BR_INS,PAPI_LD_INS"), 100, 30),
    ((TALLY, "plan", "--pmu", "montecito", "-e", "PAPI_TOT_INS,PAPI_L2_DCM,PAPI_LD_INS"), 70, 15),
], ids=["scenes", "netburst", "montecito"])
def test_functions_agree_with_callgrind(record, tmp_path, command, least_own, least_inclusive):
    run(need_program("valgrind"), "--tool=callgrind", "--skip-plt=no", "--demangle=no",
        f"--callgrind-out-file={tmp_path}/theirs", *command)
    theirs = callgrind_functions(tmp_path / "theirs")
    path = record(*command)
    # To Callgrind, spin's jump to its own start is a call. The dynamic linker has a _start too.
    # And libtally does more when it finds a translator in its process.
    file = command[0].name
    differing = {"spin", "_start", "join_running_translator", *with_string_instructions(command[0])}
    rows = {row["symbol"]: row for row in report("--inclusive", "--no-demangle", path)["rows"]
            if row["dso"] == file and (file, row["symbol"]) in theirs and row["calls"]
            and row["symbol"] not in differing}
    assert {name: [row["self_period"], row["calls"]] for name, row in rows.items()} == {
        name: theirs[file, name][::2] for name in rows}

    # Under Valgrind the C library picks other code, so only calls that stay in the program agree.
    closed = set(rows)
    for stack in folded("--no-demangle", path):
        frames = stack.split(";")
        while frames and frames[-1] in rows:
            frames.pop()
        closed -= set(frames)
    assert {name: rows[name]["period"] for name in closed} == {
        name: theirs[file, name][1] for name in closed}
    assert len(rows) >= least_own and len(closed) >= least_inclusive
