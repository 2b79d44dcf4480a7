"""Code is counted more cheaply if what it jumps to ignores the flags. That may stop being so."""

import pytest
from command import run
from machine import needs

pytestmark = needs("x86-64")

IGNORES_FLAGS = "0x31, 0xc0, 0x90"  # xor %eax,%eax; nop
READS_FLAGS = "0x0f, 0x94, 0xc0"  # sete %al
# The comparison comes before a branch, so the stretch after it has no place where the flags are
# free. The target has a page to itself.
CODE = """
    .globl is_zero, target
is_zero:
    xor %eax, %eax
    test %edi, %edi
    js 1f
    {branch} target
1:  ret
    .p2align 12
target:
    .byte {first}
    ret
    .p2align 12
    .section .note.GNU-stack, "", @progbits
"""
PROGRAM = f"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
extern char target[];
int is_zero(int number);
int main(int argc, char **argv)
{{
    int sum = 0;
    for (int i = 0; i < 200; i++) {{
        if (i == 100 && argc > 1) {{
            mprotect(target, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
            memcpy(target, (unsigned char[]){{ {READS_FLAGS} }}, 3);
        }}
        sum += is_zero(0);
    }}
    printf("%d\\n", sum);
}}
"""
branches = pytest.mark.parametrize("branch", ["jmp", "call"])


def build(folder, branch, first):
    (folder / "code.s").write_text(CODE.format(branch=branch, first=first))
    (folder / "main.c").write_text(PROGRAM)
    run("cc", "-Wl,--build-id=none", "main.c", "code.s", "-o", "app", cwd=folder)
    return folder / "app"


@branches
@pytest.mark.parametrize("hot_runs", [5, 1000])
def test_the_target_is_patched(tmp_path, count, branch, hot_runs):
    app = build(tmp_path, branch, IGNORES_FLAGS)
    for argv, expected in [([], 0), (["patch"], 100)]:
        counted = count("instructions", app, *argv, options=["--set", f"hot-runs={hot_runs}"],
                        env={"TALLY_CACHE": tmp_path / "cache"})
        assert counted.stdout == f"{expected}\n"


@branches
def test_the_target_is_rebuilt_after_its_caller_was_saved(tmp_path, count, branch):
    for first, expected in [(IGNORES_FLAGS, 0), (READS_FLAGS, 200)]:
        counted = count("instructions", build(tmp_path, branch, first),
                        env={"TALLY_CACHE": tmp_path / "cache"})
        assert counted.stdout == f"{expected}\n"
        assert any((tmp_path / "cache/translations").iterdir())
