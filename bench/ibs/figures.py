"""The derived events of a million IBS samples, beside perf's dump of the same file."""

import random
import struct
import tempfile
from pathlib import Path
from typing import Iterator

from harness import TALLY, Command, Figure, cost_of, median_costs, peak_megabytes

SAMPLES = 1_000_000
ROUND = 1000
OP, FETCH = 1, 2  # the events' ids; their PMUs' types are 10 more
CAPS = 0xBFF  # Zen 4
FIELDS = 0x10587  # IDENTIFIER, IP, TID, TIME, CPU, PERIOD and RAW
ATTR_SIZE = 112
CODE, LIBRARY_SIZE, LIBRARIES = 0x7F0000000000, 0x10000, 8


def string(text: str) -> bytes:
    padded = text.encode() + bytes(8 - len(text) % 8)
    return struct.pack("<I", len(padded)) + padded


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def attr(event: int) -> bytes:
    head = struct.pack("<IIQQQQQ", 10 + event, ATTR_SIZE, 0, 100_000, FIELDS, 0, 1 << 18)
    return head.ljust(ATTR_SIZE, b"\0")


def mappings() -> Iterator[bytes]:
    trailer = struct.pack("<iiQQQ", 1, 1, 1, 0, OP)
    yield record(3, struct.pack("<ii", 1, 1) + string("app")[4:] + trailer)
    for i in range(LIBRARIES):
        place = struct.pack("<iiQQQ", 1, 1, CODE + i * LIBRARY_SIZE, LIBRARY_SIZE, 0)
        yield record(1, place + string(f"/synthetic/lib{i}.so")[4:] + trailer)


def op_registers(dice: random.Random, ip: int) -> list[int]:
    """A fifth are branches and half are accesses, which range over four gigabytes."""
    bits, share = dice.getrandbits(64), dice.random()
    data = bits & 0x1FF000F | (1 << 37 | bits & 7 << 34 if share < 0.2 else 0)
    data3 = 0
    if share > 0.5:
        data3 = dice.choice([1, 1, 2]) | 0x1060000 | dice.choice([0, 0, 0, 0x10, 4, 12])
        data3 |= dice.choice([0, 0, 0x80, 0x100080]) | int(dice.expovariate(0.01)) << 32
    address = 0x550000000000 + (bits >> 32 & ~7)
    data2 = dice.choice([1, 2, 3, 3, 0x13, 0x25])
    return [0x6186A, ip, data, data2, data3, address, address & 0xFFFFFFFF, ip + 64]


def samples(count: int) -> Iterator[bytes]:
    dice = random.Random(1)
    sites = [CODE + dice.randrange(LIBRARIES * LIBRARY_SIZE) for _ in range(2000)]
    for i in range(count):
        ip, event = dice.choice(sites), OP if i % 4 else FETCH
        control = 0x17 << 48 | dice.getrandbits(64) & 0x34A8007F << 32 | 0x186A
        registers = op_registers(dice, ip) if event == OP else [control, ip, ip & 0xFFFFFFFF, 0]
        head = struct.pack("<QQiiQQQ", event, ip, 1, 1 + i % 8, 1000 * (i + 1), i % 8, 100_000)
        raw = struct.pack(f"<II{len(registers)}Q", 4 + 8 * len(registers), CAPS, *registers)
        yield record(9, head + raw) + (b"" if i % ROUND else record(68, b""))


def write_recording(path: Path, count: int) -> None:
    data = b"".join([*mappings(), *samples(count)])
    pmus = struct.pack("<II", 2, 10 + OP) + string("ibs_op")
    pmus += struct.pack("<I", 10 + FETCH) + string("ibs_fetch")
    features = {6: string("x86_64"), 9: string("AuthenticAMD,25,17,1"), 16: pmus}
    events = b"".join(attr(event) + struct.pack("<QQ", 96 + 8 * event, 8) for event in (OP, FETCH))
    start = 120 + len(events)
    sections = [120, len(events), start, len(data), 0, 0, sum(1 << bit for bit in features)]
    header = struct.pack("<8s14Q", b"PERFILE2", 104, ATTR_SIZE + 16, *sections, 0, 0, 0, OP, FETCH)
    index, at = b"", start + len(data) + 16 * len(features)
    for body in features.values():
        index += struct.pack("<QQ", at, len(body))
        at += len(body)
    path.write_bytes(b"".join([header, events, data, index, *features.values()]))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.data"), Path(folder, "small.data")
        write_recording(large, SAMPLES)
        write_recording(small, SAMPLES // 4)
        overview: Command = [TALLY, "report", "--ibs", "--by", "dso"]
        events = [*overview, "--format", "json"]
        dump = cost_of(["perf", "report", "-D", "-i", large]).cpu
        costs = median_costs([[*events, large], [*overview, large]], 5)
        for name, target, cost in zip(["derived events", "all IBS views"], [20, 10], costs):
            detail = f"{cost.cpu:.3f} s of CPU against {dump:.1f} s"
            ratio = dump / cost.cpu
            yield Figure(f"{name}: times as fast as perf -D", ratio, target, detail, at_least=True)
        few, many = peak_megabytes([*events, small]), peak_megabytes([*events, large])
        detail = f"{few:.1f} MB, then {many:.1f} MB"
        yield Figure("derived events: memory for 4 times the samples", many / few, 1.25, detail)
