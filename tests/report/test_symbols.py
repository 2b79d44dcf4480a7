"""Fresh recordings by perf: names, lines, inlined frames and unwinding."""

import lzma
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import perf_data as pd
import pytest
from command import BUILD, run, tally
from machine import need_program, skip_unless
from reports import folded, pprof, report, table

SOURCE = Path(__file__).parent / "programs/faults.c"
LINE = 1 + SOURCE.read_text().split("/* the faulting line */")[0].count("\n")
# Without --no-bpf-event, perf takes a second to end.
RECORD = ["perf", "record", "-q", "-N", "--no-bpf-event"]
EVERY_FAULT = ["-e", "page-faults:u", "-c", "1"]
STACK_COPIES = ["--call-graph", "dwarf,16384", "-m", "4M"]  # room for all, so that none is lost


def build(folder, *flags):
    program = folder / "faults"
    plain_calls = ["-fno-optimize-sibling-calls", "-fno-ipa-cp", "-fomit-frame-pointer"]
    run("cc", "-O1", "-g", *plain_calls, *flags, SOURCE, "-o", program)
    return program


def record(path, *argv):
    need_program("perf", "linux-perf")
    skip_unless("software-events")
    run(*RECORD, "-o", path, *argv)
    return path


def perfs_symbols(path):
    fields = ["-F", "sample,dso,sym", "-t", "\t", "-w", "12,200,2000", "-g", "none"]
    done = run("perf", "report", "-i", path, "--stdio", "--no-children", "--no-group", *fields)
    found = Counter()
    for line in done.stdout.splitlines():
        if line.strip() and not line.startswith("#"):
            samples, dso, symbol = (field.strip() for field in line.split("\t"))
            name = None if symbol[4] == "0" else re.sub("@@?[A-Z][^@]*", "", symbol[4:])
            found[dso, name] += int(samples)
    return found


def without_libcs_stubs(symbols):
    """perf 6.1 takes stubs to be in the order of their relocations, and libc's are not."""
    return {
        (dso, name): samples
        for (dso, name), samples in symbols.items()
        if not (dso == "libc.so.6" and name and name.endswith("@plt"))
    }


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def recording(program):
    return record(program.parent / "data", *EVERY_FAULT, "-d", *STACK_COPIES, program)


def stacks_to_leaf(*argv):
    """From main on, and with the C library's frames as one."""
    own = {"main", "left", "right", "handler", "compare", "leaf", "touch"}
    found = Counter()
    for stack, count in folded("--symbol", "leaf", *argv).items():
        names = stack[stack.index(";main;") + 1:].split(";")
        names = [name if name in own else "libc" for name in names]
        found[" ".join(n for i, n in enumerate(names) if n in own or names[i - 1] in own)] += count
    return found


STACKS = {
    "main left leaf touch": 30,
    "main right right right leaf touch": 20,
    "main libc handler leaf touch": 7,
    "main libc compare leaf touch": 5,
}


@pytest.mark.parametrize("how", [[], ["-z"], ["--threads"], ["--buildid-mmap"], ["-g"]])
def test_symbols_equal_perfs(program, tmp_path, how):
    path = record(tmp_path / "data", *EVERY_FAULT, *how, program)
    ours = table("dso,symbol", path)
    assert without_libcs_stubs(ours) == without_libcs_stubs(perfs_symbols(path))
    assert (ours["faults", "leaf"], ours["faults", "fill_table"]) == (62, 64)


def test_kernel_symbols_equal_perfs(tmp_path):
    skip_unless("kernel-mode", "kernel-symbols")
    reader = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20", "status=none"]
    path = record(tmp_path / "data", "-e", "page-faults", "-c", "1", *reader)
    ours = {key: n for key, n in table("dso,symbol", path).items() if key[0].startswith("[kernel")}
    assert any(symbol for _, symbol in ours)
    assert ours == {key: n for key, n in perfs_symbols(path).items() if key in ours}


