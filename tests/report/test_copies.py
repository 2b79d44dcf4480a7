"""Names that outlast their files: the cache by build id, perf's cache, and debuginfod."""

import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from command import TALLY, run, tally
from machine import need_program, needs
from recorded import EVERY_FAULT, STACKS, both_backends, recording, states, wait_until
from reports import folded, report, table

pytestmark = needs("software-events")
COPIES = Path("cache/build-ids")
NO_CACHE = {"TALLY_CACHE": ""}
NO_ID = "-Wl,--build-id=none"
SOURCE = """
#include <unistd.h>
static volatile char pages[41 << 12] __attribute__((aligned(4096)));
static inline __attribute__((always_inline)) void inner(int page) { pages[page << 12] = 1; }
static __attribute__((noinline)) void NAME(void) { for (int i = 0; i < 40; i++) inner(i); }
int main(void) { char c; while (read(0, &c, 1) > 0) continue; NAME(); return pages[0] - 1; }
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TALLY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("app.c").write_text(SOURCE)


def build(name, *flags, program="app"):
    run("cc", "-O1", "-g", f"-DNAME={name}", "-Wl,--build-id", *flags, "app.c", "-o", program)


def build_id(program="app"):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def record(*argv, **options):
    return tally("record", *argv, input="", **options)


@contextmanager
def running(*argv):
    """`app`, once it waits for input. Popen returns before a program is even mapped."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE) as service:
        name = Path(f"/proc/{service.pid}/comm")
        wait_until(lambda: name.read_text() == "app\n" and states(service.pid) == "S")
        yield service


def split_debug_file():
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")


def make_large(program):
    os.truncate(program, 20 << 20)


def has_copy_of(program):
    wanted = Path(program).read_bytes()
    return any(path.read_bytes() == wanted for path in COPIES.glob("?" * 40))


@both_backends
@pytest.mark.parametrize("flags", [[], [NO_ID]])
def test_record_rebuild_record(events, flags):
    for name in "first", "second":
        build(name, *flags)
        record(*events, "-o", name, "./app")
    build("third", *flags)
    for name in "first", "second":
        assert table("symbol,line", name)[name, "app.c:4"] == 40
        assert not report(name)["notes"]
    assert "has changed" in tally("report", "first", env=NO_CACHE).stderr


@both_backends
@pytest.mark.parametrize("flags", [[], [NO_ID]])
@pytest.mark.parametrize("end", ["rm app", "cp other app; ./app"])
def test_a_program_that_is_gone_before_the_recording_ends(events, flags, end):
    build("first", *flags)
    build("second", *flags, program="other")
    with recording(*events, *STACKS, "sh", "-c", f"./app; {end}"):
        wait_until(lambda: has_copy_of("app"))
    stacks = {stack.partition(";main;")[2]: count for stack, count in folded().items()}
    assert stacks["first;inner"] == 40


@pytest.mark.parametrize("replace", ["cp -p other app", "rm app; cp other app", ": >app", "rm app"])
def test_a_program_that_is_replaced_before_record_sees_it_gets_no_wrong_names(replace):
    build("first", NO_ID)
    build("other", NO_ID, program="other")
    script = f"touch ready; read go; $PWD/app </dev/null; sleep 0.05; {replace}; touch done"
    script += "; read go; cp -p other app"
    with recording(*EVERY_FAULT, "sh", "-c", script) as recorder:
        wait_until(lambda: Path("ready").exists() and Path("perf.data").exists())
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        wait_until(Path("done").exists)
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: os.fsencode(Path("app").resolve()) in Path("perf.data").read_bytes())
    assert set(table("symbol", "--dso", "app")) == {None}
    assert "app has changed" in tally("report").stderr


def test_a_rebuild_that_keeps_inode_size_and_time_is_told_apart():
    for name in "first", "other":
        build(name, NO_ID, program="new")
        os.utime("new", (1, 1))
        shutil.copy2("new", "app")
        record(*EVERY_FAULT, "-o", name, "./app")
    for name in "first", "other":
        assert table("symbol", name)[name] == 40
    assert "has changed" in tally("report", "first", env=NO_CACHE).stderr


def test_a_file_that_is_overwritten_while_it_is_held_is_not_kept():
    build("first", NO_ID)
    build("other", NO_ID, program="other")
    with running("./app") as service:
        with recording(*EVERY_FAULT, "-p", service.pid) as recorder:
            wait_until(Path("perf.data").exists)
            recorder.send_signal(signal.SIGSTOP)
            service.communicate()
            shutil.copy("other", "app")
            recorder.send_signal(signal.SIGCONT)
    assert "it was overwritten" in recorder.errors
    assert set(table("symbol", "--dso", "app")) == {None}


