"""Holds the soft PMU against single-stepping, on random programs or on a given command."""

import argparse
import itertools
import random
import shutil
import struct
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from programs import LINKINGS, Generator, Program
from stepping import (CALL, EVENTS, INDIRECT_CALL, Command, Difference, Steps, count, output_of,
                      record, recorded_samples, report_rows, single_step)

HERE = Path(__file__).parent
# Options that choose between the translator's ways of counting.
WAYS: list[Command] = [[], ["-e", "cycles"], ["-e", "load-bytes,store-bytes"],
                       ["--set", "code-cache=64k"], ["--set", "hot-runs=2"],
                       ["--set", "hot-runs=200"]]
# Flat; with a call graph; and with one that is made from the access log.
EXACT_WAYS: list[tuple[list[str], Command]] = [
    (list(EVENTS), []), (["instructions", "returns"], ["-g"]), (["taken-branches"], ["-g"])]
# on_tick and restorer in runtime.s.
TICK = {"instructions": 14, "branches": 1, "taken-branches": 1, "returns": 1, "system-calls": 2}
CODE_PAGE = range(0x20003000, 0x20004000)
MOST_CALLERS = 126
LONGEST_INSTRUCTION = 15


def require_same_counts(what: str, expected: dict[str, int], got: dict[str, int]) -> None:
    wrong = [f"{event} {got[event]}, not {expected[event]} ({got[event] - expected[event]:+})"
             for event in expected if got[event] != expected[event]]
    if wrong:
        raise Difference(f"{what}: {'; '.join(wrong)}")


def require_same_state(what: str, expected: bytes, got: bytes) -> None:
    """runtime.s has the layout. It begins with the program's address and the number of ticks."""
    if len(got) != len(expected):
        raise Difference(f"{what}: {len(got)} bytes of final state, not {len(expected)}")
    wrong = [at for at in range(16, len(got), 8) if got[at:at + 8] != expected[at:at + 8]]
    if wrong:
        raise Difference(f"{what}: the final state differs in {len(wrong)} words, from {wrong[0]}")


def build(program: Program, folder: Path) -> Path:
    source, binary = folder / "program.s", folder / "program"
    source.write_text(program.source)
    output_of(["as", "-I", HERE, "-o", folder / "program.o", source])
    output_of(["ld", *LINKINGS[program.linking], "-o", binary, folder / "program.o"])
    return binary


def check_samples(binary: Path, stepped: Steps, event: str, period: int, more: Command,
                  is_nested: bool) -> None:
    options = ["-e", event, "-c", str(period), *more]
    what = f"record {' '.join(map(str, options))}"
    output = record([binary], options, binary.parent)
    require_same_state(what, stepped.output, output)
    moved = struct.unpack_from("Q", output)[0] - stepped.entry
    got = list(recorded_samples(binary.parent / "samples"))
    expected = list(stepped.samples(event, period))
    for number, ((address, calls), (sampled, returns)) in enumerate(zip(expected, got), 1):
        which = f"{what}: with _start at {stepped.entry:#x}, sample {number}"
        sampled -= 0 if sampled in CODE_PAGE else moved
        if sampled != address:
            raise Difference(f"{which} is at {sampled:#x}, not {address:#x}")
        if "-g" not in more or not is_nested or len(calls) > MOST_CALLERS:
            continue
        returns = [back - moved for back in returns or []]
        if len(returns) != len(calls) or not all(0 < back - call <= LONGEST_INSTRUCTION
                                                 for call, back in zip(calls, returns)):
            raise Difference(f"{which} returns to {[hex(back) for back in returns]}, "
                             f"not after {[hex(call) for call in calls]}")
    if len(got) != len(expected):
        raise Difference(f"{what}: {len(got)} samples, not {len(expected)}")


