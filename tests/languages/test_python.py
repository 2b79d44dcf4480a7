"""The Python module, in interpreters of its own."""

import json
import sys
import textwrap

import pytest
from command import BUILD, ROOT, run
from machine import needs

pytestmark = pytest.mark.usefixtures("unsanitized")  # an interpreter cannot load such a library
PATH = {"PYTHONPATH": BUILD / "python", "PYTHONDONTWRITEBYTECODE": 1}


def python(script, **env):
    return run(sys.executable, "-c", "import tally\n" + textwrap.dedent(script), env=PATH | env)


def test_its_structs_have_the_layouts_of_the_headers(tmp_path):
    printed = python("""
        import ctypes
        for c, own in (("error", tally._Error), ("set_opts", tally._Options),
                       ("reading", tally._Reading), ("metric", tally._Metric)):
            print(f"sizeof(struct tally_{c}) == {ctypes.sizeof(own)}")
            for name, _ in own._fields_:
                print(f"offsetof(struct tally_{c}, {name}) == {getattr(own, name).offset}")
        for kind, names in ("BACKEND", tally._BACKENDS), ("SCOPE", tally._SCOPES):
            for number, name in enumerate(names):
                print(f"TALLY_{kind}_{(name or 'default').upper()} == {number}")
        print(f"TALLY_SET_INHERIT == {tally._INHERIT}")
        print(f"TALLY_SET_KEEP_REFUSED == {tally._KEEP_REFUSED}")
    """).stdout.splitlines()
    checks = "".join(f'_Static_assert({line}, "{line}");\n' for line in printed)
    assert len(printed) > 40
    run("cc", "-fsyntax-only", f"-I{ROOT}/include", "-include", "tally/tally.h", "-xc", "-",
        input=checks)


def test_a_set_counts_stops_resumes_and_explains():
    python("""
        import mmap
        def touch(pages):
            with mmap.mmap(-1, pages * 4096) as memory:
                memory.madvise(mmap.MADV_NOHUGEPAGE)
                memory[::4096] = bytes(pages)
        with tally.Set(["page-faults", "task-clock"]) as counters:
            touch(1000)
        touch(1000)
        faults = counters["page-faults"]
        assert type(faults.value) is int and 1000 <= faults.value < 1100, faults
        assert (faults.quality, faults.source, faults.unit) == ("exact", "kernel", "")
        counters.resume()
        touch(500)
        assert 1500 <= counters.read()["page-faults"].value < 1650
        counters.close()
        counters.close()
        for call, kind, words in (
            (counters.start, tally.Error, "closed"),
            (tally.Set("page-faults").stop, tally.Error, "not running"),
            (lambda: tally.Set("page-fault"), tally.Error, "page-faults"),
            (lambda: tally.Set("a\\0b"), ValueError, "null"),
            (lambda: tally.Set("page-faults", backend="hard"), ValueError, "auto, kernel"),
            (lambda: tally.Set("page-faults", pid=1 << 32), ValueError, "process id"),
        ):
            try:
                call()
            except kind as error:
                assert words in str(error), error
            else:
                assert False, words
    """)


@needs("x86-64")
def test_the_soft_pmu_counts_a_thread_or_the_process():
    python("""
        import threading
        def multiply(x=1.0):
            for _ in range(20000):
                x *= 1.00001
        for scope, threads in ("thread", 1), ("process", 2):
            go = threading.Event()
            other = threading.Thread(target=lambda: (go.wait(), multiply()))
            other.start()
            with tally.Set("fp-multiply,ref-cycles", "ipc", backend="soft", scope=scope,
                           keep_refused=True) as counters:
                go.set()
                multiply()
                other.join()
            readings = counters.read()
            products = readings["fp-multiply"]
            assert 0 <= products.value - 20000 * threads < 20, products
            assert (products.source, products.rings) == ("soft", "user")
            assert readings["ref-cycles"].value or readings["ref-cycles"].reason
            assert counters.metrics()["ipc"].quality == "modelled"
    """)


def test_regions_nest_decorate_and_end_with_an_exception(tmp_path):
    python("""
        @tally.region("inner é")
        def fail():
            raise KeyError
        with tally.region("outer"):
            for _ in range(3):
                try:
                    fail()
                except KeyError:
                    pass
    """, TALLY_OUTPUT=tmp_path / "r.json", TALLY_EVENTS="page-faults")
    document = json.loads((tmp_path / "r.json").read_text())
    assert [(r["name"], r["calls"]) for r in document["regions"]] == [("outer", 1), ("inner é", 3)]
    assert not document.get("warnings")


def test_the_example_runs_from_an_installed_tree(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    packages = tmp_path / "lib/python3/dist-packages"
    assert (packages / "tally/py.typed").exists()
    done = run(sys.executable, tmp_path / "share/doc/tally/examples/python/words.py",
               env={"PYTHONPATH": packages, "TALLY_EVENTS": "page-faults"})
    assert done.stdout.count("instructions") >= 2 and "by hand" in done.stderr