@both_backends
def test_a_large_file_is_copied_only_if_it_has_samples(events):
    run("cc", "-shared", "-nostdlib", "-Wl,--build-id", "-xc", "/dev/null", "-o", "idle.so")
    build("first", "-Wl,--no-as-needed", "./idle.so")
    make_large("idle.so")
    make_large("app")
    record(*events, "sh", "-c", "./app; sleep 0.05")
    assert has_copy_of("app") and not has_copy_of("idle.so")


@pytest.mark.parametrize("flags", [[], [NO_ID]])
def test_a_service_whose_file_was_replaced(flags):
    build("first", *flags)
    with running("./app") as service:
        build("second", *flags, program="new")
        os.rename("new", "app")
        with recording(*EVERY_FAULT, "-g", "-p", service.pid):
            wait_until(Path("perf.data").exists)
            service.stdin.close()
    assert table("dso,symbol")["app", "first"] == 40


@needs("root")
def test_a_service_in_another_mount_namespace_with_its_debug_file():
    build("first", "-static")
    split_debug_file()
    folder = Path(f"staged/usr/lib/debug/.build-id/{build_id()[:2]}")
    folder.mkdir(parents=True)
    os.rename("app.debug", folder / f"{build_id()[2:]}.debug")
    os.rename("app", "staged/app")
    script = "mkdir box; mount -t tmpfs none box; mv staged/* box; exec chroot box /app"
    with running("unshare", "-m", "sh", "-ec", script) as service:
        with recording(*EVERY_FAULT, "-p", service.pid):
            wait_until(Path("perf.data").exists)
            service.stdin.close()
    assert table("symbol,line")["first", "app.c:4"] == 40


@needs("root")
def test_a_file_system_can_be_unmounted_after_its_program_has_run():
    build("first")
    script = "mkdir box; mount -t tmpfs none box; cp app box; box/app; umount box"
    with recording(*EVERY_FAULT, *STACKS, "unshare", "-m", "sh", "-ec", script):
        wait_until(lambda: has_copy_of("app"))
    assert table("symbol")["first"] == 40


def test_a_debug_file_beside_the_program_is_kept():
    for name in "first", "second":
        build(name)
        split_debug_file()
        record(*EVERY_FAULT, "-o", name, "./app")
    assert table("symbol,line", "first")["first", "app.c:4"] == 40


def test_recordings_at_the_same_time_share_the_cache():
    build("first")
    make_large("app")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda name: record(*EVERY_FAULT, "-o", name, "./app"), "abc"))
    assert has_copy_of("app") and not list(COPIES.glob("*.draft*"))
    assert not any("kept" in done.stderr for done in runs)


@needs("root")
def test_the_cache_leaves_the_last_of_a_disk_to_others():
    build("first")
    make_large("app")
    script = f"""mkdir cache; mount -t tmpfs -o size=21m,mode=700 none cache
        "$0" record {" ".join(EVERY_FAULT)} ./app; head -c 8M /dev/zero >cache/other"""
    done = run("unshare", "-m", "sh", "-ec", script, TALLY, input="")
    assert "the cache's disk is nearly full" in done.stderr
    assert table("symbol")["first"] == 40


@needs("kernel-mode")
def test_a_service_that_only_waits_is_kept():
    build("first", "-static")
    with running("./app") as service:
        how = ["--off-cpu", "--call-graph", "fp", "-e", "major-faults:u"]
        with recording(*how, "-p", service.pid):
            def has_waited():
                os.write(service.stdin.fileno(), b"x")
                shown = run(TALLY, "report", "-e", "off-cpu", status=None).stdout
                return re.search(r"off-cpu: \d\d+ samples", shown)
            wait_until(has_waited)
            service.kill()
    assert has_copy_of("app")


def test_stripping_loses_nothing():
    build("first")
    record(*EVERY_FAULT, "./app")
    run("strip", "app")
    record(*EVERY_FAULT, "./app")
    assert table("symbol")["first"] == table("symbol", "perf.data.old")["first"] == 40


def test_the_cache_is_private():
    build("first")
    record(*EVERY_FAULT, "./app", umask=0)
    assert {path.stat().st_mode & 0o777 for path in (COPIES, COPIES.parent)} == {0o700}
    assert {path.stat().st_mode & 0o777 for path in COPIES.iterdir()} == {0o600}
    COPIES.chmod(0o777)
    build("second")
    assert "first" not in table("symbol")
    record(*EVERY_FAULT, "./app")
    assert not has_copy_of("app")


def test_a_spoilt_copy_is_not_believed():
    build("first")
    record(*EVERY_FAULT, "./app")
    copy = COPIES / build_id()
    build("second")
    shutil.copy("app", copy)
    assert set(table("symbol", "--dso", "app")) == {None}


