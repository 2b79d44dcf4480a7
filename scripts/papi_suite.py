"""Builds the tests of Debian's papi-examples against tally and runs them on the soft PMU.

usage: papi_suite.py [--quick | NAME...]

A name is as in the results, or a pattern: 'ctests/overflow*'. --quick leaves out the longest tests.

It fails if a test crashes or runs too long, if one that does not pass here passes on PAPI or has
no reason in docs/manual/papi.md, or if too few pass.
"""

import contextlib
import fnmatch
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TALLY_BUILD", ROOT / "build")).resolve()
EXAMPLES = Path("/usr/share/doc/papi-examples/examples")
WORK = BUILD / "papi-suite"
CORES = len(os.sched_getaffinity(0))

FEWEST_C_PASSES = 115
LONGEST_SECONDS = 90
HUNG_SECONDS = 600
FOLDERS = ["ctests", "validation_tests", "ftests", "testlib"]
# Programs that are no tests: tests start the first two, and the others never call PAPI.
COMPANIONS = [
    "ctests/attach_target",
    "ctests/burn",
    "ctests/filter_helgrind",
    "validation_tests/vector_testcode",
]
# These are for one processor, and run on its simulator. data_range asks the compiler which it is.
SIMULATED: dict[str, tuple[str, list[str]]] = {
    "ctests/data_range": ("itanium2", ["-DITANIUM2", "-D__ia64__", "-O0"]),
    "ctests/earprofile": ("montecito", []),
    "ctests/p4_lst_ins": ("netburst", []),
}
# Together these take twice as long as all the others.
LONGEST = [
    "ctests/multiplex3_pthreads",
    "ctests/sdsc-mpx",
    "ctests/sdsc4-mpx",
    "ftests/serial_hl",
    "validation_tests/flops_validation",
    "validation_tests/fp_validation_hl",
    "validation_tests/papi_l1_dcm",
    "validation_tests/papi_l2_dcm",
]

INCLUDES = [
    f"-I{folder}"
    for folder in (
        ROOT / "include/tally/papi",
        BUILD / "include",
        EXAMPLES / "testlib",
        EXAMPLES / "validation_tests",
    )
]
ON_TALLY = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltally-papi"]
ON_PAPI = ["-lpapi"]

Word = Union[str, Path]


@dataclass(frozen=True)
class Result:
    name: str
    verdict: str
    cpu_seconds: float = 0


def name_of(source: Path) -> str:
    return f"{source.parent.name}/{source.stem}"


def succeeds(command: Sequence[Word], log: Path) -> bool:
    with log.open("a") as output:
        return subprocess.run(command, stdout=output, stderr=output).returncode == 0


def compiler(source: Path) -> list[str]:
    fortran = ["gfortran", "-ffixed-line-length-none", "-fallow-argument-mismatch", "-Dlinux"]
    openmp = ["-fopenmp"] if "omp_" in source.read_text(errors="replace").lower() else []
    return (fortran if source.suffix == ".F" else ["cc"]) + ["-w", "-pthread"] + openmp


def compile_source(source: Path) -> bool:
    target = WORK / name_of(source)
    # The tests' estimates are for code that is optimised but not vectorised. Without -fPIC the
    # compiler sees that do_flops throws its result away, and leaves out the FLOPs.
    command = [*compiler(source), "-O1", "-fPIC", *INCLUDES, "-c"]
    command += SIMULATED.get(name_of(source), ("", []))[1]
    return succeeds([*command, source, "-o", f"{target}.o"], target.with_suffix(".log"))


def is_program(source: Path) -> bool:
    entry = r"(?im)^\s+program\s" if source.suffix == ".F" else r"\bmain\s*\("
    return re.search(entry, source.read_text(errors="replace")) is not None


def link(source: Path, library: list[str], suffix: str = "") -> bool:
    """Two folders have a do_flops, so a validation test looks among its own helpers first."""
    target = WORK / name_of(source)
    order = [source.parent.name, "testlib", "validation_tests", "testlib"]
    helpers = [WORK / f"{folder}.a" for folder in order]
    command: list[Word] = [*compiler(source), f"{target}.o", *helpers, *library, "-lm", "-ldl"]
    return succeeds([*command, "-o", f"{target}{suffix}"], target.with_suffix(".log"))


def text_of(name: str) -> str:
    return next(EXAMPLES.glob(f"{name}.[cF]")).read_text(errors="replace")


