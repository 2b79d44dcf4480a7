"""The only ways for a test to skip. None of them asks tally. machine.c lists the features."""

import functools
import importlib
import re
import shutil

import pytest
from command import BUILD, EXPECTED_SKIP, ROOT, run


@functools.cache
def has(feature):
    done = run(BUILD / "tests/support/machine_has", feature, status=None)
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    return done.returncode == 0


def skip_unless(*features):
    __tracebackhide__ = True
    for feature in features:
        if not has(feature):
            pytest.skip(f"{EXPECTED_SKIP}no {feature}")


def skip_if(feature):
    __tracebackhide__ = True
    if has(feature):
        pytest.skip(f"{EXPECTED_SKIP}this test is for a machine or build without {feature}")


def needs(*features):
    """skip_unless() as a decorator, or as a module's `pytestmark`."""
    return pytest.mark.needs(*features)


def skip_without(package):
    """For a test that has found a package missing. That fails where `make test` installs it."""
    __tracebackhide__ = True
    lists = "\n".join(path.read_text() for path in (ROOT / "scripts/packages").glob("*.txt"))
    assert package in lists.split(), f"scripts/packages does not name {package}"
    installed = run(ROOT / "scripts/need", "--list", "build", "test").stdout.split()
    assert not (shutil.which("apt-get") and package in installed), f"{package} is missing"
    pytest.skip(f"{EXPECTED_SKIP}no package {package}")


def need_program(program, package=None):
    __tracebackhide__ = True
    return shutil.which(program) or skip_without(package or program)


def need_working_papi():
    """Debian's own PAPI does not start on a processor that its libpfm4 does not know."""
    __tracebackhide__ = True
    components = run(need_program("papi_component_avail", "papi-tools")).stdout
    if re.search(r"perf_event .*\n.*Disabled", components):
        pytest.skip(f"{EXPECTED_SKIP}Debian's PAPI does not start on this machine")


def need_module(module, package):
    __tracebackhide__ = True
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        return skip_without(package)
