"""Keys, filters, views and formats, on made-up recordings whose right answers are known."""

import csv
import random
from collections import Counter

import perf_data as pd
import pytest
from command import tally
from perf_data import Program, Recording
from reports import folded, pprof, report, table

STACKS = pd.USUAL | pd.CALLCHAIN


def arguments(made, folder):
    return "--symfs", folder, made.save(folder / "data")


@pytest.fixture
def app(tmp_path):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, ["main", "parse", "walk", "pair<a, b>::get"])
    program.run(["main", "parse", "pair<a, b>::get"], 4, period=10, cpu=1)
    program.run(["main", "walk", "walk", "pair<a, b>::get"], 2, period=25, cpu=2)
    program.run(["main", "walk"], 1, period=9, cpu=5, time=3 * 10**9)
    program.run(["main"], 1, period=1, cpu=5)
    return arguments(made, tmp_path)


def outline(*argv):
    return [(r["depth"], r["symbol"], r["period"]) for r in report(*argv)["rows"]]


def test_rows_are_ranked_by_period(app):
    rows = report(*app)["rows"]
    assert rows[0] == {
        "event": "cycles",
        "comm": "app",
        "dso": "[JIT] tid 1",
        "symbol": "pair<a, b>::get",
        "share": 90,
        "samples": 6,
        "period": 90,
    }
    assert [row["symbol"] for row in rows[1:]] == ["walk", "main"]


def test_the_table(app):
    assert tally("report", "--by", "event,symbol", "--limit", "2", *app).stdout == (
        f"{app[-1]}: 8 samples\n\n"
        "cycles: 8 samples for 100 events\n"
        "   share  samples  period  symbol\n"
        "  90.00%        6      90  pair<a, b>::get\n"
        "   9.00%        1       9  walk\n"
        "  and 1 more; --limit 0 shows all\n"
    )


def test_csv_has_the_rows_of_json(app):
    for view in ([], ["--tree"], ["--inclusive"]):
        lines = tally("report", "--format", "csv", *view, *app).stdout.splitlines()
        rows = report(*view, *app)["rows"]
        spelt = [{k: str(v).replace("False", "false") for k, v in row.items()} for row in rows]
        assert list(csv.DictReader(lines)) == spelt


def test_callees(app):
    assert outline("--tree", *app) == [
        (0, "main", 100),
        (1, "walk", 59),
        (2, "walk", 50),
        (3, "pair<a, b>::get", 50),
        (1, "parse", 40),
        (2, "pair<a, b>::get", 40),
    ]
    assert [row["self_period"] for row in report("--tree", *app)["rows"]] == [1, 9, 0, 50, 0, 40]
    assert len(outline("--tree", "--min-percent", "50", *app)) == 4
    lines = tally("report", "--tree", "--by", "symbol", *app).stdout.splitlines()
    assert lines[4:6] == [
        "  100.00%        8       1.00%             1  main",
        "   59.00%        3       9.00%             1    walk",
    ]


def test_a_tree_as_a_table_says_what_it_leaves_out(tmp_path):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, ["large", "small"])
    program.run(["large"], period=996)
    program.run(["large", "small"], period=4)
    argv = ["report", "--tree", *arguments(made, tmp_path)]
    assert "--min-percent 0 shows all" in tally(*argv).stdout
    assert "  small" not in tally(*argv).stdout
    assert "  small" in tally(*argv, "--min-percent", "0").stdout


def test_modelled_events_say_so(tmp_path):
    made = Recording(("exact", "guessed"))
    made.sample(1, event=1)
    path = tmp_path / "data"
    as_soft = made.pack("I", 0x736F6674) + made.attr(1)[4:]
    path.write_bytes(made.as_file().replace(made.attr(1), as_soft))
    event = report(path)["events"][1]
    assert (event["source"], event["quality"]) == ("soft", "modelled")
    done = tally("report", "--by", "dso", path)
    assert "(soft, modelled)" in done.stdout and "guessed is modelled" in done.stderr


