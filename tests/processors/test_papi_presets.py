"""Every preset against PAPI's papi_events.csv: Debian's, and that which NEWER_PAPI_EVENTS names.

Both sides are counted on a scripted kernel, whose counts add up over the bits of a mask. PAPI's
native names are encoded by libpfm4. Each difference must stand in the manual.
"""

import csv
import fnmatch
import operator
import re
from pathlib import Path

import pytest
from command import ROOT
from machine import needs, skip_without
from scripted import DEVICES, MODELS, Machine
from vendors import given

pytestmark = needs("x86-64")  # libpfm4 knows Intel's and AMD's models there alone

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# For a model that the installed libpfm4 may not know, one that has the same codes for PAPI's names.
ENCODED_AS = {
    "emr": "spr",
    "gnr": "spr",
    "adl_glc": "spr",
    "amd64_fam1ah_zen5": "amd64_fam19h_zen4",
}
# PAPI's names, where they are those of a newer libpfm4, or where that is not there for Arm.
SPELLINGS = {
    "LLC_REFERENCES": "cache-references",
    "LLC_MISSES": "cache-misses",
    "FP_ARITH_INST_RETIRED2:SCALAR": "r03cf",
    "FP_ARITH_INST_RETIRED2:VECTOR": "r1ccf",
    "RETIRED_UNCONDITIONAL_BRANCH_INSTRUCTIONS": "r1000000c9",
    "perf::PERF_COUNT_HW_CACHE_L1D:ACCESS": "r0040",  # as Linux's driver for Zen has it
    "INST_SPEC_EXEC": "inst_spec",
    "INST_SPEC_EXEC_VFP": "VFP_SPEC",
    "INST_SPEC_EXEC_SIMD": "ASE_SPEC",
    "INST_SPEC_EXEC_SOFT_PC": "PC_WRITE_SPEC",
    "BRANCH_MISPRED": "br_mis_pred",
    "DATA_MEM_READ_ACCESS": "MEM_ACCESS_RD",
    "DATA_MEM_WRITE_ACCESS": "MEM_ACCESS_WR",
}
for cache in ("L1I", "L1D", "L2D"):
    SPELLINGS[f"{cache}_CACHE_ACCESS"] = f"{cache}_CACHE"
    for long, short in (("READ", "RD"), ("WRITE", "WR")):
        SPELLINGS[f"{cache}_{long}_ACCESS"] = f"{cache}_CACHE_{short}"
        SPELLINGS[f"{cache}_{long}_REFILL"] = f"{cache}_CACHE_REFILL_{short}"


def papi_s_presets(path, model):
    """Each preset's definitions, as its kind and what follows. A few have two."""
    presets, applies, in_heading = {}, False, False
    for row in csv.reader(line for line in path.read_text().splitlines() if line[:1] != "#"):
        row = [cell.strip() for cell in row]
        if row[:1] == ["CPU"]:
            applies, in_heading = (applies and in_heading) or row[1] == model, True
        elif row and row[0]:
            applies, in_heading = applies and row[0] != "cuda", False
            if applies and row[0] == "PRESET" and row[1] not in ("PAPI_HP_OPS", "PAPI_VEC_HP"):
                cells = row[: (row + ["NOTE"]).index("NOTE")][2:]
                presets.setdefault(row[1], []).append([cell for cell in cells if cell])
    return presets


def terms_of(definition):
    return definition[2:] if definition[0] == "DERIVED_POSTFIX" else definition[1:]


def work_out(definition, counts):
    values = [counts[term] for term in terms_of(definition)]
    if definition[0] != "DERIVED_POSTFIX":
        return 2 * values[0] - sum(values) if definition[0] == "DERIVED_SUB" else sum(values)
    stack = []
    for word in filter(None, definition[1].split("|")):
        if word in SIGNS:
            stack[-2:] = [SIGNS[word](*stack[-2:])]
        else:
            stack.append(values[int(word[1:])] if word[0] == "N" else float(word))
    return stack[0]


def spelling(term, model):
    if term == "RETIRED_SSE_AVX_FLOPS:ANY" and model.endswith("zen5"):
        return "r0f03"
    name = SPELLINGS.get(term.removeprefix("ix86arch::"), term)
    is_libpfm_s = name == term and not model.startswith("arm")
    return f"{ENCODED_AS.get(model, model)}::{name}" if is_libpfm_s else name


def differences(path, model):
    presets = papi_s_presets(path, model)
    terms = sorted({t for all in presets.values() for one in all for t in terms_of(one)})
    with Machine(model) as machine:
        machine.stays = [(0, 1)]
        machine.env["LIBPFM_FORCE_PMU"] = ENCODED_AS.get(model, model)
        if model == "skl":  # it has no AVX-512
            machine.rate("cpu", 0x40C7, 0)
            machine.rate("cpu", 0x80C7, 0)
        for n in range(4 if model == "arm_a64fx" else 0):
            machine.write(f"{DEVICES}/armv8_pmuv3_0/events/{n}inst_commit", f"event={0x190 + n}")
        ours = machine.values("-e", ",".join(presets))
        # Without its id, tally's own native events have no say in what PAPI's names mean.
        if not model.startswith("arm"):
            machine.write("proc/cpuinfo", "vendor_id\t: Unknown")
        values = machine.values("-e", ",".join(spelling(term, model) for term in terms))
    counts = {term: values[spelling(term, model)] for term in terms}
    assert None not in counts.values(), counts
    return {
        name.removeprefix("PAPI_")
        for name, definitions in presets.items()
        if ours[name] not in [work_out(definition, counts) for definition in definitions]
    }


def documented(model):
    """From the manual's table, whose rows start with models and presets."""
    text = (ROOT / "docs/manual/papi.md").read_text().split("## Where presets differ")[1]
    rows = [line.split("|")[1:3] for line in text.split("\n## ")[0].splitlines() if "| `" in line]
    return {
        preset
        for models, presets in rows
        if any(fnmatch.fnmatch(model, "*" + name) for name in re.findall(r"`(.*?)`", models))
        for preset in re.findall(r"`(.*?)`", presets)
    }


@pytest.mark.parametrize(
    "model",
    """skl skx clx icx amd64_fam17h_zen1 amd64_fam17h_zen2 amd64_fam19h_zen3 arm_ac57 arm_xgene
    arm_thunderx2 arm_a64fx""".split(),
)
def test_presets_follow_debian_s_papi(model):
    files = sorted(Path("/usr/share/papi").glob("**/papi_events.csv")) or skip_without("papi-tools")
    assert len(papi_s_presets(files[-1], model)) > 10
    assert differences(files[-1], model) <= documented(model)


def test_presets_follow_today_s_papi():
    path = given("NEWER_PAPI_EVENTS")
    models = [model for model in MODELS if papi_s_presets(path, model)]
    assert len(models) > 20
    found = {model: differences(path, model) - documented(model) for model in models}
    assert not {model: names for model, names in found.items() if names}
