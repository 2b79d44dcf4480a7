"""usage: interface.py record|check

Records what a release promises in abi/, or checks that the build still has all of it: functions and
types (through libabigail), constants, the verbs' options, and the keys of their JSON. A field that
is added at the end of a struct that may grow fails the check too: make sure that it is the only
change, and record again.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TALLY_BUILD", ROOT / "build"))
HEADERS = ROOT / "include/tally"
STORED = ROOT / "tests/release/1.0"
NAMES = ROOT / "abi/names.txt"
LIBRARIES = ["libtally", "libtally-report"]

# A call of each verb whose JSON has the same keys on every machine.
DOCUMENTS: list[list[Union[str, Path]]] = [
    ["stat", "-o", "-", "-r", "2", "-e", "faults", "-M", "ipc", "--backend", "kernel", "true"],
    ["stat", "-o", "-", "--per-thread", "-I", "1000", "-e", "faults", "-p", "SELF", "true"],
    ["list", "--pmu", "netburst", "branch_retired"],
    ["doctor"],
    ["plan", "--pmu", "p6", "-e", "cycles,instructions,branches"],
    ["plan", "--pmu", "itanium2", "-e", "L1D_READS_SET0", "--drange", "0x1000-0x1800"],
    ["decode", "--pmu", "p6", "config=0xc0"],
    ["report", STORED / "samples.data"],
    ["diff", STORED / "samples.data", STORED / "samples.data"],
    ["merge", STORED / "regions.json"],
    ["compare", STORED / "stat.json", STORED / "stat.json"],
]


def output_of(*command: Union[str, Path], text: str = "") -> str:
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


def constants() -> Iterator[str]:
    """Flags travel as integers, so the libraries' own types do not show them."""
    source = "".join(f'#include "{header}"\n' for header in sorted(HEADERS.glob("*.h")))
    compiler = ["cc", "-xc", f"-I{ROOT}/include", "-"]
    for macro in re.findall(
        r"#define (TALLY_\S+ .+)", output_of(*compiler, "-dM", "-E", text=source)
    ):
        if "__attribute__" not in macro:
            yield f"macro {macro}"
    with tempfile.NamedTemporaryFile() as file:
        flags = ["-c", "-g", "-fno-eliminate-unused-debug-types", "-o", file.name]
        output_of(*compiler, *flags, text=source)
        debug_info = output_of("readelf", "--debug-dump=info", file.name)
    for name, value in re.findall(r"(TALLY_\w+)\n.*DW_AT_const_value *: (\S+)", debug_info):
        yield f"constant {name} {int(value, 0)}"


def options() -> Iterator[str]:
    for verb in re.findall(r"^  ([a-z]+) ", output_of(BUILD / "tally", "--help"), re.MULTILINE):
        for line in output_of(BUILD / "tally", verb, "--help").splitlines():
            if re.match(r" {2,6}-", line):
                for option in re.findall(r"(?<!\S)--?[a-zA-Z][a-z-]*", line.strip().split("  ")[0]):
                    yield f"option {verb} {option}"


def keys_below(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys_below(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys_below(inner, f"{path}[]")


def json_keys() -> Iterator[str]:
    for verb, *words in DOCUMENTS:
        words = [str(os.getpid()) if word == "SELF" else word for word in words]
        text = output_of(BUILD / "tally", verb, "--format", "json", *words)
        yield from keys_below(json.JSONDecoder().raw_decode(text)[0], f"key {verb} ")


def describe(library: str, file: Path) -> None:
    flags = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--short-locs"]
    public: list[Union[str, Path]] = ["--headers-dir", HEADERS, "--drop-private-types"]
    only = ["--drop-undefined-syms", "--exported-interfaces-only", "--type-id-style", "hash"]
    output_of("abidw", *flags, *public, *only, "--out-file", file, BUILD / f"{library}.so")


def keeps_its_abi(library: str) -> bool:
    with tempfile.NamedTemporaryFile() as now:
        describe(library, Path(now.name))
        then = ROOT / f"abi/{library}.xml"
        flags = ["--no-added-syms", "--suppressions", f"{ROOT}/abi/private.suppr"]
        return subprocess.run(["abidiff", *flags, then, now.name]).returncode == 0


def main(action: str) -> int:
    names = {*constants(), *options(), *json_keys()}
    if action == "record":
        NAMES.write_text("".join(f"{name}\n" for name in sorted(names)))
        for library in LIBRARIES:
            describe(library, ROOT / f"abi/{library}.xml")
        return 0
    gone = sorted(set(NAMES.read_text().splitlines()) - names)
    for name in gone:
        print(f"promised, and gone or changed: {name}")
    if platform.machine() != "x86_64":
        print("SKIPPED: the libraries' ABI is recorded for x86-64")
        return 1 if gone else 0
    return 0 if all([keeps_its_abi(library) for library in LIBRARIES]) and not gone else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] in (["record"], ["check"]) else __doc__)
