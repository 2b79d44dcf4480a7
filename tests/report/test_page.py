"""The HTML page, in Chromium."""

import random

import perf_data as pd
import pytest
from browser import chromium
from command import tally
from perf_data import Program, Recording

CSS = "css selector"
STACKS = pd.USUAL | pd.CALLCHAIN


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a recording's page, which must neither fetch anything nor complain."""

    def open_page(data, status=0):
        (tmp_path / "data").write_bytes(data)
        page = tmp_path / "page.html"
        tally("report", "--symfs", tmp_path, "--html", page, tmp_path / "data", status=status)
        browser.get(page.as_uri())

    yield open_page
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


@pytest.fixture
def app(tmp_path):
    made = Recording(("cycles", "misses"), STACKS)
    program = Program(made, tmp_path, ["main", "parse", "walk", "get", "tiny"])
    program.run(["main", "parse", "get"], period=5000)
    program.run(["main", "walk", "walk", "get"], period=2498)
    program.run(["main", "walk", "tiny"], period=2)
    program.run(["main"], 12, period=125)
    program.run(["main"], period=1000)
    program.run(["main", "parse"], event=1)
    return made.as_file()


def find(browser, selector):
    return browser.find_element(CSS, selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def frames(browser):
    """Each frame's name, row, and left edge and width in percent, as they are laid out."""
    return browser.execute_script("""
        const all = document.getElementById("graph").getBoundingClientRect();
        return [...document.querySelectorAll(".frame")].map(frame => {
            const own = frame.getBoundingClientRect();
            const sizes = [own.left - all.left, own.width].map(size => 100 * size / all.width);
            return [frame.title, (own.top - all.top) / 20, ...sizes.map(Math.round)];
        });""")


def test_frames_are_as_wide_as_their_share(browser, show, app):
    show(app)
    assert frames(browser) == [
        ["all", 0, 0, 100],
        ["app", 1, 0, 100],
        ["main", 2, 0, 100],
        ["parse", 3, 0, 50],
        ["get", 4, 0, 50],
        ["walk", 3, 50, 25],
        ["walk", 4, 50, 25],
        ["get", 5, 50, 25],
    ]
    find(browser, "#callers").click()
    assert frames(browser)[2:4] == [["get", 2, 0, 75], ["parse", 3, 0, 50]]
    find(browser, "#event option:last-child").click()
    assert [frame[0] for frame in frames(browser)] == ["all", "app", "parse", "main"]
    assert texts(browser, "td:last-child") == ["parse", "main"]


def test_zoom(browser, show, app):
    show(app)
    before = frames(browser)
    find(browser, ".frame[title=walk]").click()
    assert frames(browser)[2:5] == [["main", 2, 0, 100], ["walk", 3, 0, 100], ["walk", 4, 0, 100]]
    assert "parse" not in texts(browser, ".frame")
    assert "walk in [JIT] tid 1: 25.00%, 2 samples" in find(browser, "#details").text
    find(browser, "#reset").click()
    assert frames(browser) == before


@pytest.mark.parametrize(
    "query, verdict, marked, rows",
    [
        ("WALK", "Matched: 25.00%", ["walk", "walk"], ["walk"]),
        ("/^(get|parse)$/", "Matched: 74.98%", ["parse", "get", "get"], ["get", "parse"]),
        ("tiny", "Matched: 0.02%", [], ["tiny"]),
        ("/(/", "The pattern is malformed", [], ["get", "main", "tiny", "parse", "walk"]),
    ],
)
def test_search(browser, show, app, query, verdict, marked, rows):
    show(app)
    find(browser, "#search").send_keys(query)
    assert find(browser, "#matched").text == verdict
    assert texts(browser, ".match") == marked
    assert texts(browser, "td:last-child") == rows


def test_a_search_counts_stacks_that_are_too_small_to_draw(browser, show, tmp_path):
    chance = random.Random(4)
    made = Recording(("cycles", "misses"), STACKS)
    names = [f"f{number}_" for number in range(40)]
    program = Program(made, tmp_path, names)
    stacks = [(chance.choices(names, k=chance.randint(1, 9)), 10) for _ in range(3000)]
    stacks.append((names[:1], 100000))
    for stack, period in stacks:
        program.run(stack, period=period)
    program.run(names, event=1)
    show(made.as_file())
    for query in ("f7_", "f1", "3_", "app"):
        find(browser, "#search").clear()
        find(browser, "#search").send_keys(query)
        matched = sum(period for stack, period in stacks if query in "app " + " ".join(stack))
        assert find(browser, "#matched").text == f"Matched: {matched / 1300:.2f}%"


def test_the_table_sorts_numbers_and_names(browser, show, app):
    show(app)
    find(browser, "th:nth-child(4)").click()
    assert texts(browser, "td:nth-child(4)") == ["13", "2", "1", "0", "0"]
    find(browser, "th:last-child").click()
    assert texts(browser, "td:last-child") == ["get", "main", "parse", "tiny", "walk"]
    find(browser, "th:last-child").click()
    assert texts(browser, "td:last-child") == ["walk", "tiny", "parse", "main", "get"]


def test_names_stay_text(browser, show, tmp_path):
    names = ["</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "<!--"]
    made = Recording((names[1],), STACKS)
    Program(made, tmp_path, names, comm=names[0]).run(names)
    show(made.as_file())
    assert texts(browser, ".frame") == ["all", names[0], *names]
    assert set(texts(browser, "td:last-child")) == set(names)
    assert browser.execute_script("return [window.ran, document.images.length]") == [None, 0]


def test_branches_and_memory_get_tabs(browser, show, tmp_path):
    made = Recording(fields=pd.USUAL | pd.BRANCH_STACK | pd.WEIGHT)
    program = Program(made, tmp_path, "fg")
    program.run("f", branches=[(program["f"], program["g"])], latency=70)
    show(made.as_file())
    assert texts(browser, "#tabs button") == ["Functions", "Branches", "Latency"]
    find(browser, "#tabs button:last-child").click()
    assert texts(browser, "td") == ["64", "100.00%", "1", "70", "70", ""]


def test_partial_and_empty_recordings_say_so(browser, show, app):
    show(app[:1000], status=1)
    assert find(browser, "#partial").text.startswith("Partial report: ")
    made = Recording()
    made.comm(1, "idle")
    show(made.as_file())
    assert find(browser, "main").text == "There are no samples to show."
