"""Made-up recordings of AMD IBS samples."""

import struct

import perf_data as pd

RAW = 1 << 10
CPUS = {
    "fam10h": (0x10, 4, 0x1F),
    "zen2": (0x17, 0x31, 0x3FF),
    "zen3": (0x19, 0x01, 0x3FF),
    "zen4": (0x19, 0x11, 0xBFF),
    "zen5": (0x1A, 0x02, 0x81BFF),
}
TYPES = {"ibs_fetch": 11, "ibs_op": 12}

# Bits of the registers data, data2, data3 and fetch_ctl.
RETURN, TAKEN, MISPREDICTED, BRANCH, RIP_INVALID = (1 << bit for bit in range(34, 39))
DRAM, REMOTE, OWNED = 3, 1 << 4, 1 << 5
LOAD, STORE, TLB_MISS, L2_TLB_MISS, PAGE_2M = (1 << bit for bit in range(5))
MISS, VIRTUAL, PHYSICAL, L2_MISS = 1 << 7, 1 << 17, 1 << 18, 1 << 20
COMPLETED, IC_MISS, TRANSLATED = 1 << 50, 1 << 51, 1 << 52


class IbsRecording(pd.Recording):
    """An event whose name has :pp is precise cycles; any other is of an IBS PMU."""

    def __init__(self, cpu="zen4", events=("ibs_op//", "ibs_fetch//"), sample_type=None):
        super().__init__(events, pd.USUAL | RAW)
        if sample_type:
            self.fields = RAW | sum(getattr(pd, name, 0) for name in sample_type.split("|"))
        family, model, self.caps = CPUS[cpu]
        self.cpu_id = f"AuthenticAMD,{family},{model},1"
        self.release = "6.8.0"

    def attr(self, index):
        attr = bytearray(super().attr(index))
        name = self.events[index]
        type = 0 if ":pp" in name else TYPES["ibs_fetch" if "fetch" in name else "ibs_op"]
        struct.pack_into("<IIQ", attr, 0, type, pd.ATTR_SIZE, 0)
        attr[42] |= ":pp" in name
        return bytes(attr)

    def features(self):
        pmus = b"".join(self.pack("I", type) + self.string(name) for name, type in TYPES.items())
        more = {4: self.string(self.release), 9: self.string(self.cpu_id)}
        return dict(sorted({**super().features(), **more, 16: self.pack("I", 2) + pmus}.items()))

    def raw(self, ip, registers, **fields):
        self.sample(ip, **fields)
        raw = self.pack(f"II{len(registers)}Q", 4 + 8 * len(registers), self.caps, *registers)
        self.add(9, self.records.pop()[8:] + raw, pd.USER)

    def op(self, ip=0x1000, data=0, data2=0, data3=0, address=0, target=0, control=0, **fields):
        registers = [control | 0x61000, ip, data, data2, data3, address, address]
        self.raw(ip, registers + [target] * (self.caps >> 5 & 1), **fields)

    def access(self, data3, address=0x9000, latency=0, width=8, **more):
        flags = VIRTUAL | PHYSICAL | latency << 32 | width.bit_length() << 22
        self.op(data3=data3 | flags, address=address, **more)

    def fetch(self, ip=0x1000, control=0, latency=0, refill=0, **fields):
        registers = [control | latency << 32 | 0x1000, ip, ip] + [refill] * (self.caps >> 9 & 1)
        self.raw(ip, registers, **{"event": len(self.events) - 1, **fields})


def toolkit_dump(ops, family="0x17", version="1", newline="\n"):
    """`ops` are (rip, data, data2, data3, data address, thread)."""
    lines = ["IBS Op Sample File", f"AMD Processor Family: {family}", "AMD Processor Model: 0x31"]
    lines += [f"IBS Op Structure Version: {version}", "BrnTrgt: 1", "", "=" * 45, ""]
    records = [
        struct.pack("<11Q4i", 0x61000, rip, data, data2, data3, 0, at, at, 0, i, 0, tid, 7, 0, 0)
        for i, (rip, data, data2, data3, at, tid) in enumerate(ops, 1)
    ]
    return newline.join(lines).encode() + b"".join(records)
