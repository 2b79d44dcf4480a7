"""The tables, and the timeline that chooses what they show."""

import random

import ibs_data as ibs
import perf_data as pd
import pytest
from command import tally_json
from ibs_data import IbsRecording
from perf_data import Program, Recording

MS = 10**6
START = 2 * 10**9
FUNCTIONS = ["early", "late", "steady"]


@pytest.fixture
def phases(tmp_path):
    """Thread 1 is in `early` for 50 ms and then in `late`; thread 2 is in `steady` throughout."""
    made = Recording(("cycles", "misses"), pd.USUAL | pd.CALLCHAIN)
    program = Program(made, tmp_path, ["main", *FUNCTIONS])
    made.fork(1, 1, tid=2)
    made.comm(1, "helper", tid=2)
    for tick in range(100):
        time = START + tick * MS
        program.run(["main", FUNCTIONS[tick >= 50]], time=time, period=30)
        program.run(["main", "steady"], time=time, tid=2, period=10)
        program.run(["main", FUNCTIONS[tick % 3]], time=time, event=1)
    return made


def shares(page):
    return {row["function"]: row["self share"] for row in page.rows() if row["self"] != "0"}


def test_a_dragged_range_chooses_the_samples(page, phases):
    page.show(phases)
    assert page.texts("#thread-names button") == ["All 2 threads", "app 175%", "helper 225%"]
    page.drag(0.9, 0.6)
    assert shares(page) == {"late": "75.00%", "steady": "25.00%"}
    assert [box[0] for box in page.boxes()][-2:] == ["late", "steady"]
    assert "Shares are of 1,200 cycles from 59." in page.text("#caption")
    assert page.texts("#event option") == ["cycles: 60 samples", "misses: 30 samples"]
    page.drag(0.6, 0.298)
    assert shares(page) == {"late": "50.00%", "early": "25.00%", "steady": "25.00%"}
    page.back()
    assert "early" not in shares(page)
    page.click("#magnify")
    assert page.texts("#axis span")[0] == "60 ms"
    page.click("#clear-range")
    assert shares(page)["early"] == "37.50%"


def test_slices_grow_with_the_recording(page, tmp_path):
    """Over five minutes they double ten times, while the samples arrive."""
    chance = random.Random(2)
    made = Recording()
    program = Program(made, tmp_path, FUNCTIONS)
    times = [0, *sorted(chance.randrange(300_000 * MS) for _ in range(3000))]
    samples = [(time, chance.choice(FUNCTIONS), chance.randrange(1, 99)) for time in times]
    for time, name, period in samples:
        program.run([name], time=START + time, period=period)
    page.show(made)
    for start, end in ((0, 4), (32, 96), (256, 320)):
        page.go_to(f"range={start}_{end}&sort=Functions:function")
        inside = [sample for sample in samples if start <= sample[0] / 1e9 < end]
        sums = [sum(period for _, own, period in inside if own == name) for name in FUNCTIONS]
        assert page.column("self") == [f"{amount:,}" for amount in sums]


def test_the_bar_below_the_graph_shares_the_height(page, phases):
    page.show(phases)
    before = page.find("#table-view").size["height"]
    page.actions().drag_and_drop_by_offset(page.find("#splitter"), 0, 200).perform()
    assert page.find("#table-view").size["height"] == pytest.approx(before - 200, abs=2)


def test_a_range_without_samples_is_empty(page, phases):
    page.show(phases)
    page.go_to("range=0.0102_0.0108&search=late")
    assert page.boxes() == [("all", 0, 0, 100)] and page.text("#row-count") == "0 rows."
    assert "NaN" not in page.find("main").text


def test_threads_and_ranges_are_chosen_by_keys_too(page, phases):
    page.show(phases)
    page.click("#thread-names button:last-child")
    assert shares(page) == {"steady": "100.00%"} and "in thread 2" in page.text("#caption")
    page.press("Up Enter Tab Right")
    assert shares(page) == {"early": "100.00%"} and "300 cycles" in page.text("#caption")
    page.press("Right " * 20)
    assert shares(page) == {"late": "100.00%"}
    page.press("Escape")
    assert len(shares(page)) == 3


