"""Names and callers of generated code: perf maps, jitdump files and the runtimes' flags."""

import os
import random
import shutil
from pathlib import Path

import pytest
from command import run, tally
from machine import need_program, needs
from recorded import EVERY_FAULT, STACKS, both_backends, recording, wait_until
from reports import folded, report, table

pytestmark = needs("x86-64", "software-events")
SOURCE = Path(__file__).parent / "programs/generator.c"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TALLY_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    program = tmp_path_factory.mktemp("generator") / "generator"
    run("cc", "-O1", "-fomit-frame-pointer", "-fno-ipa-cp", SOURCE, "-o", program)
    return program


def record(*argv):
    """Deletes the perf map, so that names come from the copy."""
    for path in tally("record", *argv, input="").stdout.split():
        Path(path).unlink()


def stacks(*argv):
    found = folded("--weight", "samples", *argv)
    return {stack.partition(";main;")[2] or stack: count for stack, count in found.items()}


@both_backends
@pytest.mark.parametrize("kind", ["anonymous", "memfd", "file", "data"])
def test_a_perf_map_names_code_in_any_mapping(generator, events, kind):
    record(*events, *STACKS, generator, kind, "map")
    found = stacks()
    assert found["enter;touch"] == 30
    assert (found["enter;framed;called_back"], found["enter;stub;called_back"]) == (20, 10)
    assert not [note for note in report()["notes"] if "names" in note]


def test_a_map_that_is_older_than_its_process_is_ignored(generator, monkeypatch):
    monkeypatch.setenv("TALLY_CACHE", "")
    path = tally("record", *EVERY_FAULT, generator, "anonymous", "map", input="").stdout.strip()
    assert table("symbol")["touch"] == 30
    os.utime(path, (1e9, 1e9))
    found, notes = table("symbol"), report()["notes"]
    os.unlink(path)
    assert "touch" not in found and "generated code has no names" in notes[0]


def test_a_copy_of_the_stack_is_unwound_through_generated_code(generator):
    record(*EVERY_FAULT, "--call-graph", "stack", generator, "file", "map")
    assert stacks("--symbol", "called_back") == {
        "enter;framed;called_back": 20,
        "enter;stub;called_back": 10,
    }


def test_a_frame_pointer_of_an_older_function_hides_no_python_frame(tmp_path):
    run("cc", "-O0", SOURCE, "-o", "python3.99")
    record(*EVERY_FAULT, "-g", "./python3.99", "anonymous", "map")
    assert stacks()["enter;stub;called_back"] == 10


@both_backends
def test_a_jitdump_names_the_code_of_each_moment(generator, events):
    record(*events, *STACKS, generator, "anonymous", "dump")
    (dump,) = Path().glob("jit-*.dump")
    for _ in "with the file", "without":
        found = table("symbol,line")
        assert (found["touch", "a.script:3"], found["successor", "a.script:9"]) == (30, 7)
        assert stacks()["enter;stub;called_back"] == 10
        assert not [note for note in report()["notes"] if "names" in note]
        dump.unlink(missing_ok=True)


def test_a_spoilt_jitdump_never_crashes_a_report(generator, monkeypatch):
    monkeypatch.setenv("TALLY_CACHE", "")
    record(*EVERY_FAULT, generator, "anonymous", "dump")
    (dump,) = Path().glob("jit-*.dump")
    whole, samples, chance = dump.read_bytes(), report()["samples"], random.Random(1)
    dump.write_bytes(whole[:-5])
    assert table("symbol")["touch"] == 37
    dump.write_bytes(b"junk" + whole[4:])
    assert "is not a jitdump file" in tally("report").stderr
    for turn in range(20):
        data = bytearray(whole)
        for _ in range(1 + turn):
            data[chance.randrange(4, len(data))] = chance.choice([0, 255, chance.randrange(256)])
        dump.write_bytes(data)
        assert sum(table("address,line").values()) == samples


@needs("root")
@both_backends
@pytest.mark.parametrize("how", ["map", "late-map", "dump"])
def test_a_container_has_its_own_files_and_pids(generator, events, how):
    inside = f"""mount -t tmpfs none /tmp; cd /tmp; cat <&3 >app; chmod +x app
        ./app anonymous {how}; true"""
    container = f"exec 3<{generator} unshare --mount --pid --fork --mount-proc sh -c '{inside}'"
    with recording(*events, *STACKS, "sh", "-c", container):
        wait_until(lambda: Path("perf.data").exists() and
                   "called_back" in tally("report", status=None).stdout)
    assert stacks()["enter;stub;called_back"] == 10


@pytest.mark.parametrize("name, flag", [
    ("node", "--perf-basic-prof"),
    ("libjvm.so", "-XX:+DumpPerfMapAtExit"),
    ("python3.13", "-X perf"),
    ("other", "/tmp/perf-PID.map"),
])
def test_the_note_gives_the_runtimes_flag(generator, name, flag):
    shutil.copy(generator, name)
    record(*EVERY_FAULT, f"./{name}", "anonymous", "none")
    (note,) = report()["notes"]
    assert flag in note and "--symfs" not in note
    for how in "map", "dump":
        record(*EVERY_FAULT, f"./{name}", "anonymous", how)
        assert not report()["notes"]


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag):
    Path("app.js").write_text("""
        function inner(hugePage, bytes) { return bytes[hugePage << 21]; }
        function outer() {
            const bytes = new Uint8Array(400 << 21);
            for (let hugePage = 0; hugePage < 400; hugePage++)
                inner(hugePage, bytes);
        }
        outer();
        console.log(`/tmp/perf-${process.pid}.map`);""")
    node = [need_program("node", "nodejs"), flag, "--interpreted-frames-native-stack", "app.js"]
    # So few that all fit the buffer while the recorder waits for a CPU.
    some_faults = ["-e", "page-faults:u", "-c", 30]
    Path(tally("record", *some_faults, "-g", *node).stdout.strip()).unlink(missing_ok=True)
    through = [stack for stack in folded() if "inner " in stack]
    assert through and all(";_start;" in stack and "outer " in stack for stack in through)


@both_backends
def test_only_the_frames_that_match(generator, events):
    record(*events, *STACKS, generator, "anonymous", "map")
    wanted = {"generator;main;touch": 30, "generator;main;framed": 20, "generator;main;stub": 10}
    found = folded("--frames", "main,touch,fr*d,stub", "--no-inline")
    assert {stack: min(found[stack], count) for stack, count in wanted.items()} == wanted
    kept = {"generator", "main", "touch", "framed", "stub", "[truncated]"}
    assert all(set(stack.split(";")) <= kept for stack in found)
    own = table("symbol", "--frames", "dso=[JIT]*")
    assert set(own) == {"touch", "framed", "stub"} and own["touch"] == 30 and own["stub"] >= 10
    assert table("symbol", "--frames", "enter@@V_1").keys() == {"enter"}
    assert "no frame matches 'none'" in tally("report", "--frames", "none").stderr
