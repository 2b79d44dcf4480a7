"""The reader on made-up recordings: order, processes, groups, and damage."""

import gzip
import os
import random
import subprocess

import perf_data as pd
import pytest
from command import TALLY, run, tally
from perf_data import Recording
from reports import folded, pprof, report, table


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_both_byte_orders_as_file_and_pipe(tmp_path, order, form):
    made = Recording(("first", "second:u"), pd.USUAL | pd.BRANCH_STACK, order)
    made.comm(7, "app")
    made.mmap(7, 0x1000, 0x1000, "/opt/app")
    made.sample(0x1010, 7, period=5, cpu=3, branches=[(0x1001, 0x1002, True, 9)])
    made.sample(0x9000, 7, tid=8, event=1, period=2**40)
    path = tmp_path / "data"
    path.write_bytes(getattr(made, form)())
    assert table("event,comm,pid,tid,cpu,dso,address", path, value="period") == {
        ("first", "app", 7, 7, 3, "app", "0x1010"): 5,
        ("second:u", None, 7, 8, 0, "[unknown]", "0x9000"): 2**40,
    }
    (branch,) = report("--branches", path)["rows"]
    assert (branch["mispredicted"], branch["cycles_mean"]) == (1, 9)


def test_a_mapping_from_a_later_round_counts_from_its_time(tmp_path):
    made = Recording()
    made.mmap(1, 0x1000, 0x1000, "/old", time=100)
    made.round()
    made.sample(0x1000, time=200)
    made.sample(0x1000, time=400)
    made.sample(0x1000, time=500)
    made.round()
    made.mmap(1, 0x1000, 0x1000, "/new", time=300)
    made.round()
    assert table("dso", made.save(tmp_path / "data")) == {"old": 1, "new": 2}


def test_a_long_first_round_is_still_put_in_order(tmp_path):
    made = Recording(fields=pd.USUAL | pd.CALLCHAIN)
    made.add(73, made.pack("Q", 0))
    made.sample(0x1000, time=200, callers=[1] * 8000)
    made.records += made.records[-1:] * 599
    made.mmap(1, 0x1000, 0x1000, "/app", time=100)
    made.round()
    assert table("dso", made.save(tmp_path / "data")) == {"app": 600}


def test_forks_execs_threads_and_remaps(tmp_path):
    made = Recording()
    made.comm(1, "parent")
    made.mmap(1, 0x1000, 0x3000, "/whole", offset=0x8000)
    made.fork(1, 2)
    made.fork(1, 1, tid=3)
    made.mmap(1, 0x2000, 0x1000, "/middle")
    for pid, tid in [(1, 3), (2, 2)]:
        for address in (0x1FFF, 0x2000, 0x3000):
            made.sample(address, pid, tid)
    made.comm(2, "child", is_exec=True)
    made.sample(0x2000, 2)
    assert table("comm,tid,dso,offset", made.save(tmp_path / "data")) == {
        ("parent", 3, "whole", "0x8fff"): 1,
        ("parent", 3, "middle", "0x0"): 1,
        ("parent", 3, "whole", "0xa000"): 1,
        ("parent", 2, "whole", "0x8fff"): 1,
        ("parent", 2, "whole", "0x9000"): 1,
        ("parent", 2, "whole", "0xa000"): 1,
        ("child", 2, "[unknown]", None): 1,
    }


def test_a_group_sample_stands_for_each_counter_that_moved(tmp_path):
    group_with_ids = 0b1100
    made = Recording(("leader", "member"), pd.USUAL | pd.READ, read_format=group_with_ids)
    for counts in [(100, 7), (200, 7), (300, 19)]:
        made.sample(1, counts=counts)
    rows = report("--by", "event", made.save(tmp_path / "data"))["rows"]
    assert [(r["event"], r["samples"], r["period"]) for r in rows] == [
        ("leader", 3, 300),
        ("member", 2, 19),
    ]


def test_without_a_stored_period_the_fixed_one_counts(tmp_path):
    made = Recording(fields=pd.IP)
    made.sample(1)
    made.sample(1)
    document = report("--by", "pid", made.save(tmp_path / "data"))
    assert [(row["pid"], row["period"]) for row in document["rows"]] == [(None, 2000)]
    assert document["notes"] == ["the samples were recorded without their pid"]


def test_losses_throttling_and_strays_are_shown(tmp_path):
    made = Recording(("a", "b"))
    made.sample(1)
    made.sample(1, event=99)
    made.lost(1200)
    made.lost(34)
    made.throttle()
    path = made.save(tmp_path / "data")
    document = report(path)
    assert [document[key] for key in ("samples", "lost", "throttled", "skipped")] == [1, 1234, 1, 1]
    assert "1 sample, 1,234 lost, throttled once" in tally("report", path).stdout


def test_hardware_traces_are_stepped_over(tmp_path):
    made = Recording()
    made.add(71, made.pack("Q", 300000) + bytes(32))
    made.records.append(b"\xff" * 300000)
    made.sample(1)
    document = report(made.save(tmp_path / "data"))
    assert document["samples"] == 1
    assert "300,000 bytes of hardware trace" in document["notes"][0]


def ten_samples():
    made = Recording(fields=pd.USUAL | pd.CALLCHAIN)
    for _ in range(10):
        made.sample(1, callers=[2, 3])
    return made, made.data_offset() + 6 * len(made.records[0])


