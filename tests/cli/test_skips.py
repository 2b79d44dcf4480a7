"""A test may skip only for a reason that tests/support/machine.c has checked."""

import json
import os
import platform
import re
import shutil
import sys

import pytest
from command import BUILD, ROOT, SANITIZED, run
from machine import has

ABSENT = "linux:999"


@pytest.mark.parametrize(
    "text, outcome",
    [
        (f"def test(): machine.skip_unless('{ABSENT}')", "1 skipped"),
        (f"@machine.needs('{ABSENT}')\ndef test(): assert False", "1 skipped"),
        ("@machine.needs('linux:2.6')\ndef test(): pass", "1 passed"),
        ("def test(): machine.skip_unless('no such feature')", "1 failed"),
        ("def test(): machine.need_program('no-such-program')", "1 failed"),
        ("def test(): pytest.skip('tally says so')", "1 failed"),
        ("def test(): pytest.importorskip('no_such_module')", "1 failed"),
        ("@pytest.mark.xfail\ndef test(): assert False", "1 failed"),
        ("@pytest.mark.skip\ndef test(): pass", "1 error"),
        ("@pytest.mark.parametrize('x', [])\ndef test(x): pass", "1 error"),
        ("pytest.skip('all', allow_module_level=True)", "1 error"),
    ],
)
def test_pytest_fails_on_other_skips(tmp_path, text, outcome):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_one.py").write_text(f"import machine, pytest\n{text}\n")
    env = {"PYTHONPATH": ROOT / "tests/support", "TALLY_BUILD": BUILD}
    done = run(sys.executable, "-m", "pytest", "-q", cwd=tmp_path, env=env, status=None)
    assert outcome in done.stdout.splitlines()[-1]
    assert (done.returncode == 0) == (outcome in ("1 skipped", "1 passed"))


def test_ctest_fails_on_other_skips():
    tests = json.loads(run("ctest", "--test-dir", BUILD, "--show-only=json-v1").stdout)["tests"]
    assert tests
    for test in tests:
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        assert "SKIP_RETURN_CODE" not in properties and "DISABLED" not in properties, test["name"]
    rules = "".join(path.read_text() for path in BUILD.glob("tests/**/CTestTestfile.cmake"))
    assert set(re.findall(r'SKIP_REGULAR_EXPRESSION "(.*?)"', rules)) == {"expected skip: "}
    assert len(re.findall(r'FAIL_REGULAR_EXPRESSION "[^"]*SKIPPED', rules)) == len(tests)


def test_no_test_has_a_skip_of_its_own():
    """This also finds those that would happen only on another machine."""
    pattern = re.compile(r"\b_?skip\(|mark\.skip|importorskip|xfail|expected skip")
    for path in (ROOT / "tests").rglob("*"):
        is_exempt = path.parent.name == "support" or path.name in ("conftest.py", "test_skips.py")
        if path.suffix in (".c", ".h", ".cc", ".py") and not is_exempt:
            assert not pattern.search(path.read_text()), path


def test_the_features_agree_with_what_python_sees():
    assert has("x86-64") == (platform.machine() == "x86_64")
    assert has("root") == (os.geteuid() == 0)
    assert has("sanitizers") == SANITIZED
    assert has("corpus") == bool(os.environ.get("TALLY_CORPUS"))
    assert has("cpu:sse2") == has("x86-64") and not has("cpu:no_such_flag")
