"""Running the built command from tests."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TALLY_BUILD", ROOT / "build")).resolve()
TALLY = BUILD / "tally"
SANITIZED = "TALLY_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
EXPECTED_SKIP = "expected skip: "


def run(*argv, status=0, env=None, **options):
    """Runs a program and checks its exit status, unless that is None. `env` adds variables."""
    options = {"timeout": 120, "text": True, **options}
    done = subprocess.run(
        [a if isinstance(a, bytes) else str(a) for a in argv],
        capture_output=True,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        **options,
    )
    assert status is None or done.returncode == status, f"{done.returncode}: {done.stderr}"
    return done


def tally(*argv, **options):
    return run(TALLY, *argv, **options)


def tally_json(verb, *argv, **options):
    """The document that a verb prints on standard output."""
    document = json.loads(tally(verb, "--format", "json", *argv, **options).stdout)
    assert document["version"] == 1
    return document


def corpus(*parts):
    """A path below TALLY_CORPUS. Skips the test where that variable is not set."""
    if not os.environ.get("TALLY_CORPUS"):
        pytest.skip(f"{EXPECTED_SKIP}no corpus")
    return Path(os.environ["TALLY_CORPUS"], *parts).resolve(strict=True)
