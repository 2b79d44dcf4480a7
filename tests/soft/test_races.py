"""Threads that find each other in the middle of something. The scenes are in races.c."""

import pytest
from command import BUILD, run, tally
from machine import needs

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


def test_a_repeatable_run_may_seek_in_two_folders_at_once(count, tmp_path):
    for name in "abcd":
        (tmp_path / name).touch()
    count("instructions", RACES, "seek_in_two_folders", options=["--repeatable"], cwd=tmp_path)