def test_the_lanes_show_when_a_marked_function_ran(page, phases):
    page.show(phases)
    colours = """const canvas = document.querySelector("#plot canvas");
        const copy = new OffscreenCanvas(canvas.width, canvas.height)
            .getContext("2d", { willReadFrequently: true });
        copy.drawImage(canvas, 0, 0);
        return [0.25, 0.75].map(x => copy.getImageData(x * canvas.width, 34, 1, 1).data.join());"""
    before = page.run(colours)
    page.row("late").click()
    after = page.run(colours)
    assert before[0] == before[1] == after[0] != after[1]


def test_a_range_cuts_a_wait(page, tmp_path):
    made = Recording(("cpu-clock", "off-cpu"), pd.USUAL | pd.CALLCHAIN)
    made.attr = lambda index: (b"\1" + Recording.attr(made, index)[1:])
    program = Program(made, tmp_path, ["work", "sleep"])
    for tick in range(20):
        program.run(["work"], time=START + tick * MS, period=MS)
    program.run(["sleep"], time=START + 100 * MS - 1, period=80 * MS, event=1)
    page.show(made)
    assert shares(page) == {"sleep": "80.00%", "work": "20.00%"}
    assert "80 ms of it waiting" in page.text("#details")
    page.go_to("range=0.01_0.05")
    assert shares(page) == {"sleep": "75.00%", "work": "25.00%"}
    page.go_to("range=0.03_0.04&event=off-cpu")
    assert page.column("self") == ["10 ms"]


def test_without_times_there_is_no_timeline(page, tmp_path):
    made = Recording(fields=pd.USUAL & ~pd.TIME)
    Program(made, tmp_path, "f").run("f", 3)
    page.show(made)
    assert not page.find("#timeline").is_displayed() and shares(page) == {"f": "100.00%"}


def test_the_order_stays_when_the_event_or_the_search_changes(page, phases):
    page.show(phases)
    page.button("total").click()
    assert page.column("total") == ["4,000", "1,500", "1,500", "1,000"]
    page.button("function").click()
    page.button("function").click()
    page.click("#event option:last-child")
    assert page.column("function") == ["steady", "main", "late", "early"]
    assert "Shares are of 100 misses" in page.text("#caption")
    page.find("#search").send_keys("/y$/")
    assert page.column("function") == ["steady", "early"]


