"""What single-stepping says of a command, and what the soft PMU says."""

import json
import os
import signal
import struct
import subprocess
from array import array
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence, Union

BUILD = Path(os.environ.get("TALLY_BUILD", Path(__file__).parents[2] / "build")).resolve()
Command = Sequence[Union[str, Path]]

# As in step.c.
(PLAIN, REPEATED, TAKEN, NOT_TAKEN, JUMP, INDIRECT_JUMP, CALL, INDIRECT_CALL, RETURN,
 SYSTEM_CALL) = KINDS = range(10)
UNCONDITIONAL = [JUMP, INDIRECT_JUMP, CALL, INDIRECT_CALL, RETURN]
EVENTS: dict[str, Sequence[int]] = {
    "instructions": KINDS,
    "branches": [TAKEN, NOT_TAKEN, *UNCONDITIONAL],
    "taken-branches": [TAKEN, *UNCONDITIONAL],
    "cond-branches": [TAKEN, NOT_TAKEN],
    "indirect-branches": [INDIRECT_JUMP, INDIRECT_CALL],
    "calls": [CALL, INDIRECT_CALL],
    "returns": [RETURN],
    "system-calls": [SYSTEM_CALL],
}


class Difference(Exception):
    pass


@dataclass(frozen=True)
class Steps:
    output: bytes
    entry: int
    steps: list[tuple[int, int]]  # the address and the kind of each instruction that completed

    def counts(self, within: range = range(1 << 56)) -> dict[str, int]:
        kinds = Counter(kind for address, kind in self.steps if address in within)
        return {event: sum(kinds[kind] for kind in own) for event, own in EVENTS.items()}

    def samples(self, event: str, period: int) -> Iterator[tuple[int, list[int]]]:
        """Each sample's address, and the call instructions that led there, innermost first."""
        calls: list[int] = []
        count, kinds = 0, set(EVENTS[event])
        for address, kind in self.steps:
            count += kind in kinds
            if count == period:
                count = 0
                yield address, calls[::-1]
            if kind in (CALL, INDIRECT_CALL):
                calls.append(address)
            elif kind == RETURN and calls:
                calls.pop()


def output_of(command: Command) -> bytes:
    words = " ".join(map(str, command))
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            output, errors = process.communicate(timeout=300)
        except subprocess.TimeoutExpired:
            raise Difference(f"{words}: does not end") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise Difference(f"{words}: status {process.returncode}: {errors.decode()}")
    return output


def single_step(command: Command, folder: Path) -> Steps:
    output = output_of([BUILD / "tests/oracle/step", folder / "steps", *command])
    entry, *words = array("Q", (folder / "steps").read_bytes())
    return Steps(output, entry, [(word & (1 << 56) - 1, word >> 56) for word in words])


def count(command: Command, options: Command, folder: Path) -> tuple[bytes, dict[str, int]]:
    """The command's output, and the soft PMU's counts of EVENTS and any in the options."""
    output = output_of([BUILD / "tally", "stat", "--backend", "soft", "--format", "json", "-o",
                        folder / "counts", "-e", ",".join(EVENTS), *options, "--", *command])
    events = json.loads((folder / "counts").read_text())["events"]
    for event in events:
        if event["quality"] == "none":
            raise Difference(f"no count of {event['name']}: {event['reason']}")
    return output, {event["name"]: event["value"] for event in events}


def recorded_samples(path: Path) -> Iterator[tuple[int, Optional[list[int]]]]:
    """Each sample's address and its callers' return addresses, from a perf.data of one event."""
    identifier, call_chain, context_marks = 1 << 16, 1 << 5, (1 << 64) - 4095
    words_before_chain = identifier | 0b11_1100_1111
    data = path.read_bytes()
    attributes, _, at, size = struct.unpack_from("4Q", data, 24)
    (fields,) = struct.unpack_from("Q", data, attributes + 24)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("IHH", data, at)
        if kind == 9:
            words = array("Q", data[at + 8:at + size])
            chain = None
            if fields & call_chain:
                length, *rest = words[bin(fields & words_before_chain).count("1"):]
                chain = [word for word in rest[:length] if word < context_marks][1:]
            yield words[1 if fields & identifier else 0], chain
        at += size


def report_rows(path: Path, *view: str) -> list[dict[str, Any]]:
    output = output_of([BUILD / "tally", "report", "--format", "json", *view, path])
    return list(json.loads(output)["rows"])


def record(command: Command, options: Command, folder: Path) -> bytes:
    return output_of([BUILD / "tally", "record", "--backend", "soft", "-o", folder / "samples",
                      *options, "--", *command])
