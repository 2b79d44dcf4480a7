"""tally diff: matching across rebuilds, noise, and the formats."""

import csv
import random

import perf_data as pd
import pytest
from built import compiled, exact_profile, line_of
from command import tally, tally_json
from reports import table

OLD = """static volatile unsigned sink;

__attribute__((noinline)) static void steady(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sink = i; /* steady */
}

__attribute__((noinline)) static void grows(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        sink = i;
    }
}

int main(int argc, char **argv)
{
    steady(7000 * argc);
    grows(1000 * argc);
    return !argv;
}
"""
NEW = "/* Two lines\n   more. */\n" + OLD.replace(
    "sink = i;\n", "sink = i;\n        sink = 1; /* guilty */\n"
)


def changes(*argv, key="symbol"):
    rows = tally_json("diff", *argv)["rows"]
    return {row[key]: row["difference"] for row in rows if row["difference"]}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return [
        exact_profile(compiled(folder / name, name, source), "-g")
        for name, source in [("old", OLD), ("new", NEW)]
    ]


def made_up(folder, name, counts, period=1000, event="cycles"):
    """A recording of named functions, which only works with --symfs."""
    recording = pd.Recording(events=[event], fields=pd.USUAL | pd.CALLCHAIN)
    program = pd.Program(recording, folder, ALL_NAMES)
    for stack, times in counts.items():
        program.run(stack.split(";"), times, period=period)
    return recording.save(folder / name)


CLONES = [
    ("parse", "parse.constprop.0.isra.0"),
    ("scan.part.0", "scan.cold"),
    ("emit.llvm.123456", "emit.lto_priv.0"),
    ("_ZN3app4workEi", "_ZN3app4workEl.isra.0"),
    ("_ZN4core3fmt5write17h0123456789abcdefE", "_ZN4core3fmt5write17hfedcba9876543210E.llvm.77"),
    ("_RNvCs1234_5crate3run", "_RNvCs9876_5crate3run"),
    ("JS:~render /old/ui.js:10:3", "JS:*render /new/ui.js:12:3"),
    ("py::load:/old/app.py", "py::load:/new/app.py"),
]
DISTINCT = ["main.part1", "main._omp_fn.0", "main._omp_fn.1", "_Z1fi", "_Z1fd", "pkg.cold.run"]
PLAIN = ["main", "a|b`c", "=sum", *[f"f{i}" for i in range(30)]]
ALL_NAMES = [name for pair in CLONES for name in pair] + DISTINCT + PLAIN


