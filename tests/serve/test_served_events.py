"""`tally run --backend soft` against the kernel: client.c plays each scene on both."""

import functools

import pytest
from command import BUILD, TALLY, run
from machine import needs

pytestmark = needs("x86-64")
HERE = BUILD / "tests/serve"
SERVED = [TALLY, "run", "--backend", "soft"]

# The last lines of what the kernel gives, which shows that a scene counts anything at all.
ENDINGS = {
    "switches": "resumed: 3\nreset: 1\nprctl: 2\nalways: 7\n",
    "formats": "format 31: (2) time time 1 id0 0 1 id1 0 (-1) and too little room: ENOSPC\n",
    "groups": "a member closed: 24 bytes, 0 0\nthe leader closed: 16 bytes, 1\n",
    "dummy-leader": "group: 24 bytes, 0 2\n",
    "mixed": "32 bytes: 2 1 2\nwithout the clock: 24 bytes, 2 2\n",
    "inheritance": "all: 9\nthreads: 3\nuntil exec: 6\nown: 1\ndisabled: 9\n",
    "at-exec": "child: 3\nmember: 3\ncopy: 3\n",
    "others": "at least 3: 1 1\nat least 3: 1 1\n",
    "sleeper": "poll: ok\nsleep: ok\nafter it ended: 2\nopen on it: ESRCH\n",
    "descriptors": "disabled by the child: 1\na file in its place: 0\nclosed: EBADF\nmany: ok\n",
    "odd-reads": "ESPIPE\nat none: ok\ncount: 2\na locked empty file: 0 bytes\n",
    "control-page": "four pages: EINVAL\nread: 1\n",
    "errors": "read into constants: EFAULT\nread to null: EFAULT\n",
    "times": "steady 1, counts sleep 0\nfrozen 1\n",
    "queue": "setgid: ok\nin order 1\n",
    "crowd": "right 1\n",
    "storm": "steady 1, nothing blocked 1\n",
}


@functools.cache
def on_kernel(scene):
    transcript = run(HERE / "client", "faults", scene).stdout
    assert transcript.endswith(ENDINGS[scene])
    return transcript


def served(*scene, client="client", under=(), options=()):
    return run(*under, *SERVED, *options, "--", HERE / client, "instructions", *scene)


@pytest.mark.parametrize("scene", ENDINGS)
def test_a_served_event_behaves_as_the_kernels_own(scene):
    assert served(scene).stdout == on_kernel(scene)


@pytest.mark.parametrize("scene", [scene for scene in ENDINGS if scene != "mixed"])
def test_so_it_does_in_a_static_program_where_the_kernel_forbids_the_call(scene):
    transcript = served(scene, client="client_static", under=[HERE / "forbid"]).stdout
    # Without the kernel's help, the times are the wall clock's.
    assert transcript == on_kernel(scene).replace("counts sleep 0", "counts sleep 1")


def test_what_the_soft_pmu_lacks_is_refused_as_a_kernel_would():
    assert dict(line.split(": ") for line in served("refusals").stdout.splitlines()) == {
        "raw": "ENOENT",
        "bus-cycles": "ENOENT",
        "node-loads": "ENOENT",
        "no such event": "EINVAL",
        "period": "EOPNOTSUPP",
        "precise": "EOPNOTSUPP",
        "kernel alone": "EOPNOTSUPP",
        "both modes": "ok",
    }


def rows(done):
    return [[int(word) for word in line.split()] for line in done.stdout.splitlines()]


@pytest.mark.parametrize("with_model", [False, True])
def test_counts_are_exact_to_the_instruction(with_model):
    done = served("exact", *["model"] * with_model)
    _, short, long = rows(done)
    turns = long[0] - short[0]
    assert [b - a for a, b in zip(short[1:4], long[1:4])] == [4 * turns, turns, turns * with_model]
    assert short[1] - 4 * short[0] < 60
    (notice,) = done.stderr.splitlines()
    assert "soft PMU" in notice and "user mode only" in notice
    assert notice.endswith("modelled: L1-dcache-loads" if with_model else "all are exact")


def test_nothing_is_said_when_asked_not_to_or_without_events():
    assert served("exact", options=["-q"]).stderr == served("work").stderr == ""


def test_a_repeatable_run_repeats_its_counts_and_times():
    first, second = (served("exact", "model", options=["--repeatable"]) for _ in range(2))
    assert rows(first) == rows(second) and rows(first)[2][4] > 4_000_000
    assert "not repeatable" not in first.stderr


def test_a_process_counts_on_when_its_modelled_event_is_closed():
    assert {served("relief").stdout for _ in range(8)} == {"counted on: 1\n"}


def test_a_thread_that_cannot_be_translated_leaves_no_count():
    done = served("untranslatable")
    assert done.stdout.startswith("no count\n") and "GS selector" in done.stderr


def test_a_process_that_has_gone_native_reads_no_zeros():
    done = served("gone-native")
    assert done.stdout == "no count\nno count\nclose on exec: 0 1\n"
    assert "GS selector" in done.stderr


def test_nor_does_a_program_that_has_to_run_natively():
    done = served("native-exec")
    assert done.stdout == "exec: ENOEXEC\nafter it: 1\nno count\nafter an exec: 0\n"
    assert "limit on memory" in done.stderr


@needs("io_uring")
def test_nor_does_io_uring():
    done = served("io_uring")
    assert done.stdout == "0 bytes\n0 bytes\nother: 1\n" and "io_uring" in done.stderr


def test_an_event_may_name_its_pmu_or_count_guests_alone():
    assert served("variants").stdout == "on the cores' PMU: 1\nin a guest: 0\n"


def test_tally_does_not_take_served_events_for_the_processors():
    inner = [TALLY, "stat", "--backend", "kernel", "--format", "csv", "-e", "instructions", "true"]
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    plain, nested = (run(*under, *inner, env=env, status=None) for under in ([], [*SERVED, "--"]))
    assert ("hardware" in nested.stderr) == ("hardware" in plain.stderr)
    assert nested.returncode == plain.returncode and "user mode only;" not in nested.stderr