def test_callers(app):
    assert outline("--callers", "--min-percent", "9%", *app) == [
        (0, "pair<a, b>::get", 90),
        (1, "walk", 50),
        (2, "walk", 50),
        (3, "main", 50),
        (1, "parse", 40),
        (2, "main", 40),
        (0, "walk", 9),
        (1, "main", 9),
    ]


def test_focus_starts_at_a_function(app):
    assert outline("--focus", "walk", *app) == [
        (0, "walk", 59),
        (1, "walk", 50),
        (2, "pair<a, b>::get", 50),
    ]
    assert outline("--focus", "walk", "--callers", *app) == [
        (0, "walk", 59),
        (1, "walk", 50),
        (2, "main", 50),
        (1, "main", 9),
    ]
    assert report("--focus", "run", *app)["notes"] == ["no stack holds a function 'run'"]


def test_inclusive_counts_recursion_once(app):
    assert table("symbol", "--inclusive", *app, value="period") == {
        "main": 100,
        "pair<a, b>::get": 90,
        "walk": 59,
        "parse": 40,
    }


def test_folded(app):
    assert list(folded(*app).values()) == [40, 50, 9, 1]
    assert folded("--weight", "samples", *app) == {
        "app;main;parse;pair<a, b>::get": 4,
        "app;main;walk;walk;pair<a, b>::get": 2,
        "app;main;walk": 1,
        "app;main": 1,
    }
    assert folded("--by", "cpu,dso", "--weight", "period", *app) == {
        "1;[JIT] tid 1": 40,
        "2;[JIT] tid 1": 50,
        "5;[JIT] tid 1": 10,
    }


def test_folded_counts_samples_that_have_no_period(tmp_path):
    made = Recording(fields=STACKS)
    Program(made, tmp_path, "f").run("f", 3, period=0)
    argv = arguments(made, tmp_path)
    assert folded(*argv) == {"app;f": 3}
    refused = tally("report", "--format", "folded", "--weight", "period", *argv, status=2)
    assert "no periods" in refused.stderr


def test_truncated_chains_are_marked_and_counted(tmp_path):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, "fgm")
    f, g, main, user = program["f"], program["g"], program["m"], pd.USER_CONTEXT
    program.run("m" + "f" * 125)
    program.run("f" * 127, 2)
    made.sample(g, chain=[user, g, f, user, main])
    made.sample(g, chain=[user, g, user])
    made.sample(g, chain=[user, g, main] + [0] * 125)  # ends long before the limit
    argv = arguments(made, tmp_path)
    assert folded(*argv) == {
        "app;m" + ";f" * 125: 1,
        "app;[truncated]" + ";f" * 127: 2,
        "app;m;[truncated];f;g": 1,
        "app;[truncated];g": 1,
        "app;m;g": 1,
    }
    document = report("--inclusive", *argv)
    assert document["truncated"] == 4 and document["notes"][0].startswith("4 of 6 stacks")
    assert "6 samples, 4 truncated" in tally("report", "--tree", *argv).stdout
    assert pprof(*argv)[1][-2][0] == [("g", 0), ("[truncated]", 0)]


def test_a_raised_limit_on_depth_is_noticed(tmp_path):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, "f")
    program.run("f" * 200)
    program.run("f" * 127)
    assert report("--tree", *arguments(made, tmp_path))["truncated"] == 0


def test_samples_that_a_filter_dropped_are_not_lost(tmp_path):
    made = Recording()
    made.sample(1)
    made.add_with_id(13, made.pack("Q", 5), 1, None)
    made.add_with_id(13, made.pack("Q", 700), 1, None, misc=1 << 15)
    assert report(made.save(tmp_path / "data"))["lost"] == 5


