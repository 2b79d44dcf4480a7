"""The same binaries give the same counts on this host, and under QEMU as Intel and as AMD.

`make test-hosts` runs this. It is not named test_*, since it fetches a kernel.
"""

import json
import re
import shlex
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command import BUILD, ROOT, TALLY, run
from machine import needs
from repeating import LANGUAGES, Stat

pytestmark = needs("x86-64-v3")
EMULATE = ROOT / "scripts/emulate-x86"
EVENTS = "instructions,branches,loads,stores"
# The last is too old to stand in for the virtual processor.
MACHINES = {"GenuineIntel": ["-cpu", "Haswell-v2"], "AuthenticAMD": ["-cpu", "EPYC", "-smp", "2"],
            "old": ["-cpu", "SandyBridge"]}
# Python's work depends on its folders and on its files' status. So it gets a small library of its
# own, and sees the same status on each machine.
PYTHON_HOME = BUILD / "x86-64/python"
PYTHON_LIBRARY = PYTHON_HOME / "lib/python{}{}.zip".format(*sys.version_info)
PLAIN_STATUS = BUILD / "libplain_status.so"
PYTHON = [sys.executable, "-S", "-c", "import time; print({str(i) for i in range(9)}, time.time())"]
COMMANDS = [(LANGUAGES[name], ["--repeatable"]) for name in ("C", "C++", "Perl")] + [
    (PYTHON, ["--repeatable", f"--env=PYTHONHOME={PYTHON_HOME}",
              f"--env=LD_PRELOAD={PLAIN_STATUS}"])]


def write_python_library():
    PYTHON_LIBRARY.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(PYTHON_LIBRARY, "w") as library:
        for name in ("encodings", "encodings.aliases", "encodings.utf_8"):
            module = sys.modules[name]
            library.write(module.__cached__, f"encodings/{Path(module.__file__).stem}.pyc")


@pytest.fixture(scope="module")
def consoles(tmp_path_factory):
    """What each machine has printed."""
    image = tmp_path_factory.mktemp("machine") / "image"
    script = "\n".join(
        shlex.join(map(str, [TALLY, "stat", *options, "-e", EVENTS, "--format", "json", "-o", "-",
                             "--", *command])) for command, options in COMMANDS)
    write_python_library()
    decoder = re.search(rb"/[\w/.-]*libZydis\.so[.\d]*", (BUILD / "libtally-soft.so").read_bytes())
    run(EMULATE, "pack", image, f"export PATH=/usr/bin\n{script}", TALLY,
        BUILD / "libtally-soft.so", decoder[0], PYTHON_LIBRARY, PLAIN_STATUS,
        *(Path("/usr/bin", command[0]) for command, _ in COMMANDS), timeout=600)
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(MACHINES, pool.map(
            lambda options: run(EMULATE, "boot", image, *options, timeout=400).stdout,
            MACHINES.values())))


@pytest.mark.parametrize("vendor", ["GenuineIntel", "AuthenticAMD"])
def test_the_counts_are_those_of_this_host(consoles, tmp_path, vendor):
    texts = re.findall(r"\{\n  \"version\".*?\n\}\n", consoles[vendor], re.S)
    assert len(texts) == len(COMMANDS), consoles[vendor]
    for (command, options), text in zip(COMMANDS, texts):
        here = Stat(tmp_path / "here.json", *command, options=options, events=EVENTS,
                    env={"PATH": "/usr/bin"})
        there = json.loads(text)
        assert there["processor"]["id"].startswith(vendor) and there["repeatable"]
        assert tuple(event["value"] for event in there["events"]) == here.counts, command
        assert here.stdout in consoles[vendor]
        (tmp_path / "there.json").write_text(text)
        verdicts = run(TALLY, "compare", "-e", EVENTS, here.path, tmp_path / "there.json").stdout
        assert verdicts.count(" exact  same ") == len(here.counts)


def test_an_older_processor_is_refused(consoles):
    assert consoles["old"].count("this one lacks AVX2, FMA") == len(COMMANDS), consoles["old"]
