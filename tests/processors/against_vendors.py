"""tally's tables and its reader against the vendors' own files: `make test-vendors`.

Debian's linux-source-6.12 is always used. For the processors that it lacks, set PERFMON to a
checkout of Intel's perfmon, NEWER_EVENTS to a newer pmu-events folder, such as the one that
perfmon's create_perf_json.py writes, and ARM_TELEMETRY to a checkout of Arm's telemetry-solution.
"""

import csv
import json
import random
import re

import pytest
import vendors
from command import tally_json
from scripted import DEVICES, GENERIC, MODELS, TOPDOWN, Machine
from vendors import by_name, config_of, config_of_terms, entries, evaluate, find_folder, given

INTEL = [model for model, row in MODELS.items() if row["example"].startswith("Genuine")]
NEWEST_ARM = ["arm_n3", "arm_v3"]
IN_DEBIAN = [model for model in MODELS if model[:3] != "arl" and model not in NEWEST_ARM]
# Linux 6.12 has an early list for these, to which Intel has added since.
INCOMPLETE = "icx gnr srf adl_grt mtl_cmt lnl_lnc lnl_skt".split()


def pmu_of(model):
    return MODELS[model]["pmu"].strip("-") or "cpu"


def natives(model):
    """Our own, as name and terms."""
    events = tally_json("list", "--pmu", model, "native")["events"]
    own = {e["name"].lower(): e["formula"].split("/")[1] for e in events if e["formula"]}
    assert len(own) > 10
    return own


def compare_encodings(model, theirs):
    """Returns the names that the vendor lacks."""
    with Machine(model) as machine:
        formats = machine.formats
    own = natives(model)
    ours = {name: hex(config_of_terms(own[name], formats)) for name in own if name in theirs}
    assert ours == {name: hex(config_of(theirs[name], formats)) for name in ours}
    return set(own) - set(ours)


@pytest.mark.parametrize("model", IN_DEBIAN)
def test_encodings_equal_linux_s(model):
    folder = find_folder(vendors.debian_s_folder(), MODELS[model]["example"])
    theirs = by_name(folder, "EventName", pmu_of(model))
    if model.startswith("arm"):
        # Each core's folder lists only some of the architecture's events that the core has.
        theirs = {**by_name(folder.parents[1], "EventName", "cpu"), **theirs}
    missing = compare_encodings(model, theirs)
    assert not missing or model in INCOMPLETE, missing


@pytest.mark.parametrize("model", INTEL)
def test_encodings_equal_intel_s(model):
    top, id = given("PERFMON"), MODELS[model]["example"]
    role = {"cpu": "", "cpu_core": "Core", "cpu_atom": "Atom", "cpu_lowpower": "LowPower_Atom"}
    with open(top / "mapfile.csv") as mapfile:
        (file,) = (
            row["Filename"]
            for row in csv.DictReader(mapfile)
            if re.fullmatch(row["Family-model"] + "(-.)?", id)
            and row["EventType"] in ("core", "hybridcore")
            and row["Core Role Name"] == role[pmu_of(model)]
        )
    events = json.loads((top / file[1:]).read_text())["Events"]
    assert not compare_encodings(model, {e["EventName"].lower(): e for e in events})


def arm_s_file(model):
    path = given("ARM_TELEMETRY") / f"data/pmu/cpu/neoverse/neoverse-{model[4:]}.json"
    return json.loads(path.read_text())


@pytest.mark.parametrize("model", ["arm_n1", "arm_v1", "arm_n2", "arm_v2", *NEWEST_ARM])
def test_encodings_equal_arm_s(model):
    events = arm_s_file(model)["events"]
    theirs = {name.lower(): {"EventCode": event["code"]} for name, event in events.items()}
    assert not compare_encodings(model, theirs)


