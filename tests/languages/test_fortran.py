"""Regions from Fortran, with the module and without."""

import json

from command import BUILD, ROOT, SANITIZED, run
from machine import needs

FLAGS = [f"-I{BUILD}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltally"]
FLAGS += ["-fsanitize=address,undefined"] if SANITIZED else []


def regions_in(path):
    return {region["name"]: region for region in json.loads(path.read_text())["regions"]}


def build(folder, source, *flags):
    (folder / "p.f90").write_text(source)
    run("gfortran", "-O1", *flags, "p.f90", *FLAGS, cwd=folder)
    return folder / "a.out"


@needs("x86-64")
def test_the_example_counts_the_flops_of_all_its_threads(tmp_path):
    program = build(tmp_path, (ROOT / "examples/fortran/axpy.f90").read_text(), "-fopenmp")
    env = {"TALLY_EVENTS": "flops", "TALLY_BACKEND": "soft", "TALLY_OUTPUT": tmp_path / "r.json",
           "OMP_NUM_THREADS": 3, "OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0"}
    assert "The mean is 2.25" in run(program, env=env).stdout
    (flops,) = regions_in(tmp_path / "r.json")["axpy"]["events"]
    assert (flops["value"], flops["quality"]) == (2_000_000, "exact")


NAMES = """
program p
  character(len=20) :: padded = "two words"
  integer :: status
  call tally_region_begin(padded)
  call tally_region_begin(repeat("x", 300))
  call tally_region_end(repeat("x", 300) // "  ")
  call tally_region_end("two words")
  call tally_region_report("early.json ", status)
  print *, status
  call tally_region_report("missing/folder.json", status)
  print *, status < 0
end
"""


def test_names_lose_their_padding_and_need_no_module(tmp_path):
    done = run(build(tmp_path, NAMES), cwd=tmp_path, env={"TALLY_EVENTS": "page-faults"})
    assert done.stdout.split() == ["0", "T"]
    regions = regions_in(tmp_path / "early.json")
    assert {name: region["calls"] for name, region in regions.items()} == {
        "two words": 1,
        "x" * 300: 1,
    }


def test_the_module_catches_a_wrong_argument(tmp_path):
    (tmp_path / "p.f90").write_text("use tally\ncall tally_region_begin(1)\nend\n")
    done = run("gfortran", "-fsyntax-only", "p.f90", FLAGS[0], cwd=tmp_path, status=1)
    assert "Type mismatch" in done.stderr
