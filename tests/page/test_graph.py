"""The flame graph, the search and the address."""

import random

import perf_data as pd
import pytest
from perf_data import Program, Recording

STACKS = pd.USUAL | pd.CALLCHAIN


@pytest.fixture
def app(tmp_path):
    made = Recording(("cycles", "misses"), STACKS)
    program = Program(made, tmp_path, ["main", "parse", "walk", "get", "get_all"])
    program.run(["main", "parse", "get"], period=5000)
    program.run(["main", "walk", "walk", "get"], period=2498)
    program.run(["main", "walk", "get_all"], period=2)
    program.run(["main"], 12, period=125)
    program.run(["main"], period=1000)
    program.run(["main", "parse"], event=1)
    return made


@pytest.fixture
def deep(tmp_path):
    """`needle` is tiny and far down, in two places; `beside` is wide."""
    made = Recording(fields=STACKS)
    chain = [f"level{depth}" for depth in range(90)]
    program = Program(made, tmp_path, [*chain, "needle", "beside", "main"])
    program.run(["main", "beside"], period=5000)
    program.run(["main", *chain], period=4991)
    program.run(["main", *chain[:80], "needle"], period=6)
    program.run(["main", *chain[:50], "needle"], period=3)
    return made


def names(page):
    return [box[0] for box in page.boxes()]


def test_boxes_are_as_wide_as_their_share(page, app):
    page.show(app)
    assert page.boxes() == [
        ("all", 0, 0, 100),
        ("app", 1, 0, 100),
        ("main", 2, 0, 100),
        ("parse", 3, 0, 50),
        ("walk", 3, 50, 25),
        ("get", 4, 0, 50),
        ("walk", 4, 50, 25),
        ("get", 5, 50, 25),
    ]
    page.click("#callers")
    assert page.boxes()[1:4] == [("get", 1, 0, 75), ("main", 1, 75, 25), ("parse", 2, 0, 50)]
    page.click("#event option:last-child")
    assert names(page) == ["all", "parse", "main", "app"]
    assert page.column("function") == ["parse", "main"]


def test_back_reload_and_a_link_restore_the_view(page, app):
    page.show(app)
    whole = page.boxes()
    page.box("walk").click()
    zoomed = page.boxes()
    assert zoomed[2:5] == [("main", 2, 0, 100), ("walk", 3, 0, 100), ("walk", 4, 0, 100)]
    assert "25.00% · 2,500 cycles · 2 samples" in page.text("#details")
    link = page.browser.current_url
    page.click("#event option:last-child")
    page.find("#search").send_keys("par")
    page.back()
    assert page.find("#search").get_attribute("value") == ""
    page.back()
    assert page.boxes() == zoomed
    page.reload()
    assert page.boxes() == zoomed
    page.back()
    assert page.boxes() == whole
    page.open(link.partition("#")[2])
    assert page.boxes() == zoomed
    page.click("#reset")
    assert page.boxes() == whole


def test_any_address_gives_a_page(page, app):
    page.show(app)
    whole = page.boxes()
    keys = "event threads range magnified focus zoom subject pick match tab sort line".split()
    for value in ("%", "-1_1e99", "constructor"):
        page.go_to("&".join(f"{key}={value}" for key in keys))
        assert page.boxes() == whole


@pytest.mark.parametrize("by_search", [False, True])
def test_a_function_is_brought_into_view_with_next_and_previous(page, deep, by_search):
    page.show(deep)
    page.box("beside").click()
    if by_search:
        page.find("#search").send_keys("needle")
    else:
        page.row("needle").click()
    for button, position, share in [("#next", 1, 0.06), ("#next", 2, 0.03), ("#previous", 1, 0.06)]:
        assert page.text("#position") == f"{position} of 2"
        assert page.text(".cursor.match") == "needle" and page.is_in_view(".cursor")
        assert f"{share}%" in page.text("#details")
        page.click(button)
    assert page.text("#position") == "2 of 2"
    page.back()
    assert names(page) == ["all", "app", "main", "beside"]


def test_a_row_stands_for_its_function_alone(page, app):
    page.show(app)
    page.row("get").click()
    assert page.text("#matched") == "get: 74.98%"
    assert page.texts(".match") == ["get", "get"]
    assert len(page.rows()) == 5 and page.find("#search").get_attribute("value") == ""
    page.row("walk").click()
    assert page.text("#matched") == "walk: 25.00%"


def test_callers_are_those_of_the_function_from_the_top(page, deep):
    page.show(deep)
    page.row("needle").click()
    page.click(".cursor")
    page.click("#callers")
    assert page.boxes()[1:3] == [("level79", 1, 0, 67), ("level49", 1, 67, 33)]
    assert page.is_in_view(".cursor") and page.text(".cursor") == "needle"
    page.box("level49").click()
    page.click("#callees")
    assert names(page)[:2] == ["level49", "level50"]
    page.back()
    page.back()
    page.back()
    assert page.is_in_view(".cursor") and page.text("#details").startswith("needle")


def test_a_recursion_counts_once(page, app):
    page.show(app)
    page.box("walk").click()
    page.click("#callers")
    assert page.boxes()[:3] == [("walk", 0, 0, 100), ("walk", 1, 0, 100), ("main", 2, 0, 100)]
    assert "25.00%" in page.text("#details")


