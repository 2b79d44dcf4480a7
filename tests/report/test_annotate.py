"""tally annotate: instructions, loops, lines and sources."""

import csv
import os
import random
import re
import shutil
import time

import perf_data as pd
import pytest
from built import compiled, exact_profile, line_of
from command import ROOT, TALLY, run, tally, tally_json
from machine import needs
from reports import table

pytestmark = needs("x86-64")

# Two nested loops, a jump backwards that is no loop, and a loop through a table of cases.
KERNELS = """
    .intel_syntax noprefix
    .text
    .globl main
    .type nested, @function
nested:
    mov ecx, 30
    jmp 4f
1:  mov edx, 100
2:  mov rax, [rsp]
    dec edx
    jnz 2b
    dec ecx
    jnz 1b
    ret
4:  xor eax, eax
    jmp 1b
    .size nested, . - nested

    .type cases, @function
cases:
    mov ecx, 50
1:  mov eax, ecx
    and eax, 1
    lea rdx, [rip + targets]
    jmp [rdx + 8 * rax]
even:
    inc esi
    jmp 2f
odd:
    dec esi
2:  dec ecx
    jnz 1b
    ret
    .size cases, . - cases

    .type main, @function
main:
    call nested
    call cases
    call over_prefix
    xor eax, eax
    ret
    .size main, . - main

    .type over_prefix, @function
over_prefix:
    jmp 1f
    .byte 0x48, 0xb8
1:  xor eax, eax
    xor eax, eax
    xor eax, eax
    xor eax, eax
    ret
    .size over_prefix, . - over_prefix

    .data
    .type targets, @object
targets: .quad even, odd
    .size targets, 16
    .section .note.GNU-stack, "", @progbits
""".replace(
    "even", ".Leven"
).replace(
    "odd", ".Lodd"
)

SQUARES = """static volatile unsigned sink;

static inline __attribute__((always_inline)) void square(unsigned x)
{
\tsink = x * x; /* inlined */
}

__attribute__((noinline)) void hot(unsigned count)
{
    for (unsigned i = 0; i < count; i++) /* the loop */
        square(i); /* the call */
}

int main(int argc, char **argv)
{
    hot(100000 * argc); /* the caller */
    return !argv;
}
"""


def annotated(path, *argv, **options):
    (function,) = tally_json("annotate", "-i", path, *argv, **options)["functions"]
    return function


def lines_of(source):
    return {line["line"]: line for line in source["lines"]}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    program = compiled(tmp_path_factory.mktemp("kernels"), "kernels", KERNELS, ending=".s")
    return exact_profile(program, "-g", "-e", "instructions,loads")


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    return exact_profile(compiled(tmp_path_factory.mktemp("squares"), "squares", SQUARES), "-g")


def test_each_instruction_has_its_counts_of_each_event(kernels):
    rows = annotated(kernels, "nested")["instructions"]
    assert [(row["text"].split()[0], *row["counts"]) for row in rows] == [
        *[("mov", 1, 0), ("jmp", 1, 0), ("mov", 30, 0)],
        *[("mov", 3000, 3000), ("dec", 3000, 0), ("jne", 3000, 0)],
        *[("dec", 30, 0), ("jne", 30, 0), ("ret", 1, 1), ("xor", 1, 0), ("jmp", 1, 0)],
    ]
    assert rows[5]["target"] == rows[3]["address"]
    assert annotated(kernels, "nested", "--syntax", "att")["instructions"][0]["text"].endswith(
        "%ecx"
    )


def test_addresses_and_mnemonics_are_objdumps(squares):
    listing = run(
        "objdump", "--disassemble=hot", "-Mintel", "--no-show-raw-insn", squares.with_suffix("")
    )
    theirs = re.findall(r"^ +([0-9a-f]+):\t(\w+)", listing.stdout, re.M)
    ours = annotated(squares, "hot")["instructions"]
    assert [(row["address"][2:], row["text"].split()[0]) for row in ours] == theirs


def test_loops_nest_and_a_jump_backwards_alone_is_none(kernels):
    function = annotated(kernels, "nested")
    shapes = [(x["parent"], x["iterations"], x["length"], x["counts"]) for x in function["loops"]]
    assert shapes == [(None, 30, 6, [9090, 3000]), (0, 3000, 3, [9000, 3000])]
    assert [row["loop"] for row in function["instructions"]] == [None, None, 0, 1, 1, 1, 0, 0] + [
        None
    ] * 3


def test_a_loop_through_a_table_of_cases(kernels):
    function = annotated(kernels, "cases")
    assert [(loop["iterations"], loop["length"]) for loop in function["loops"]] == [(50, 9)]
    assert "targets" in [row["label"] for row in function["instructions"]]


