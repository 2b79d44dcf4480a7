"""The fixed address layout that a command on the soft PMU has by default."""

import signal

import pytest
from command import run
from machine import needs
from repeating import SCENES, SURVEY

pytestmark = needs("x86-64")
SOFT = ("--backend", "soft")
REAL = ("random-call", "time")


def addresses(stat, *options, **more):
    answers = stat(SURVEY, "layout", options=(*SOFT, *options), **more).answers()
    return {name: value for name, value in answers.items() if name not in REAL}


def test_no_address_depends_on_the_environment_or_the_translator(stat):
    first = addresses(stat)
    assert len(first) == 9
    assert addresses(stat, env={"LONG": "x" * 70001}) == first
    assert addresses(stat, env={f"V{i}": i for i in range(1001)}) == first
    assert addresses(stat, "--set", "code-cache=64k", env={"TALLY_CACHE": ""}) == first
    assert addresses(stat, events="instructions,cache-misses") == first
    assert addresses(stat, under=["sh", "-c", 'ulimit -s hard; exec "$@"', "-"]) == first


def test_it_holds_under_a_filter_that_forbids_turning_aslr_off(stat):
    assert addresses(stat, under=[SCENES, "forbids-personality"]) == addresses(stat)


def test_a_setting_turns_it_off(stat):
    if open("/proc/sys/kernel/randomize_va_space").read() == "2\n":
        first, second = (addresses(stat, "--set", "aslr=1") for _ in range(2))
        assert first["stack"] != second["stack"] and first["library"] != second["library"]
    assert addresses(stat, "--set", "aslr=1")["stack"] != addresses(stat)["stack"]


def test_randomness_and_time_stay_real(stat):
    before = int(run("date", "+%s").stdout)
    first, second = (stat(SURVEY, "layout", options=SOFT).answers() for _ in range(2))
    assert first["random-call"] != second["random-call"]
    assert before - 1 <= int(first["time"]) <= int(run("date", "+%s").stdout)


def test_the_program_keeps_its_personality(stat):
    command = ["sh", "-c", "cat /proc/self/personality"]
    assert stat(*command, options=SOFT).stdout == run(*command).stdout


def test_freed_addresses_are_used_again_and_no_mapping_is_harmed(stat):
    first, second = (stat(SCENES, "remaps", 20000, options=SOFT).stdout for _ in range(2))
    assert first == second and int(first) < 200 * 40 * 4096 * 2


def test_every_one_of_many_holes_is_used_again(stat):
    stat(SCENES, "fragments", 20000, options=SOFT)


def test_a_mapping_whose_hint_is_taken_gets_the_next_fixed_place(stat):
    assert stat(SCENES, "hints", options=SOFT).stdout == f"{1 << 20}\n"


@pytest.mark.parametrize("size, status", [(7 << 20, 0), (9 << 20, 128 + signal.SIGSEGV)])
def test_the_stack_grows_up_to_its_limit(stat, size, status):
    stat(SCENES, "deep-stack", size, options=SOFT, status=status,
         under=["sh", "-c", 'ulimit -s 8192; ulimit -c 0; exec "$@"', "-"])
