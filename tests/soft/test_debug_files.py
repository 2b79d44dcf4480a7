"""--irange and --drange with names that only a separate debug file has."""

import pytest
from command import run, tally_json
from machine import needs

pytestmark = needs("x86-64")
SOURCE = """
static volatile int cell;
static __attribute__((noinline)) void hidden(void) { for (int i = 0; i < COUNT; i++) cell = i; }
int main(void) { hidden(); return 0; }
"""


def stores(program, *how):
    argv = ["-o", "-", "--backend", "soft", "-e", "stores", *how, program]
    (event,) = tally_json("stat", *argv, status=None)["events"]
    return event["value"]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", [".", ".debug"])
def test_a_name_in_a_linked_debug_file(tmp_path, build_id, place):
    program, debug = tmp_path / "app", tmp_path / place / "app.debug"
    debug.parent.mkdir(exist_ok=True)
    build = ["cc", "-O1", f"-Wl,--build-id={build_id}", "-xc", "-", "-o"]
    run(*build, program, "-DCOUNT=70", input=SOURCE)
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    assert stores(program, "--irange", "hidden") == stores(program, "--drange", "cell") == 70
    run(*build, debug, "-DCOUNT=71", input=SOURCE)
    assert stores(program, "--irange", "hidden") is None
