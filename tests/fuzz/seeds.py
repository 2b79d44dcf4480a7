"""usage: seeds.py TARGET FOLDER

Writes the inputs that a fuzz target starts from."""

import csv
import json
import struct
import sys
import tempfile
from pathlib import Path

import ibs_data
import perf_data as pd

ROOT = Path(__file__).resolve().parents[2]
FORMATS = 8  # of a report; see reports.h


def rows(path, most=12):
    with open(ROOT / "tests" / path, newline="") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    return table[:: max(1, len(table) // most)]


def typed(model, events="", settings="", taken="", registers=""):
    return "\n".join([model, events, settings, taken, registers]).encode()


def events():
    for model in "merced", "itanium2", "montecito":
        for kind in "sets", "features", "irange", "drange":
            for row in rows(f"itanium/vectors/{model}_{kind}.tsv", 6):
                settings = row.get("config", "").replace(" ", ",")
                if "start" in row:
                    settings = f"{kind}={row['start']}-{row['end']}"
                yield typed(model, row["events"], settings, "", row["regs"].replace(" ", ","))
    for row in rows("plan/reference/sets.tsv"):
        yield typed("netburst_p", row["events"], "thread=0", "CRU_ESCR0,12")
    for row in rows("plan/reference/encodings.tsv"):
        yield typed(row["pmu"], row["event"], registers=f"config={row['config']}")
    cascade = "instructions:period=1000000,branch_retired:MMTP:cascade,{cycles,PAPI_LD_INS}:u"
    yield typed("netburst_p", cascade, registers="CRU_ESCR0=0x04000205,IQ_CCCR0=0x39000")
    for model, register in ("p5", "0x11"), ("p6", "0x186"), ("k7", "0xc0010000"):
        yield typed(model, "instructions:u,PAPI_BR_INS,r00c0", "", "1", f"{register}=0x4300c0")
    yield typed("ibs", "IBS_OP_LOAD,0xf201,IBS_FETCH_*")
    for names in (
        "cycles:u, {instructions,branch-misses}:kD, duration_time",
        "cpu/event=0x3c,umask=0,cmask=1,name=mine/ppp,r01c2,slots",
        "L1-dcache-load-misses,PAPI_TOT_INS,flops,task-clock",
        "mem:0x1000/8:rw,sched:sched_*,ibs_op/cnt_ctl=1/,IBS_OP_LOAD",
        "skl::UOPS_ISSUED:ANY:c=1:i=1",
    ):
        yield typed("", names)
        yield typed("", names, "irange=0x1000-0x2000", "0-1,3", "ipc,branch")


def tables():
    for path in sorted((ROOT / "data").glob("*/*.tbl")):
        lines = path.read_bytes().splitlines(keepends=True)
        for first in range(0, len(lines), 12):
            yield b"".join(lines[first:][:12])
    yield b'\xef\xbb\xbfgroup g\nmetric m [%] = min(a, -1e3) / \\\n (b + .5) "text" # note\n'


def vendor():
    event = dict(EventName="A.B", EventCode="0x2a,0x2b", UMask="0x1", CounterMask=2, Unit="CBO")
    event.update(MSRIndex="0x3f6", MSRValue="0x4", Filter="a=1", ScaleUnit="64Bytes", Other=[{}])
    yield json.dumps([event, {"BriefDescription": 'a "b"\n\u00e9\U0001f600'}], indent=1).encode()
    for formula in (
        "d_ratio(cpu@A.B\\,cmask\\=1@u, max(a, -1e3)) % 2 / duration_time",
        "a * b:R if #smt_on & has_event(c\\-d) | a < b else source_count(a) / (a + c) ^ NaN",
    ):
        metric = dict(MetricName="m", MetricExpr=formula, MetricThreshold="m > 0.1")
        yield json.dumps([metric | {"MetricGroup": "G;m_group", "ScaleUnit": "100%"}]).encode()


def itanium():
    for model, pmds in (0, 0x3FF0F), (1, 0x3FF0F), (2, 0xFFFF00DF00000000):
        count = bin(pmds).count("1")
        entry = struct.pack("<i3xBQQQHHi", 7, 4, 2**64 - 1000, 0x4000, 1, 0, 0, 7)
        entry += struct.pack(f"<{count}Q", *(0x4000000000000103 + 0x55 * i for i in range(count)))
        header = struct.pack("<5QI", 2, 128 + 2 * len(entry), 0, 0, 65536, 2 << 16)
        head = struct.pack("<8B4Q", model, 0, 2, 1, 4, 5, 6, 7, pmds, 0, 0, 0)
        yield head + header.ljust(128, b"\0") + 2 * entry


def in_each_view(recordings, views):
    for number, recording in enumerate(recordings):
        for view in range(views):
            yield recording + bytes([view, (number + view) % FORMATS])


def perf_data():
    recordings = []
    more = pd.ADDR | pd.READ | pd.BRANCH_STACK | pd.WEIGHT | pd.DATA_SRC
    for order, fields in ("<", pd.CALLCHAIN), (">", pd.CALLCHAIN | more), ("<", more):
        recording = pd.Recording(("cycles", "loads"), pd.USUAL | fields, order, read_format=12)
        with tempfile.TemporaryDirectory() as root:
            program = pd.Program(recording, Path(root), ["main", "work", "leaf"])
        recording.mmap(-1, 2**64 - 2**31, 2**24, "[kernel.kallsyms]_text", ring=pd.KERNEL)
        recording.mmap(1, 0x400000, 0x1000, "/usr/bin/app")
        recording.fork(1, 2)
        access = {"data": 0x9000, "latency": 30, "source": 0x68100142, "counts": [5, 6]}
        program.run(["main", "work", "leaf"], 2, branches=[(0x10008, 0x10108, True, 3)], **access)
        recording.round()
        recording.lost(3)
        recording.throttle()
        recording.comm(2, "other", is_exec=True)
        recording.sample(2**64 - 2**30, pid=2, event=1, ring=pd.KERNEL, **access)
        recordings += [recording.as_file(), recording.as_pipe()]
    # Zstandard's frame for bytes that are stored as they are.
    records = b"".join(recording.records)
    block = struct.pack("<I", len(records) << 3 | 1)[:3]
    recording.records = []
    recording.add(81, b"\x28\xb5\x2f\xfd\x00\x50" + block + records)
    return in_each_view([*recordings, recording.as_pipe()], 12)


def ibs():
    load = ibs_data.LOAD | ibs_data.MISS | ibs_data.VIRTUAL | 200 << 32
    ops = [(0x1000, 5, ibs_data.DRAM, load, 0x9000, 1), (0x1008, ibs_data.BRANCH, 0, 0, 0, 2)]
    dump = ibs_data.toolkit_dump(ops)
    recordings = [dump, dump.replace(b"IBS Op", b"IBS Fetch")]
    for cpu in ibs_data.CPUS:
        recording = ibs_data.IbsRecording(cpu)
        recording.access(ibs_data.LOAD | ibs_data.MISS, latency=90, data2=ibs_data.DRAM)
        recording.access(ibs_data.STORE, tid=2)
        recording.op(data=ibs_data.BRANCH | ibs_data.TAKEN, target=0x2000)
        recording.fetch(control=ibs_data.COMPLETED | ibs_data.IC_MISS, latency=20)
        recordings.append(recording.as_pipe())
    return in_each_view(recordings, 6)


def result(rank, has_regions):
    marks = {"unit": "ns", "rings": "user", "source": "soft", "quality": "exact", "reason": None}
    counts = {"raw": 9, "enabled_ns": 5, "running_ns": 4, "runs": 3, "stddev": 0.5}
    sheet = {
        "calls": 2,
        "events": [
            {"name": "loads", "value": 100 + 50 * rank, "exclusive": 7, **counts, **marks},
            {"name": "cycles", "value": None, "quality": "none", "reason": "no PMU"},
        ],
        "metrics": [{"name": "ipc", "value": 1.5, "translated": True}],
    }
    document = {"version": 1, "rank": rank, "ranks": 4, "host": "a", "child": False, "pid": 9}
    region = {"name": "solve", "parent": "main", "threads": [{"tid": 9, **sheet}], **sheet}
    body = {"regions": [region], "warnings": ["late"]} if has_regions else sheet
    return json.dumps({**document, **body}, separators=(",", ":")).encode()


def results():
    for has_regions in False, True:
        for rank in 0, 2:
            yield result(0, has_regions) + b"\0" + result(rank, has_regions)
    record = {"name": "a", "parent_region_id": "0", "cycles": {"region_value": "7"}, "n": "3"}
    threads = {"0": {"regions": {"0": {"name": "b", "n": "9"}, "1": record}}}
    papi = {"event_definitions": {"n": {"type": "delta"}}, "threads": threads}
    row = {"name": "n", "total": 5, "outlier_count": 0}
    merged = {"ranks": 2, "missing_ranks": [], "processor": {"id": "x"}, "events": [row, row]}
    yield json.dumps(papi).encode() + b"\0" + json.dumps(merged).encode()


if __name__ == "__main__":
    makers = events, tables, vendor, itanium, perf_data, ibs, results
    targets = {make.__name__: make for make in makers}
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets[sys.argv[1]]()):
        (folder / f"seed-{number}").write_bytes(seed)
