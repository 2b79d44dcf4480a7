"""A typical job for each verb and format, for tests that disturb them."""

import re
import shutil

import ibs_data
import perf_data as pd
import pytest
from results import reading, save

STAT = "stat --backend kernel -e task-clock,page-faults,cycles"

# The words after "tally", and whether the numbers are the same each time.
JOBS = {
    "stat": (f"{STAT} -M mine -- true", False),
    "stat-json": (f"{STAT} -r 2 --format json -o stat.json -- true", False),
    "stat-threads": (f"{STAT} --per-thread --format csv -- true", False),
    "stat-vendor": ("stat --backend kernel -M Theirs --format json -- true", False),
    "stat-soft": ("stat --backend soft -e instructions -- true", False),
    "record": ("record --backend kernel -e page-faults -c 1000000 -g -o new.data -- true", False),
    "list": ("list --backend kernel --format csv software", True),
    "list-model": ("list --pmu itanium2 --format json L2_OZQ_FULL", True),
    "list-core": ("list --pmu arm_v3 --format csv memory-bound", True),
    "doctor": ("doctor", False),
    "plan": ("plan --pmu netburst_p -e cycles,PAPI_LD_INS,PAPI_SR_INS,PAPI_BR_INS", True),
    "plan-passes": ("plan --pmu p6 -e cycles,instructions,r00c4 --format json -o plan.json", True),
    "plan-range": ("plan --pmu itanium2 -e LOADS_RETIRED --drange 0x1010-0x3450", True),
    "decode": ("decode --pmu netburst CRU_ESCR0=0x04000205 IQ_CCCR0=0x39000 -o fields", True),
    "decode-ibs": ("decode --pmu ibs --set family=0x19 data2=0x13 --format csv", True),
    "report": ("report --symfs .. ../perf.data", True),
    "report-tree": ("report --symfs .. --tree --format json ../perf.data", True),
    "report-page": ("report --symfs .. --html page.html ../perf.data", True),
    "report-pprof": ("report --symfs .. --format pprof -o profile ../perf.data", True),
    "report-folded": ("report --symfs .. --format folded ../perf.data", True),
    "report-elf": ("report ../true.data", True),
    "report-ibs": ("report --symfs .. --ibs ../ibs.dat", True),
    "merge": ("merge ../ranks", True),
    "merge-page": ("merge -o page.html ../ranks", True),
    "compare": ("compare ../ranks/0.json ../ranks/1.json", True),
    "compare-json": ("compare --format json -o b.json ../ranks/0.json ../ranks/1.json", True),
    "compare-live": ("compare --backend kernel -e alignment-faults -q -w 0 -r 2 true true", False),
}
SCENES = ["sets", "threads", "overflow", "sampling", "schedule", "regions"]  # of library.c


@pytest.fixture
def inputs(tmp_path):
    """An empty folder to work in. What the jobs read lies in its parent."""
    for folder in "work", "tables", "ranks":
        (tmp_path / folder).mkdir()
    (tmp_path / "tables/mine.tbl").write_text("metric mine = page-faults / task-clock\n")
    (tmp_path / "tables/mapfile.csv").write_text(".*,v1,any,core\n")
    (tmp_path / "tables/any").mkdir()
    (tmp_path / "tables/any/all.json").write_text(
        '[{"EventName": "A.B", "Unit": "software", "ConfigCode": 7}, {"MetricName": "theirs",'
        '"MetricExpr": "A.B * #num_cpus", "MetricThreshold": "theirs > 1"}]'
    )
    for rank in range(2):
        events = [reading("loads", 100 + rank), reading("cycles", None, reason="no PMU")]
        save(tmp_path / f"ranks/{rank}.json", regions={"solve": events}, rank=rank, ranks=2)
    recording = pd.Recording(fields=pd.USUAL | pd.CALLCHAIN)
    program = pd.Program(recording, tmp_path, ["main", "work", "leaf"])
    recording.fork(1, 2)
    program.run(["main", "work", "leaf"], 3)
    program.run(["main", "work"], pid=2)
    recording.save(tmp_path / "perf.data")
    recording = pd.Recording()
    recording.mmap(1, 0x400000, 0x10000, shutil.which("true"))
    recording.sample(0x402400)
    recording.save(tmp_path / "true.data")
    load = ibs_data.LOAD | ibs_data.MISS | ibs_data.VIRTUAL | 200 << 32
    ops = [(0x1000, 5, ibs_data.DRAM, load, 0x9000, thread) for thread in (1, 2)]
    (tmp_path / "ibs.dat").write_bytes(ibs_data.toolkit_dump(ops))
    return tmp_path / "work"


def blurred(text):
    """Without its numbers, their units and the padding around them."""
    return re.sub(r"[-+]?\d[\d.,e-]* *([nµum]?s\b|[kKMG]i?B?\b)?| ", "", text)


def outcome(folder, out, err, steady):
    """What a job printed and wrote, in a form that repeats. Empties the folder."""

    def repeatable(data):
        if data.startswith(b"PERFILE2"):
            return "a recording"
        text = data.decode(errors="replace")
        return text if steady else blurred(text)

    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    for name in files:
        (folder / name).unlink()
    return {
        "out": repeatable(out),
        "err": repeatable(err),
        "files": {blurred(name): repeatable(data) for name, data in files.items()},
        "all": b"".join([err, out, *files.values()]).decode(errors="replace"),
    }
