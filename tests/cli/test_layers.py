"""The structure of src/: the arrows of docs/architecture.md, no cycles, and no name used twice."""

import pytest
import structure
from command import ROOT

SRC = ROOT / "src"
ARROWS = {
    "base": [],
    "demangle": [],
    "translator": ["demangle"],
    "output": ["base"],
    "catalog": ["base"],
    "plan": ["catalog"],
    "sample": ["catalog"],
    "backend": ["plan", "sample", "translator"],
    "resolve": ["backend"],
    "set": ["resolve"],
    "results": ["catalog", "output"],
    "region": ["set", "results"],
    "perfdata": ["sample"],
    "symbol": ["sample", "demangle"],
    "report": ["perfdata", "symbol", "output"],
    "papi": ["region"],
    "cli": ["region", "report"],
}


def reachable(layer):
    return {layer}.union(*map(reachable, ARROWS[layer]))


def test_includes_follow_the_arrows():
    includes = list(structure.includes(SRC))
    assert {file.parts[0] for file, _ in includes} == set(ARROWS)
    for file, header in includes:
        assert header.parts[0] in reachable(file.parts[0]), f"{file} includes {header}"


@pytest.mark.parametrize(
    "check", [structure.file_cycles, structure.folder_cycles, structure.duplicate_structs]
)
def test_the_source_is_free_of(check):
    findings = check(SRC)
    assert not findings, "\n".join(findings)


@pytest.mark.parametrize(
    "check, files, finding",
    [
        (structure.file_cycles, {"a.c": "b.h", "a.h": "", "b.h": "a.h"}, "b.h includes a.h"),
        (
            structure.folder_cycles,
            {"x/a.h": "y/z/b.h", "x/c.h": "", "y/z/b.h": "", "y/d.h": "x/c.h"},
            "y/d.h includes x/c.h",
        ),
        (
            structure.folder_cycles,
            {"x/a.h": "x/y/b.h", "x/c.h": "", "x/y/b.h": "x/c.h"},
            "x/a.h includes x/y/b.h",
        ),
        (structure.duplicate_structs, {"a.c": "", "x/b.h": ""}, "struct same: a.c, x/b.h"),
    ],
)
def test_each_check_finds_its_fault(tmp_path, check, files, finding):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\nstruct same {{ int x; }};\n')
    (found,) = check(tmp_path)
    assert finding in found
