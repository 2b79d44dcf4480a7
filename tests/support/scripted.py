"""Machines for the command on a scripted kernel; see tests/processors/scripted_command.c."""

import csv
import json
import shutil
import tempfile
from pathlib import Path

from command import BUILD, ROOT, run

DEVICES = "sys/bus/event_source/devices"
RAW = 4
with open(ROOT / "data/naming/core_models.tsv") as table:
    rows = csv.DictReader((line for line in table if line[0] != "#"), delimiter="\t")
    MODELS = {row["model"]: row for row in rows}

# As Linux's drivers give them.
INTEL_FORMATS = dict(
    event="0-7", umask="8-15,40-47", edge="18", any="21", inv="23", cmask="24-31", eq="36"
)
INTEL_FORMATS.update(offcore_rsp="1:0-63", ldlat="1:0-15", frontend="1:0-23")
AMD_FORMATS = dict(event="0-7,32-35", umask="8-15", edge="18", inv="23", cmask="24-31")
TOPDOWN = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split()
# cycles, instructions, cache-references, cache-misses, branches, branch-misses, and ref-cycles
GENERIC = {
    "G": {0: 0x3C, 1: 0xC0, 2: 0x4F2E, 3: 0x412E, 4: 0xC4, 5: 0xC5, 9: 0x300},
    "A": {0: 0x76, 1: 0xC0, 4: 0xC2, 5: 0xC3},
    "0": {0: 0x11, 1: 0x08, 2: 0x04, 3: 0x03, 4: 0x21, 5: 0x10},
}
ARM_COMMON = dict(l1i_cache_refill=0x01, l1i_tlb_refill=0x02, l1d_cache_refill=0x03, l1d_cache=0x04)
ARM_COMMON.update(l1d_tlb_refill=0x05, ld_retired=0x06, st_retired=0x07, inst_retired=0x08)
ARM_COMMON.update(br_mis_pred=0x10, cpu_cycles=0x11, br_pred=0x12, l1i_cache=0x14, l2d_cache=0x16)
ARM_COMMON.update(l2d_cache_refill=0x17, inst_spec=0x1B, br_retired=0x21, br_mis_pred_retired=0x22)
ARM_COMMON.update(stall_frontend=0x23, stall_backend=0x24, l3d_cache_refill=0x2A, l3d_cache=0x2B)
ARM_COMMON.update(l2d_tlb_refill=0x2D, l2i_tlb_refill=0x2E, dtlb_walk=0x34, itlb_walk=0x35)
ARM_COMMON.update(op_retired=0x3A, op_spec=0x3B, stall=0x3C, stall_slot_backend=0x3D)
ARM_COMMON.update(stall_slot_frontend=0x3E, stall_slot=0x3F, cnt_cycles=0x4004)
ARM_COMMON.update(l2i_cache=0x27, l2i_cache_refill=0x28, l2i_tlb=0x30, l1i_tlb=0x26)


def spread(value, ranges):
    """A value in the bits of a format such as "0-7,32-35"."""
    result = 0
    for part in ranges.split(","):
        low, _, high = part.partition("-")
        width = int(high or low) - int(low) + 1
        result |= (value & (1 << width) - 1) << int(low)
        value >>= width
    assert not value
    return result


