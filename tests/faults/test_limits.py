"""Input at a stated limit is taken. Past it, it is refused with little memory and CPU time."""

import resource
import struct

import perf_data as pd
import pytest
from command import SANITIZED, tally

STAT = ["stat", "--backend", "kernel"]


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:  # whose shadow memory takes terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (96 << 20, 96 << 20))


def capped(*argv, status=2, env=None, **options):
    env = {"ASAN_OPTIONS": "hard_rss_limit_mb=1024", **(env or {})}
    return tally(*argv, status=status, env=env, preexec_fn=cap, **options).stderr


def with_table(folder, text, status=2):
    (folder / "mine.tbl").write_text(text)
    return capped(*STAT, "-M", "m0", "--", "true", env={"TALLY_PATH": folder}, status=status)


@pytest.mark.parametrize("ending", ["", ",", ", ,"])
def test_a_list_of_the_most_events_is_taken(ending):
    capped(*STAT, "-e", ",".join(["duration_time"] * 1024) + ending, "--", "true", status=0)


@pytest.mark.parametrize("verb", [STAT, ["record", "-o", "/dev/null"], ["plan", "--pmu", "p6"]])
@pytest.mark.parametrize(
    "events, message",
    [("cycles," * 1025, "1024"), ("cycles," * 18000, "1024"), ("x" * 512, "511")],
    ids=["one more", "many more", "long name"],
)
def test_too_long_a_list_is_refused(verb, events, message):
    assert message in capped(*verb, "-e", events, *(["true"] if "plan" not in verb else []))


@pytest.mark.parametrize("cpus", ["0-4000000000", "0-" + "9" * 30])
def test_too_many_cpus_are_refused(cpus):
    assert cpus in capped(*STAT, "--pin", cpus, "--", "true")


@pytest.mark.parametrize(
    "formula, message",
    [
        ("(" * 400000 + "1", "nests at most"),
        ("-" * 400000 + "1", "at most"),
        ("1" + " + 1" * 200000, "at most 1024"),
        (" + ".join(f"e{i}" for i in range(129)), "at most 128"),
        ("1\n" + "#" * 2**20, "at most 1 MiB"),
        ("m0", "itself"),
    ],
    ids=["brackets", "signs", "steps", "terms", "bytes", "circle"],
)
def test_too_large_a_table_is_refused(formula, message, tmp_path):
    assert message in with_table(tmp_path, f"metric m0 = {formula}\n")


@pytest.mark.parametrize("leaf", ["duration_time", "cycles"])
def test_definitions_that_multiply_are_refused(leaf, tmp_path):
    """Each of 32 names uses all 32 of the next level."""
    lines = []
    for level in range(7):
        below = " + ".join(f"m{32 * (level + 1) + i}" for i in range(32)) if level < 6 else leaf
        lines += [f"metric m{32 * level + i} = {below}\n" for i in range(32)]
    assert "more than" in with_table(tmp_path, "".join(lines))


def test_a_table_of_the_most_bytes_is_taken(tmp_path):
    text = "".join(f"metric m{i} = duration_time\n" for i in range(34000))
    with_table(tmp_path, text + "#" * (2**20 - len(text)), status=0)
    capped("list", "--backend", "kernel", "metric", env={"TALLY_PATH": tmp_path}, status=0)


@pytest.mark.parametrize(
    "argv, env, message",
    [
        ("stat -M ipc true", {"TALLY_PATH": "/dev/zero"}, "at most 1 MiB"),
        ("report /dev/zero", {}, "not a recording"),
        ("merge /dev/zero", {}, "left out /dev/zero"),
        ("compare /dev/zero /dev/zero", {}, "/dev/zero"),
    ],
)
def test_an_endless_file_is_refused(argv, env, message):
    assert message in capped(*argv.split(), env=env)


def test_a_large_file_that_is_no_result_is_refused(tmp_path):
    with open(tmp_path / "log.json", "w") as file:
        for _ in range(100):
            file.write("a line of a log\n" * 65536)
    assert "is not JSON" in capped("merge", tmp_path / "log.json")
    (tmp_path / "log.json").unlink()


def test_too_deep_a_result_is_refused(tmp_path):
    (tmp_path / "deep.json").write_text('{"events": ' + "[" * 10**6)
    assert "depth" in capped("merge", tmp_path / "deep.json")


def test_a_job_of_two_billion_ranks_costs_nothing(tmp_path):
    (tmp_path / "a.json").write_text('{"rank": 2000000000, "ranks": 2147483647, "events": []}')
    for form in "table", "json", "csv", "html":
        assert "missing" in capped("merge", "--format", form, tmp_path / "a.json", status=1)


@pytest.mark.parametrize(
    "offset, size, message", [(32, 128 << 24, "256 MiB"), (104 + 8 + 120, 2**31, "ids")]
)
def test_too_large_a_header_is_refused(offset, size, message, tmp_path):
    """The size of the events, or of the first one's ids, in a sparse file that could hold them."""
    data = bytearray(pd.Recording().as_file())
    struct.pack_into("<Q", data, offset, size)
    with open(tmp_path / "data", "wb") as file:
        file.write(data)
        file.truncate(2**32)
    assert message in capped("report", tmp_path / "data")


def test_too_many_events_in_a_stream_are_refused(tmp_path):
    recording = pd.Recording()
    for number in range(65537):
        recording.add(64, recording.attr(0) + recording.pack("Q", number + 1))
    head = recording.magic() + recording.pack("Q", 16)
    (tmp_path / "data").write_bytes(head + b"".join(recording.records))
    assert "more than 65536 events" in capped("report", tmp_path / "data", status=1)