@pytest.mark.parametrize("model", ["gnr", "srf", "zen2", "zen3", "zen4", "zen5"])
def test_the_memory_controllers_events_equal_linux_s(model):
    (id,) = (row["example"] for name, row in MODELS.items() if name.endswith(model))
    names = r"dram_channel_data|umc_cas_cmd.(rd|wr)|UNC_M_CAS_COUNT_SCH..(RD|WR)$"
    theirs = {
        (int(entry["EventCode"], 0), int(entry.get("UMask", entry.get("RdWrMask")), 0))
        for entry in entries(find_folder(vendors.debian_s_folder(), id))
        if re.match(names, entry.get("EventName", ""))
    }
    listed = tally_json("list", "--pmu", model, "dram-*bytes")["events"]
    codes = re.findall(r"event=(\w+),\w+=(\w+)", " ".join(e["formula"] for e in listed))
    assert theirs and {(int(code, 0), int(mask, 0)) for code, mask in codes} == theirs


# Our names for the vendors' metrics.
ALIKE = {
    "fetch-latency": "ifetch_latency frontend_bound_latency frontend_bound_by_latency",
    "fetch-bandwidth": "ifetch_bandwidth frontend_bound_bandwidth frontend_bound_by_bandwidth",
    "branch-mispredicts": "bad_speculation_mispredicts bad_speculation_from_mispredicts",
    "machine-clears": "bad_speculation_pipeline_restarts bad_speculation_from_pipeline_restarts",
    "memory-bound": "backend_bound_memory backend_bound_by_memory",
    "core-bound": "backend_bound_cpu backend_bound_by_cpu",
    "light-operations": "retiring_fastpath retiring_from_fastpath",
    "heavy-operations": "retiring_microcode retiring_from_microcode",
}
OUR_NAME = {theirs: ours for ours, names in ALIKE.items() for theirs in names.split()}


def our_name(theirs):
    name = theirs.removeprefix("tma_")
    return OUR_NAME.get(name, name.replace("_", "-"))


class SeededCounts:
    """Random counts of a plausible size, given to the machine as formulas ask for them."""

    def __init__(self, machine, pmu, events, seed):
        self.machine, self.pmu, self.events = machine, pmu, events
        self.random, self.counts = random.Random(seed), {}
        self.cycles = GENERIC[machine.id[0]][0]

    def config(self, name):
        name = re.sub(r"^cpu\w*@(.*)@$", r"\1", name).lower()
        event, _, more = name.partition(",")
        if event.startswith("topdown-"):
            return 0x8000 + 0x100 * TOPDOWN.index(event[8:])
        if event in ("slots", "topdown.slots"):
            return 0x400
        if not more:
            return config_of(self.events[event], self.machine.formats)
        terms = f"{vendors.terms_of(self.events[event])},{more}"
        return config_of_terms(terms, self.machine.formats)

    def __call__(self, name):
        config = self.config(name)
        if config not in self.counts:
            is_large = config in (self.cycles, self.cycles | 1 << 21, 0x400, 0x3B)
            is_kind = 0x8000 <= config <= 0x8300 and self.machine.id[0] == "G"
            least = 900_000 if is_large else 200_000 if is_kind else 20_000
            self.counts[config] = self.random.randrange(least, least + 100_000)
            self.machine.rate(self.pmu, config, self.counts[config])
            # The same event, for a general counter in place of a fixed one.
            twin = re.sub(r"^cpu\w*@(.*)@$", r"\1", name).lower() + "_p"
            if twin in self.events and self.config(twin) not in self.counts:
                self.counts[self.config(twin)] = self.counts[config]
                self.machine.rate(self.pmu, self.config(twin), self.counts[config])
        return self.counts[config]


