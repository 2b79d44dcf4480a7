"""The real thing: too few descriptors, no room to write, and a reader that has gone."""

import os
import re
import resource
import signal
import subprocess

import pytest
from command import TALLY, tally
from jobs import JOBS, inputs, outcome  # noqa: F401

# LeakSanitizer needs descriptors of its own. test_failing_calls.py looks for leaks.
ENV = {"TALLY_PATH": "../tables", "ASAN_OPTIONS": "detect_leaks=0"}
VERBS = ["stat", "record", "list", "doctor", "plan", "decode", "report", "merge", "compare"]
ONLY_PRINTING = {"list", "list-model", "doctor"}
HELP = ["--help", "--version", "help stat", "stat --help"]


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


def writing_to(job, path):
    verb, *rest = re.sub(r" (-o|--html) \S+", "", JOBS[job][0]).split()
    return [verb, *rest] if job in ONLY_PRINTING else [verb, "-o", path, *rest]


@pytest.mark.parametrize("job", JOBS)
def test_too_few_descriptors_are_named(job, inputs):  # noqa: F811
    words, steady = JOBS[job]

    def attempt(**options):
        done = tally(*words.split(), cwd=inputs, env=ENV, text=False, status=None, **options)
        return {"status": done.returncode, **outcome(inputs, done.stdout, done.stderr, steady)}

    clean = attempt()
    for most in range(4, 16 + 4 * os.cpu_count()):
        short = attempt(preexec_fn=limited(resource.RLIMIT_NOFILE, most))
        if all(short[part] == clean[part] for part in ("status", "out", "err", "files")):
            return
        assert short["status"] in (0, 2) and short["files"].keys() <= clean["files"].keys()
        assert re.search("descriptor|Too many open files", short["all"]), (most, short["all"])
    pytest.fail("it never had enough")


@pytest.mark.parametrize("job", sorted(JOBS.keys() - ONLY_PRINTING))
def test_a_full_disk_is_named(job, inputs):  # noqa: F811
    done = tally(*writing_to(job, "/dev/full"), cwd=inputs, env=ENV, status=2)
    assert "No space left on device" in done.stderr


@pytest.mark.parametrize("job", sorted(set(VERBS) - ONLY_PRINTING))
def test_a_file_that_cannot_grow_leaves_the_earlier_one(job, inputs):  # noqa: F811
    (inputs / "result").write_text("earlier")
    small = limited(resource.RLIMIT_FSIZE, 16)
    done = tally(*writing_to(job, "result"), cwd=inputs, env=ENV, status=2, preexec_fn=small)
    assert "File too large" in done.stderr
    assert {path.name: path.read_text() for path in inputs.iterdir()} == {"result": "earlier"}


def printing(job, folder, stdout, **options):
    argv = [TALLY, *(writing_to(job, "-") if job in JOBS else job.split())]
    streams = {"stdout": stdout, "stderr": subprocess.PIPE, "text": True, "timeout": 120}
    return subprocess.run(argv, cwd=folder, env={**os.environ, **ENV}, **streams, **options)


@pytest.mark.parametrize("job", VERBS + HELP)
def test_standard_output_on_a_full_disk_is_named(job, inputs):  # noqa: F811
    with open("/dev/full", "w") as full:
        done = printing(job, inputs, full)
    assert done.returncode == 2 and "No space left on device" in done.stderr


@pytest.mark.parametrize("job", VERBS)
def test_a_closed_pipe_is_named_unless_its_signal_ends_tally(job, inputs):  # noqa: F811
    """As with any filter, `tally list | head` ends quietly."""
    reading, writing = os.pipe()
    os.close(reading)
    for ignored in False, True:  # Python ignores SIGPIPE, and can leave it so for its children
        done = printing(job, inputs, writing, restore_signals=not ignored)
        if ignored or done.returncode != -signal.SIGPIPE:
            assert done.returncode == 2 and "Broken pipe" in done.stderr
        assert not list(inputs.iterdir())
    os.close(writing)