@pytest.mark.parametrize("name", ["page.html", "rows.json", "stacks.folded", "profile.pprof"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_an_export_is_as_private_as_its_recording(app, name, mode):
    export = app[1] / name
    app[-1].chmod(mode)
    for _ in ("new", "replaced"):
        tally("report", "-o", export, *app, umask=0o022)
        assert export.stat().st_mode & 0o777 == mode
        export.chmod(0o644)
    tally("report", "-o", export, "-", input=app[-1].read_bytes(), text=False)
    assert export.stat().st_mode & 0o777 == 0o600


def test_limit_applies_to_each_event(tmp_path):
    made = Recording(("a", "b", "c"), STACKS)
    program = Program(made, tmp_path, "fgh")
    for event, names in enumerate(["fgh", "fg", "fgh"]):
        for name in names:
            program.run(name, event=event)
    rows = report("--limit", 2, *arguments(made, tmp_path))["rows"]
    assert [row["event"] + row["symbol"] for row in rows] == "af ag bf bg cf cg".split()


def test_pprof(app):
    types, samples, _ = pprof(*app)
    assert types == [("samples", "count"), ("cycles", "count")]
    assert samples[0] == (
        [("pair<a, b>::get", 0), ("parse", 0), ("main", 0)],
        [4, 40],
        {"comm": "app", "pid": "1", "tid": "1"},
    )
    assert len(samples) == 4


def test_trees_agree_with_random_stacks(tmp_path):
    chance = random.Random(2)
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, "abcd")
    stacks = ["".join(chance.choices("abcd", k=chance.randint(1, 7))) for _ in range(1500)]
    for stack in stacks:
        program.run(stack)
    argv = arguments(made, tmp_path)
    for view, step in (("--tree", 1), ("--callers", -1)):
        found, path = {}, ""
        for depth, symbol, period in outline(view, *argv):
            path = path[:depth] + symbol
            found[path] = period
        assert found == Counter(s[::step][: n + 1] for s in stacks for n in range(len(s)))
    assert table("symbol", "--inclusive", *argv) == Counter(f for s in stacks for f in set(s))


def test_the_deepest_stack_that_a_record_holds(tmp_path):
    made = Recording(fields=STACKS)
    Program(made, tmp_path, "f").run("f" * 8000)
    argv = arguments(made, tmp_path)
    assert outline("--tree", *argv)[-1] == (7999, "f", 1)
    assert tally("report", "--tree", *argv).stdout.endswith(" [7999] f\n")


@pytest.mark.parametrize(
    "argv, samples",
    [
        (["--symbol", "pair<a, b>::get"], 6),
        (["--symbol", "main, w*"], 2),
        (["--symbol", "main", "--symbol", "walk"], 2),
        (["--dso", "[JIT] tid 1", "--comm", "a?p", "--pid", "1", "--tid", "0x1"], 8),
        (["--cpu", "0-1,5"], 6),
        (["--cpu", "5", "--symbol", "walk"], 1),
        (["--where", "Ring=user", "-e", "CYCLES"], 8),
        (["--time", "-1"], 6),
        (["--time", "1.5-"], 2),
    ],
)
def test_filters(app, argv, samples):
    assert table("event", *argv, *app) == {"cycles": samples}


@pytest.mark.parametrize("name, typed", [("write@@GLIBC_2.2.5", "write"), ("a,b", "a,b")])
def test_a_filter_finds_a_name_as_users_type_it(tmp_path, name, typed):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, ["main", name])
    program.run([name], 2)
    program.run(["main"])
    assert table("symbol", "--symbol", typed, *arguments(made, tmp_path)) == {name: 2}


def test_a_filter_that_matches_nothing_is_named(app):
    document = report("--comm", "app", "--symbol", "mian", *app)
    assert document["rows"] == [] and document["notes"] == ["no sample has the symbol 'mian'"]


def test_a_filter_on_a_caller_points_to_focus(tmp_path):
    made = Recording(fields=STACKS)
    Program(made, tmp_path, ["main", "leaf"]).run(["main", "leaf"], 2)
    (note,) = report("--inclusive", "--symbol", "main", *arguments(made, tmp_path))["notes"]
    assert "--focus" in note
    rows = report("--inclusive", "--focus", "main", *arguments(made, tmp_path))["rows"]
    assert {row["symbol"]: row["samples"] for row in rows} == {"main": 2, "leaf": 2}