def check_topdown(top, model, smt=False, whole_system=False, id=None):
    """Both our own tree and the vendor's, as tally reads it, equal the vendor's formulas."""
    pmu = pmu_of(model)
    folder = find_folder(top, id or MODELS[model]["example"])
    metrics = by_name(folder, "MetricName", pmu)
    levels = {"TopdownL1", "TopdownL2", "PipelineL1", "PipelineL2"}
    tree = [n for n, m in metrics.items() if levels & set(m.get("MetricGroup", "").split(";"))]
    tree = [name for name in tree if "_info_" not in name]
    assert len(tree) >= 4
    for seed in range(3):
        with Machine(model, smt=smt, id=id) as machine:
            own_pmu = pmu if pmu in machine.types else next(iter(machine.types))
            machine.stays = [(list(machine.types).index(own_pmu), 2)]
            constants = {"smt_on": smt, "core_wide": whole_system or not smt}
            if model.startswith("arm"):
                constants.update(midr=int(machine.id, 16), slots=5 if model == "arm_n2" else 8)
                machine.write(f"{DEVICES}/{own_pmu}/caps/slots", hex(constants["slots"]))
            counts = SeededCounts(machine, own_pmu, by_name(folder, "EventName", pmu), seed)

            def value_of(name):
                metric = metrics.get(name.lower())
                return (
                    evaluate(metric["MetricExpr"], value_of, constants) if metric else counts(name)
                )

            scale = 1 if model.startswith("arm") else 100
            expected = {name: scale * value_of(name) for name in tree}
            scope = ["-a"] if whole_system else []
            spell = (lambda name: f"{pmu}/{name}/") if len(machine.types) > 1 else str
            ours = machine.values("-M", spell("topdown"), *scope)
            groups = [f"vendor::{spell(name)}" for name in tree]
            theirs = machine.values("-M", ",".join(groups), *scope, env={"TALLY_PATH": top})
        assert {n: theirs[spell(n)] for n in tree} == pytest.approx(expected)
        # A share that the vendor lets fall below zero stays at zero here.
        expected = {
            our_name(name): max(0, value) if ours[spell(our_name(name))] == 0 else value
            for name, value in expected.items()
        }
        assert {name: ours[spell(name)] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    """skl skx clx icl icx spr emr srf adl_glc adl_grt mtl_rwc mtl_cmt amd64_fam19h_zen4
    amd64_fam1ah_zen5 arm_v1 arm_n2 arm_v2""".split(),
)
def test_topdown_equals_linux_s(model):
    check_topdown(vendors.debian_s_folder(), model)


def test_topdown_equals_linux_s_with_hyper_threading_and_errata():
    check_topdown(vendors.debian_s_folder(), "skx", smt=True)
    check_topdown(vendors.debian_s_folder(), "skx", smt=True, whole_system=True)
    check_topdown(vendors.debian_s_folder(), "arm_n2", id="0x410fd490")


NEWER = "spr emr gnr srf adl_glc adl_grt mtl_rwc mtl_cmt lnl_lnc lnl_skt arl_lnc arl_skt".split()


@pytest.mark.parametrize("model", NEWER)
def test_topdown_equals_intel_s(model):
    check_topdown(given("NEWER_EVENTS"), model)


@pytest.mark.parametrize("model", NEWEST_ARM)
def test_topdown_equals_arm_s(model):
    file = arm_s_file(model)
    events = {name.lower(): {"EventCode": event["code"]} for name, event in file["events"].items()}
    with Machine(model) as machine:
        counts = SeededCounts(machine, "armv8_pmuv3_0", events, 1)

        def share(name):
            return evaluate(file["metrics"][name]["formula"], counts, {})

        names = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
        expected = {our_name(name): share(name) for name in names}
        for ours, end, kind in (
            ("fetch-latency", "frontend", "mem"),
            ("fetch-bandwidth", "frontend", "core"),
            ("memory-bound", "backend", "mem"),
            ("core-bound", "backend", "core"),
        ):
            expected[ours] = share(f"{end}_bound") * share(f"{end}_{kind}_bound") / 100
        values = machine.values("-M", "topdown")
    assert {name: values[name] for name in expected} == pytest.approx(expected)