def end_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run(name: str, suffix: str = "") -> Result:
    """A failed attach leaves a stopped child behind, so the whole group is ended."""
    program = WORK / f"{name}{suffix}"
    log = WORK / f"{name}{suffix}.out"
    environment = {
        **os.environ,
        "TALLY_BACKEND": "soft",
        "TALLY_PMU": SIMULATED.get(name, ("", []))[0],
        "OMP_WAIT_POLICY": "passive",
        "PATH": f"{program.parent}:{os.environ['PATH']}",
    }
    # Another process can be counted only if tally has started both.
    attaches = not suffix and "PAPI_attach" in text_of(name)
    launcher: list[Word] = [BUILD / "tally", "run", "--backend", "soft", "--"] if attaches else []
    start = time.monotonic()
    with log.open("w") as output:
        child = subprocess.Popen(
            [*launcher, program, "TESTS_QUIET"],
            cwd=program.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    watchdog = threading.Timer(HUNG_SECONDS, end_group, [child.pid])
    watchdog.start()
    _, status, usage = os.wait4(child.pid, 0)
    watchdog.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    end_group(child.pid)
    wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    # Tests share the cores here, so the clock alone says little about one that has them to itself.
    cores = CORES if re.search("pthread_create|omp parallel", text_of(name)) else 1
    is_slow = wall >= HUNG_SECONDS or min(wall, cpu / cores) > LONGEST_SECONDS
    return Result(name, "too slow" if is_slow else verdict_of(child.returncode, log), cpu)


def verdict_of(status: int, log: Path) -> str:
    """A skipped test exits 0 too, so its words decide."""
    if status < 0:
        return "crashed"
    text = log.read_text(errors="replace")
    if status or "FAILED" in text:
        return "failed"
    return "skipped" if "SKIPPED" in text else "passed" if "PASSED" in text else "silent"


def build(programs: list[Path], helpers: list[Path]) -> list[Path]:
    shutil.rmtree(WORK, ignore_errors=True)
    for folder in FOLDERS:
        (WORK / folder).mkdir(parents=True)
    with ThreadPoolExecutor(CORES) as pool:
        compiled = [s for s, done in zip(helpers, pool.map(compile_source, helpers)) if done]
        for folder in FOLDERS:
            objects = [f"{WORK / name_of(s)}.o" for s in compiled if s.parent.name == folder]
            subprocess.run(["ar", "rcs", WORK / f"{folder}.a", *objects], check=True)
        linked = pool.map(lambda s: compile_source(s) and link(s, ON_TALLY), programs)
        return [source for source, done in zip(programs, linked) if done]


def documented() -> set[str]:
    """The names in the first column of the table of tests that do not pass."""
    rows = re.findall(r"(?m)^\|([^|]*)\|", (ROOT / "docs/manual/papi.md").read_text())
    return {name for row in rows for name in re.findall(r"`(\w*tests/\w[\w-]*)`", row)}


def report(name: str) -> Result:
    result = run(name)
    # The line and its end in one write, since other threads report too.
    print(f"{result.verdict:<9} {result.cpu_seconds:5.1f} CPU s  {name}\n", end="", flush=True)
    return result


def faults_in(results: list[Result], sources: dict[str, Path]) -> list[str]:
    rest = [result for result in results if result.verdict != "passed"]
    faults = [f"{r.name} {r.verdict}" for r in rest if r.verdict in ("crashed", "too slow")]
    faults += [
        f"{r.name} {r.verdict}, and docs/manual/papi.md gives no reason"
        for r in rest
        if r.name not in documented()
    ]
    peers = [r.name for r in rest if r.verdict != "unbuilt"]
    peers = [name for name in peers if link(sources[name], ON_PAPI, "-on-papi")]
    with ThreadPoolExecutor(3 * CORES) as pool:
        on_papi = pool.map(lambda name: run(name, "-on-papi"), peers)
        return faults + [f"{r.name} passes on PAPI" for r in on_papi if r.verdict == "passed"]


def main(arguments: list[str]) -> int:
    left_out = LONGEST if arguments == ["--quick"] else []
    patterns = [] if left_out else arguments
    found = sorted(path for folder in FOLDERS for path in (EXAMPLES / folder).glob("*.[cF]"))
    if not found:
        print(f"{EXAMPLES} is empty: install papi-examples, with its /usr/share/doc files")
        return 1
    programs = {name_of(source): source for source in found if is_program(source)}
    names = [
        name
        for name in programs
        if name not in COMPANIONS + left_out
        and any(fnmatch.fnmatch(name, p) for p in patterns or ["*"])
    ]
    helpers = [source for source in found if name_of(source) not in programs]
    built = {name_of(s) for s in build([programs[n] for n in names + COMPANIONS], helpers)}

    results = [Result(name, "unbuilt") for name in names if name not in built]
    # More than one a core, since many tests sleep, or spin until the clock says so. The validation
    # tests take longest, and go first.
    with ThreadPoolExecutor(3 * CORES) as pool:
        results += pool.map(report, sorted(built.intersection(names), reverse=True))
    faults = faults_in(results, programs)

    for language, is_fortran in (("C", False), ("Fortran", True)):
        verdicts = [r.verdict for r in results if r.name.startswith("ftests/") == is_fortran]
        counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts))]
        print(f"{language}: {', '.join(counts) or 'none'}")
        fewest = FEWEST_C_PASSES - sum(not name.startswith("ftests/") for name in left_out)
        if not patterns and not is_fortran and verdicts.count("passed") < fewest:
            faults.append(f"fewer than {fewest} C tests passed")
    for name in left_out:
        print(f"SKIPPED in a quick run: {name}")
    for fault in faults:
        print(f"FAULT: {fault}")
    print(f"{sum(result.cpu_seconds for result in results):.0f} CPU seconds in all")
    print(f"Each test's output is in {WORK}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