def test_events_stay_apart_unless_the_keys_join_them(tmp_path):
    made = Recording(("cycles:u", "cpu/event=1,umask=2/"), STACKS)
    program = Program(made, tmp_path, "fg")
    program.run("f", period=1000)
    program.run("g", 3, event=1)
    argv = arguments(made, tmp_path)
    assert table("event,symbol", *argv, value="share") == {
        ("cycles:u", "f"): 100,
        ("cpu/event=1,umask=2/", "g"): 100,
    }
    assert table("symbol", *argv, value="share") == {"g": 75, "f": 25}
    assert "2 different events" in report("--by", "symbol", *argv)["notes"][0]
    assert folded(*argv) == {"cycles:u;app;f": 1000, "cpu/event=1,umask=2/;app;g": 3}
    assert folded("-e", "cycles", *argv) == {"app;f": 1000}
    assert folded("-e", "cpu/event=1,umask=2/", *argv) == {"app;g": 3}
    assert [values for _, values, _ in pprof(*argv)[1]] == [[1, 1000, 0, 0], [0, 0, 3, 3]]


def test_kernel_frames_take_names_from_kallsyms(tmp_path):
    text, module = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, ["main"])
    made.mmap(-1, text, 0x1000, "[kernel.kallsyms]_text", text, pd.KERNEL)
    made.mmap(-1, module, 0x1000, "/lib/modules/snd-pcm.ko.xz", ring=pd.KERNEL)
    chain = [pd.KERNEL_CONTEXT, module + 1, text + 0x200, pd.USER_CONTEXT, program["main"]]
    made.sample(module + 1, ring=pd.KERNEL, chain=chain)
    argv = ["--kallsyms", tmp_path / "kallsyms", *arguments(made, tmp_path)]

    def boot_at(start):
        lines = [(start, "T _text"), (start + 0x100, "T entry"), (start + 0x200, "t after")]
        lines.append((module, "t play\t[snd_pcm]"))
        saved = "".join(f"{at:X}  {rest}\r\n" for at, rest in lines)
        (tmp_path / "kallsyms").write_text(saved, encoding="utf-8-sig")

    boot_at(text)
    assert folded(*argv) == {"app;main;entry;play": 1}
    boot_at(text + 0x200000)
    assert folded(*argv) == {"app;main;entry;[snd_pcm]": 1}


def test_calls_kept_by_the_processor_are_a_stack(tmp_path):
    call_stack = 1 << 11
    made = Recording(fields=STACKS | pd.BRANCH_STACK, branch_type=call_stack)
    program = Program(made, tmp_path, "fgh")
    program.run("h", branches=[(program["g"], program["h"]), (program["f"], program["g"])])
    assert folded(*arguments(made, tmp_path)) == {"app;f;g;h": 1}


def test_branches(tmp_path):
    made = Recording(fields=pd.USUAL | pd.BRANCH_STACK)
    program = Program(made, tmp_path, "fg")
    f, g = program["f"], program["g"]
    program.run("f", branches=[(f, g, True, 30), (f, g, False, 10), (g, f), (0, 0)])
    program.run("f", branches=[(f, g), (f, g)])
    argv = arguments(made, tmp_path)
    names = ["symbol", "to_symbol", "share", "branches", "mispredict_rate", "cycles_mean"]
    assert [[row[name] for name in names] for row in report("--branches", *argv)["rows"]] == [
        ["f", "g", 80, 4, 25, 20],
        ["g", "f", 20, 1, 0, None],
    ]
    assert table("address,to_address", "--symbol", "g", *argv, value="branches") == {
        (hex(g), hex(f)): 1
    }


