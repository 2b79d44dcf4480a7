"""Runs CPython's own test suite natively and on the soft PMU, and compares the verdicts.

Each module runs in a process of its own. It passes if every one of its tests has the same verdict
in both runs, and the counted run has a count. A test that differs is run again both ways, and is
set aside as unstable if a second look does not show the same difference.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Optional
from xml.etree import ElementTree

BUILD = Path(os.environ.get("TALLY_BUILD", Path(__file__).parents[1] / "build")).resolve()
# Without -u, the suite uses no network, display or sound device.
REGRTEST = [sys.executable, "-m", "test", "--randseed=1"]
WHOLE_MODULE = "(the module)"


@dataclass(frozen=True)
class Run:
    verdicts: dict[str, str]
    why_no_count: Optional[str]


@dataclass(frozen=True)
class Comparison:
    module: str
    tests: int
    differences: list[str]
    unstable: list[str]
    why_no_count: Optional[str]


def read_verdicts(report: Path) -> dict[str, str]:
    if not report.exists():
        return {}
    return {case.attrib["name"]: next((child.tag for child in case
                                       if child.tag in ("skipped", "failure", "error")), "passed")
            for case in ElementTree.parse(report).iter("testcase") if "name" in case.attrib}


def run_module(module: str, counted: bool, seconds: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        report, counts = Path(folder, "report.xml"), Path(folder, "counts.json")
        stat = [str(BUILD / "tally"), "stat", "--backend", "soft", "-e", "instructions",
                "--format", "json", "-o", str(counts), "--"]
        command = [*(stat if counted else []), *REGRTEST, f"--tempdir={folder}",
                   f"--junit-xml={report}", module]
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                   start_new_session=True)
        try:
            ending = f"status {process.wait(seconds)}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return Run({WHOLE_MODULE: "out of time"}, None)
        reason = json.loads(counts.read_text())["events"][0]["reason"] if counted else None
        return Run({WHOLE_MODULE: ending, **read_verdicts(report)}, reason)


def differences(native: Run, counted: Run) -> set[str]:
    return {f"{name}: {native.verdicts.get(name, 'not run')} natively, "
            f"{counted.verdicts.get(name, 'not run')} counted"
            for name in {*native.verdicts, *counted.verdicts}
            if native.verdicts.get(name) != counted.verdicts.get(name)}


def compare(module: str, seconds: float) -> Comparison:
    native, counted = run_module(module, False, seconds), run_module(module, True, 4 * seconds)
    first = differences(native, counted)
    second = first and differences(run_module(module, False, seconds),
                                   run_module(module, True, 4 * seconds))
    unstable = first ^ second
    if native.verdicts[WHOLE_MODULE] == "out of time":
        first, unstable = set(), {f"{WHOLE_MODULE}: out of time natively"}
    return Comparison(module, len(native.verdicts) - 1, sorted(first & second), sorted(unstable),
                      counted.why_no_count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="such as test_signal; by default, all")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=300,
                        help="the limit for a native run; a counted one has four times as long")
    arguments = parser.parse_args()
    modules = arguments.modules or subprocess.run(
        [*REGRTEST, "--list-tests"], check=True, capture_output=True, text=True).stdout.split()
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for result in pool.map(lambda module: compare(module, arguments.seconds), modules):
            findings = [*(f"DIFFERS   {line}" for line in result.differences),
                        *(f"unstable  {line}" for line in result.unstable),
                        *([f"NO COUNT  {result.why_no_count}"] if result.why_no_count else [])]
            print(f"{result.module}: {result.tests} tests", *findings, sep="\n  ", flush=True)
            totals.update(tests=result.tests, differ=len(result.differences),
                          unstable=len(result.unstable), uncounted=bool(result.why_no_count))
    print(f"{len(modules)} modules, {totals['tests']} tests: {totals['differ']} differ, "
          f"{totals['unstable']} are unstable; {totals['uncounted']} modules have no count")
    return 1 if totals["differ"] or totals["uncounted"] or not totals["tests"] else 0


if __name__ == "__main__":
    sys.exit(main())
