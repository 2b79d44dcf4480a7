"""Applies the marker of machine.needs()."""

import machine


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        machine.skip_unless(*marker.args)
