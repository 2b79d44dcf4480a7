"""A hot stub of the procedure linkage table takes a shortcut to the function that it led to."""

import pytest
from command import run
from machine import needs

pytestmark = needs("x86-64")

LIBRARY = """
long one(void) { return 1; }
long many(void) { long sum = 0; for (volatile int i = 0; i < 10; i++) sum += 100; return sum; }
"""
# The argument says at which turn it redirects the stub of one() to many().
PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
long one(void);
int main(int argc, char **argv)
{
    long sum = one();
    void **slot;
    __asm__("lea _GLOBAL_OFFSET_TABLE_(%%rip), %0" : "=r"(slot));
    while (*slot != dlsym(RTLD_DEFAULT, "one"))
        slot++;
    for (int i = 0; i < 1000; i++) {
        if (i == atoi(argv[1]))
            *slot = dlsym(RTLD_DEFAULT, "many");
        sum += one();
    }
    printf("%ld\\n", sum);
}
"""


@pytest.mark.parametrize("linking", [[], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"]])
@pytest.mark.parametrize("layout", [[], ["--set", "aslr=1"]])
def test_it_follows_a_pointer_that_changes(tmp_path, count, linking, layout):
    (tmp_path / "library.c").write_text(LIBRARY)
    (tmp_path / "app.c").write_text(PROGRAM)
    run("cc", "-shared", "-fPIC", "library.c", "-o", "libtwo.so", cwd=tmp_path)
    run("cc", "app.c", *linking, "-Wl,-z,lazy,-rpath,$ORIGIN", "-L.", "-ltwo", "-o", "app",
        cwd=tmp_path)
    only = ["--irange", "many", *layout]
    env = {"TALLY_CACHE": tmp_path / "cache"}
    # The later runs start from the saved shortcut.
    for change in (600, 600, 0, 1000):
        counted = count("returns", tmp_path / "app", change, env=env,
                        options=[*only, "--set", "hot-runs=5"])
        assert counted.stdout == f"{1 + change + 1000 * (1000 - change)}\n"
        assert counted["returns"] == 1000 - change