def test_data_among_the_code_hides_no_count(kernels):
    ran = [row for row in annotated(kernels, "over_prefix")["instructions"] if row["counts"][0]]
    assert [row["text"].split()[0] for row in ran] == ["jmp", "xor", "xor", "xor", "xor", "ret"]


def test_calls_show_what_their_callees_count(kernels):
    rows = annotated(kernels, "main")["instructions"]
    assert (rows[0]["label"], rows[0]["callees"]) == ("nested", [9095, 3001])


def test_the_listing_draws_loops_and_shows_events_side_by_side(kernels):
    text = tally("annotate", "-i", kernels, "nested").stdout
    assert re.search(r"32\.99% +3,000 +99\.97% +3,000 +[0-9a-f]+ +\S*┏> +mov rax, \[rsp\]", text)
    assert re.search(r"┗━ +jne", text) and re.search(r"└─+ +jmp", text)


def random_flow(seed, count):
    """Blocks that never run, each with one conditional jump, and the edges between them."""
    chance = random.Random(seed)
    targets = [max(0, min(count - 1, i + chance.randint(-3, 4))) for i in range(count)]
    code = "".join(f".L{seed}_{i}: jz .L{seed}_{to}\n" for i, to in enumerate(targets))
    edges = [{i + 1, to} - {count} for i, to in enumerate(targets)]
    return f".type f{seed}, @function\nf{seed}: ret\n{code}ret\n.size f{seed}, . - f{seed}\n", edges


def reachable(edges, start):
    seen, waiting = set(), list(edges[start])
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += edges[node]
    return seen


def test_outermost_loops_are_the_strongly_connected_components(tmp_path):
    flows = [random_flow(seed, 40) for seed in range(30)]
    calls = "".join(f"call f{seed}\n" for seed in range(len(flows)))
    main = (
        f'.globl main\nmain:\n{calls}xor %eax, %eax\nret\n.section .note.GNU-stack, "", @progbits\n'
    )
    path = exact_profile(
        compiled(tmp_path, "flows", "".join(f[0] for f in flows) + main, ending=".s")
    )
    functions = tally_json("annotate", "-i", path, "f?,f??", "--dso", "flows")["functions"]
    assert len(functions) == len(flows)
    for function in functions:
        edges, found = flows[int(function["symbol"][1:])][1], {}
        for node, row in enumerate(function["instructions"][1:-1]):
            loop = row["loop"]
            while loop is not None and function["loops"][loop]["parent"] is not None:
                loop = function["loops"][loop]["parent"]
            found.setdefault(loop, set()).add(node)
        reach = [reachable(edges, node) for node in range(len(edges))]
        cycles = {frozenset(b for b in reach[a] if a in reach[b]) for a in range(len(edges))}
        found.pop(None, None)
        assert set(map(frozenset, found.values())) == cycles - {frozenset()}


def test_the_hottest_function_with_its_inlined_code(squares):
    function = annotated(squares, "--dso", "squares")
    own, inlined = function["sources"]
    assert (function["symbol"], inlined["symbol"], inlined["inlined"]) == ("hot", "square", True)
    inner = lines_of(inlined)[line_of(SQUARES, "/* inlined")]
    call = lines_of(own)[line_of(SQUARES, "the call */")]
    assert inner["text"] == "\tsink = x * x; /* inlined */" and inner["counts"][0] >= 200000
    assert (call["counts"], call["self"]) == (inner["counts"], [0])
    total = table("symbol", squares, value="period")["hot"]
    for parts in own["lines"], function["instructions"], [function]:
        assert sum(part["counts"][0] for part in parts) == total
    (loop,) = function["loops"]
    assert (loop["iterations"], loop["first_line"]) == (100000, line_of(SQUARES, "the loop"))
    caller = lines_of(annotated(squares, "main")["sources"][0])[line_of(SQUARES, "the caller")]
    assert caller["callees"] == [total]


def test_an_inlined_function_is_shown_where_it_is_inlined(squares):
    done = tally("annotate", squares, "square")
    assert "hot in squares" in done.stdout and "square is inlined" in done.stderr
    assert "\\x09" not in done.stdout


def test_names_cover_clones_and_may_lack_their_scope(tmp_path):
    source = """
        static volatile int sink;
        namespace app { template <class T> [[gnu::noinline]] void work(T x) { sink = int(x); } }
        void part() __asm__("parse.part.0");
        [[gnu::noinline]] void part() { sink = 0; }
        int main() { app::work(1); app::work(2.0); part(); }
    """
    path = exact_profile(compiled(tmp_path, "names", source, ending=".cc"))

    def chosen(*names):
        return {each["symbol"] for each in tally_json("annotate", path, *names)["functions"]}

    assert chosen("work") == {"app::work<int>", "app::work<double>"}
    assert chosen("app::work<int>", "parse") == {"app::work<int>", "parse.part.0"}


