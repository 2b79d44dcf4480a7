"""Counting a command on the soft PMU."""

import json

import pytest
from command import tally


@pytest.fixture
def counts(tmp_path):
    def counts(events, *command, options=(), **more):
        """The events' values, in order."""
        result = tmp_path / "counts.json"
        tally("stat", "--backend", "soft", "-o", result, "-e", events, *options, "--", *command,
              **more)
        return [event["value"] for event in json.loads(result.read_text())["events"]]
    return counts
