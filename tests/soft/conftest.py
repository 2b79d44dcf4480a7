"""Running a command on the soft PMU."""

import json

import pytest
from command import TALLY, run


class Counted:
    def __init__(self, done, document):
        self.stdout, self.stderr, self.status = done.stdout, done.stderr, done.returncode
        self.document = document
        self.events = {event["name"]: event for event in document["events"]}
        self.metrics = {metric["name"]: metric["value"] for metric in document["metrics"]}

    def __getitem__(self, name):
        assert self.events[name]["quality"] != "none", self.events[name]["reason"]
        return self.events[name]["value"]


@pytest.fixture
def count(tmp_path):
    def count(events, *command, options=(), under=(), **more):
        """`under` is a command that runs tally itself."""
        result = tmp_path / "counts.json"
        done = run(*under, TALLY, "stat", "--backend", "soft", "--format", "json", "-o", result,
                   *(("-e", events) if events else ()), *options, "--", *command, **more)
        return Counted(done, json.loads(result.read_text()))
    return count
