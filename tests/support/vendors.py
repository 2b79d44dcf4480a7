"""The vendors' own files, read here without tally's code, as the oracle for its tables."""

import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from command import EXPECTED_SKIP
from scripted import spread

SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")
# Intel's files give these the numbers of fixed counters.
FIXED = {"inst_retired.any": 0xC0, "cpu_clk_unhalted.thread": 0x3C, "cpu_clk_unhalted.core": 0x3C}
FIXED["cpu_clk_unhalted.thread_any"] = 0x20003C
TERMS = dict(EventCode="event", UMask="umask", CounterMask="cmask", EdgeDetect="edge")
TERMS.update(Invert="inv", AnyThread="any")


def given(variable):
    """The path in an environment variable. Skips the test where that is not set."""
    __tracebackhide__ = True
    if not os.environ.get(variable):
        pytest.skip(f"{EXPECTED_SKIP}no {variable}")
    return Path(os.environ[variable]).resolve(strict=True)


@functools.cache
def unpacked():
    folder = tempfile.TemporaryDirectory(prefix="tally-pmu-events-")
    members = "linux-source-6.12/tools/perf/pmu-events"
    subprocess.run(["tar", "-xf", SOURCE, "-I", "xz -T2", "-C", folder.name, members], check=True)
    return folder


def debian_s_folder():
    """Unpacked for this run alone, unless PMU_EVENTS names where it is."""
    if os.environ.get("PMU_EVENTS"):
        return given("PMU_EVENTS")
    return Path(unpacked().name, "linux-source-6.12/tools/perf/pmu-events")


def find_folder(top, id):
    """The folder for a processor, or None."""
    arch = "arm64" if id.startswith("0x") else "x86"
    root = top / "arch" / arch if (top / "arch").exists() else top
    for line in (root / "mapfile.csv").read_text().splitlines():
        pattern, _, name = (line.split(",") + ["", ""])[:3]
        if pattern.startswith("0x"):
            matches = arch == "arm64" and int(pattern, 16) == int(id, 16) & ~0xF0000F
        else:
            pattern = pattern.replace("[:xdigit:]", "0-9A-F")
            matches = name and line[0] != "#" and re.fullmatch(f"{pattern}(-.)?", id)
        if matches:
            return root / name
    return None


@functools.cache
def entries(folder):
    files = sorted(path for path in folder.glob("*.json") if path.name != "metricgroups.json")
    found = [entry for path in files for entry in json.loads(path.read_text())]
    if not any("ArchStdEvent" in entry for entry in found):
        return found
    standard = {name_of(entry): entry for entry in entries(folder.parents[1])}
    return [{**standard.get(entry.get("ArchStdEvent", "").lower(), {}), **entry} for entry in found]


def name_of(entry):
    return entry.get("EventName", entry.get("MetricName", "")).lower()


def by_name(folder, key, pmu):
    """The events ("EventName") or metrics ("MetricName") of one type of core."""
    return {name_of(e): e for e in entries(folder) if key in e and e.get("Unit", pmu) == pmu}


def config_of_terms(terms, formats):
    pairs = dict((term + "=1").split("=")[:2] for term in terms.split(",") if term)
    return sum(spread(int(value, 0), formats[term]) for term, value in pairs.items())


def terms_of(entry):
    given_terms = {TERMS[key]: entry[key].split(",")[0] for key in TERMS if key in entry}
    if int(entry.get("UMaskExt", "0"), 0):
        given_terms["umask"] = hex(int(entry["UMaskExt"], 0) << 8 | int(entry["UMask"], 0))
    return ",".join(f"{term}={value}" for term, value in given_terms.items() if int(value, 0))


def config_of(entry, formats):
    return FIXED.get(name_of(entry)) or config_of_terms(terms_of(entry), formats)


def evaluate(formula, value_of, constants):
    """Works one of perf's formulas out with Python's own parser."""

    def replace(match):
        word = match[0]
        if word in ("if", "else", "min", "max", "d_ratio") or word[0].isdigit():
            return word
        if word.startswith("strcmp_cpuid_str"):
            midr, wanted = constants["midr"], int(word[17:-1], 16)
            return str(int(midr >> 4 == wanted >> 4 and midr & 15 >= wanted & 15))
        if word[0] == "#":
            return repr(constants[word[1:].lower()])
        return f"value_of({word.replace(chr(92), '')!r})"

    word = r"strcmp_cpuid_str\(\w+\)|#?(?:[\w.@:]|\\.)+"
    functions = {"value_of": value_of, "d_ratio": lambda a, b: a / b if b else 0}
    return eval(re.sub(word, replace, formula), functions)
