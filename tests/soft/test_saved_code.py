"""Translations that are kept between runs change nothing but the time."""

import json
import os
import random
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from command import run, tally
from machine import needs

pytestmark = needs("x86-64")

LIBRARY = """
long work(long turns)
{
    long sum = 0;
    for (long i = 0; i < turns; i++) {
        __asm__ volatile("FILLER");
        sum += i % 3 ? i * FACTOR : -1;
    }
    return sum;
}
"""
PROGRAM = """
#include <stdio.h>
long work(long turns);
int main(void) { printf("%ld\\n", work(30000)); }
"""
FORKING_PROGRAM = """
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
long work(long turns);
int main(void)
{
    for (int left = atoi(getenv("N")); left--; wait(NULL))
        if (!fork())
            _exit(!work(1));
}
"""
TURNS = 30000


def expected_sum(factor):
    return f"{sum(i * factor if i % 3 else -1 for i in range(TURNS))}\n"


class Subject:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.build_library(factor=101)
        (folder / "main.c").write_text(PROGRAM)
        run("cc", "-O1", "main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=folder)

    def build_library(self, factor, filler=".byte 0x66, 0x90"):
        source = LIBRARY.replace("FACTOR", str(factor)).replace("FILLER", filler)
        (self.folder / "work.c").write_text(source)
        run("cc", "-O1", "-shared", "-fPIC", "work.c", "-o", "libwork.so", cwd=self.folder)

    def count(self, *options, env=None):
        """The program's output, and what its function `work` counts. ASLR moves the saved code."""
        done = tally("stat", "-e", "instructions,taken-branches", "--backend", "soft", "--format",
                     "json", "--set", "aslr=1", *(options or ("--irange", "work")), "--",
                     self.folder / "app", env=env or {"TALLY_CACHE": self.cache})
        return done.stdout, [event["value"] for event in json.loads(done.stderr)["events"]]

    def file(self):
        (only,) = (self.cache / "translations").iterdir()
        return only

    def version(self):
        status = self.file().stat()
        return status.st_ino, status.st_mtime_ns


@pytest.fixture
def subject(tmp_path):
    return Subject(tmp_path)


def test_a_later_run_uses_them_and_counts_the_same(subject):
    first = subject.count()
    assert first[0] == expected_sum(101) and first[1][0] > 5 * TURNS
    written = subject.version()
    assert [subject.count() for _ in range(3)] == [first] * 3
    # A run that had translated all of it anew would have written the file again.
    assert subject.version() == written


def test_they_are_private(subject):
    subject.count()
    assert stat.S_IMODE(subject.file().stat().st_mode) == 0o600
    assert stat.S_IMODE(subject.file().parent.stat().st_mode) == 0o700


def test_code_that_changed_is_translated_again(subject):
    _, (instructions, _) = subject.count()
    library = subject.folder / "libwork.so"
    before = library.stat()
    subject.build_library(factor=103, filler="nop; nop")
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert library.stat().st_size == before.st_size
    for _ in range(2):
        output, counts = subject.count()
        assert (output, counts[0]) == (expected_sum(103), instructions + TURNS)


def test_a_symbol_that_moved_is_counted_where_it_is(subject):
    """The text stays the same, byte for byte."""
    app = subject.folder / "app"
    run("objcopy", "--redefine-sym", "main=chosen", app)
    in_main = subject.count("--irange", "chosen")
    run("objcopy", "--redefine-sym", "chosen=main", "--redefine-sym", "_start=chosen", app)
    fresh = subject.count("--irange", "chosen", env={"TALLY_CACHE": ""})
    assert subject.count("--irange", "chosen") == fresh != in_main


def test_a_damaged_file_is_replaced(subject):
    first = subject.count()
    whole = subject.file().read_bytes()
    rng = random.Random(1)
    places = [0, 20, 110, len(whole) - 1, *(rng.randrange(len(whole)) for _ in range(8))]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1:] for at in places]
    for damaged in [b"", whole[:50], whole[:-1], rng.randbytes(len(whole)), *flipped]:
        subject.file().write_bytes(damaged)
        assert subject.count() == first
        assert subject.file().read_bytes() != damaged
    shutil.rmtree(subject.cache)
    assert subject.count() == first


