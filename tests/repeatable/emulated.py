"""The same binaries give the same counts on this host, and under QEMU as Intel and as AMD.

`make test-hosts` runs this. It is not named test_*, since it fetches a kernel.
"""

import json
import re
import shlex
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
# Python's work depends on the contents of its folders, of which the image has too few.
COMMANDS = [LANGUAGES[name] for name in ("C", "C++", "Perl")]


@pytest.fixture(scope="module")
def consoles(tmp_path_factory):
    """What each machine has printed."""
    image = tmp_path_factory.mktemp("machine") / "image"
    script = "\n".join(
        shlex.join(map(str, [TALLY, "stat", "--repeatable", "-e", EVENTS, "--format", "json", "-o",
                             "-", "--", *command])) for command in COMMANDS)
    decoder = re.search(rb"/[\w/.-]*libZydis\.so[.\d]*", (BUILD / "libtally-soft.so").read_bytes())
    run(EMULATE, "pack", image, f"export PATH=/usr/bin\n{script}", TALLY,
        BUILD / "libtally-soft.so", decoder[0], *(Path("/usr/bin", own[0]) for own in COMMANDS),
        timeout=600)
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(MACHINES, pool.map(
            lambda options: run(EMULATE, "boot", image, *options, timeout=400).stdout,
            MACHINES.values())))


@pytest.mark.parametrize("vendor", ["GenuineIntel", "AuthenticAMD"])
def test_the_counts_are_those_of_this_host(consoles, tmp_path, vendor):
    texts = re.findall(r"\{\n  \"version\".*?\n\}\n", consoles[vendor], re.S)
    assert len(texts) == len(COMMANDS), consoles[vendor]
    for command, text in zip(COMMANDS, texts):
        here = Stat(tmp_path / "here.json", *command, events=EVENTS, env={"PATH": "/usr/bin"})
        there = json.loads(text)
        assert there["processor"]["id"].startswith(vendor) and there["repeatable"]
        assert tuple(event["value"] for event in there["events"]) == here.counts, command
        assert here.stdout in consoles[vendor]
        (tmp_path / "there.json").write_text(text)
        verdicts = run(TALLY, "compare", "-e", EVENTS, here.path, tmp_path / "there.json").stdout
        assert verdicts.count(" exact  same ") == len(here.counts)


def test_an_older_processor_is_refused(consoles):
    assert consoles["old"].count("this one lacks AVX2, FMA") == len(COMMANDS), consoles["old"]
