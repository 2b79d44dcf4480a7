"""`make demo`, and the programs of examples/ that no other test runs."""

import re
from pathlib import Path

import pytest
from command import BUILD, ROOT, run
from machine import needs

EXAMPLES = BUILD / "examples"


@needs("x86-64")
@pytest.mark.usefixtures("unsanitized")  # whose checks would add cache misses of their own
def test_the_demo_fits_a_screen_finds_the_cause_and_ends_with_a_page():
    done = run(ROOT / "scripts/demo", env={"TALLY_BUILD": BUILD})
    lines = done.stdout.splitlines()
    assert len(lines) <= 30 and max(map(len, lines[:-1])) <= 120 and not done.stderr
    source = (ROOT / "examples/multiply.c").read_text().splitlines()
    number = int(re.search(r"multiply\.c:(\d+) +b\n", done.stdout)[1])
    assert "b[k][j]" in source[number - 1]
    assert re.search(r"L1-dcache-load-misses .* lower", done.stdout)
    assert re.search(r"flops .* same", done.stdout)
    loads = re.search(r"([\d,]+) +PAPI_LD_INS +simulated", done.stdout)[1]
    assert int(loads.replace(",", "")) > 256**3 // 8
    assert "naive" in Path(lines[-1]).read_text()


@needs("x86-64")
@pytest.mark.parametrize("backend", ["auto", "soft"])
def test_the_papi_example_computes_and_counts(backend):
    output = run(EXAMPLES / "papi/dot", env={"TALLY_BACKEND": backend}).stdout
    assert "1 to 100000 and their reciprocals is 100000\n" in output
    if backend == "soft":
        assert re.search(r"PAPI_DP_OPS +200000\n", output) and "PAPI_L1_DCM" in output


@needs("x86-64")
def test_both_multiplies_do_the_same_arithmetic():
    output = run(EXAMPLES / "multiply", env={"TALLY_BACKEND": "soft"}).stdout
    naive, blocked = (line.split() for line in output.splitlines()[1:])
    assert naive[3:] == blocked[3:] and int(naive[3]) == 2 * 256**3


@needs("x86-64")
def test_the_pmc_example_counts_on_a_simulated_pentium4():
    assert "100000 operations on doubles" in run(EXAMPLES / "pmc").stdout


def test_the_regions_example_reports_its_regions():
    done = run(EXAMPLES / "regions", env={"TALLY_EVENTS": "page-faults"})
    assert done.stdout.count("median") == 3
    for region in "round", "fill", "sort":
        assert re.search(rf"{region} +3 ", done.stderr)


@pytest.mark.parametrize(
    "example, words", [("plan", "pass 2: RAT_ESCR0"), ("ibs", "a load waited 400 cycles for DRAM")]
)
def test_the_examples_for_other_processors(example, words):
    assert words in run(EXAMPLES / example).stdout
