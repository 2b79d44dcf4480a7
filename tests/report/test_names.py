"""C++ and Rust names: a row for each overload, and every spelling wherever a name is asked for."""

import perf_data as pd
import pytest
from command import run, tally_json
from machine import needs
from reports import folded, pprof, table

NAMES = {
    "_ZN3app4workEi": "app::work(int)",
    "_ZN3app4workEPc": "app::work(char*)",
    "_ZN3app4workEPKc": "app::work(char const*)",
    "_ZN3app4workEPci": "app::work(char*, int)",
    "_ZN3app3Box3getEv": "app::Box::get()",
    "_ZNK3app3Box3getEv": "app::Box::get() const",
    "_ZN3app3sumIiEElT_i": "app::sum<int>",
    "_ZN3app3BoxC1Ev": "app::Box::Box",
    "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
}
# Other symbols of the functions above.
PARTS = {"_ZN3app4workEi.cold": "app::work(int)", "_ZN3app3BoxC2Ev": "app::Box::Box"}


@pytest.fixture
def recording(tmp_path):
    made = pd.Recording(fields=pd.USUAL | pd.CALLCHAIN)
    program = pd.Program(made, tmp_path, [*NAMES, *PARTS])
    for name in program.names:
        program.run([name])
    return "--symfs", tmp_path, made.save(tmp_path / "data")


def test_only_overloads_show_their_parameters(recording):
    expected = {name: 1 + (name in PARTS.values()) for name in NAMES.values()}
    assert table("symbol", *recording) == table("symbol", "--inclusive", *recording) == expected
    assert {stack.partition(";")[2]: n for stack, n in folded(*recording).items()} == expected
    assert {frames[0][0] for frames, _, _ in pprof(*recording)[1]} == set(expected)


def test_each_name_selects_its_own_row(recording):
    for mangled, printed in {**NAMES, **PARTS}.items():
        for typed in (mangled, printed):
            assert list(table("symbol", "--symbol", typed, *recording)) == [printed]
        assert list(table("symbol", "--focus", printed, *recording)) == [printed]
        assert list(table("symbol", "--no-demangle", "--symbol", mangled, *recording)) == [mangled]


@pytest.mark.parametrize(
    "typed, rows",
    [
        ("app::work", 4),
        ("app::work*", 4),
        ("app::work(char*,int)", 1),
        ("app::work(*int)", 2),
        ("app::work(char *), app::Box::get", 3),
        ("app::sum<int>(int, int)", 1),
        ("long app::sum<int>(int, int)", 1),
        ("_ZN3app4work*", 4),
        ("*char*", 0),
        ("work", 0),
    ],
)
def test_other_spellings_in_a_filter(recording, typed, rows):
    assert len(table("symbol", "--symbol", typed, *recording)) == rows


def test_printed_names_filter_a_report_of_mangled_ones(recording):
    rows = table("symbol", "--no-demangle", "--symbol", "app::work(char*)", *recording)
    assert list(rows) == ["_ZN3app4workEPc"]


def test_inlined_overloads_get_a_row_each(tmp_path):
    source = """
        volatile long sink;
        [[gnu::always_inline]] inline void put(int) { sink = 1; }
        [[gnu::always_inline]] inline void put(double) { sink = 2; }
        void both() { put(1); put(1.0); }"""
    library = tmp_path / "lib.so"
    run("c++", "-O1", "-g", "-shared", "-fPIC", "-xc++", "-", "-o", library, input=source)
    listing = run("nm", "-S", library).stdout.splitlines()
    start, size = next([int(n, 16) for n in line.split()[:2]] for line in listing if "both" in line)
    made = pd.Recording()
    made.mmap(1, 0, 1 << 20, str(library))
    for address in range(start, start + size):
        made.sample(address)
    names = table("symbol", "--inline", made.save(tmp_path / "data"))
    assert set(names) == {"both", "put(int)", "put(double)"}


LIBRARY = """
    namespace lib {
    volatile long total = 1;
    void add(int n) { while (n--) total = total + 1; }
    void add(const char *, int n) { while (n--) total = total + 2; }
    template <class A, class B> struct Pair { Pair &operator-=(int); };
    template <class A, class B> Pair<A, B> &Pair<A, B>::operator-=(int n) { add(n); return *this; }
    template struct Pair<int, long>;
    }"""
PROGRAM = """
    namespace lib {
    void add(int), add(const char *, int);
    template <class A, class B> struct Pair { Pair &operator-=(int); };
    }
    static volatile int sink;
    extern "C" void _ZN4demo4spin17h0123456789abcdefE() { for (int i = 0; i < 9; i++) sink = i; }
    extern "C" void _RNvCs1234_4demo4turn() { for (int i = 0; i < 5; i++) sink = i; }
    int main() {
        lib::add(100), lib::add("", 1000), lib::Pair<int, long>() -= 10;
        _ZN4demo4spin17h0123456789abcdefE(), _RNvCs1234_4demo4turn();
    }"""


@pytest.fixture(scope="module")
def count(tmp_path_factory):
    """Counts a program that a shell starts, and whose functions are mostly in a library."""
    folder = tmp_path_factory.mktemp("ranges")
    library, program = folder / "lib.so", folder / "program"
    run("c++", "-shared", "-fPIC", "-xc++", "-", "-o", library, input=LIBRARY)
    run("c++", "-xc++", "-", "-xnone", library, "-o", program, input=PROGRAM)

    def counted(event, *argv):
        soft = ["--backend", "soft", "-e", event, "-o", "-"]
        return tally_json("stat", *soft, *argv, "sh", "-c", program)["events"][0]["value"]

    return counted


@needs("x86-64")
@pytest.mark.parametrize(
    "typed, symbols",
    [
        ("lib::add(int)", ["_ZN3lib3addEi"]),
        ("lib::add(char const *,int)", ["_ZN3lib3addEPKci"]),
        ("lib::add", ["_ZN3lib3addEi", "_ZN3lib3addEPKci"]),
        ("lib::add(int)@@LIB_1", ["_ZN3lib3addEi"]),
        ("__libc_start_main@@GLIBC_2.34", ["__libc_start_main"]),
        ("lib::Pair<int, long>::operator-=", ["_ZN3lib4PairIilEmIEi"]),
        ("demo::spin", ["_ZN4demo4spin17h0123456789abcdefE"]),
        ("demo::turn", ["_RNvCs1234_4demo4turn"]),
    ],
)
def test_irange_takes_printed_names(count, typed, symbols):
    expected = sum(count("instructions", "--irange", symbol) for symbol in symbols)
    assert count("instructions", "--irange", typed) == expected > 0


@needs("x86-64")
def test_drange_takes_a_printed_name(count):
    assert count("stores", "--drange", "lib::total") == 1110
    assert count("instructions", "--irange", "lib::ad") is None
