"""Programs that look at themselves, or shut themselves in, behave as ever and are still counted."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from command import BUILD, TALLY, run
from machine import need_program, needs

pytestmark = [needs("x86-64"), pytest.mark.usefixtures("unsanitized")]

HERE = BUILD / "tests" / "soft"
CONFINED = HERE / "confined"
WORK = ("--irange", "kernel_branches")
SHELL = os.path.realpath("/bin/sh")


@pytest.fixture
def same(count):
    def same(*command, under=(), options=WORK, **more):
        """Requires the output and the status of a plain run, and returns the counts."""
        native = run(*under, *command, status=None, **more)
        status = native.returncode if native.returncode >= 0 else 128 - native.returncode
        counted = count("flops,instructions", *command, under=under, options=options,
                        status=status, **more)
        assert counted.stdout == native.stdout
        return counted
    return same


@pytest.fixture
def public():
    """A folder that any user can enter, with the test's programs in it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(CONFINED, folder)
        yield Path(folder)


# How tally itself is run decides how /proc/PID/exe can be put right.
WAYS = {"as-is": (), "unprivileged": (CONFINED, "unprivileged"),
        "contained": (CONFINED, "contained")}
SCRIPTS = {
    "exec": '/proc/$$/exe -c "echo ok; readlink /proc/\\$\\$/exe"',
    "parent": "readlink /proc/$$/exe /proc/self/exe; cmp /proc/$$/exe $0 && echo same",
    "relative": "cd /proc/$$ && readlink exe && stat -Lc %i,%s exe ./task/$$/exe",
    "renamed": 'mv $0 $0.new; readlink /proc/$$/exe; /proc/$$/exe -c "echo ok"; mv $0.new $0',
    "deleted": 'mv $0 $0.old; cp $0.old $0; rm $0.old; cmp $0 - </proc/$$/exe && echo same; '
               'exec /proc/self/exe -c "readlink /proc/\\$\\$/exe; '
               '/proc/\\$\\$/exe -c \'echo ok\'"',
    "pidof": '[ "$(pidof $0)" = $$ ] && echo found',
    "start-stop-daemon": "/sbin/start-stop-daemon --status --exec $0 && echo found",
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_programs_executable_is_its_own(same, tmp_path, way, script):
    need_program("pidof", "sysvinit-utils")
    need_program("/sbin/start-stop-daemon", "dpkg")
    shell = shutil.copy(SHELL, tmp_path / f"sh{os.getpid()}")
    counted = same(shell, "-c", SCRIPTS[script], shell, under=WAYS[way], options=())
    assert counted.stdout and counted["instructions"] > 0


@needs("root")
@pytest.mark.parametrize("way", ["as-is", "unprivileged"])
def test_other_processes_see_the_programs_executable(way):
    # Without privilege the kernel allows it only through a user namespace, and tally makes none
    # under a seccomp filter.
    probe = "unshare -U true && ! grep -q '^Seccomp:.*2' /proc/self/status"
    capabilities = int(run(*WAYS[way], "/bin/sh", "-c", "grep CapEff /proc/self/status")
                       .stdout.split()[1], 16)
    is_allowed = (capabilities & (1 << 21 | 1 << 40) or
                  run(*WAYS[way], "/bin/sh", "-c", probe, status=None).returncode == 0)
    with subprocess.Popen([*WAYS[way], TALLY, "stat", "--backend", "soft", "-e", "calls", "--",
                           SHELL, "-c", "echo $$; read line"], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        link = os.readlink(f"/proc/{int(process.stdout.readline())}/exe")
    assert link == (SHELL if is_allowed else str((BUILD / "libtally-soft.so").resolve()))


ACTIONS = {"errno": 0x50021, "trap": 0x30007, "kill-thread": 0, "kill-process": 0x80000000,
           "trace": 0x7ff00000, "log": 0x7ffc0000}
CALLS = {"mmap": 9, "sigaction": 13, "sigprocmask": 14, "clone": 56, "execve": 59}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("call", CALLS)
def test_a_filter_judges_the_programs_calls(same, action, call):
    counted = same(CONFINED, "action", ACTIONS[action], CALLS[call])
    if action == "trace" and call in ("clone", "execve"):
        assert "supervisor" in counted.events["flops"]["reason"]
    else:
        assert counted["flops"] == 100


@pytest.mark.parametrize("action", ["errno", "trap"])
def test_a_filter_keeps_its_force_across_an_exec(same, action):
    counted = same(CONFINED, "action", ACTIONS[action], CALLS["mmap"], "exec")
    assert "done" not in counted.stdout and counted["flops"] == 100


@pytest.mark.parametrize("case", ["little", "computed", "all-threads", "supervised"])
def test_programs_with_a_filter_are_counted(same, case):
    counted = same(CONFINED, case)
    assert counted.stdout and (counted.status, counted["flops"]) == (0, 100)


@pytest.mark.parametrize("call, status", [(60, 5), (231, 128 + signal.SIGKILL),
                                          (257, 128 + signal.SIGKILL)])
def test_strict_mode(same, call, status):
    counted = same(CONFINED, "strict", call)
    assert counted["flops"] == 100
    assert counted.status == status or "done" not in counted.stdout  # refused in a container


def test_a_filter_on_addresses_runs_natively(same):
    assert "address" in same(CONFINED, "by-address").events["flops"]["reason"]


def test_a_filter_holds_in_a_program_that_runs_natively(same):
    counted = same(CONFINED, "contained", "/bin/sh", "-c", "ulimit -v 20000; unshare -U true; "
                   f"{CONFINED} action {ACTIONS['errno']} 9")
    assert "domain" in counted.stdout and "ulimit" in counted.events["flops"]["reason"]


@needs("root")
@pytest.mark.parametrize("prefix", [
    ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"),
    ("setpriv", "--bounding-set", "-all", "--inh-caps", "-all"),
    ("unshare", "--ipc", "--net"),
    ("unshare", "--user"),
    ("unshare", "--pid", "--fork", "--mount-proc"),
    ("unshare", "--user", "--pid"),
    ("confined", "daemon"),
], ids=["user", "capabilities", "ipc", "user-namespace", "pid", "pid-without-fork", "daemon"])
def test_a_change_of_user_or_namespace_is_followed(same, public, prefix):
    script = "./confined allocate 1 && echo /proc/self/fd/* && exec ./confined allocate 2"
    counted = same(*prefix, "/bin/sh", "-c", script, cwd=public,
                   env={"PATH": f"{public}:{os.environ['PATH']}"})
    # A container may refuse the namespace, and then does so in the plain run too.
    assert counted["flops"] == 200 if counted.status == 0 else prefix[0] == "unshare"


@needs("root")
def test_a_change_of_root_is_followed(same, public):
    shutil.copy(HERE / "guest_static", public)
    counted = same("chroot", "--userspec=65534:65534", public, "/guest_static", "threads", 4)
    assert (counted.status, counted["flops"]) == (0, 10)


@needs("root")
@pytest.mark.parametrize("mode", [0o4755, 0o2755])
def test_root_follows_a_setuid_program(same, public, mode):
    program = shutil.copy(shutil.which("id"), public)
    os.chown(program, 65534, 65534)
    os.chmod(program, mode)
    assert same("sh", "-c", f"{program}; id", options=())["instructions"] > 0


@needs("root")
def test_another_user_runs_a_setuid_program_natively(same, public):
    program = shutil.copy(shutil.which("id"), public)
    os.chmod(program, 0o4755)
    counted = same("setpriv", "--reuid", 65534, program, "-u", options=())
    assert counted.stdout == "65534\n" or "set-user-ID" in counted.events["flops"]["reason"]
    assert same("setpriv", "--nnp", "--reuid", 65534, program, options=())["instructions"] > 0


def test_a_program_that_is_being_written_is_refused(same, tmp_path):
    program = shutil.copy(shutil.which("true"), tmp_path)
    script = f"exec 3>>{program}; {program} 2>/dev/null; echo $?"
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 8):
        script += " >/dev/null"  # older kernels give no way to find out
    assert same("sh", "-c", script, options=())["instructions"] > 0


@pytest.mark.parametrize("limit", ["-v", "-d"])
@pytest.mark.parametrize("where", ["inside", "outside"])
def test_a_program_with_64_mb_to_spare_is_counted(same, limit, where):
    limited = ("sh", "-c", f'ulimit {limit} {(200 + 4 + 64) << 10}; exec "$@"', "sh")
    command = (CONFINED, "allocate", 200, 500)
    counted = same(*limited, *command) if where == "inside" else same(*command, under=limited)
    assert counted.stdout.startswith("200: done\n500: Cannot") and counted["flops"] == 100


@pytest.mark.parametrize("limit, size", [(220, 208), (20, 10)])
def test_a_program_with_less_gets_its_memory_and_no_count(same, limit, size):
    counted = same("sh", "-c", f"ulimit -v {limit << 10}; {CONFINED} allocate {size}")
    assert "done" in counted.stdout and "ulimit -v" in counted.events["flops"]["reason"]


@pytest.mark.parametrize("threads, spare, is_counted", [(320, 64, True), (320, 20, False)])
@pytest.mark.parametrize("where", ["before", "while-blocked"])
def test_hundreds_of_blocked_threads_leave_room(same, threads, spare, is_counted, where):
    limit = 200 + 4 + threads // 16 + spare
    if where == "before":
        counted = same("sh", "-c", f"ulimit -v {limit << 10}; {CONFINED} blocked {threads} 0 200")
    else:
        counted = same(CONFINED, "blocked", threads, limit, 200)
    assert "200: done" in counted.stdout
    if not is_counted:
        assert "ulimit -v" in counted.events["flops"]["reason"]
    else:
        assert counted["flops"] == 100 + 2 * threads


def test_a_limit_on_file_sizes_does_not_matter(same):
    limited = ("sh", "-c", 'ulimit -f 64; exec "$@"', "sh")
    script = f"{CONFINED} crowd 40; {CONFINED} crowd 2"
    assert same("sh", "-c", script, under=limited)["flops"] == 42


def test_mlockall_locks_the_programs_memory_alone(same):
    counted = same(CONFINED, "locked")
    assert counted["flops"] == 100


def test_more_than_4096_threads_at_once(same):
    counted = same(CONFINED, "crowd", 4200)
    assert counted["flops"] == 4200 or counted.status == 1  # the system allows no more


def test_killed_processes_leave_their_counts_and_their_slots(count):
    script = f"for i in $(seq 40); do sh -c 'kill -9 $$'; {CONFINED} crowd 5; done"
    assert count("flops", "sh", "-c", script, options=WORK)["flops"] == 200


def test_a_process_that_is_killed_as_it_starts_spoils_no_count(count, tmp_path):
    (tmp_path / "kill.c").write_text("""
        #include <signal.h>
        #include <spawn.h>
        #include <sys/wait.h>
        int main(void)
        {
            for (int i = 0, child; i < 50; i++, wait(0))
                if (posix_spawnp(&child, "sleep", 0, 0, (char *[]){ "sleep", "99", 0 }, 0) ||
                    kill(child, SIGKILL))
                    return 1;
        }""")
    run("cc", "-o", tmp_path / "kill", tmp_path / "kill.c")
    script = f"{tmp_path}/kill && {CONFINED} crowd 5"
    assert count("flops", "sh", "-c", script, options=WORK)["flops"] == 5


@pytest.mark.parametrize("descriptor", ["static", "built"])
@pytest.mark.parametrize("events", ["stores", "stores,cycles"])
def test_restartable_sequences_stay_atomic(count, descriptor, events):
    function = {"static": "rseq_increment", "built": "rseq_increment_by_own_descriptor"}[descriptor]
    counted = count(events, HERE / "per_cpu", descriptor, options=("--irange", function))
    commits, total, aborts = map(int, counted.stdout.split())
    assert commits == total > 0
    stores_before = {"static": 1, "built": 4}[descriptor]
    assert counted["stores"] == commits + stores_before * (commits + aborts)


def test_ldd_is_counted(count):
    # Where 32-bit libraries are installed, it runs their dynamic linker first.
    counted = count("instructions", "ldd", "/bin/true")
    assert "libc.so" in counted.stdout and counted["instructions"] > 0


@needs("i386-programs")
def test_a_32_bit_dynamic_linker_is_counted_exactly(count):
    events = "instructions,taken-branches,store-bytes,system-calls"
    counted = count(events, HERE / "linker32_starter", HERE / "linker32", status=7)
    assert [counted[name] for name in events.split(",")] == [5 + 210, 99, 4 + 12, 2]