@pytest.mark.parametrize("how", [[], ["-z"]])
def test_a_pipe_from_perf(program, recording, how):
    piped = run(*RECORD, *EVERY_FAULT, *how, "-o", "-", program, text=False).stdout
    assert table("symbol", "-", input=piped, text=False)["leaf"] == 62


def test_a_sampled_group(program, tmp_path):
    path = record(tmp_path / "data", "-e", "{page-faults,minor-faults}:Su", "-c", "1", program)
    assert table("event", "--symbol", "leaf", path)["page-faults"] == 62


def test_damage_in_compressed_data(program, tmp_path):
    path = record(tmp_path / "data", *EVERY_FAULT, "-z", program)
    data = path.read_bytes()
    at = data.index(b"\x28\xb5\x2f\xfd")
    path.write_bytes(data[:at] + b"oops" + data[at + 4:])
    damage = report(path, status=1)["damage"]
    assert damage["offset"] in (at - 8, at - 16) and "cannot be unpacked" in damage["reason"]


def test_unwinding_without_frame_pointers_through_libc_and_signals(recording):
    assert stacks_to_leaf(recording) == STACKS
    assert {stack.split(";")[1] for stack in folded("--symbol", "leaf", recording)} == {"_start"}
    assert stacks_to_leaf("--no-inline", recording)["main left leaf"] == 30


@pytest.mark.parametrize(
    "flags", [["-static"], ["-no-pie", "-gdwarf-4", "-gz"], ["-fno-asynchronous-unwind-tables"]]
)
def test_other_ways_to_build(tmp_path, flags):
    program = build(tmp_path, *flags)
    path = record(tmp_path / "data", *EVERY_FAULT, *STACK_COPIES, program)
    assert stacks_to_leaf(path) == STACKS


def test_inlined_frames_from_split_debug_information(tmp_path):
    run("cc", "-O1", "-g", "-gsplit-dwarf", "-c", SOURCE, cwd=tmp_path)
    run("cc", "faults.o", "-o", "faults", cwd=tmp_path)
    path = record(tmp_path / "data", *EVERY_FAULT, tmp_path / "faults")
    assert table("symbol", "--inline", path)["touch"] == 62


def test_unwinding_a_32_bit_program(tmp_path):
    skip_unless("i386-programs")
    source = """
        volatile char pages[9 << 12] __attribute__((aligned(4096)));
        void inner(int page) { pages[page << 12] = 1; }
        void outer(void) { for (int page = 0; page < 9; page++) inner(page); }
        void _start(void) { outer(); __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); }"""
    program = tmp_path / "small"
    flags = ["-m32", "-static", "-nostdlib", "-fno-pie", "-fomit-frame-pointer"]
    run("cc", *flags, "-xc", "-", "-o", program, input=source)
    path = record(tmp_path / "data", *EVERY_FAULT, *STACK_COPIES, program)
    assert folded("--symbol", "inner", path) == {"small;_start;outer;inner": 9}


def test_frame_pointers(tmp_path):
    program = build(tmp_path, "-O0", "-fno-omit-frame-pointer")
    path = record(tmp_path / "data", *EVERY_FAULT, "-g", program)
    stacks = {stack.partition(";main;")[2]: n for stack, n in folded(path).items()}
    assert (stacks["left;leaf;touch"], stacks["right;right;right;leaf;touch"]) == (30, 20)


def test_stacks_deeper_than_their_copy_are_counted(program, tmp_path):
    path = record(tmp_path / "data", *EVERY_FAULT, "--call-graph", "dwarf,16", program)
    done = tally("report", "--tree", "--symbol", "leaf", path)
    assert "62 of 62 stacks were deeper" in done.stderr
    assert {stack.split(";")[1] for stack in folded("--symbol", "leaf", path)} == {"[truncated]"}


def test_stacks_that_cannot_be_unwound_are_marked(tmp_path):
    program = build(tmp_path, "-g0", "-fno-asynchronous-unwind-tables")
    path = record(tmp_path / "data", *EVERY_FAULT, *STACK_COPIES, program)
    document = report("--inclusive", "--symbol", "leaf", path)
    assert document["truncated"] == 62 and "could not be unwound" in document["notes"][0]


