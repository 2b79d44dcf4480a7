"""The soft PMU against single-stepping. `make fuzz` runs many more seeds."""

import sys

import pytest
from command import ROOT, run
from machine import needs

# The translator is never sanitized, so a sanitized build would only repeat these runs.
pytestmark = [needs("x86-64"), pytest.mark.usefixtures("unsanitized")]


def instructions_that_agree(*arguments):
    done = run(sys.executable, ROOT / "tests/oracle/check.py", *arguments, timeout=1200)
    return int(done.stdout.split()[0])


# Twelve seeds in a row have every way of linking, with and without irregular returns.
@pytest.mark.parametrize("seed", range(1, 13))
def test_a_random_program(seed):
    assert instructions_that_agree("--seed", seed) > 5000


@pytest.mark.parametrize("command", [
    ("gzip", "-c"),
    ("sha256sum",),
    ("sed", "y/abc/xyz/"),
], ids=lambda command: command[0])
def test_a_real_program(command, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    assert instructions_that_agree("--", *command, ROOT / "LICENSE") > 5000