class Machine:
    """A processor by its id, with the core PMUs of the models that have that id as their example.
    It has one CPU for each type of core, and runs on the first."""

    def __init__(self, model, counters=0, smt=False, id=None):
        self.root = Path(tempfile.mkdtemp(prefix="tally-script-", dir="/tmp"))
        self.id = id or MODELS[model]["example"]
        self.lines, self.types, self.stays = [], {}, [(0, 24)]
        self.env = {"SCRIPT": self.root, "LIBPFM_FORCE_PMU": "perf"}
        self.formats = {"G": INTEL_FORMATS, "A": AMD_FORMATS, "0": {"event": "0-15"}}[self.id[0]]
        self.describe_processor()
        self.lines += [f"alias {number} {raw}" for number, raw in GENERIC[self.id[0]].items()]
        cores = [row for row in MODELS.values() if row["example"] == MODELS[model]["example"]]
        for cpu, row in enumerate(cores):
            self.add_core(row, cpu, counters)
        cpus = f"0-{len(cores) - 1}"
        for name in ("online", "present"):
            self.write(f"sys/devices/system/cpu/{name}", cpus)
        for cpu in range(len(cores)):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", cpu)
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/core_siblings_list", cpus)
        self.write("sys/devices/system/cpu/smt/active", int(smt))
        self.write(f"{DEVICES}/software/type", 1)
        self.write("proc/self/uid_map", "0 0 4294967295")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.root)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def describe_processor(self):
        if self.id.startswith("0x"):
            midr = int(self.id, 16)
            fields = {"CPU implementer": hex(midr >> 24), "CPU variant": hex(midr >> 20 & 15)}
            fields.update({"CPU part": hex(midr >> 4 & 0xFFF), "CPU revision": midr & 15})
        else:
            vendor, family, model, stepping = self.id.split("-")
            fields = {"vendor_id": vendor, "cpu family": family, "model": int(model, 16)}
            fields.update({"model name": "Scripted @ 2.50GHz", "stepping": int(stepping, 16)})
        self.write("proc/cpuinfo", "\n".join(f"{key}\t: {text}" for key, text in fields.items()))

    def add_pmu(self, name, formats, events=None, cpu=0, counters=0, core=0, top_down=False):
        """`events` maps a name, or a file such as NAME.scale, to its text."""
        number = self.types[name] = RAW if not self.types else 8 + len(self.types)
        self.write(f"{DEVICES}/{name}/type", number)
        if name != "cpu":
            self.write(f"{DEVICES}/{name}/{'cpus' if core else 'cpumask'}", cpu)
        for term, bits in formats.items():
            self.write(
                f"{DEVICES}/{name}/format/{term}", f"config{'' if ':' in bits else ':'}{bits}"
            )
        for event, text in (events or {}).items():
            self.write(f"{DEVICES}/{name}/events/{event}", text)
        cpus = 1 << cpu if core else 15
        self.lines.append(f"pmu {number} {cpus} {counters} {core} {int(top_down)}")

    def add_core(self, row, cpu, counters):
        name, events = row["pmu"].strip("-") or "cpu", {}
        kinds = 4 if "sunny_cove" in row["is"] else 8 if "_cove" in row["is"] else 0
        if self.id.startswith("0x"):
            name = "armv8_pmuv3_0"
            events = {event: f"event={code}" for event, code in ARM_COMMON.items()}
        elif kinds:
            events = {f"topdown-{TOPDOWN[i]}": f"event=0,umask={0x80 + i}" for i in range(kinds)}
            events["slots"] = "event=0,umask=4"
        has_fixed = self.id.startswith("Genuine")
        self.add_pmu(name, self.formats, events, cpu, counters, 1 + has_fixed, kinds > 0)

    def rate(self, pmu, config, count, loop=""):
        self.lines.append(f"rate {self.types[pmu]} {config} {count} {loop}")

    def be_user(self, paranoid):
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        self.lines.append(f"user {paranoid}")

    def tally(self, *argv, env=None, **options):
        stays = [f"run {cpu} {ticks}" for cpu, ticks in self.stays]
        self.write("script", "\n".join(self.lines + stays))
        (self.root / "opened").unlink(missing_ok=True)
        command = BUILD / "tally-scripted"
        return run(command, *argv, env={**self.env, **(env or {})}, **options)

    def document(self, verb, *argv, **options):
        return json.loads(self.tally(verb, "--format=json", "-o-", *argv, **options).stdout)

    def stat(self, *argv, **options):
        """Every event and metric by its name."""
        document = self.document("stat", "--backend=kernel", *argv, "true", **options)
        return {reading["name"]: reading for reading in document["events"] + document["metrics"]}

    def values(self, *argv, **options):
        return {name: reading["value"] for name, reading in self.stat(*argv, **options).items()}

    def opened(self):
        """The (leader, type, config, config1) of each event of the last call's runs."""
        lines = (self.root / "opened").read_text().splitlines()
        return [tuple(map(int, line.split())) for line in lines]