def test_the_dynamic_linkers_stacks_are_whole(recording):
    stacks = folded("--dso", "ld-linux*", recording)
    cut = sum(count for stack, count in stacks.items() if "[truncated]" in stack)
    # A fault on the stack itself leaves no copy of it.
    assert cut < sum(stacks.values()) / 4


def test_lines_and_inlined_functions(recording):
    (row,) = report("--by", "symbol,line", "--symbol", "leaf", recording)["rows"]
    assert (row["line"], row["file"], row["samples"]) == (f"faults.c:{LINE}", str(SOURCE), 62)
    assert table("symbol", "--inline", recording)["touch"] == 62
    rows = report("--callers", "--symbol", "leaf", recording)["rows"]
    assert [(r["symbol"], r["inlined"]) for r in rows[:2]] == [("touch", True), ("leaf", False)]

    calls = SOURCE.read_text().splitlines()
    frames = next(frames for frames, values, _ in pprof(recording)[1] if values[0] == 30)
    assert [(name, calls[line - 1].strip()) for name, line in frames[1:4]] == [
        ("leaf", "touch();"),
        ("left", "leaf(30);"),
        ("main", "left();"),
    ]


def test_data_symbols(recording):
    assert table("symbol,data_symbol", "--mem", "--symbol", "leaf,fill_table", recording) == {
        ("fill_table", "table"): 64,
        ("leaf", "[anon]"): 62,
    }
    assert len(table("page", "--where", "data_symbol=table", recording)) == 64


def test_a_mapped_data_file_is_no_missing_binary(tmp_path):
    data, program = tmp_path / "numbers", tmp_path / "reader"
    data.write_bytes(bytes(4096))
    source = """
        #include <fcntl.h>
        #include <sys/mman.h>
        int main(int argc, char **argv) {
            return *(char *)mmap(0, 4096, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0);
        }"""
    run("cc", "-xc", "-", "-o", program, input=source)
    path = record(tmp_path / "data", *EVERY_FAULT, "-d", program, data)
    done = tally("report", "--by", "data_symbol", path)
    assert "numbers" in done.stdout and "numbers" not in done.stderr


def test_separate_debug_files(tmp_path):
    program = build(tmp_path, "-Wl,--build-id=0xabcdef0123456789")
    debug = tmp_path / "debug/.build-id/ab/cdef0123456789.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    path = record(tmp_path / "data", *EVERY_FAULT, program)
    wanted = ("leaf", f"faults.c:{LINE}")
    assert set(table("symbol", "--dso", "faults", path)) == {None}
    assert table("symbol,line", "--debug-dir", tmp_path / "debug", path)[wanted] == 62
    debug.rename(tmp_path / debug.name)
    assert table("symbol,line", path)[wanted] == 62
    build(tmp_path / "debug").rename(tmp_path / debug.name)
    assert set(table("symbol", "--dso", "faults", path)) == {None}


@pytest.mark.parametrize("place", [".debug", "debug: 1", "root/usr/lib/debug{}"])
def test_a_linked_debug_file_is_found(tmp_path, place):
    program = build(tmp_path)
    debug = tmp_path / place.format(tmp_path) / "faults.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    path = record(tmp_path / "data", *EVERY_FAULT, program)
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    options = {"d": ["--debug-dir", debug.parent.name], "r": ["--symfs", "root"]}.get(place[0], [])
    argv = ["symbol", "--dso", "faults", *options, path]
    assert table(*argv, cwd=tmp_path)["leaf"] == 62
    debug.unlink()
    assert set(table(*argv, cwd=tmp_path)) == {None}


