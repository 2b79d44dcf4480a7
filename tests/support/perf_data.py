"""Writes made-up perf.data, for what no machine at hand records: other byte orders, branch and
memory samples, odd names and disorder."""

import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
BRANCH_STACK, WEIGHT, DATA_SRC, IDENTIFIER = 1 << 11, 1 << 14, 1 << 15, 1 << 16
USUAL = IP | TID | TIME | CPU | PERIOD
KERNEL, USER = 1, 2
KERNEL_CONTEXT, USER_CONTEXT = 2**64 - 128, 2**64 - 512
ATTR_SIZE, SAMPLE_ID_ALL = 112, 18


class Recording:
    """All events have the same fields, and event N has the id N + 1. Unless a record is given a
    time, it comes a microsecond after the one before."""

    def __init__(self, events=("cycles",), fields=USUAL, order="<", read_format=0, branch_type=0):
        self.events, self.order = events, order
        self.fields = fields | IDENTIFIER
        self.read_format, self.branch_type = read_format, branch_type
        self.records = []
        self.now = 10**9

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def bits(self, first, width, value):
        """A C bit field in a 64-bit word."""
        return value << (first if self.order == "<" else 64 - first - width)

    def add(self, kind, body, misc=0):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def tick(self, time):
        self.now = time or self.now + 1000
        return self.now

    def add_with_id(self, kind, body, pid, time, misc=0):
        parts = {
            TID: self.pack("ii", pid, pid),
            TIME: self.pack("Q", self.tick(time)),
            CPU: bytes(8),
            IDENTIFIER: self.pack("Q", 1),
        }
        self.add(kind, body + self.chosen(parts), misc)

    def chosen(self, parts):
        return b"".join(part for field, part in parts.items() if self.fields & field)

    def comm(self, pid, name, tid=None, is_exec=False, time=None):
        body = self.pack("ii", pid, tid or pid) + padded(name)
        self.add_with_id(3, body, pid, time, is_exec << 13)

    def mmap(self, pid, start, size, path, offset=0, ring=USER, time=None):
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + padded(path)
        self.add_with_id(1, body, pid, time, ring)

    def fork(self, parent, pid, tid=None, time=None):
        self.add_with_id(7, self.pack("iiiiQ", pid, parent, tid or pid, parent, 0), pid, time)

    def lost(self, count):
        self.add_with_id(2, self.pack("QQ", 1, count), 0, None)

    def throttle(self):
        self.add_with_id(5, self.pack("QQQ", self.now, 1, 1), 0, None)

    def round(self):
        self.add(68, b"")

    def sample(self, ip, pid=1, tid=None, event=0, ring=USER, time=None, **more):
        """`callers` or a whole `chain`, innermost first; `branches` as (from, to, mispredicted,
        cycles); `counts` of all events in the group."""
        chain = more.get("chain", [USER_CONTEXT, ip, *more.get("callers", [])])
        branches, counts = more.get("branches", []), more.get("counts", [])
        parts = {
            IDENTIFIER: self.pack("Q", event + 1),
            IP: self.pack("Q", ip),
            TID: self.pack("ii", pid, tid or pid),
            TIME: self.pack("Q", self.tick(time)),
            ADDR: self.pack("Q", more.get("data", 0)),
            CPU: self.pack("II", more.get("cpu", 0), 0),
            PERIOD: self.pack("Q", more.get("period", 1)),
            READ: self.listed([self.pack("QQ", count, i + 1) for i, count in enumerate(counts)]),
            CALLCHAIN: self.listed([self.pack("Q", address) for address in chain]),
            BRANCH_STACK: self.listed([self.branch(*branch) for branch in branches]),
            WEIGHT: self.pack("Q", more.get("latency", 0)),
            DATA_SRC: self.pack("Q", more.get("source", 0)),
        }
        self.add(9, self.chosen(parts), ring)

    def listed(self, items):
        return self.pack("Q", len(items)) + b"".join(items)

    def branch(self, source, target, mispredicted=False, cycles=0):
        flags = self.bits(0 if mispredicted else 1, 1, 1) | self.bits(4, 16, cycles)
        return self.pack("QQQ", source, target, flags)

    def attr(self, index):
        flags = self.bits(SAMPLE_ID_ALL, 1, 1)
        head = self.pack("IIQQQQQ", 0, ATTR_SIZE, index, 1000, self.fields, self.read_format, flags)
        return (head + bytes(24) + self.pack("Q", self.branch_type)).ljust(ATTR_SIZE, b"\0")

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self):
        names = self.pack("II", len(self.events), ATTR_SIZE) + b"".join(
            self.attr(i) + self.pack("I", 1) + self.string(name) + self.pack("Q", i + 1)
            for i, name in enumerate(self.events)
        )
        return {3: self.string("made-up"), 6: self.string("x86_64"), 12: names}

    def data_offset(self):
        return 104 + len(self.events) * (8 + ATTR_SIZE + 16)

    def as_file(self):
        count, data, features = len(self.events), b"".join(self.records), self.features()
        ids = b"".join(self.pack("Q", i + 1) for i in range(count))
        attrs = b"".join(self.attr(i) + self.pack("QQ", 104 + 8 * i, 8) for i in range(count))
        sections = [104 + len(ids), len(attrs), self.data_offset(), len(data), 0, 0]
        present = sum(1 << number for number in features)
        header = self.magic() + self.pack("12Q", 104, ATTR_SIZE + 16, *sections, present, 0, 0, 0)
        index, at = b"", self.data_offset() + len(data) + 16 * len(features)
        for body in features.values():
            index += self.pack("QQ", at, len(body))
            at += len(body)
        return header + ids + attrs + data + index + b"".join(features.values())

    def as_pipe(self):
        data, self.records = self.records, []
        for i in range(len(self.events)):
            self.add(64, self.attr(i) + self.pack("Q", i + 1))
        for number, body in self.features().items():
            self.add(80, self.pack("Q", number) + body)
        front, self.records = self.records, data
        return self.magic() + self.pack("Q", 16) + b"".join(front + data)

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def save(self, path):
        path.write_bytes(self.as_file())
        return path


def padded(text):
    text = text if isinstance(text, bytes) else text.encode()
    return text + bytes(8 - len(text) % 8)


class Program:
    """Named functions without a binary: generated code of process 1, with its map below `root`."""

    START, SIZE = 0x10000, 0x100

    def __init__(self, recording, root, names, comm="app"):
        self.recording, self.names = recording, list(names)
        (root / "tmp").mkdir(exist_ok=True)
        lines = [
            b"%x %x %s\n" % (self.START + i * self.SIZE, self.SIZE, padded(name).rstrip(b"\0"))
            for i, name in enumerate(self.names)
        ]
        (root / "tmp/perf-1.map").write_bytes(b"".join(lines))
        recording.comm(1, comm)
        recording.mmap(1, self.START, len(self.names) * self.SIZE, "//anon")

    def __getitem__(self, name):
        return self.START + self.names.index(name) * self.SIZE + 8

    def run(self, stack, times=1, **fields):
        """Samples a stack, given outermost first."""
        innermost, *callers = [self[name] for name in reversed(stack)]
        for _ in range(times):
            self.recording.sample(innermost, callers=callers, **fields)