def add_other_pmus(machine, folder):
    """One box of each uncore that the folder's events and metrics name, with generous formats."""
    formats = dict(event="0-7,32-37", umask="8-15,38-61", edge="18", inv="23", cmask="24-31")
    formats.update(thresh="24-31", ch_mask="1:0-15", fc_mask="1:16-19", occ_sel="14-15")
    for term in "rdwrmask enallcores enallslices sliceid threadmask filter_opc filter_tid".split():
        formats[term] = "2:0-15"
    units = {entry.get("Unit", "cpu").lower() for entry in entries(folder) if "EventName" in entry}
    renamed = dict(l3pmc="amd_l3", dfpmc="amd_df", umcpmc="amd_umc_0", cbo="uncore_cbox_0")
    for unit in sorted(unit for unit in units if not unit.startswith("cpu")):
        name = unit.replace("_sccl,", "_sccl1_").replace("_sicl,", "_sicl0_")
        name = renamed.get(unit, name if name != unit else f"uncore_{unit}")
        machine.add_pmu(name if name[-1].isdigit() or "amd" in name else name + "_0", formats)
    states = {f"c{n}-residency": f"event={n}" for n in range(1, 11)}
    for name in ("cstate_core", "cstate_module", "cstate_pkg"):
        machine.add_pmu(name, {"event": "0-63"}, states)
    for name, events in (("msr", "tsc aperf mperf smi"), ("power", "energy-pkg energy-ram")):
        machine.add_pmu(name, {"event": "0-63"}, {event: "event=1" for event in events.split()})
    (machine.root / DEVICES / "msr/cpumask").unlink()
    machine.write(f"{DEVICES}/{next(iter(machine.types))}/caps/slots", "0x8")


def unresolved_metrics(top, model):
    """The reason for each of the vendor's metrics that gets no value."""
    folder = find_folder(top, MODELS[model]["example"])
    names = sorted({entry["MetricName"] for entry in entries(folder) if "MetricName" in entry})
    reasons = {}
    with Machine(model) as machine:
        machine.stays = [(cpu, 1) for cpu in range(len(machine.types))]
        add_other_pmus(machine, folder)
        # The scripted kernel is slow with many events at once.
        for first in range(0, len(names), 8):
            chosen = names[first:][:8]
            listed = ",".join(f"vendor::{name}" for name in chosen)
            metrics = machine.document("stat", "-M", listed, "true", env={"TALLY_PATH": top})
            shown = {re.sub(r"^cpu_\w+/|/$", "", m["name"]).lower() for m in metrics["metrics"]}
            assert shown >= {name.lower() for name in chosen}
            for metric in metrics["metrics"]:
                if metric["value"] is None and not re.search("divides|a turn", metric["reason"]):
                    reasons[metric["name"]] = metric["reason"]
    return reasons


def one_of_each_processor(models):
    return list({MODELS[model]["example"]: model for model in reversed(models)}.values())


@pytest.mark.parametrize("model", one_of_each_processor(IN_DEBIAN))
def test_every_metric_of_linux_s_resolves(model):
    reasons = unresolved_metrics(vendors.debian_s_folder(), model)
    # Meteor Lake's files leave these latencies to be sampled.
    assert not {n: r for n, r in reasons.items() if model != "mtl_rwc" or "latency" not in r}


@pytest.mark.parametrize("model", one_of_each_processor(NEWER))
def test_every_metric_of_intel_s_resolves(model):
    reasons = unresolved_metrics(given("NEWER_EVENTS"), model)
    assert not {name: reason for name, reason in reasons.items() if "latency" not in reason}


def test_every_folder_of_linux_s_is_read_whole():
    top = vendors.debian_s_folder()
    for arch in ("x86", "arm64"):
        root = top / "arch" / arch
        lines = (root / "mapfile.csv").read_text().splitlines()
        for name in sorted({line.split(",")[2] for line in lines if line.endswith(",core")}):
            id = next(line for line in lines if f",{name}," in line).split(",")[0]
            model = "arm_n1" if arch == "arm64" else "skl"
            with Machine(
                model, id=f"0x{id[-8:]}" if arch == "arm64" else "GenuineIntel-6-1-1"
            ) as m:
                m.write("mapped/mapfile.csv", f"GenuineIntel-6-1,v1,{name},core")
                (m.root / "mapped" / name.split("/")[0]).symlink_to(root / name.split("/")[0])
                path = top if arch == "arm64" else m.root / "mapped"
                findings = m.document("doctor", env={"TALLY_PATH": path})["findings"]
            (detail,) = (f["detail"] for f in findings if f["topic"] == "vendor's events")
            counts = [
                sum(key in e for e in entries(root / name)) for key in ("EventName", "MetricName")
            ]
            assert detail.startswith("{} events and {} metrics".format(*counts)), name