def test_a_file_that_others_can_write_is_not_read(subject):
    first = subject.count()
    subject.file().chmod(0o666)
    assert subject.count() == first
    assert stat.S_IMODE(subject.file().stat().st_mode) == 0o600


def test_a_folder_that_others_can_write_is_not_used(subject):
    folder = subject.cache / "translations"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert subject.count()[0] == expected_sum(101)
    assert not list(folder.iterdir())


def test_runs_at_the_same_time_share_the_folder(subject):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: subject.count(), range(12)))
    assert results == [subject.count()] * 12
    assert subject.file()


def test_where_they_go(subject, monkeypatch):
    monkeypatch.delenv("TALLY_CACHE", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    home = subject.folder / "home"
    home.mkdir()
    subject.count(env={"HOME": home, "TALLY_CACHE": ""})
    assert not list(home.iterdir())
    subject.count(env={"HOME": home})
    subject.count(env={"HOME": home, "XDG_CACHE_HOME": home / "elsewhere"})
    monkeypatch.chdir(home)
    subject.count(env={"TALLY_CACHE": "relative"})
    assert len(list(home.glob("relative/translations/*"))) == 1
    assert len(list(home.glob(".cache/tally/translations/*"))) == 1
    assert len(list(home.glob("elsewhere/tally/translations/*"))) == 1


def test_the_oldest_make_room(subject):
    folder = subject.cache / "translations"
    folder.mkdir(parents=True, mode=0o700)
    for age, name in enumerate(["1", "2", "3", "notes.txt"], start=1):
        with open(folder / name, "wb") as file:
            file.truncate(200 << 20)
        os.utime(folder / name, (1e9 - age, 1e9 - age))
    subject.count()
    left = {path.name for path in folder.iterdir()}
    assert len(left) == 4 and {"1", "2", "notes.txt"} < left and "3" not in left


def count_instructions(cache, *command, **env):
    done = tally("stat", "-e", "instructions", "--backend", "soft", "--format", "json", *command,
                 env={"TALLY_CACHE": cache, **env})
    return done.stdout, json.loads(done.stderr)["events"][0]["value"]


def test_a_program_that_ends_in_an_exec_saves_them_too(tmp_path):
    first = count_instructions(tmp_path, "--repeatable", "env", "true")
    assert len(list((tmp_path / "translations").iterdir())) == 2
    assert count_instructions(tmp_path, "--repeatable", "env", "true") == first


def test_saving_before_an_exec_stays_below_the_limit_on_file_size(tmp_path):
    output, _ = count_instructions(tmp_path, "sh", "-c", "ulimit -f 1; exec /bin/echo alive")
    assert output == "alive\n"


def test_code_that_only_forked_children_run_is_saved_and_counts_the_same(subject):
    (subject.folder / "main.c").write_text(FORKING_PROGRAM)
    subject.build_library(factor=101,
                          filler=".rept 2000; inc %%r11; jo 1f; 1: nop; .endr\" ::: \"r11")
    run("cc", "main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN", "-o", "app", cwd=subject.folder)
    results = []
    for children in (1, 4, 4):
        _, (instructions, _) = subject.count(env={"TALLY_CACHE": subject.cache, "N": children})
        results.append((instructions / children, subject.file().stat().st_size))
    (alone, before), (among_four, after), (again, _) = results
    assert alone == among_four == again > 4000
    assert after > before + 4000 * 8


def test_a_limit_with_a_unit_is_refused(tmp_path):
    done = tally("stat", "-e", "instructions", "--backend", "soft", "true", status=None,
                 env={"TALLY_CACHE": tmp_path, "TALLY_CACHE_MB": "1G"})
    assert done.returncode and "TALLY_CACHE_MB is '1G', but must be" in done.stderr