def test_a_name_can_be_selected_and_is_copied_whole(page, tmp_path):
    name = "std::vector<unsigned long long, std::allocator<unsigned long long> >::push_back"
    made = Recording()
    Program(made, tmp_path, [name]).run([name])
    page.show(made)
    cell = page.row(name)
    moves = page.actions().move_to_element_with_offset(cell, 11 - cell.size["width"] // 2, 0)
    moves.click_and_hold().move_by_offset(300, 0).release().perform()
    assert page.run("return getSelection().toString()") == name
    assert "#" not in page.browser.current_url


def test_long_tables_grow_as_they_are_scrolled(page, tmp_path):
    made = Recording()
    names = [f"f{number}" for number in range(150)]
    program = Program(made, tmp_path, names)
    for number, name in enumerate(names):
        program.run([name], period=1000 - number)
    page.show(made)
    assert page.text("#row-count") == "150 rows." and len(page.rows()) < 100
    scroll = """const view = document.getElementById("table-view");
        view.addEventListener("scroll", () => arguments[0](), { once: true });
        view.scrollTop = 1e6;"""
    while len(page.rows()) < 150:
        page.browser.execute_async_script(scroll)
    assert page.column("function") == names


@pytest.fixture
def ops(tmp_path):
    """Random ops and fetches of two threads, over 60 ms."""
    chance = random.Random(7)
    made = IbsRecording()
    code = Program(made, tmp_path, FUNCTIONS)
    kinds = [ibs.LOAD, ibs.STORE, ibs.LOAD | ibs.MISS, ibs.LOAD | ibs.MISS | ibs.L2_MISS]
    for tick in range(600):
        sample = {"time": START + tick * MS // 10, "tid": chance.choice([1, 2])}
        ip = code[chance.choice(FUNCTIONS)]
        address, cycles = 0x9000 + 64 * chance.randrange(8), chance.randrange(1, 900)
        source = ibs.DRAM | ibs.REMOTE * chance.randrange(2)
        made.access(chance.choice(kinds), address, cycles, ip=ip, data2=source, **sample)
        made.op(ip, ibs.BRANCH | ibs.TAKEN | ibs.MISPREDICTED * (tick % 7 < 2), target=ip, **sample)
        made.fetch(ip, ibs.COMPLETED | ibs.TRANSLATED, latency=cycles, **sample)
    return made


def assert_same_rows(shown, rows):
    """In every cell that both have, to the digits that are shown."""
    assert len(shown) == len(rows) > 0
    names = {"function": "symbol", "to function": "to_symbol"}
    compared = 0
    for texts, row in zip(shown, rows):
        for heading, text in texts.items():
            value = row.get(names.get(heading, heading.replace(" ", "_")), ...)
            if heading == "threads" and text == "–":  # it does not add up over a range
                continue
            if isinstance(value, (int, float)):
                number = float(text.replace("<0.01", "0").rstrip("%").replace(",", ""))
                rounding = 0.005 * (value % 1 > 0)
                assert number == pytest.approx(value, abs=rounding, rel=rounding), heading
                compared += 1
            elif value is None:
                assert text in ("–", "[unknown]"), heading
            elif value is not ...:
                assert text == value
    assert compared >= 2 * len(rows)


TABS = {
    "Ops": ("ops", ["--ibs-view", "ops"]),
    "Costliest loads": ("loads", ["--ibs-view", "loads"]),
    "Costliest data": ("data", ["--ibs-view", "data"]),
    "Where loads were answered": ("sources", ["--ibs-view", "sources"]),
    "Latency of load misses": ("latency", ["--ibs-view", "latency"]),
    "Costliest cache lines": ("lines", ["--ibs-view", "lines"]),
    "Branches": ("rows", ["--branches"]),
    "Memory levels": ("rows", ["--mem", "--by", "event,access,level"]),
    "Latency": ("rows", ["--mem", "--by", "event,latency"]),
}


@pytest.mark.parametrize(
    "state, filters",
    [("", []), ("range=0.01_0.03&threads=2", ["--time", "0.01-0.03", "--tid", "2"])],
)
def test_every_table_agrees_with_a_report_of_the_same_samples(page, ops, state, filters):
    page.show(ops)
    for title, (name, words) in TABS.items():
        page.go_to(f"tab={title}&{state}")
        chosen = ["--symfs", page.folder, "-e", "ibs_op//", *filters, *words, page.data]
        rows = tally_json("report", *chosen)[name]
        assert_same_rows(page.rows(), rows)
        assert page.text("#row-count").startswith(f"{len(rows)} row")
    page.go_to(f"tab=Derived events&{state}")
    totals = tally_json("report", "--ibs", *filters, page.data)["rows"]
    values = {row["name"]: "–" if row["value"] is None else f"{row['value']:,}" for row in totals}
    assert {"0", "–"} < set(page.column("value"))
    assert page.column("value") == [values[name] for name in page.column("name")]


def test_a_search_for_a_function_narrows_tables_without_functions(page, ops):
    page.show(ops)
    page.go_to("tab=Where loads were answered&search=late")
    words = ["--symfs", page.folder, "--symbol", "late", "--ibs-view", "sources", page.data]
    rows = tally_json("report", *words)["sources"]
    assert page.column("p99") == [str(row["p99"] or "–") for row in rows]
    assert page.column("loads") == [str(row["loads"]) for row in rows]


def test_the_tabs_follow_the_event(page, ops):
    page.show(ops, "--ibs")
    assert page.text("#tabs [aria-selected=true]") == "Ops"
    assert "Share is of 1,200 samples." in page.text("#caption")
    page.button("Costliest loads").click()
    assert "cycles waited" in page.text("#caption")
    assert "Fetches" not in page.texts("#tabs button")
    page.click("#event option:last-child")
    assert page.texts("#tabs button") == [
        "Functions",
        "Fetches",
        "Latency of fetches",
        "Instruction TLB reach",
        "Derived events",
    ]
    page.button("Derived events").click()
    assert all(name.startswith("IBS_FETCH") for name in page.column("name"))


def test_rows_that_are_left_out_still_count(page, ops):
    page.show(ops, "--limit", "1")
    page.button("Ops").click()
    (share,) = page.column("share")
    rest = 100 - float(share[:-1])
    assert f"{rest:.2f}% is in rows that are not listed" in page.text("#caption")


def test_a_narrow_window_shows_name_and_share_together(page, ops):
    page.resize(420, 800)
    page.show(ops)
    for title in page.texts("#tabs button"):
        page.go_to(f"tab={title}")
        assert page.is_in_view("td:first-child") and page.is_in_view("td.name"), title
        assert page.run("return document.documentElement.scrollWidth") <= 420
