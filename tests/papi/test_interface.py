"""Our headers and libraries against Debian's, and the programs that were built for those."""

import re
from pathlib import Path

import papi_facts
import pytest
from command import BUILD, ROOT, SANITIZED, run, tally
from machine import needs, skip_if

OURS = [f"-I{ROOT}/include/tally/papi", f"-I{BUILD}/include"]
LINK = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltally-papi"]
DROP_INS = BUILD / "tally-papi"
# These programs are built without the sanitizer that the library may have.
PLAIN = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"} if SANITIZED else {}
ASAN = ["-fsanitize=address,undefined"] if SANITIZED else []


def test_every_constant_size_offset_and_signature_is_debians():
    statements, functions = papi_facts.questions("/usr/include")
    assert len(functions) == 89 and len(statements) > 700
    debians = papi_facts.answers(statements, functions, [])
    assert "SHOW(sizeof(PAPI_event_info_t)); 6680 8" in debians
    assert papi_facts.answers(statements, functions, OURS) == debians


# These change nothing in what a program and the library pass to each other.
LEFT_OUT = r"PAPI_(NUM_ERRORS|PARTIAL|MAX_COMP_QUALS)\b|reserved_bits"


@pytest.mark.parametrize("release", ["6.0", "7.2"])
def test_each_drop_in_is_built_with_its_releases_layouts(release):
    changes = Path(__file__).with_name(f"release-{release}.txt").read_text().splitlines()
    facts = set(papi_facts.answers(papi_facts.questions("/usr/include")[0], [], []))
    facts -= {line[2:] for line in changes if line[0] == "-"}
    facts |= {line[2:] for line in changes if line[0] == "+"}
    facts = {fact for fact in facts if not re.search(LEFT_OUT, fact)}
    statements = sorted({fact.split(";")[0] + ";" for fact in facts})
    flags = [*OURS, f"-DTALLY_PAPI_RELEASE={release.replace('.', '')}"]
    assert len(facts) > 700 and set(papi_facts.answers(statements, [], flags)) == facts


@pytest.mark.parametrize("compiler", [["cc", "-std=c89", "-xc"], ["c++", "-std=c++11", "-xc++"]])
def test_the_header_suits_old_c_and_cxx(compiler):
    program = "#include <papi.h>\nint main(void) { return PAPI_rate_stop(); }\n"
    run(*compiler, *OURS, "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-", input=program)


def exports(library):
    return {
        line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()
    }


@pytest.mark.parametrize("name", [f"libpapi.so.{r}" for r in ("6.0", "7.0", "7.1", "7.2")])
def test_a_drop_in_has_papis_symbols_and_no_others(name):
    debian = exports(run("cc", "-print-file-name=libpapi.so").stdout.strip())
    ours = exports(DROP_INS / name)
    assert {symbol for symbol in debian if not symbol.startswith("papi_sde")} <= ours
    assert all(symbol.lower().startswith(("papi_", "papif_")) for symbol in ours)
    assert f"soname: [{name}]" in run("readelf", "-d", DROP_INS / name).stdout


@pytest.mark.parametrize("name", ["fpapi.h", "f77papi.h", "f90papi.h"])
def test_fortran_constants_are_debians(name):
    def constants(folder):
        text = Path(folder, name).read_text()
        found = re.findall(r"(?m)^[^C!].*?\b(PAPIF?_\w+)[ =]+([-(\d].*)", text)
        return {key: re.findall(r"-?\d+", value) for key, value in found}

    assert len(constants("/usr/include")) > 250
    assert constants(BUILD / "include") == constants("/usr/include")


def test_fortran_passes_strings_and_numbers(tmp_path):
    run("gfortran", *OURS, *ASAN, Path(__file__).with_name("calls.f90"), *LINK, cwd=tmp_path)
    assert run(tmp_path / "a.out", cwd=tmp_path).stdout.split() == [
        "[PAPI_L1_DCM",
        "]",
        "[PAPI]",
        "T",
        "T",
        "a.out",
        "T",
        "-7",
    ]
    assert '"name": "in Fortran"' in next(tmp_path.glob("papi_hl_output/*")).read_text()


def on_drop_in(*command, **options):
    return tally("run", *command, env={**PLAIN, **options.pop("env", {})}, **options)


def test_debians_tools_run_on_the_drop_in():
    kernel = ["--backend", "kernel", "--"]
    assert "Of 108 possible events" in on_drop_in(*kernel, "papi_avail").stdout
    assert "| task-clock " in on_drop_in(*kernel, "papi_native_avail").stdout
    counted = on_drop_in(*kernel, "papi_command_line", "perf::TASK-CLOCK").stdout
    assert re.search(r"perf::TASK-CLOCK : \s[1-9]\d+", counted)
    assert "tally" in on_drop_in(*kernel, "papi_component_avail").stdout
    assert "L1d Cache" in on_drop_in(*kernel, "papi_hardware_avail").stdout
    assert "28 error codes" in on_drop_in(*kernel, "papi_error_codes").stdout


VERSION_PROGRAM = """
int PAPI_library_init(int), printf(const char *, ...);
const char *PAPI_get_component_info(int);
int main(void) {
    int version = PAPI_library_init(VERSION);
    printf("%x %.5s", version, PAPI_get_component_info(0) + 192);
}
"""


def client(folder, version, *flags):
    run(
        "cc",
        f"-DVERSION={version}",
        "-xc",
        "-",
        "-xnone",
        *flags,
        input=VERSION_PROGRAM,
        cwd=folder,
    )
    return folder / "a.out"


