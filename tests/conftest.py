"""Applies machine.needs(), and turns every skip that machine.py did not ask for into a failure."""

import os

import machine
import pytest
from command import EXPECTED_SKIP

# No test may ask the servers that this machine has set up.
os.environ.pop("DEBUGINFOD_URLS", None)

# These test what no build sanitizes: the page's script, the documents and the translator.
NOT_REPEATED_UNDER_SANITIZERS = (
    "tests/page/test_graph.py",
    "tests/page/test_tables.py",
    "tests/cli/test_docs.py",
    "tests/cli/test_layers.py",
    "tests/repeatable/test_machine.py",
    "tests/serve/test_served_events.py",
    "tests/soft/test_following.py",
    "tests/soft/test_linker_stubs.py",
    "tests/soft/test_saved_code.py",
)


def pytest_runtest_setup(item):
    if item.nodeid.startswith(NOT_REPEATED_UNDER_SANITIZERS):
        machine.skip_if("sanitizers")
    for marker in item.iter_markers("needs"):
        machine.skip_unless(*marker.args)


def fail_if_unexpected(report):
    if report.skipped and EXPECTED_SKIP not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"a skip that tests/support/machine.py did not ask for: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_unexpected((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_unexpected((yield).get_result())


@pytest.fixture
def unsanitized():
    machine.skip_if("sanitizers")