def exact_counts(binary: Path, arguments: Command, options: Command,
                 entry: int) -> tuple[bytes, Counter[tuple[str, int]]]:
    """The program's output, and the count of each event at each address."""
    output = record([binary, *arguments], ["--exact", *options], binary.parent)
    moved = struct.unpack_from("Q", output)[0] - entry
    counts: Counter[tuple[str, int]] = Counter()
    for row in report_rows(binary.parent / "samples", "--by", "event,address"):
        address = int(row["address"], 16)
        counts[row["event"], address - (0 if address in CODE_PAGE else moved)] += row["period"]
    if "-g" in options:
        for event in {event for event, _ in counts}:
            total = sum(amount for key, amount in counts.items() if key[0] == event)
            roots = report_rows(binary.parent / "samples", "--tree", "--by", "dso", "-e", event)
            if sum(row["period"] for row in roots if row["depth"] == 0) != total:
                raise Difference(f"record --exact {options}: the stacks do not add up to {total}")
    return output, counts


def check_exact(binary: Path, stepped: Steps, events: list[str], more: Command) -> None:
    what = f"record --exact -e {','.join(events)} {' '.join(map(str, more))}"
    output, got = exact_counts(binary, [], ["-e", ",".join(events), *more], stepped.entry)
    require_same_state(what, stepped.output, output)
    expected = Counter((event, address) for event in events for address, kind in stepped.steps
                       if kind in EVENTS[event])
    for event, address in sorted({*expected, *got}):
        if event in events and got[event, address] != expected[event, address]:
            raise Difference(f"{what}: with _start at {stepped.entry:#x}, {address:#x} has "
                             f"{got[event, address]} {event}, not {expected[event, address]}")
    if "-g" not in more:
        return
    # A call of the next instruction is a way to learn an address, and an edge is its last byte.
    moved = struct.unpack_from("Q", output)[0] - stepped.entry
    edges: Counter[int] = Counter()
    samples = binary.parent / "samples"
    for row in report_rows(samples, "--calls", "--by", "address", "-e", events[0]):
        address = int(row["address"], 16)
        edges[address - (0 if address in CODE_PAGE else moved)] += row["calls"]
    calls = Counter(address for (address, kind), (target, _) in itertools.pairwise(stepped.steps)
                    if kind == INDIRECT_CALL or (kind == CALL and target != address + 5))
    for address, times in calls.items():
        if times not in (edges[last] for last in range(address, address + LONGEST_INSTRUCTION)):
            raise Difference(f"{what}: no edge has the {times} calls at {address:#x}")


def check_long_exact(binary: Path, entry: int, more: Command) -> None:
    """A timer's signals, wherever they fall, must leave the rest of the profile as it was."""
    _, calm = exact_counts(binary, ["long"], [], entry)
    output, counts = exact_counts(binary, ["long", "timer"], more, entry)
    (ticks,) = struct.unpack_from("Q", output, 8)
    added = sum((counts - calm).values()) - sum((calm - counts).values())
    changed = sum(counts[key] != calm[key] for key in {*calm, *counts})
    if added != ticks * TICK["instructions"] or changed > TICK["instructions"]:
        raise Difference(f"record --exact {more}, long run with a timer: {ticks} ticks add {added} "
                         f"instructions at {changed} addresses")


def check_long_runs(binary: Path, way: Command) -> None:
    """These are too long to step. A timer's signals must add their handler's counts and no more."""
    native = output_of([binary, "long"])
    output, calm = count([binary, "long"], [], binary.parent)
    require_same_state("stat, long run", native, output)
    what = f"stat {' '.join(map(str, way))}, long run with a timer"
    output, counts = count([binary, "long", "timer"], way, binary.parent)
    require_same_state(what, native, output)
    (ticks,) = struct.unpack_from("Q", output, 8)
    require_same_counts(what, {e: calm[e] + ticks * TICK.get(e, 0) for e in EVENTS}, counts)


