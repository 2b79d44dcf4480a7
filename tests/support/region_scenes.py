"""Runs the scenes of tests/regions/scenes.c, and gives their results."""

import json

import pytest
from command import SANITIZED, run, tally
from results import SCENES, need_soft_pmu


def about(pages):
    """The library's own first touches add a few faults, and the sanitizer's a few more."""
    return pytest.approx(pages + 10, abs=60 if SANITIZED else 10)


def play(tmp_path, *argv, program=SCENES, events="page-faults", **env):
    path = tmp_path / "out.json"
    run(program, *argv, env={"TALLY_EVENTS": events, "TALLY_OUTPUT": path, **env})
    return json.loads(path.read_text())


def stat(*argv, **options):
    return json.loads(tally("stat", "--format=json", *argv, **options).stderr)


def soft(tmp_path, *argv, events="instructions", **options):
    need_soft_pmu()
    return play(tmp_path, *argv, events=events, TALLY_BACKEND="soft", **options)
