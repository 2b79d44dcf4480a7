"""Applies the marker of machine.needs()."""

import machine
import pytest


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        machine.skip_unless(*marker.args)


@pytest.fixture
def unsanitized():
    machine.skip_if("sanitizers")
