"""Writing and reading the JSON of stat, regions, merge and compare."""

import json

from command import BUILD
from machine import skip_unless

SCENES = BUILD / "tests/regions/scenes"
WORK = BUILD / "tests/regions/work"


def named(entries, name):
    (entry,) = [entry for entry in entries if entry["name"] == name]
    return entry


def event_in(document, region, name):
    return named(named(document["regions"], region)["events"], name)


def reading(name, value, **marks):
    usual = {"unit": None, "rings": "both", "source": "kernel", "reason": None}
    quality = "none" if value is None else "exact"
    return {"name": name, "value": value, "quality": quality, **usual, **marks}


def save(path, events=None, regions=None, **keys):
    """`regions` maps names to lists of readings."""
    document = {"version": 1, **keys}
    if events is not None:
        document["events"] = events
    if regions is not None:
        document["regions"] = [{"name": n, "calls": 1, "events": e} for n, e in regions.items()]
    path.write_text(json.dumps(document, indent=1))
    return path


def need_soft_pmu():
    skip_unless("x86-64")
