"""The arrows of docs/architecture.md."""

import re

from command import ROOT

ARROWS = {
    "base": [],
    "output": ["base"],
    "catalog": ["base"],
    "plan": ["catalog"],
    "sample": ["catalog"],
    "translator": [],
    "backend": ["plan", "sample", "translator"],
    "set": ["backend"],
    "region": ["set", "results"],
    "results": ["output", "catalog"],
    "perfdata": ["sample"],
    "symbol": ["sample"],
    "report": ["perfdata", "symbol", "output"],
    "papi": ["region"],
    "cli": ["region", "report"],
}


def reach(layer):
    return {layer}.union(*map(reach, ARROWS[layer]))


def test_includes_follow_the_arrows():
    files = list((ROOT / "src").rglob("*.[ch]"))
    assert files
    for file in files:
        allowed = reach(file.relative_to(ROOT / "src").parts[0])
        included = set(re.findall(r'#include "(\w+)/', file.read_text())) & set(ARROWS)
        assert included <= allowed, file
