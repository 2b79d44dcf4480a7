import os

import pytest
from command import BUILD, ROOT, run


@pytest.mark.parametrize(
    "line, expected",
    [
        ("tally do", ["doctor"]),
        ("tally stat --per", ["--per-thread"]),
        ("tally stat -e task-clock,PAGE-f", ["task-clock,page-faults"]),
        ("tally stat --backend k", ["kernel"]),
        ("tally stat --format ", ["csv", "json", "table"]),
        ("tally plan --pmu netburst -e branch_retired:MMT", ["MMTM", "MMTP"]),
        ("tally stat -- ls -e", []),
    ],
)
def test_completion(line, expected):
    script = '. "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _tally; echo "${COMPREPLY[@]}"'
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    done = run("bash", "-c", script, "-", ROOT / "completion/tally.bash", line, env=env)
    assert done.stdout.split() == expected