def test_a_renamed_program_in_another_folder(builds):
    document = tally_json("diff", *builds)
    first, *others = document["rows"]
    assert (first["dso"], first["symbol"], first["difference"]) == ("new", "grows", 1000)
    assert (first["noise"], first["margin"]) == (False, 0)
    assert [first["a"], first["b"]] == [table("symbol", x, value="period")["grows"] for x in builds]
    sizes = [abs(row["difference"]) for row in document["rows"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(row["difference"] for row in document["rows"]) == document["events"][0]["difference"]
    assert not [row for row in others if row["difference"] and row["dso"] in ("old", "new")]
    assert changes("--by", "comm", *builds, key="comm").keys() == {"new"}


def test_lines_are_matched_although_they_moved(builds):
    guilty = f"new.c:{line_of(NEW, 'guilty')}"
    own = ["--dso", "old,new", *builds]
    assert changes("--by", "line", *own, key="line") == {guilty: 1000}
    assert list(changes("--by", "file", *own, key="file").values()) == [1000]
    call = f"new.c:{line_of(NEW, 'grows(1000')}"
    assert changes("--inclusive", "--by", "line", *own, key="line") == {guilty: 1000, call: 1000}
    gone = changes("--by", "line", "--dso", "old,new", *reversed(builds), key="line")
    assert gone == {f"{guilty} in A": -1000}


def test_without_the_old_text_lines_move_with_their_function(tmp_path):
    paths = [
        exact_profile(compiled(tmp_path / name, "app", source))
        for name, source in [("old", OLD), ("new", "\n\n\n" + OLD)]
    ]
    (tmp_path / "old/app.c").unlink()
    assert changes("--by", "line", "--dso", "app", *paths, key="line") == {}


def test_inclusive_counts_reach_the_callers(builds):
    found = changes("--inclusive", *builds)
    assert (found["main"], found["grows"], "steady" in found) == (1000, 1000, False)


def test_clones_hashes_and_tiers_are_one_function(tmp_path):
    a = made_up(tmp_path, "a", {pair[0]: i + 1 for i, pair in enumerate(CLONES)})
    b = made_up(tmp_path, "b", {pair[1]: i + 1 for i, pair in enumerate(CLONES)})
    rows = tally_json("diff", "--symfs", tmp_path, a, b)["rows"]
    assert not any(row["difference"] for row in rows)
    names = "parse,scan,emit,app::work,core::fmt::write,crate::run,JS:render ui.js,py::load:app.py"
    assert {row["symbol"] for row in rows} == set(names.split(","))


def test_functions_that_only_look_alike_stay_apart(tmp_path):
    a = made_up(tmp_path, "a", dict.fromkeys(DISTINCT, 1))
    b = made_up(tmp_path, "b", {"_Z1fi": 1, "main": 1})
    found = changes("--symfs", tmp_path, a, b)
    assert len(found) == len(DISTINCT) and found["f(double)"] == -1000


def test_a_clone_that_calls_its_function_counts_once(tmp_path):
    a = made_up(tmp_path, "a", {"main;scan.part.0": 4})
    b = made_up(tmp_path, "b", {"main;scan.part.0;scan.cold": 4})
    assert changes("--symfs", tmp_path, "--inclusive", a, b) == {}


def test_chance_is_marked_as_noise_and_a_real_change_is_not(tmp_path):
    chance = random.Random(1)
    names = [f"f{i}" for i in range(30)]

    def sampled(name, count, period, first=1):
        weights = [first] + [1 / (i + 1) for i in range(1, len(names))]
        drawn = chance.choices(names, weights, k=round(count * sum(weights)))
        return made_up(tmp_path, name, {f: drawn.count(f) for f in names}, period)

    def verdicts(a, b):
        return tally_json("diff", "--symfs", tmp_path, a, b)["rows"]

    pairs = [verdicts(sampled("a", 100, 1000), sampled("b", 200, 500)) for _ in range(40)]
    assert sum(not all(row["noise"] for row in rows) for rows in pairs) <= 5  # at most 2 on average
    rows = verdicts(sampled("a", 400, 1000), sampled("b", 400, 1000, first=1.5))
    assert [row["symbol"] for row in rows if not row["noise"]] == ["f0"]
    assert "noise" in tally("diff", "--symfs", tmp_path, tmp_path / "a", tmp_path / "b").stdout


def test_formats_agree_and_names_stay_text(tmp_path):
    a = made_up(tmp_path, "a", {"main;a|b`c": 100, "main;=sum": 5, "main": 1})
    b = made_up(tmp_path, "b", {"main;a|b`c": 300, "main;=sum": 3, "main": 1})

    def printed(*argv):
        return tally("diff", "--symfs", tmp_path, *argv, a, b).stdout

    rows = list(csv.DictReader(printed("--format=csv").splitlines()))
    assert [(row["symbol"], row["difference"]) for row in rows] == [
        ("a|b`c", "200000"),
        ("'=sum", "-2000"),
        ("main", "0"),
    ]
    assert "| **+200,000** |" in (markdown := printed("--format=markdown"))
    assert "| `` a\\|b`c `` |" in markdown
    assert "1 more" in printed("--limit=1") and "=sum" not in printed("--min-percent=5")


def test_stacks_of_both_recordings_are_joined(tmp_path):
    a = made_up(tmp_path, "a", {"main;parse": 3, "main;f1": 1})
    b = made_up(tmp_path, "b", {"main;parse.constprop.0.isra.0": 5, "main;f2": 2})
    lines = tally("diff", "--symfs", tmp_path, "--format=folded", a, b).stdout.splitlines()
    assert sorted(lines) == ["main;f1 1000 0", "main;f2 0 2000", "main;parse 3000 5000"]
    tally("diff", "--symfs", tmp_path, "-o", tmp_path / "page.html", a, b)
    page = (tmp_path / "page.html").read_text()
    assert '"parse"' in page and "constprop" not in page


def test_a_program_that_is_rebuilt_in_place(tmp_path):
    before = exact_profile(compiled(tmp_path, "app", OLD)).rename(tmp_path / "before.data")
    after = exact_profile(compiled(tmp_path, "app", NEW))
    assert changes("--dso", "app", before, after) == {"grows": 1000}
    assert "has changed" in tally("annotate", before, "grows").stderr


def test_events_are_matched_by_name(tmp_path):
    a, b, other = (
        made_up(tmp_path, event, {"main": 1}, event=event)
        for event in ["cycles", "cycles:u", "loads"]
    )
    assert "may not count alike" in tally("diff", a, b).stderr
    assert (
        "no event in common: A has cycles, and B has loads"
        in tally("diff", a, other, status=2).stderr
    )


def test_without_operands_it_takes_the_last_two_recordings(tmp_path):
    made_up(tmp_path, "perf.data.old", {"main": 1})
    made_up(tmp_path, "perf.data", {"main": 3})
    assert tally_json("diff", cwd=tmp_path)["rows"][0]["difference"] == 2000


def test_damage_makes_it_partial_and_the_output_stays_private(tmp_path):
    a, b = (made_up(tmp_path, name, {"main": 50}) for name in "ab")
    b.write_bytes(b.read_bytes()[:1500])
    b.chmod(0o600)
    assert "B: " in tally("diff", a, b, "-o", tmp_path / "out.json", status=1).stderr
    assert (tmp_path / "out.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "argv, complaint",
    [
        (["a"], "two recordings"),
        (["-", "-"], "only one"),
        (["a", "absent"], "absent"),
        (["--by", "to_symbol", "a", "a"], "of branches"),
        (["-o", "a", "a", "a"], "would be lost"),
    ],
)
def test_misuse(tmp_path, argv, complaint):
    made_up(tmp_path, "a", {"main": 1})
    assert complaint in tally("diff", *argv, cwd=tmp_path, status=2).stderr