def replace(data, at, new):
    return data[:at] + new + data[at:][len(new):]


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda data, at: data[:at], "cut short"),
        (lambda data, at: data[: at + 13], "cut short, 13 bytes into a record"),
        (lambda data, at: replace(data, at + 6, b"\0\0"), "size as 0 bytes"),
        (lambda data, at: replace(data, at + 6, b"\xff\xff"), "past the end of the data"),
        (lambda data, at: replace(data, at, b"\xff" * 4), "no record has the type"),
        (lambda data, at: replace(data, at + 56, b"\xff" * 8), "too short for its call chain"),
    ],
)
def test_damage_gives_offset_cause_and_what_came_before(tmp_path, spoil, cause):
    made, offset = ten_samples()
    path = tmp_path / "data"
    path.write_bytes(spoil(made.as_file(), offset))
    document = report(path, status=1)
    assert document["partial"] and document["damage"]["offset"] == offset
    assert cause in document["damage"]["reason"]
    assert [row["samples"] for row in document["rows"]] == [6]
    done = tally("report", path, status=1)
    assert "6 samples, partial" in done.stdout
    assert f"damaged at byte {offset}: " in done.stderr and cause in done.stderr
    assert sum(folded(path, status=1).values()) == 6
    assert pprof(path, status=1)[2][0].startswith("partial: ")


def test_an_unfinished_recording_is_read_to_its_end(tmp_path):
    made, _ = ten_samples()
    end = made.data_offset() + sum(map(len, made.records))
    path = tmp_path / "data"
    path.write_bytes(replace(made.as_file(), 48, bytes(8))[:end])
    document = report(path, status=1)
    assert document["samples"] == 10 and "never finished" in document["damage"]["reason"]


def test_damage_behind_the_data_loses_no_sample(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(ten_samples()[0].as_file()[:-5])
    assert report(path, status=1)["samples"] == 10


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"hello, world, and more\n", "is not a recording"),
        (lambda data: data[:12], "ends inside its header"),
        (lambda data: data[:60], "the file ends before its header does"),
        (gzip.compress, "gzip -dc"),
        (lambda data: replace(data, 16, bytes(8)), "an event's size as 0 bytes"),
        (lambda data: replace(data, 32, b"\xff" * 8), "before its list of events does"),
        (lambda data: replace(data, 40, b"\xff" * 8), "before its data does"),
    ],
)
def test_a_file_that_cannot_be_read_at_all_leaves_the_output_alone(tmp_path, spoil, cause):
    path, output = tmp_path / "data", tmp_path / "out"
    path.write_bytes(spoil(ten_samples()[0].as_file()))
    output.write_text("earlier")
    assert cause in tally("report", "-o", output, path, status=2).stderr
    assert output.read_text() == "earlier"


def test_a_section_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "data"
    made = ten_samples()[0]
    path.write_bytes(replace(made.as_file(), 32, made.pack("Q", 1 << 30)))
    os.truncate(path, 1 << 31)
    assert "limit of 256 MiB" in tally("report", path, status=2).stderr


def test_no_spoilt_byte_crashes_a_report(tmp_path):
    fields = pd.USUAL | pd.CALLCHAIN | pd.BRANCH_STACK | pd.ADDR | pd.WEIGHT | pd.DATA_SRC
    made = Recording(("a", "b"), fields)
    program = pd.Program(made, tmp_path, "fg")
    made.mmap(-1, 1 << 63, 1 << 20, "[kernel.kallsyms]_text", ring=pd.KERNEL)
    made.fork(1, 2)
    program.run("fg", 3, branches=[(program["f"], program["g"])], data=8, latency=5, source=0x142)
    chance = random.Random(1)
    for turn in range(90):
        data = bytearray(made.as_pipe() if turn % 2 else made.as_file())
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        (tmp_path / "data").write_bytes(data)
        form = ["html", "pprof", "table"][turn % 3]
        argv = ["--symfs", tmp_path, "--format", form, tmp_path / "data"]
        done = tally("report", *argv, status=None, text=False)
        assert done.returncode in (0, 1, 2), turn
        assert all(line.startswith(b"tally: ") for line in done.stderr.splitlines()), turn


def peak_kilobytes(path):
    return int(run("/usr/bin/time", "-f", "%M", TALLY, "report", "--tree", path).stderr.split()[-1])


def test_children_do_not_copy_their_parents_mappings(tmp_path):
    def with_children(count):
        made = Recording()
        for page in range(3000):
            made.mmap(1, page << 12, 4096, "/parents")
        for child in range(2, 2 + count):
            made.fork(1, child)
            made.mmap(child, child << 12, 4096, "/own")
        return made.save(tmp_path / "data")

    assert peak_kilobytes(with_children(2000)) < peak_kilobytes(with_children(0)) + 20000


def test_memory_follows_distinct_stacks_and_not_samples(tmp_path):
    def with_rounds(rounds):
        made = Recording(fields=pd.USUAL | pd.CALLCHAIN)
        for _ in range(rounds):
            made.sample(1, callers=range(2, 30))
            made.records += made.records[-1:] * 999
            made.round()
        return made.save(tmp_path / "data")

    assert peak_kilobytes(with_rounds(200)) < peak_kilobytes(with_rounds(20)) + 2048


def test_progress_shows_on_a_terminal_alone(tmp_path):
    made = Recording()
    for _ in range(3000):
        made.sample(1)
    made.round()
    terminal, its_end = os.openpty()
    os.set_blocking(terminal, False)
    with subprocess.Popen(
        [TALLY, "report", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=its_end
    ) as process:
        process.stdin.write(made.as_pipe())
        shown = b""
        while b"samples" not in shown:
            process.stdin.write(b"".join(made.records))
            try:
                shown += os.read(terminal, 4096)
            except BlockingIOError:
                pass
        assert b"\r" not in process.communicate()[0]
    os.set_blocking(terminal, True)
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(terminal, 4096)
    assert shown.startswith(b"\rreading: ")
    os.close(terminal)
    os.close(its_end)
