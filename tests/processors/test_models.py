"""Presets and metrics on each of today's processors, with no help from libpfm4."""

import pytest
from command import tally, tally_json
from scripted import DEVICES, MODELS, Machine

NEW = """emr gnr srf adl_glc adl_grt mtl_rwc mtl_cmt lnl_lnc lnl_skt arl_lnc arl_skt arl_cmt
    amd64_fam1ah_zen5 arm_n3 arm_v3""".split()


@pytest.mark.parametrize("model", NEW)
def test_the_usual_names_are_listed_and_counted(model):
    events = {"loads", "stores", "PAPI_L2_DCM", "PAPI_L2_TCM", "PAPI_TLB_DM", "PAPI_BR_MSP"}
    events |= set() if model == "adl_grt" else {"flops", "PAPI_FP_OPS"}
    metrics = {"ipc", "l2-mpki", "l1d-miss-ratio", "retiring", "core-bound", "fetch-latency"}
    listed = tally_json("list", "--pmu", model)
    formulas = {entry["name"]: entry["formula"] for entry in listed["events"] + listed["metrics"]}
    assert all(formulas[name] for name in events | metrics | {"memory-bandwidth"})
    assert ("flops" in formulas) == (model != "adl_grt")

    with Machine(model, counters=8) as machine:
        pmu = MODELS[model]["pmu"]
        spell = str if pmu == "-" else lambda name: f"{pmu}/{name}/"
        machine.stays = [(0 if pmu == "-" else list(machine.types).index(pmu), 24)]
        values = machine.values(
            *(f"-e{spell(e)}" for e in events), *(f"-M{spell(m)}" for m in metrics)
        )
        assert all(values[spell(name)] is not None for name in events | metrics)
        findings = machine.document("doctor")["findings"]
        assert any(f["topic"] == "presets" and f["detail"].startswith(model) for f in findings)


@pytest.mark.parametrize(
    "id, model",
    [
        ("GenuineIntel-6-B7-1", "adl_glc"),
        ("GenuineIntel-6-AE-0", "gnr"),
        ("GenuineIntel-6-55-B", "clx"),
        ("GenuineIntel-6-BE-0", "adl_grt"),
        ("AuthenticAMD-25-21-0", "amd64_fam19h_zen3"),
        ("AuthenticAMD-25-A0-2", "amd64_fam19h_zen4"),
        ("AuthenticAMD-26-44-0", "amd64_fam1ah_zen5"),
        ("AuthenticAMD-26-50-0", "tally has no table"),
    ],
)
def test_processors_are_known_by_their_ids(id, model):
    with Machine("skl", id=id) as machine:
        (finding,) = (f for f in machine.document("doctor")["findings"] if f["topic"] == "presets")
    assert finding["detail"].startswith(model)


@pytest.mark.parametrize(
    "model, ends", [("gnr", []), ("zen4", ["frontend"]), ("arm_v2", ["frontend", "backend"])]
)
def test_stalls_are_listed_only_where_linux_counts_them(model, ends):
    listed = tally_json("list", "--pmu", model, "*end-stalls")["metrics"]
    assert [metric["name"] for metric in listed] == [f"{end}-stalls" for end in ends]


def test_a_misspelt_model_gets_the_nearest():
    assert "amd64_fam1ah_zen5" in tally("list", "--pmu", "amd64_fam1a_zen5", status=2).stderr


@pytest.mark.parametrize(
    "name, config",
    [
        ("BR_INST_RETIRED.COND", 0x11C4),
        ("br_inst_retired:cond:u", 0x11C4),
        ("gnr::L2_RQSTS:RFO_HIT:CODE_RD_HIT:c=2:i", 0x0280C624),
        ("cpu/uops_issued.any,cmask=3/", 0x030001AE),
        ("UOPS_ISSUED.ANY/edge,period=9/", 0x000401AE),
    ],
)
def test_native_events_take_every_spelling(name, config):
    with Machine("gnr") as machine:
        assert machine.values("-e", name)[name]
        assert [event[2] for event in machine.opened()] == [config]


def test_a_mask_that_the_kernel_has_no_room_for_is_refused():
    with Machine("lnl_lnc") as machine:
        machine.write(f"{DEVICES}/cpu_core/format/umask", "config:8-15")
        reading = machine.stat("-e", "cpu_core/cond-branches/")["cpu_core/cond-branches/"]
    assert reading["value"] is None and "this kernel cannot encode it" in reading["reason"]


def test_a_hybrid_adds_its_types_of_core_up():
    with Machine("mtl_rwc") as machine:
        for config in (0x01C7, 0x04C7, 0x10C7):
            machine.rate("cpu_core", config, 10)
        machine.rate("cpu_atom", 0x01C8, 1000)
        machine.rate("cpu_core", 0x11C4, 3)
        machine.rate("cpu_atom", 0x7EC4, 500)
        for large, small in ((2, 3), (4, 0), (0, 1)):
            machine.stays = [(0, large), (1, small)]
            readings = machine.stat("-e", "flops-dp,cond-branches")
            assert readings["flops-dp"]["value"] == large * 70 + small * 1000
            assert readings["cond-branches"]["value"] == large * 3 + small * 500
            assert all(r["quality"] == "exact" and not r["reason"] for r in readings.values())
        # One counter, which can therefore be sampled.
        assert readings["cond-branches"]["raw"] == 500