def test_csv_has_a_row_for_each_instruction(squares):
    rows = list(
        csv.DictReader(tally("annotate", "--format=csv", squares, "hot").stdout.splitlines())
    )
    assert sum(int(row["count"]) for row in rows) == annotated(squares, "hot")["counts"][0]
    assert {row["inlined"] for row in rows} == {"", "square"}


def test_a_sampled_recording_adds_up_to_its_report(squares, tmp_path):
    path = tmp_path / "sampled.data"
    tally("record", "-g", "-e", "instructions", "-c", "1009", "-o", path, squares.with_suffix(""))
    function = annotated(path)
    assert function["counts"] == [table("symbol", path, value="period")["hot"]]
    assert function["loops"][0]["iterations"] is None
    assert annotated(path, "main")["callees"] == function["counts"]


def test_missing_and_changed_source_is_said_and_instructions_still_show(tmp_path):
    path = exact_profile(compiled(tmp_path / "built", "squares", SQUARES))
    source = tmp_path / "built/squares.c"
    (tmp_path / "kept").mkdir()
    shutil.copy2(source, tmp_path / "kept")
    source.write_text("/* other text */\n" * 30)
    os.utime(source, (time.time() + 5,) * 2)
    for state in "changed", "missing":
        done = tally("annotate", "-i", path, "hot")
        assert state in done.stderr and state in done.stdout and "other text" not in done.stdout
        assert "imul" in done.stdout and "squares.c:5" in done.stdout
        assert annotated(path, "hot")["sources"][0]["state"] == state
        assert (
            "/* the loop */"
            in tally("annotate", path, "hot", "--source-dir", tmp_path / "kept").stdout
        )
        source.unlink(missing_ok=True)
    os.mkfifo(source)
    assert "missing" in tally("annotate", path, "hot").stderr


def test_source_as_other_editors_save_it(tmp_path):
    text = SQUARES.replace("the loop", "the \x1b[2J loop").replace("\n", "\r\n").rstrip().encode()
    path = exact_profile(
        compiled(tmp_path, "squares", b"\xef\xbb\xbf" + text.replace(b"call", b"\xe9"))
    )
    shown = tally("annotate", path, "hot").stdout
    assert "the \\x1b[2J loop */\n" in shown and "square(i); /* the \\xe9 */\n" in shown


def test_a_stripped_program_is_taken_apart_by_its_unwind_table(squares, tmp_path):
    compiled(tmp_path, "bare", SQUARES, "-s")
    done = tally_json("annotate", "-i", exact_profile(tmp_path / "bare"), "--dso", "bare")
    named = annotated(squares, "hot")
    (function,) = done["functions"]
    assert function["symbol"] == named["instructions"][0]["address"]
    assert (function["counts"], function["loops"][0]["iterations"]) == (named["counts"], 100000)
    assert "no source lines" in done["notes"][0]


def test_generated_code_is_disassembled_from_its_jitdump(tmp_path):
    run("cc", "-O1", ROOT / "tests/report/programs/generator.c", "-o", tmp_path / "generator")
    tally("record", "--exact", "./generator", "anonymous", "dump", cwd=tmp_path, input="")
    path = tmp_path / "perf.data"
    ran = table("symbol,address", path, value="period")
    rows = annotated(path, "stub")["instructions"][:4]
    assert [row["text"] for row in rows] == ["sub rsp, 0x8", "call rdx", "add rsp, 0x8", "ret"]
    assert [[ran["stub", row["address"]]] for row in rows] == [row["counts"] for row in rows]
    assert rows[0]["frames"] == [{"symbol": "stub", "file": "a.script", "line": 5}]


def test_code_whose_bytes_are_not_known_shows_its_addresses(tmp_path):
    recording = pd.Recording()
    program = pd.Program(recording, tmp_path, ["generated"])
    program.run(["generated"], 3, period=7)
    function = annotated(recording.save(tmp_path / "jit.data"), "--symfs", tmp_path)
    (row,) = function["instructions"]
    assert (row["address"], row["text"], row["counts"]) == (hex(program["generated"]), None, [21])
    assert "jitdump" in function["notes"][0]


@pytest.mark.parametrize(
    "argv, complaint",
    [
        (["hut"], "did you mean hot"),
        (["--pid", "1"], "no samples to annotate"),
        (["--source-dir", "/nowhere"], "takes a folder"),
        (["--syntax", "arm"], "intel or att"),
    ],
)
def test_misuse(squares, argv, complaint):
    done = tally("annotate", "-i", squares, *argv, status=2)
    assert complaint in done.stderr and not done.stdout


def test_only_annotate_loads_the_disassembler(squares):
    for verb, loads in ("report", False), ("annotate", True):
        done = run(TALLY, verb, "-i", squares, env={"LD_DEBUG": "files"})
        assert ("libZydis" in done.stderr) == loads