def test_each_drop_in_takes_its_own_release(tmp_path):
    for version, printed in (("0x7010000", "7010000"), ("0x7000000", "ffffffff")):
        program = client(tmp_path, version, *ASAN, DROP_INS / "libpapi.so.7.1")
        assert on_drop_in("--", program).stdout == f"{printed} tally"


RELEASE_PROGRAM = """
#include <papi.h>
#include <stdio.h>
#include <string.h>
int main(void) {
    struct { PAPI_event_info_t info; char after; } block;
    memset(&block, 1, sizeof block);
    int version = PAPI_library_init(PAPI_VER_CURRENT), code = PAPI_PRESET_MASK;
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB);
    PAPI_get_event_info(code, &block.info);
    printf("%x %d %d %s %d %d %d", version, component->num_mpx_cntrs, component->inherit,
           block.info.symbol, block.info.event_type == PAPI_PRESET_BIT_TLB,
           ((char *)&block.info)[sizeof block.info - 1], block.after);
}
"""


@pytest.mark.parametrize("major, minor", ["60", "72"])
def test_a_drop_in_fills_in_the_structs_of_its_release(tmp_path, major, minor):
    library = DROP_INS / f"libpapi.so.{major}.{minor}"
    flags = [f"-DTALLY_PAPI_RELEASE={major}{minor}", *OURS, *ASAN]
    run("cc", *flags, "-xc", "-", "-xnone", library, input=RELEASE_PROGRAM, cwd=tmp_path)
    printed = on_drop_in("--backend", "kernel", "--", tmp_path / "a.out").stdout
    assert printed == f"{major}0{minor}0000 384 1 PAPI_TLB_DM 1 0 1"


def test_an_rpath_does_not_keep_the_drop_in_out(tmp_path):
    folder = Path(run("cc", "-print-file-name=libpapi.so").stdout.strip()).parent
    program = client(tmp_path, "0x7000000", "-lpapi", f"-Wl,--disable-new-dtags,-rpath,{folder}")
    assert run(program).stdout != "7000000 tally"
    assert on_drop_in("--", "env", program).stdout == "7000000 tally"


def test_another_release_is_refused(tmp_path):
    source = "int PAPI_library_init, PAPI_get_component_info;"
    soname = "-Wl,-soname,libpapi.so.5"
    run("cc", "-shared", "-xc", "-", soname, "-o", tmp_path / "old.so", input=source)
    done = on_drop_in("--", client(tmp_path, "0", tmp_path / "old.so"), status=2)
    assert "needs libpapi.so.5" in done.stderr and "tally-papi" in done.stderr


def test_run_exits_as_a_shell_would(tmp_path):
    on_drop_in("--", "sh", "-c", "exit 7", status=7)
    on_drop_in("--", "sh", "-c", "kill -TERM $$", status=143)
    on_drop_in("--", tmp_path / "missing", status=127)
    on_drop_in("--", tmp_path, status=126)
    on_drop_in(status=2)
    on_drop_in("--backend", "hard", "true", status=2)
    done = on_drop_in("printenv", "LD_LIBRARY_PATH", env={"LD_LIBRARY_PATH": "/mine"})
    assert done.stdout == f"{DROP_INS}:/mine\n"


def test_an_installed_tree_works_after_a_move(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    assert not list(prefix.glob("lib/libpapi*")) and not list(prefix.glob("include/papi.h"))
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", **PLAIN}
    flags = run("pkg-config", "--cflags", "--libs", "tally-papi", env=env).stdout.split()
    run("gfortran", *ASAN, Path(__file__).with_name("calls.f90"), *flags, cwd=tmp_path)
    assert "PAPI_L1_DCM" in run(tmp_path / "a.out", cwd=tmp_path).stdout
    assert "tally" in run(prefix / "bin/tally", "run", "papi_component_avail", env=env).stdout


soft_pmu = needs("x86-64")


def notices(backend, *events, **variables):
    done = on_drop_in("--backend", backend, "papi_command_line", *events, env=variables)
    return done.stderr.splitlines()


@soft_pmu
def test_software_and_models_are_announced_once():
    (exact,) = notices("soft", "PAPI_TOT_INS", "PAPI_BR_INS")
    assert "in software" in exact and "model" not in exact
    (modelled,) = notices("soft", "PAPI_LD_INS", "PAPI_L1_DCM")
    assert "estimated by a model" in modelled
    assert notices("soft", "PAPI_L1_DCM", "PAPI_CA_SNP", TALLY_QUIET=1) == []
    assert notices("soft", "page-faults") == []


@soft_pmu
def test_a_refused_preset_says_how_to_get_it():
    skip_if("hardware-counters")
    (line,) = notices("auto", "PAPI_L1_DCM", "PAPI_TOT_CYC", "page-faults")
    assert "PAPI_L1_DCM" in line and "TALLY_BACKEND=soft" in line
    listed = on_drop_in("papi_avail", "-a").stdout
    assert "PAPI_DP_OPS" in listed and "PAPI_L1_DCM" not in listed


@soft_pmu
def test_papi_cost_runs_on_the_drop_in():
    printed = on_drop_in("--backend", "soft", "papi_cost", "-t", "200").stdout
    assert "Total cost for PAPI_read (2 counters) over 200 iterations" in printed


def test_a_misspelt_backend_is_named():
    done = on_drop_in("env", "TALLY_BACKEND=sfot", "papi_avail", status=None)
    assert done.returncode != 0 and "not 'sfot'" in done.stderr
