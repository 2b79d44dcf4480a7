"""Pages of real recordings: annotated source, exact counts, and the difference of two."""

import re

import pytest
from command import run, tally, tally_json
from machine import needs

SOURCE = """#include <stdlib.h>
volatile long table[1 << 21];
static inline __attribute__((always_inline)) long peek(long i)
{
    return table[i * 521 % (1 << 21)]; /* <b>load</b> */
}
__attribute__((noinline)) long walk(long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += peek(i);
    return sum;
}
int usleep(unsigned);
int main(void)
{
    long sum = 0;
    for (int i = 0; i < 3; i++) {
        usleep(50000);
        sum += walk(100000 + rand() % 1);
    }
    return (int)sum;
}
"""
pytestmark = needs("x86-64")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "walk.c").write_text(SOURCE)
    run("cc", "-O1", "-g", "-o", folder / "walk", folder / "walk.c")
    return folder / "walk"


def record(page, program, *words):
    tally("record", "--backend", "soft", "-o", page.data, *words, program)
    tally("report", "--html", page.path, page.data)
    page.open()


def test_a_function_opens_its_source_and_instructions(page, program):
    record(page, program, "--exact", "-g", "-e", "instructions")
    assert page.rows()[0]["function"] == "walk" and page.rows()[0]["calls"] == "3"
    assert "sample" not in page.text("#facts") + page.text("#details") + page.text("thead")
    assert not page.find("#timeline").is_displayed()
    share, own = page.rows()[0]["self share"], page.rows()[0]["self"]

    page.row("walk").click()
    page.click("tr[aria-selected=true] .opens-source")
    assert page.text("#caption").startswith(f"walk in walk: {share} in itself")
    assert page.text("#source-lines .chosen code").strip() == "sum += peek(i);"
    assert page.is_in_view("#source-lines .chosen .number")
    assert any("<b>load</b>" in line for line in page.texts("#source-lines code"))
    assert len(page.texts("#instructions .loop")) == 1
    page.browser.find_element("xpath", "//code[.='ret']").click()
    assert page.text("#source-lines .chosen code") == "}"

    page.box("main").click()
    assert "walk(100000" in page.text("#source-lines .chosen code")
    assert page.text("#source-lines .chosen .calls") >= own


def test_the_source_follows_the_range(page, program):
    record(page, program, "-e", "instructions", "-c", "997")
    page.button("Source").click()
    whole = page.find("#source-lines .chosen .self").get_attribute("title")
    # Up to the middle of the walks, wherever the machine's load has put that.
    script = tally("report", "--format", "script", page.data).stdout
    times, walks = ([float(time) for time in re.findall(rf" ([\d.]+): .*{name}", script)]
                    for name in ("", " walk"))
    page.drag(0.002, ((walks[0] + walks[-1]) / 2 - times[0]) / (times[-1] - times[0]))
    part = page.find("#source-lines .chosen .self").get_attribute("title")
    assert 0 < int(part.split()[0].replace(",", "")) < int(whole.split()[0].replace(",", ""))


def test_data_has_source_lines_that_open(page, program):
    record(page, program, "--mem", "-e", "L1-dcache-load-misses")
    page.button("Data").click()
    assert (page.rows()[0]["data symbol"], page.rows()[0]["line"]) == ("table", "walk.c:5")
    page.press("t s")
    assert "return table[" in page.focused()


def test_source_can_be_left_out(page, program):
    record(page, program, "-e", "instructions")
    assert "sum += peek" in page.path.read_text()
    tally("report", "--no-source", "--html", page.path, page.data)
    assert "sum += peek" not in page.path.read_text()
    page.open()
    assert page.texts("#tabs button") == ["Functions", "Source lines"]


def test_a_diff_is_red_where_it_grew(page, program, tmp_path):
    (tmp_path / "walk.c").write_text(SOURCE.replace("100000", "150000"))
    run("cc", "-O1", "-g", "-o", tmp_path / "walk", tmp_path / "walk.c")
    for name, built in (("a", program), ("b", tmp_path / "walk")):
        tally("record", "--exact", "-g", "-e", "instructions", "-o", tmp_path / name, built)
    (changed, *_) = tally_json("diff", tmp_path / "a", tmp_path / "b")["rows"]

    def excess_of_red():
        colour = page.box("walk").value_of_css_property("background-color")
        red, _, blue = map(int, re.findall(r"\d+", colour)[:3])
        return red - blue

    tally("diff", "--html", page.path, tmp_path / "a", tmp_path / "b")
    page.open()
    top = page.rows()[0]
    assert (top["function"], top["self difference"]) == ("walk", f"+{changed['difference']:,}")
    assert excess_of_red() > 100
    page.click("#event option:last-child")
    assert page.rows()[0] == top and excess_of_red() > 100
    tally("diff", "--html", page.path, tmp_path / "b", tmp_path / "a")
    page.open()
    assert excess_of_red() < -100
