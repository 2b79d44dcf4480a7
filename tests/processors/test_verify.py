"""`doctor --verify` on a scripted kernel that tells the truth, and on one that lies."""

import pytest
from command import tally, tally_json
from machine import needs, skip_if
from scripted import Machine

pytestmark = needs("x86-64", "cpu:fma")

INSTRUCTIONS, BRANCHES, TAKEN, LOADS, STORES = 0xC0, 0xC4, 0xC0C4, 0x81D0, 0x82D0
CONDITIONAL, SINGLE, DOUBLE, BOTH = 0x7EC4, 0x02C8, 0x01C8, 0x03C8
LOOP = {BRANCHES: 1, TAKEN: 1, CONDITIONAL: 1}
# What Intel's small cores count in one turn of each loop.
TRUTH = {
    "integer additions": {**LOOP, INSTRUCTIONS: 10},
    "branches": {INSTRUCTIONS: 8, BRANCHES: 6, TAKEN: 4, CONDITIONAL: 3},
    "loads": {**LOOP, INSTRUCTIONS: 10, LOADS: 8},
    "stores": {**LOOP, INSTRUCTIONS: 6, STORES: 4},
    "scalar doubles": {**LOOP, INSTRUCTIONS: 8, DOUBLE: 6, BOTH: 6},
    "vectors of floats": {**LOOP, INSTRUCTIONS: 6, SINGLE: 16, BOTH: 16},
    "multiply-adds": {**LOOP, INSTRUCTIONS: 6, DOUBLE: 16, BOTH: 16},
}
EVENTS = "instructions,branches,cond-branches,taken-branches,loads,stores,flops,flops-sp,flops-dp"


def machine_that_counts(model, pmu, *lies):
    machine = Machine(model, counters=8)
    machine.write("proc/cpuinfo", (machine.root / "proc/cpuinfo").read_text() + "flags\t: fma")
    for loop, counts in TRUTH.items():
        for config, count in counts.items():
            machine.rate(pmu, config, count, loop)
    for lie in lies:
        machine.rate(pmu, *lie)
    return machine


def verdicts(machine, events, status):
    checks = machine.document("doctor", "--verify", "-e", events, status=status)["checks"]
    return {(check["event"], check["pmu"]): check for check in checks}


def test_a_truthful_kernel_passes():
    with machine_that_counts("srf", "cpu") as machine:
        checks = verdicts(machine, EVENTS, 0)
    assert {(check["verdict"], check["reference"]) for check in checks.values()} == {
        ("right", "soft")
    }


@pytest.mark.parametrize(
    "lie, event, words",
    [
        ((BOTH, 8, "multiply-adds"), "flops", "8 in place of 16 for each turn of multiply-adds"),
        ((LOADS, 4, "stores"), "loads", "4 in place of 0 for each turn of stores"),
        ((TAKEN, 6, "branches"), "taken-branches", "6 in place of 4"),
        ((INSTRUCTIONS, 0, "loads"), "instructions", "0 in place of 10"),
    ],
)
def test_a_lie_is_found(lie, event, words):
    with machine_that_counts("srf", "cpu", lie) as machine:
        checks = verdicts(machine, f"{event},stores", 1)
        text = machine.tally("doctor", "--verify", "-e", f"{event},stores", status=1).stdout
    assert checks[event, None]["verdict"] == "wrong" and words in checks[event, None]["detail"]
    assert checks["stores", None]["verdict"] == "right"
    assert words in text and "1 right and 1 wrong" in text


def test_each_type_of_core_is_checked():
    with machine_that_counts("mtl_rwc", "cpu_atom") as machine:
        checks = verdicts(machine, "flops,cycles", 1)
    assert checks["flops", "cpu_core"]["verdict"] == "wrong"
    assert checks["flops", "cpu_atom"]["verdict"] == "right"
    assert checks["cycles", "cpu_core"]["verdict"] == "unchecked"


def test_without_counters_nothing_is_called_right():
    skip_if("hardware-counters")
    checks = tally_json("doctor", "--verify")["checks"]
    assert len(checks) > 10 and all(
        c["verdict"] == "unchecked" and "PMU" in c["detail"] for c in checks
    )
    assert "did you mean" in tally("doctor", "--verify", "-e", "lods", status=2).stderr
