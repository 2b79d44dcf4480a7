"""The examples in the README, the manual and the help work as they are shown."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from command import BUILD, ROOT, TALLY, run, tally
from machine import has, skip_if, skip_unless
from results import need_soft_pmu

TUTORIAL = ROOT / "docs/manual/tutorial.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
VERBS = re.findall(r"^  ([a-z]+) ", tally("--help").stdout, re.M)
# Examples about other processes, other programs, or hardware that not every machine has.
ELSEWHERE = re.compile(
    r" -p | --pin | --irange | --mem\b|record .*ibs|report .*--ibs|mpirun|papi_avail|cut\.data"
    r"|run\.\*|%r| -$| --symbol | --focus | --sharing|papi_hl_output|baseline\.json"
    r"|--calls |--mem$|app\.py|^diff before after$"
)
STAND_INS = "a a.out app before after old/app new/app program papi-app solver words".split()


def examples_in(text):
    """The arguments of each tally command in code blocks, and in the README's table."""
    text = text.replace("\\\n", " ")
    pattern = rf"(?:^ *|^\$ |&& |\| |srun |\| `)tally ((?:{'|'.join(VERBS)})\b[^`\n]*)"
    for line in text.splitlines():
        for found in re.finditer(pattern, line):
            command = re.split(r" +(?:#|&&|\||>>?) ", found[1])[0]
            if " " in command:
                yield " ".join(command.split())
            if "&& tally " in found[1]:
                yield from examples_in(found[1].split("&& ", 1)[1])


def all_examples():
    texts = [page.read_text() for page in PAGES if page != TUTORIAL]
    texts += [tally(verb, "--help").stdout.partition("\nExample")[2] for verb in VERBS]
    return sorted({example for text in texts for example in examples_in(text)})


def transcripts(page):
    """Each command after a prompt, with the output that the page shows for it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page.read_text(), re.M)


def steady_counts():
    """A real PMU's counts vary from run to run, and so would the verdicts on them."""
    return {"TALLY_BACKEND": "soft"} if has("hardware-counters") else {}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with the programs and files that the examples name."""
    folder = tmp_path_factory.mktemp("desk")
    for name in ["old", "new", "out"]:
        (folder / name).mkdir()
    for name in STAND_INS:
        shutil.copy(shutil.which("true"), folder / name)
    (folder / "big.tar").write_text("text")
    for name in ["before.json", "after.json", "out/0.json"]:
        tally("stat", "-e", "page-faults", "-o", name, "./a", cwd=folder)
    tally("record", "-g", "-e", "page-faults", "-c", "1", "./a", cwd=folder)
    for name in ["before.data", "after.data"]:
        shutil.copy(folder / "perf.data", folder / name)
    return folder


@pytest.fixture
def shell(tmp_path):
    """Runs a line as if this build were installed."""
    skip_if("sanitizers")  # a plain cc cannot link with a sanitized library
    (tmp_path / "tally.pc").write_text(
        f"Name: tally\nDescription: this build\nVersion: 0\nCflags: -I{ROOT}/include\n"
        f"Libs: -L{BUILD} -Wl,-rpath,{BUILD} -ltally\n"
    )
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = {"PKG_CONFIG_PATH": tmp_path, "FOLDER": TALLY.parent}
    return lambda line, **more: run("sh", "-c", f'PATH="$FOLDER:$PATH"; {line} 2>&1', cwd=tmp_path,
                                    env=env | more)


def test_every_verb_has_an_example():
    assert {example.split()[0] for example in all_examples()} | {"doctor"} == set(VERBS)


@pytest.mark.parametrize("example", all_examples())
def test_example(example, desk, tmp_path):
    argv = shlex.split(example)
    if ELSEWHERE.search(example):
        # Options are read in order, so the help appears only if all before it were good.
        end = argv.index("--") if "--" in argv else len(argv)
        assert tally(*argv[:end], "--help").stdout.startswith("usage:")
        return
    if "--repeatable" in argv:
        skip_unless("x86-64-v3")
    if "--pmu" in argv and argv[0] in ("stat", "record", "run"):
        need_soft_pmu()
    if argv[0] in ("record", "compare") and re.search("soft|flops|instructions", example):
        need_soft_pmu()
    env = steady_counts() if "--fail-above" in argv else {}
    tally(*argv, cwd=shutil.copytree(desk, tmp_path / "desk"), env=env)


def test_plans_and_decodings_print_what_is_shown():
    shown = [t for page in PAGES for t in transcripts(page) if re.match("tally (plan|dec)", t[0])]
    assert shown
    for command, output in shown:
        printed = tally(*shlex.split(command)[1:]).stdout.splitlines()
        assert {line for line in output.splitlines() if line.strip(" .")} <= set(printed), command


def test_tutorial(shell, tmp_path):
    need_soft_pmu()
    steps = transcripts(TUTORIAL)
    assert len(steps) > 5
    for command, shown in steps:
        printed = shell(command, **steady_counts()).stdout
        # What holds with any compiler and processor.
        for fact in re.findall(
            r"33,?554,?432|multiply\.c:\d+|sparse\.c:35|\b(?:naive|same|regression)\b|35  if .*",
            shown,
        ):
            assert fact in printed, command
    assert "naive" in (tmp_path / "profile.html").read_text()


def test_readme_program(shell, tmp_path):
    (snippet,) = re.findall(r"```c\n(.*?)```", PAGES[0].read_text(), re.S)
    (compiler,) = re.findall(r"`(cc count\.c .*?)`", PAGES[0].read_text())
    (tmp_path / "count.c").write_text(
        "#include <err.h>\n#include <tally/tally.h>\n"
        "static void work(void) { static volatile char page[1 << 20]; page[1 << 19]++; }\n"
        f"int main(void) {{\n{snippet}return !(readings[0].value >= 1);\n}}\n"
    )
    shell(f"{compiler} -Wall -Werror && ./a.out")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!\w+:)([^) ]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = Path(page.parent, name) if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
