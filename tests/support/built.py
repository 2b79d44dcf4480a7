"""Small programs that tests compile, and exact profiles of them."""

from command import run, tally
from machine import skip_unless


def compiled(folder, name, source, *flags, ending=".c"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / (name + ending)).write_bytes(source if isinstance(source, bytes) else source.encode())
    compiler = "c++" if ending == ".cc" else "cc"
    run(compiler, "-O1", "-g", *flags, name + ending, "-o", name, cwd=folder)
    return folder / name


def exact_profile(program, *options, arguments=()):
    skip_unless("x86-64")
    path = program.with_name(program.name + ".data")
    tally("record", "-q", "--exact", *options, "-o", path, "--", program, *arguments)
    return path


def line_of(source, text):
    """The number of the one line that holds the text."""
    (number,) = [n for n, line in enumerate(source.splitlines(), 1) if text in line]
    return number
