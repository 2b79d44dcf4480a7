"""Threads that find each other in the middle of something. The scenes are in races.c."""

import pytest
from command import BUILD, run, tally
from machine import needs
from reports import folded, report

pytestmark = [needs("x86-64"), pytest.mark.usefixtures("unsanitized")]

RACES = BUILD / "tests" / "soft" / "races"


def serve(scene):
    tally("run", "--backend", "soft", "--", RACES, scene)


def test_handlers_are_counted_in_a_thread_whose_parent_ended_before_it_ran(count):
    assert count("fp-multiply", RACES, "relay")["fp-multiply"] == 100 * 1000


def test_a_file_may_get_the_number_of_an_event_that_is_being_closed():
    serve("read_files")


def test_an_eventfd_is_not_taken_for_an_event_that_is_being_opened():
    serve("read_eventfds")


@pytest.mark.parametrize("way", ["exit", "exec"])
def test_a_process_may_end_while_its_threads_spawn(count, way):
    assert count("fp-multiply", RACES, f"{way}_while_spawning")["fp-multiply"] == 0


def test_an_event_counts_a_program_whose_parent_is_not_back_from_vfork():
    serve("count_spawned_program")


def test_an_event_counts_a_program_that_is_just_being_launched():
    serve("count_new_program")


def test_the_slot_of_an_uncounted_child_goes_to_one_thread_only():
    run(RACES, "reuse_slot_of_child")


def test_two_threads_may_start_the_first_sets_after_a_fork():
    run(RACES, "start_sets_after_fork")


def test_a_child_keeps_its_thread_local_data_though_another_thread_was_decoding():
    run(RACES, "fork_while_decoding")


def test_a_repeatable_run_may_seek_in_two_folders_at_once(count, tmp_path):
    for name in "abcd":
        (tmp_path / name).touch()
    count("instructions", RACES, "seek_in_two_folders", options=["--repeatable"], cwd=tmp_path)


@pytest.fixture
def record(tmp_path):
    def record(scene, *options):
        tally("record", "--backend", "soft", "-o", tmp_path / "perf.data", *options, "--", RACES,
              scene, cwd=RACES.parent)
        return tmp_path / "perf.data"
    return record


@pytest.mark.parametrize("options", [[], ["-d"]], ids=["countdown", "log"])
def test_samples_stay_with_a_library_that_another_thread_replaces(record, options):
    data = record("replace_library_of_other_thread", "-e", "flops", "-c", 1, *options)
    rows = report("--by", "dso", data)["rows"]
    assert {row["dso"]: row["samples"] for row in rows} == {"plugin1.so": 10}


def test_an_exact_profile_keeps_its_calls_while_another_thread_unmaps_code(record):
    data = record("call_while_code_is_unmapped", "--exact", "-g", "-e", "instructions,l1d-misses")
    rows = report("--inclusive", "-e", "instructions", data)["rows"]
    assert [row["calls"] for row in rows if row["symbol"] == "callee"] == [20_000]


def test_a_call_chain_is_whole_after_another_thread_has_replayed_the_log(record):
    data = record("call_while_execs_fail", "-g", "-d", "-e", "fp-multiply", "-c", 1)
    assert {"caller;callee" in stack for stack in folded(data)} == {True}


def test_a_period_may_end_at_the_call_that_forbids_the_time_stamp_counter(record):
    record("forbid_ticks", "-e", "instructions", "-c", 1)


def test_a_period_may_end_at_a_call_that_waits(record):
    data = record("sleep_without_ticks", "--off-cpu", "-e", "instructions", "-c", 1)
    assert any("usleep" in stack for stack in folded("-e", "off-cpu", data))


@pytest.mark.parametrize("options", [[], ["-d"]], ids=["countdown", "log"])
def test_callers_outlast_a_handler_whose_stack_lies_above_the_threads(record, options):
    (stack,) = folded(record("handle_above_stack", "-g", "-e", "fp-multiply", "-c", 1, *options))
    assert stack.split(";").index("call_after_signal") > 1


def test_a_thread_may_fork_while_another_unmaps_code_that_the_last_child_ran(count, tmp_path):
    count("instructions", RACES, "fork_while_code_is_unmapped", cwd=tmp_path)