def test_a_sum_that_lacks_a_type_of_core_has_no_value():
    with Machine("adl_glc") as machine:
        assert machine.stat("-e", "flops")["flops"]["quality"] == "exact"
        machine.stays.append((1, 1))
        readings = machine.stat("-e", "flops,cpu_core/flops/", "-M", "flop-rate")
    assert readings["cpu_core/flops/"]["value"]
    for name in ("flops", "flop-rate"):
        assert readings[name]["value"] is None and "ran on cpu_atom" in readings[name]["reason"]


def test_the_parts_of_a_sum_come_from_one_pass():
    with Machine("mtl_rwc", counters=4) as machine:
        machine.stays = [(0, 3), (1, 3)]
        alone = machine.values("-e", "flops-dp")["flops-dp"]
        crowd = "{" + ",".join(f"cpu_core/event={n}/" for n in range(1, 5)) + "}"
        assert machine.values("--passes", "-e", f"{crowd},flops-dp")["flops-dp"] == alone
        assert [event[2] for event in machine.opened()].index(0x01C8) > 4


def test_an_event_can_be_kept_to_the_cpus_of_one_type():
    with Machine("adl_glc") as machine:
        machine.stays = [(0, 2), (1, 3)]
        machine.add_pmu("msr", {"event": "0-63"}, {"tsc": "event=0"})
        (machine.root / DEVICES / "msr/cpumask").unlink()
        machine.rate("msr", 0, 10)
        values = machine.values("-e", "msr/tsc,cpu=cpu_atom,name=small/,msr/tsc,name=all/")
    assert values == {"small": 30, "all": 50}


def test_bandwidth_and_energy():
    mebibytes = {"cas_count_read": "event=5", "cas_count_write": "event=6"}
    mebibytes.update({f"{name}.scale": 64 / 2**20 for name in mebibytes})
    joules = {"energy-pkg": "event=2", "energy-pkg.scale": 0.5, "energy-pkg.unit": "Joules"}
    with Machine("emr") as machine:
        machine.stays = [(0, 1)]
        for box in ("uncore_imc_0", "uncore_imc_1"):
            machine.add_pmu(box, {"event": "0-7"}, mebibytes)
            machine.rate(box, 5, 300)
            machine.rate(box, 6, 100)
        machine.add_pmu("power", {"event": "0-7"}, joules)
        machine.rate("power", 2, 8)
        values = machine.values("-M", "memory-bandwidth,package-energy,package-power,dram-power")
        assert values["dram-bytes"] == 2 * 400 * 64
        assert values["memory-bandwidth"] == pytest.approx(2 * 400 * 64 / values["duration_time"])
        assert values["package-energy"] == 4 and values["dram-power"] is None
        assert values["package-power"] == pytest.approx(4e9 / values["duration_time"], rel=0.2)

        machine.be_user(2)
        readings = machine.stat("-M", "bandwidth,energy")
    for name in ("memory-bandwidth", "package-power"):
        assert "perf_event_paranoid=0" in readings[name]["reason"]


@pytest.mark.parametrize("model", ["gnr", "srf"])
def test_bandwidth_has_both_schedulers_whatever_the_kernel_names(model):
    half = {"cas_count_read": "event=5,umask=0xcf", "cas_count_read.scale": 64 / 2**20}
    with Machine(model) as machine:
        machine.stays = [(0, 1)]
        machine.add_pmu("uncore_imc_0", {"event": "0-7", "umask": "8-15"}, half)
        for config, count in ((0xCF05, 300), (0xCF06, 200), (0xF005, 30), (0xF006, 20)):
            machine.rate("uncore_imc_0", config, count)
        values = machine.values("-M", "bandwidth")
    assert (values["dram-read-bytes"], values["dram-write-bytes"]) == (500 * 64, 50 * 64)


def test_bandwidth_on_zen_5():
    with Machine("amd64_fam1ah_zen5") as machine:
        machine.stays = [(0, 1)]
        machine.add_pmu("amd_umc_0", {"event": "0-7", "rdwrmask": "8-9"})
        machine.rate("amd_umc_0", 0x10A, 7)
        assert machine.values("-M", "bandwidth")["dram-read-bytes"] == 7 * 64


def test_a_user_s_table_can_add_native_events_and_trees(tmp_path):
    (tmp_path / "mine.tbl").write_text(
        """pmu golden_cove+smt
        native mine = event=0x11  #smt_on is no constant here
        pmu rapids
        native mine = event=0x12,umask=1
        group mine
        metric whole = mine / (2 if #smt_on else #num_cpus_online) # a comment
        under whole
        metric part = cpu/event=0x13/ #slots
        threshold part = part >= whole
        """
    )
    for smt, config, divisor in ((False, 0x112, 1), (True, 0x11, 2)):
        with Machine("emr", smt=smt) as machine:
            machine.stays = [(0, 1)]
            machine.rate("cpu", config, 100)
            machine.rate("cpu", 0x13, 70)
            document = machine.document("stat", "-M", "mine", "true", env={"TALLY_PATH": tmp_path})
        assert [metric["value"] for metric in document["metrics"]] == [100 / divisor, 70]
        assert [row["parent"] for row in document["tree"]] == [None, "whole"]
        assert document["tree"][1]["over_threshold"] == smt
