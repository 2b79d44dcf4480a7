"""tally roofline. Ceilings are written into the cache, so that no verdict rests on the machine."""

import csv
import json
import os
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from command import BUILD, TALLY, run, tally
from machine import needs, skip_if

pytestmark = needs("x86-64")

LOOPS = BUILD / "tests/roofline/loops"
CEILINGS = {"l1": 200, "l2": 100, "llc": 50, "memory": 10, "dp-scalar": 8, "dp-vector": 25,
            "dp-fma": 50, "sp-scalar": 8, "sp-vector": 50, "sp-fma": 100}
SMALL_CACHES = ["--set", "l1d=32k,8,64", "--set", "l2=256k,8,64", "--set", "llc=2m,16,64"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The ceilings of one thread, and the cache that may now have them."""
    cache = tmp_path_factory.mktemp("cache")
    done = tally("roofline", "--format", "json", env={"TALLY_CACHE": cache})
    return json.loads(done.stdout), cache


@pytest.fixture
def roofline(measured, tmp_path):
    """Runs the verb with CEILINGS, times the number of threads."""
    [kept] = (measured[1] / "ceilings").iterdir()
    (tmp_path / "ceilings").mkdir(0o700)
    for threads in 1, 2:
        (tmp_path / "ceilings" / kept.name.replace("-1-of-", f"-{threads}-of-")).write_text(
            "".join(f"{name} {value * threads} 256\n" for name, value in CEILINGS.items()))

    def roofline(*argv, under=(), **options):
        env = {"TALLY_CACHE": tmp_path, "OMP_WAIT_POLICY": "passive"}
        return run(*under, TALLY, "roofline", *argv, cwd=tmp_path, env=env, **options)
    return roofline


@pytest.fixture
def placed(roofline, tmp_path):
    def placed(*argv, **options):
        skip_if("sanitizers")
        roofline("-o", "out.json", *SMALL_CACHES, "--", *argv, **options)
        document = json.loads((tmp_path / "out.json").read_text())
        return document, {row["symbol"]: row for row in document["functions"]}
    return placed


def test_ceilings_are_measured_and_kept(measured):
    document, cache = measured
    values = {row["name"]: row["value"] for row in document["ceilings"]}
    assert set(CEILINGS) - {"dp-fma", "sp-fma"} <= set(values) <= set(CEILINGS)
    assert all(value > 0 for value in values.values())
    assert {row["name"] for row in document["ceilings"] if row["unit"] == "GB/s"} == \
        {"l1", "l2", "llc", "memory"}
    assert len(list((cache / "ceilings").iterdir())) == 1


# FLOPs, and the bytes of each level, for each element.
@pytest.mark.parametrize("kernel, size, times, flops, traffic, bound", [
    ("triad", 500, 2000, 2, [24, 0, 0, 0], "l1"),
    ("triad", 4000, 250, 2, [24, 32, 0, 0], "l2"),
    ("triad", 40000, 50, 2, [24, 32, 32, 0.6], "llc"),
    ("triad", 400000, 2, 2, [24, 32, 32, 32], "memory"),
    ("stencil", 400000, 2, 4, [40, 24, 24, 24], "memory"),
    ("sparse", 700000, 1, 2, [20 + 8 / 7, *[12 + 24 / 7] * 3], "memory"),
    ("polynomial", 400000, 1, 64, [4, 4, 4, 4], "compute"),
])
def test_kernels_land_where_analysis_puts_them(placed, kernel, size, times, flops, traffic, bound):
    document, functions = placed(LOOPS, kernel, size, times)
    [region] = document["regions"]
    assert region["name"] == kernel and region["seconds"] > 0
    for row in functions[kernel], region:
        assert row["flops"] == pytest.approx(flops * size * times, rel=0.002)
        assert [row["bytes"][level] / size / times for level in ["l1", "l2", "llc", "memory"]] == \
            pytest.approx(traffic, abs=0.4)
        assert row["bound"] == bound
    roof = CEILINGS[bound] * region["intensity"][bound] if bound in CEILINGS else CEILINGS["sp-fma"]
    assert region["bound_gflops"] == pytest.approx(roof)
    assert region["gflops"] == pytest.approx(region["flops"] / region["seconds"] / 1e9)
    assert region["percent_of_bound"] == pytest.approx(100 * region["gflops"] / roof)
    assert region["peak"] == ("sp-vector" if bound == "compute" else "dp-scalar")
    assert document["program"]["flops"] >= region["flops"]


def test_each_row_has_the_ceilings_of_its_own_threads(placed):
    document, functions = placed(LOOPS, "shared_triad", 200000, 30, "triad", 400000, 1)
    threads = min(2, len(os.sched_getaffinity(0)))
    assert document["threads"] == threads
    assert {row["name"]: row["value"] for row in document["ceilings"]}["memory"] == 10 * threads
    parallel = functions["shared_triad._omp_fn.0"]
    assert (parallel["threads"], parallel["flops"]) == (threads, 2 * 200000 * 30)
    assert [(row["name"], row["threads"]) for row in sorted(document["regions"], key=str)] == \
        [("shared_triad", threads), ("triad", 1)]
    assert functions["triad"]["bound_gflops"] == pytest.approx(10 / 16, rel=0.03)


@pytest.mark.parametrize("prefix", ["", "exec"])
def test_processes_in_turn_are_not_threads_side_by_side(placed, prefix):
    command = f"{LOOPS} triad 500 20000"
    document, functions = placed("sh", "-c", f"{command}; {prefix} {command}")
    assert (functions["triad"]["flops"], functions["triad"]["threads"]) == (40000000, 1)
    [region] = document["regions"]
    assert region["flops"] == 40000000 and 0 < region["seconds"] < document["program"]["seconds"]
    assert document["threads"] == 1


def test_without_the_kernels_samples_functions_get_modelled_times(roofline):
    skip_if("sanitizers")
    done = roofline("--format", "json", "-o", "-", "sh", "-c", f"{LOOPS} triad 500 40000 >&2",
                    under=[BUILD / "tests/serve/forbid"])
    document = json.loads(done.stdout)
    assert document["quality"]["function_seconds"] == "modelled"
    assert "gives no samples" in document["notes"][0]
    assert ("triad", "l1") in [(row["symbol"], row["bound"]) for row in document["functions"]]


@pytest.mark.parametrize("as_file", [False, True])
def test_both_runs_get_the_input_and_only_one_shows_its_output(roofline, tmp_path, as_file):
    text = "line\n" * 50000
    (tmp_path / "input").write_text(text)
    with open(tmp_path / "input") as file:
        done = roofline("sh", "-c", "wc -l | tee -a seen; exit 3", status=3,
                        **({"stdin": file} if as_file else {"input": text}))
    assert (done.stdout, (tmp_path / "seen").read_text()) == ("50000\n", "50000\n" * 2)
    assert "whole program" in done.stderr and "from an earlier run" in done.stderr


def test_an_input_that_never_ends_is_not_waited_for(roofline):
    reader, writer = os.pipe()
    roofline("true", stdin=reader)
    os.close(reader)
    os.close(writer)


def test_refusals(roofline, tmp_path):
    assert "no-such-program" in roofline("no-such-program", status=127).stderr
    assert "two runs that do the same" in roofline("mkdir", "once", status=2).stderr
    assert "at most" in roofline("--threads", 8000, status=2).stderr
    assert "nowhere" in roofline("-o", "nowhere/a.svg", "touch", "ran", status=2).stderr
    assert "l1d" in roofline("--set", "l1d=many", "touch", "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_an_interrupted_run_leaves_the_earlier_chart(tmp_path):
    chart = tmp_path / "chart.svg"
    chart.write_text("earlier")
    with subprocess.Popen([TALLY, "roofline", "-o", chart, "sh", "-c", "echo; exec sleep 60"],
                          stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == 128 + 15
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_chart_has_dots_under_roofs_and_keeps_names_text(roofline, tmp_path):
    skip_if("sanitizers")
    name = "</text><script>&\"'"
    done = roofline("-o", "out.csv", "--chart", "out.svg", *SMALL_CACHES, LOOPS, name, 100000, 30)
    assert done.stdout == "done\n"
    with open(tmp_path / "out.csv") as file:
        rows = list(csv.DictReader(file))
    assert [(row["name"], row["bound"]) for row in rows if row["kind"] == "region"] == \
        [(name, "compute")]
    chart = ElementTree.parse(tmp_path / "out.svg")
    texts = [element.text for element in chart.iter(f"{SVG}text")]
    assert {f"region {name}", "polynomial", "memory 10.0 GB/s", "sp-fma 100 GFLOP/s"} <= set(texts)
    frame = chart.find(f"{SVG}rect[@class='frame']").attrib
    dots = list(chart.iter(f"{SVG}circle"))
    assert len(dots) >= 4
    for dot in dots:
        assert 0 <= float(dot.get("cx")) - int(frame["x"]) <= int(frame["width"])
        assert 0 <= float(dot.get("cy")) - int(frame["y"]) <= int(frame["height"])

    assert "whole program" in roofline("-o", "out.html", LOOPS, name, 1000, 1).stderr
    page = Path(tmp_path / "out.html").read_text()
    assert "<svg" in page and "<script" not in page and "http" not in page


@pytest.mark.parametrize("lead", ["", "x"])
def test_a_long_command_is_whole_in_json_and_cut_between_characters_in_the_chart(
        roofline, tmp_path, lead):
    skip_if("sanitizers")
    command = ["true", lead + "é" * 1000, "last"]
    roofline("-o", "out.json", "--chart", "out.svg", *command)
    assert json.loads((tmp_path / "out.json").read_text())["command"] == " ".join(command)
    title = ElementTree.parse(tmp_path / "out.svg").find(f"{SVG}text[@class='title']").text
    assert title == f"Roofline of true {lead}{'é' * 42}…"


def test_results_that_cannot_be_written_go_to_standard_error(roofline):
    done = roofline("--format=json", "-o", "/dev/full", status=2)
    assert "memory 10.0" in done.stderr and "No space left" in done.stderr
