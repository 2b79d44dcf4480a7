"""The page of tally merge, in a real browser."""

import pytest
from browser import chromium
from command import tally
from results import reading, save

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


def open_job(browser, folder, ranks, slow, missing):
    for rank in set(range(ranks)) - {missing}:
        ticks = reading("ticks", 3000 if rank == slow else 1000)
        regions = {HOSTILE: [reading("ticks", 7)], "solve": [ticks, reading("ns", 2500, unit="ns")]}
        save(folder / f"{rank}.json", regions=regions, rank=rank, ranks=ranks, host=f"n{rank}")
    tally("merge", "-o", folder / "page.html", folder, status=1)
    browser.get((folder / "page.html").as_uri())


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def test_the_slow_rank_stands_out(browser, tmp_path):
    open_job(browser, tmp_path, 6, slow=4, missing=1)
    assert find(browser, "#problems")[0].text == "Missing ranks: 1"
    hostile, solve = find(browser, "#rows tr")
    assert hostile.get_attribute("textContent").startswith(HOSTILE) and not find(browser, "img")
    assert solve.text.split() == "solve 7,000 1,000 1,400 3,000 114.3% 4".split()
    cells = find(solve, ".cell")
    assert [cell.get_attribute("data-rank") for cell in cells] == ["0", "2", "3", "4", "5"]
    colours = [cell.value_of_css_property("background-color") for cell in cells]
    assert colours.count(colours[3]) == 1 and colours.count(colours[0]) == 4
    cells[3].click()
    assert find(browser, "#details")[0].text == "solve, rank 4 on n4: 3,000, 114.3% above the mean"

    find(browser, "#order option[value=imbalance]")[0].click()
    assert find(browser, "#rows td")[0].text == "solve"
    find(browser, "#event option")[1].click()
    assert "2.5 µs" in find(browser, "#rows")[0].text
    assert browser.get_log("browser") == []


def test_one_slow_rank_among_many_is_not_averaged_away(browser, tmp_path):
    open_job(browser, tmp_path, 700, slow=500, missing=3)
    assert len(find(browser, "#rows tr:last-child .cell")) == 234
    assert len(find(browser, "#rows tr:last-child .cell[data-rank='500']")) == 1
