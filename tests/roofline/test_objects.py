"""Heap objects in report --mem."""

import re

import pytest
from command import BUILD, ROOT, run, tally
from machine import need_program, needs
from reports import report

pytestmark = needs("x86-64")

UNIT = 4096


def objects_of(folder, *command, symbol="*"):
    """The size and store misses of each data symbol. In so small a cache, every line misses."""
    path = folder / "perf.data"
    tally("record", "--backend", "soft", "--mem", "-e", "L1-dcache-store-misses", "-c", "1",
          "--set", "l1d=128,1,64", "-o", path, *command)
    rows = report("--mem", "--by", "data_symbol", "--symbol", symbol, path)["rows"]
    return {row["data_symbol"]: (row["size"], row["misses"]) for row in rows}


def expected_in(path):
    """What the comments of a source say."""
    return {f"{found[1]} ({path.name}:{number})": int(found[2]) * UNIT
            for number, line in enumerate(path.read_text().splitlines(), 1)
            if (found := re.search(r"(?:/\*|//|!) (\S+) (\d+)(?: \*/)?$", line))}


@pytest.mark.parametrize("program", ["objects", "objects_static"])
def test_objects_are_named_by_where_they_were_allocated(tmp_path, program):
    found = objects_of(tmp_path, BUILD / "tests/roofline" / program, symbol="fill")
    expected = expected_in(ROOT / "tests/roofline/objects.c")
    assert len(expected) == 16
    assert found.pop("[anon]") == (None, 14 * UNIT // 64)
    assert {name: size for name, (size, _) in found.items()} == expected
    for size, misses in found.values():
        assert size // 64 - 1 <= misses <= size // 64


CXX = """
#include <memory>
#include <vector>
struct alignas(64) block { char bytes[4 * 4096]; };
__attribute__((noipa)) void fill(void *p, int units)
{
    for (int i = 0; i < units * 4096; i += 64)
        static_cast<volatile char *>(p)[i] = 1;
}
namespace mesh {
struct grid {
    std::vector<char> cells;
    __attribute__((noinline)) grid() { cells.reserve(5 * 4096); } // mesh::grid::grid 5
};
}
int main()
{
    fill(new char[4096], 1); // main 1
    std::vector<double> numbers(2 * 512); // main 2
    fill(numbers.data(), 2);
    auto owned = std::make_unique<char[]>(3 * 4096); // main 3
    fill(owned.get(), 3);
    fill(new block, 4); // main 4
    try {
        fill(new char[1ULL << 60], 1);
    } catch (const std::bad_alloc &) {
    }
    fill(mesh::grid().cells.data(), 5);
}
"""

FORTRAN = """
subroutine fill(a, n)
  real(8) :: a(n)
  a(1:n:8) = 1
end
program fields
  real(8), allocatable :: u(:), v(:, :)
  allocate(u(512 * 2)) ! MAIN__ 2
  allocate(v(512, 3)) ! MAIN__ 3
  call fill(u, size(u))
  call fill(v, size(v))
end
"""


@pytest.mark.parametrize("compiler, name, text, level", [
    ("g++", "grid.cc", CXX, "-O0"), ("g++", "grid.cc", CXX, "-O2"),
    ("gfortran", "fields.f90", FORTRAN, "-O0"),
], ids=["c++ -O0", "c++ -O2", "fortran"])
def test_other_languages(tmp_path, compiler, name, text, level):
    source = tmp_path / name
    source.write_text(text)
    run(need_program(compiler), level, "-g", source, "-o", tmp_path / "program")
    found = objects_of(tmp_path, tmp_path / "program", symbol="fill*")
    assert {name: size for name, (size, _) in found.items() if size} == expected_in(source)


def test_without_debug_information_the_function_and_offset_name_an_object(tmp_path):
    run("objcopy", "--strip-debug", "--remove-section=.note.gnu.build-id",
        BUILD / "tests/roofline/objects", tmp_path / "bare")
    found = objects_of(tmp_path, tmp_path / "bare", symbol="fill")
    [name] = [name for name, (size, _) in found.items() if size == 2 * UNIT]
    assert re.fullmatch(r"make_grid \(bare\+0x[0-9a-f]+\)", name)