@pytest.mark.parametrize(
    "query, verdict, marked, rows, count",
    [
        ("WALK", "Matched: 25.00%", ["walk", "walk"], ["walk"], "1 of 5 rows."),
        ("/^(get|parse)$/", "Matched: 74.98%", ["get", "get", "parse"], ["get", "parse"], "2 of"),
        ("g.t", "Matched: 0.00%", [], [], "0 of 5 rows."),
        ("/(/", "The pattern is malformed", [], ["get", "main", "get_all", "parse", "walk"], "5 r"),
    ],
)
def test_search(page, app, query, verdict, marked, rows, count):
    page.show(app)
    page.find("#search").send_keys(query)
    assert page.text("#matched") == verdict
    assert sorted(page.texts(".match")) == marked
    assert page.column("function") == rows
    assert page.text("#row-count").startswith(count)


def random_stacks(tmp_path, count):
    chance = random.Random(4)
    made = Recording(fields=STACKS)
    functions = [f"f{number}_" for number in range(30)]
    program = Program(made, tmp_path, functions)
    stacks = [(chance.choices(functions, k=chance.randint(1, 9)), 10) for _ in range(count)]
    for stack, period in stacks:
        program.run(stack, period=period)
    return made, stacks


def test_a_search_counts_stacks_that_are_too_small_to_draw(page, tmp_path):
    made, stacks = random_stacks(tmp_path, 2000)
    page.show(made)
    for query in ("f7_", "f1", "3_", "app"):
        page.go_to(f"search={query}")
        matched = sum(period for stack, period in stacks if query in "app " + " ".join(stack))
        assert page.text("#matched") == f"Matched: {matched / 200:.2f}%"


def test_a_folded_tree_keeps_the_totals_of_functions(page, tmp_path):
    made, _ = random_stacks(tmp_path, 2000)
    page.show(made)
    rows = page.rows()
    page.show(made, "--min-percent", "1")
    assert "[rare calls]" in names(page) and "[rare calls]" in page.text("#notes")
    assert page.rows() == rows
    page.go_to("range=0_0.001")
    assert all(share.startswith("≥ ") for share in page.column("total share"))


def test_a_large_page_is_deflated(page, tmp_path):
    made = Recording(fields=STACKS)
    functions = [f"f{number}_{'long' * 400}" for number in range(3000)]
    program = Program(made, tmp_path, functions)
    for number, name in enumerate(functions):
        program.run([name], period=1 + 2999 * (number == 7))
    page.show(made)
    assert page.path.stat().st_size < 300_000
    assert page.rows()[0]["function"] == functions[7] and page.rows()[0]["self share"] == "50.01%"


def test_focus_keeps_the_shares_of_the_whole(page, app):
    page.show(app, "--focus", "walk")
    assert page.boxes()[2] == ("walk", 2, 0, 100)
    assert page.rows()[0]["self share"] == "24.98%"


@pytest.mark.parametrize(
    "name, wide, narrow",
    [
        (
            "std::map<int, std::pair<int, long> >::try_emplace<int>(int&&, std::set<int>)",
            "std::map<…>::try_emplace<…>(int&&, std::set<…>)",
            "try_emplace<…>",
        ),
        ("outer::OutStream<char>::operator<<", "outer::OutStream<…>::operator<<", "operator<<"),
        ("some::space::operator< <int, long>", "some::space::operator< <…>", "operator< <…>"),
        ("some::UniquePointer<T>::operator->", "some::UniquePointer<…>::operator->", "operator->"),
        ("(anonymous namespace)::Walk::next", "(anonymous namespace)::Walk::next", "Walk::next"),
        ("<vec::Vec<T> as ops::Drop>::drop", "<vec::Vec<…> as ops::Drop>::drop", "drop"),
    ],
)
def test_a_box_names_the_method(page, tmp_path, name, wide, narrow):
    made = Recording(fields=STACKS)
    program = Program(made, tmp_path, [name, "main", "other"])
    program.run([name], period=90)
    program.run(["main", name], period=10)
    page.show(made)
    assert page.texts(f'.frame[aria-label="{name}"]') == [wide, narrow]


def test_names_stay_text(page, tmp_path):
    texts = ["</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "<!--"]
    made = Recording((texts[1],), STACKS)
    Program(made, tmp_path, texts, comm=texts[0]).run(texts)
    page.show(made)
    assert names(page) == ["all", texts[0], *texts]
    assert set(page.column("function")) == set(texts)
    assert page.run("return [window.ran, document.images.length]") == [None, 0]


def test_the_keyboard_reaches_everything(page, app):
    page.show(app)
    page.press("Tab Enter")
    assert "get" in page.focused()
    page.press("Down Down Enter")
    assert page.text("#matched") == "get_all: 0.02%"
    page.press("Escape g")
    for keys, name in [("Down Down Down", "parse"), ("Right", "walk"), ("Down Left", "get")]:
        page.press(keys)
        assert page.focused() == name
    page.press("Up Enter")
    assert names(page) == ["all", "app", "main", "parse", "get"] and page.focused() == "parse"
    page.press("Down c")
    assert names(page)[:3] == ["get", "parse", "walk"]
    page.press("Tab Tab Tab Tab")
    assert page.run("return document.activeElement.tagName") == "TR"


def test_partial_and_empty_recordings_say_so(page, app):
    page.show(app.as_file()[:1000], status=1)
    assert page.find("#partial").text.startswith("Partial report: ")
    made = Recording()
    made.comm(1, "idle")
    page.show(made)
    assert page.find("#status").text == "There are no samples to show."