def test_the_copies_that_were_used_longest_ago_make_room():
    Path("pad.c").write_text("char pad[2 << 20] = { 1 };")
    limit = {"TALLY_CACHE_MB": 7}
    COPIES.mkdir(parents=True, mode=0o700)
    foreign = [COPIES / "notes.txt", COPIES / f"{'0' * 40}.txt"]
    for path in foreign:
        path.write_text("not a copy")
    for name in "first", "second", "third":
        build(name, "-static", "pad.c", "-Wl,--strip-debug")
        record(*EVERY_FAULT, "-o", name, "./app", env=limit)
        os.unlink("app")
        assert "first" in table("symbol", "first")
    assert "second" not in table("symbol", "second") and "third" in table("symbol", "third")
    assert sum(path.stat().st_size for path in COPIES.iterdir()) < 7 << 20
    assert all(path.exists() for path in foreign)


@pytest.mark.parametrize("variable, value", [("TALLY_CACHE", ""), ("TALLY_CACHE_MB", "0")])
def test_record_says_what_it_could_not_keep(variable, value):
    build("first")
    with running("./app") as service:
        os.unlink("app")
        env = {**os.environ, variable: value}
        with recording(*EVERY_FAULT, "-p", service.pid, env=env) as done:
            wait_until(Path("perf.data").exists)
            service.stdin.close()
    assert re.search(f"cannot keep .*/app for the report's names: .*{variable} ", done.errors)


def test_perfs_cache():
    build("first")
    need_program("perf", "linux-perf")
    run("perf", "record", "--no-bpf-event", "-o", "perf.data", *EVERY_FAULT, "./app", input="")
    build("second")
    assert table("symbol")["first"] == 40
    os.rename(".debug", "moved")
    assert "first" not in table("symbol")
    assert table("symbol", env={"PERF_BUILDID_DIR": "moved"})["first"] == 40


@pytest.fixture
def server():
    """A debuginfod server of the files below `served`. Gives its settings and its requests."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory="served")) as http:
        threading.Thread(target=partial(http.serve_forever, 0.01)).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{http.server_port}", "no_proxy": "127.0.0.1",
               "DEBUGINFOD_CACHE_PATH": "downloads"}, asked
        http.shutdown()


def test_debuginfod_only_when_it_is_set_up(server, monkeypatch):
    env, asked = server
    monkeypatch.setenv("TALLY_CACHE", "")
    build("first")
    split_debug_file()
    folder = Path("served/buildid", build_id())
    folder.mkdir(parents=True)
    os.rename("app.debug", folder / "debuginfo")
    shutil.copy("app", folder / "executable")
    record(*EVERY_FAULT, "-g", "./app", env=env)
    assert set(table("symbol", "--dso", "app")) == {None} and not asked
    assert table("symbol,line", env=env)["first", "app.c:4"] == 40
    os.unlink("app")
    assert table("symbol,line", env=env)["first", "app.c:4"] == 40
    assert asked.count(f"/buildid/{folder.name}/debuginfo") == 1


def test_a_debuginfod_server_that_is_down_is_named(server):
    build("first", "-s")
    record(*EVERY_FAULT, "./app")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {**server[0], "DEBUGINFOD_URLS": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "the servers of DEBUGINFOD_URLS gave no" in tally("report", env=env).stderr


def elfutils_version():
    return float(run("pkg-config", "--modversion", "libdw").stdout)


def test_sections_compressed_with_zstd():
    build("first")
    run("objcopy", "--compress-debug-sections=zstd", "app")
    record(*EVERY_FAULT, "./app")
    if elfutils_version() >= 0.189:
        assert table("line", "--symbol", "first")["app.c:4"] == 40
    else:
        assert "with zstd, which the installed" in tally("report", "--by", "line").stderr


def test_split_debug_information_in_a_package():
    for name in "first", "second":
        run("cc", "-O1", "-gdwarf-4", "-gsplit-dwarf", f"-DNAME={name}", "-c", "app.c")
        run("cc", "app.o", "-o", "app")
        run("dwp", "-e", "app", "-o", "app.dwp")
        os.unlink("app.dwo")
        record(*EVERY_FAULT, "-o", name, "./app")
    for name in "first", "second":
        if elfutils_version() >= 0.191:
            assert table("symbol", "--inline", name)["inner"] == 40
        else:
            assert "in a .dwp file, which the installed" in tally("report", "--inline", name).stderr
    os.unlink("app.dwp")
    assert ".dwo files are missing" in tally("report", "--inline", "second").stderr


def test_versions_are_no_part_of_a_name():
    Path("versions").write_text("V_1 { global: work; };")
    Path("lib.c").write_text("""
        static volatile char page[8192];
        void f(void) { page[4096] = 1; }
        __asm__(".symver f,work@@V_1,remove");""")
    Path("app.c").write_text("void work(void); int main(void) { work(); }")
    run("cc", "-shared", "-fPIC", "-Wl,--version-script=versions", "lib.c", "-o", "lib.so")
    run("cc", "app.c", "./lib.so", "-o", "app")
    record(*EVERY_FAULT, "-g", "./app")
    assert [stack for stack in folded() if stack.endswith(";main;work")]
    assert "@" not in "".join(folded()).replace("@plt", "")
