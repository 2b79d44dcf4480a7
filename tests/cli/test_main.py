import re

from command import BUILD, TALLY, run, tally


def test_version():
    assert tally("--version").stdout.startswith("tally 0.")


def test_no_verb_is_misuse():
    assert "usage: tally" in tally(status=2).stderr


def test_control_characters_stay_text():
    assert "\\x1b[2J" in tally("\x1b[2J", status=2).stderr


def test_nothing_is_loaded_from_the_current_folder():
    for file in [TALLY, *BUILD.glob("*.so"), *BUILD.glob("lib*/**/*.so*")]:
        for path in re.findall(r"path: \[(.*)\]", run("readelf", "-d", file).stdout):
            assert "" not in path.split(":"), file