def test_symbols_in_a_compressed_section(tmp_path):
    program = build(tmp_path, "-g0")
    run("objcopy", "--only-keep-debug", program, tmp_path / "mini")
    (tmp_path / "mini").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    run("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={tmp_path}/mini", program)
    assert table("symbol", record(tmp_path / "data", *EVERY_FAULT, program))["leaf"] == 62


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_changed_binary_is_named_and_not_misread(tmp_path, flags):
    program = build(tmp_path, *flags)
    path = record(tmp_path / "data", *EVERY_FAULT, program)
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.copy(program, copy)
    build(tmp_path, "-O0", *flags)
    assert f"{program} has changed since the recording" in tally("report", path).stderr
    assert set(table("symbol", "--dso", "faults", path)) == {None}
    assert table("symbol", "--symfs", tmp_path / "root", path)["leaf"] == 62
    program.unlink()
    assert f"no names from {program}" in tally("report", path).stderr


def test_another_machines_file_of_the_same_name_is_not_misread(program, tmp_path):
    made = pd.Recording()
    identity = made.pack("IIQQII", 0, 0, program.stat().st_ino + 1, 0, 5, 2)
    place = made.pack("iiQQQ", 1, 1, 0, 1 << 20, 0)
    made.add_with_id(10, place + identity + pd.padded(str(program)), 1, None, pd.USER)
    made.sample(int(re.search(r"(\w+) t leaf", run("nm", program).stdout)[1], 16))
    path = made.save(tmp_path / "data")
    assert table("symbol", path) == {None: 1}
    assert "another machine's file" in tally("report", path).stderr
    assert table("symbol", "--symfs", "/", path) == {"leaf": 1}


def test_a_spoilt_binary_never_crashes_a_report(tmp_path):
    program = build(tmp_path)
    path = record(tmp_path / "data", *EVERY_FAULT, *STACK_COPIES, program)
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    chance = random.Random(3)
    for turn in range(25):
        data = bytearray(program.read_bytes())
        for _ in range(1 + 2 * turn):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        copy.write_bytes(data)
        assert sum(folded("--by", "line", "--symfs", tmp_path / "root", path).values()) > 126, turn


def test_cxx_and_rust_names_and_stubs(tmp_path):
    names = {
        "_ZN5outer5InnerIiE3runEv": "outer::Inner<int>::run",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
        "_Znot_mangled": "_Znot_mangled",
    }
    source = "void puts(void);" + "".join(f"void {name}(void) {{ puts(); }}" for name in names)
    library = tmp_path / "lib.so"
    run("cc", "-shared", "-fPIC", "-fno-builtin", "-xc", "-", "-o", library, input=source)
    listing = run("objdump", "-d", library).stdout.splitlines()
    starts = {line.split()[1][1:-2]: line.split()[0] for line in listing if line.endswith(">:")}
    names["puts@plt"] = "puts@plt"
    made = pd.Recording()
    made.mmap(1, 1 << 32, 1 << 20, str(library))
    for name in names:
        made.sample((1 << 32) + int(starts[name], 16))
    path = made.save(tmp_path / "data")
    assert set(table("symbol", path)) == set(names.values())
    assert set(table("symbol", "--no-demangle", path)) == set(names)


def test_libcs_stubs_equal_objdumps(program, tmp_path):
    libc = re.search(r"/\S+/libc\.so\.6", run("ldd", program).stdout)[0]
    listing = run("objdump", "-d", "-j", ".plt", "-j", ".plt.sec", libc).stdout
    stubs = {hex(int(at, 16)): name for at, name in re.findall(r"(\w+) <(\w+@plt)>:", listing)}
    made = pd.Recording()
    made.mmap(1, 0, 1 << 24, libc)
    for address in stubs:
        made.sample(int(address, 16))
    assert len(stubs) > 3
    assert set(table("address,symbol", made.save(tmp_path / "data"))) == set(stubs.items())


def test_the_example_reads_through_the_public_library(recording):
    lines = run(BUILD / "examples/report/stacks", recording).stdout.splitlines()
    start = f"page-faults:u touch (faults.c:{LINE}) < leaf "
    assert sum(line.startswith(start) and "< left " in line for line in lines) == 30