def check_model(binary: Path, entry: int) -> None:
    """The model has no oracle, but generated code and C replay its log in different ways."""
    options = ["-e", "L1-dcache-load-misses,L1-dcache-store-misses,L1-icache-load-misses,"
               "dTLB-data-misses,cond-branch-misses,indirect-branch-misses,cycles,"
               "L1-dcache-writebacks,L2-writebacks",
               "--set", "l1d=256,2,64", "--set", "l1i=512,2,64", "--set", "l2=1k,2,64",
               "--set", "dtlb=2,2"]
    _, by_c = count([binary], [*options, "--opcode", "*"], binary.parent)
    require_same_counts("the model", by_c, count([binary], options, binary.parent)[1])
    by_address = [exact_counts(binary, [], [*options, *more], entry)[1]
                  for more in ([], ["--opcode", "*"])]
    if by_address[0] != by_address[1]:
        unlike = set(by_address[0].items()) ^ set(by_address[1].items())
        raise Difference(f"the model by address: {sorted(unlike)}")


def check_seed(seed: int, folder: Path) -> int:
    """Returns the number of instructions."""
    rng = random.Random(seed)
    program = Generator(seed).program()
    binary = build(program, folder)
    stepped = single_step([binary], folder)
    require_same_state("the generator's fault: a native run", stepped.output, output_of([binary]))
    for way in WAYS:
        what = f"stat {' '.join(map(str, way))}"
        output, counts = count([binary], way, folder)
        require_same_state(what, stepped.output, output)
        require_same_counts(what, stepped.counts(), counts)
    samplings: list[tuple[str, Command]] = [
        ("instructions", []), ("instructions", ["-g"]),
        (rng.choice(list(EVENTS)), rng.choice([[], ["-g"], ["-b"], ["-g", "-b"]]))]
    for event, more in samplings:
        period = rng.choice([rng.randint(1, 20), rng.randint(20, 300), rng.randint(300, 5000)])
        hot = rng.choice([[], *WAYS[-2:]])
        check_samples(binary, stepped, event, period, [*more, *hot], program.is_nested)
    for events, more in EXACT_WAYS:
        hot = rng.choice([[], *WAYS[-3:]])
        check_exact(binary, stepped, events, [*more, *hot])
    check_long_exact(binary, stepped.entry, [*rng.choice([[], ["-g"]]), *rng.choice(WAYS[-2:])])
    if program.linking != "pie":
        check_model(binary, stepped.entry)
    check_long_runs(binary, [])
    check_long_runs(binary, rng.choice(WAYS[-2:]))
    check_long_runs(binary, rng.choice(WAYS[1:3]))
    return len(stepped.steps)


def check_command(command: Command, folder: Path) -> int:
    """Compares the program's own code alone. What the C library runs depends on addresses."""
    image = Path(shutil.which(command[0]) or command[0]).read_bytes()
    entry, table = struct.unpack_from("2Q", image, 24)
    (segment_count,) = struct.unpack_from("H", image, 56)
    segments = [struct.unpack_from("2I6Q", image, table + 56 * i) for i in range(segment_count)]
    (text,) = [range(start, start + size) for kind, flags, _, start, _, _, size, _ in segments
               if kind == 1 and flags & 1]
    stepped = single_step(command, folder)
    moved = stepped.entry - entry
    expected = stepped.counts(range(text.start + moved, text.stop + moved))
    for way in WAYS:
        what = f"stat {' '.join(map(str, way))}"
        output, counts = count(command, [f"--irange={text.start:#x}-{text.stop:#x}", *way], folder)
        if output != stepped.output:
            raise Difference(f"{what}: the output differs")
        require_same_counts(what, expected, counts)
    return expected["instructions"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first program's")
    parser.add_argument("--seconds", type=float, default=0, help="go on to further seeds so long")
    parser.add_argument("command", nargs="*", help="one thread that runs the same every time")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    folder = Path(tempfile.mkdtemp(prefix="oracle-"))
    instructions = 0
    for seed in itertools.count(arguments.seed):
        name = arguments.command[0] if arguments.command else f"seed {seed}"
        try:
            instructions += (check_command(arguments.command, folder) if arguments.command
                             else check_seed(seed, folder))
        except Difference as difference:
            print(f"{name}: {difference}\nThe files are in {folder}", file=sys.stderr)
            return 1
        if arguments.command or time.monotonic() >= deadline:
            break
    shutil.rmtree(folder)
    print(f"{instructions} instructions agree, in {seed - arguments.seed + 1} programs")
    return 0


if __name__ == "__main__":
    sys.exit(main())