def test_memory(tmp_path):
    load, store, hit, l1, remote_ram, walk = 2, 4, 2 << 5, 8 << 5, 256 << 5, 32 << 26
    made = Recording(fields=pd.USUAL | pd.ADDR | pd.WEIGHT | pd.DATA_SRC)
    program = Program(made, tmp_path, "fg")
    program.run("f", data=0x7008, latency=4, source=load | hit | l1)
    program.run("f", data=0x703F, latency=6, source=load | hit | l1)
    program.run("g", data=0x7040, latency=390, source=load | hit | remote_ram | walk)
    program.run("g", data=0x9000, source=store)
    program.run("g")
    argv = ["--mem", *arguments(made, tmp_path)]
    names = ["level", "symbol", "share", "samples", "latency_mean", "latency_max"]
    assert [[row[name] for name in names] for row in report(*argv)["rows"]] == [
        ["remote DRAM", "g", 97.5, 1, 390, 390],
        ["L1", "f", 2.5, 2, 5, 6],
        [None, "g", 0, 1, None, None],
    ]
    assert table("cache_line", *argv) == {"0x7000": 2, "0x7040": 1, "0x9000": 1}
    assert table("page,access", *argv) == {("0x7000", "load"): 3, ("0x9000", "store"): 1}
    assert list(table("latency", *argv).items()) == [(4, 2), (256, 1), (None, 1)]
    assert table("data_address", "--where", "tlb=miss", *argv) == {"0x7040": 1}


def test_names_stay_text(tmp_path):
    names = ["=cmd|' /C calc'!A0", "a;b", "\x1b[2Jclear", 'say "hi", twice', b"\xff\xfe"]
    made = Recording(("\x1b]0;title\x07",), STACKS)
    program = Program(made, tmp_path, names, comm="two\nlines")
    for name in names:
        program.run([name])
    argv = arguments(made, tmp_path)
    assert set(table("symbol", *argv)) == {*names[:4], "\\xff\\xfe"}
    shown = {"\\x1b[2Jclear", names[3], "\\xff\\xfe"}
    lines = tally("report", "--format", "csv", *argv).stdout.splitlines()
    assert {row["symbol"] for row in csv.DictReader(lines)} == {"'" + names[0], "a;b", *shown}
    assert set(folded(*argv)) == {f"two\\x0alines;{name}" for name in (names[0], "a:b", *shown)}
    assert tally("report", *argv).stdout.replace("\n", "").isprintable()
    assert len(pprof(*argv)[1]) == len(names)


def test_keys_as_people_type_them(app):
    row = report("--by", " Sym, CACHE-LINE,", "--by", "symbol,cpu", *app)["rows"][0]
    assert list(row) == ["symbol", "cache_line", "cpu", "share", "samples", "period"]


@pytest.mark.parametrize(
    "argv, words",
    [
        (["--by", "symbl"], "did you mean symbol"),
        (["--by", "weather"], "the keys are event, comm"),
        (["--by", ""], "empty"),
        (["--pid", "me"], "takes numbers and ranges"),
        (["--where", "dso"], "KEY=VALUES"),
        (["--time", "2-1"], "FROM-TO"),
        (["--min-percent", "nan"], "from 0 to 100"),
        (["--format", "svg"], "callgrind or script"),
        (["--tree", "--mem"], "one view"),
        (["--tree", "--by", "to_symbol"], "only a branch has a target"),
        (["--mem", "--focus", "main"], "this view has none"),
        (["--mem", "--format", "folded"], "hold stacks"),
        (["--mem"], "no data addresses"),
        (["--branches"], "no branch history"),
        (["--kallsyms", "/nowhere"], "cannot read /nowhere"),
        (["second.data"], "one recording"),
        (["-o", "/dev/full"], "No space left"),
        (["-o", "/dev/full", "--format", "pprof"], "No space left"),
    ],
)
def test_misuse(app, argv, words):
    done = tally("report", *argv, *app, status=2)
    assert words in done.stderr and not done.stdout


def test_a_report_never_replaces_its_recording(app):
    before = app[-1].read_bytes()
    assert "would be lost" in tally("report", "-o", "data", *app, cwd=app[1], status=2).stderr
    assert app[-1].read_bytes() == before


def test_an_empty_recording_in_every_format(tmp_path):
    made = Recording()
    made.comm(1, "idle")
    made.save(tmp_path / "perf.data")
    for form in ("table", "json", "csv", "folded", "pprof", "html"):
        done = tally("report", "--tree", "--format", form, cwd=tmp_path, text=False)
        assert done.stderr == b"tally: the recording holds no samples\n"
