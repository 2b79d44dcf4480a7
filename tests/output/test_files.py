"""An output never costs the user what was there before."""

import json
import os
import resource
import stat

import pytest
from command import TALLY, run, tally

STAT = f"{TALLY} stat -e page-faults --format json"


def count_into(path, **options):
    return tally("stat", "-e", "page-faults", "--format=json", "-o", path, "true", **options)


def holds_counts(text):
    return json.loads(text)["events"][0]["value"] > 0


def small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


@pytest.mark.parametrize("sign", [">", ">>"])
@pytest.mark.parametrize(
    "name, fd",
    [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7), ("/proc/self/fd/1", 1)]
    + [("log", 1), ("log", 2), ("log", 3), ("alias", 1), ("/proc/$$/fd/4", 4)],
)
def test_a_redirected_stream_is_written_where_it_stands(tmp_path, name, fd, sign):
    (tmp_path / "alias").symlink_to("log")
    lines = f"echo before >&{fd}; {STAT} -o {name} true; echo after >&{fd}"
    run("sh", "-ec", f"{{ {lines}; }} {fd}{sign} log", cwd=tmp_path)
    first, *document, last = (tmp_path / "log").read_text().splitlines()
    assert (first, last) == ("before", "after") and holds_counts("".join(document))


def test_another_processs_descriptor_is_appended_to(tmp_path):
    with open(tmp_path / "log", "w") as log:
        print("before", file=log, flush=True)
        count_into(f"/proc/{os.getpid()}/fd/{log.fileno()}")
    first, document = (tmp_path / "log").read_text().split("\n", 1)
    assert first == "before" and holds_counts(document)


def test_an_input_is_not_written_to(tmp_path):
    (tmp_path / "input").write_text("mine")
    with open(tmp_path / "input") as source:
        assert "cannot write" in count_into("/dev/stdin", stdin=source, status=2).stderr
    assert (tmp_path / "input").read_text() == "mine"


def test_links_and_mode_stay(tmp_path):
    real, hard, soft = (tmp_path / name for name in ("real", "hard", "soft"))
    real.write_text("earlier" * 1000)
    real.chmod(0o640)
    os.link(real, hard)
    soft.symlink_to("real")
    count_into(soft)
    assert soft.is_symlink() and hard.samefile(real) and holds_counts(hard.read_text())
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(os.listdir(tmp_path)) == ["hard", "real", "soft"]


def test_a_dangling_link_and_a_long_name(tmp_path):
    (tmp_path / "link").symlink_to("n" * 255)
    count_into(tmp_path / "link")
    assert holds_counts((tmp_path / ("n" * 255)).read_text())


def test_owner_and_group_stay(tmp_path):
    path = tmp_path / "out"
    path.write_text("earlier")
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=-1))
    os.chown(path, *owner)
    before = path.stat()
    count_into(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (before.st_uid, before.st_gid)
    assert holds_counts(path.read_text())


def test_a_file_in_a_read_only_folder(tmp_path):
    (tmp_path / "out").write_text("earlier")
    tmp_path.chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    run(*unprivileged, *STAT.split(), "-o", tmp_path / "out", "true")
    assert holds_counts((tmp_path / "out").read_text())


def test_intervals_reach_every_hard_link(tmp_path):
    (tmp_path / "out").write_text("earlier")
    os.link(tmp_path / "out", tmp_path / "hard")
    wait = "until [ $(wc -l < hard) -ge 2 ]; do sleep 0.01; done"
    run(*STAT.split(), "-I", 10, "-o", "out", "sh", "-c", wait, cwd=tmp_path)
    lines = (tmp_path / "hard").read_text().splitlines()
    assert len([json.loads(line) for line in lines]) >= 3


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_failed_write_keeps_the_earlier_file_and_shows_the_counts(tmp_path, link):
    (tmp_path / "real").write_text("earlier")
    link(tmp_path / "real", tmp_path / "out")
    done = count_into(tmp_path / "out", preexec_fn=small_files_only, status=2)
    assert "cannot write" in done.stderr and "page-faults" in done.stderr
    assert (tmp_path / "out").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["out", "real"]


@pytest.mark.parametrize(
    "argv",
    [["stat", "true"], ["stat", "-I10", "sleep", "0.05"], ["compare", "-r2", "true", "true"]],
)
def test_a_full_disk_does_not_take_the_counts(argv):
    options = ["-e", "page-faults", "--format=csv", "-o", "/dev/full"]
    done = tally(argv[0], *options, *argv[1:], status=2)
    assert "No space left" in done.stderr and "page-faults" in done.stderr
