"""Uses the page of `tally report --html` as a person would, and reads what it then shows."""

import pytest
from browser import chromium
from command import tally

CSS = "css selector"
KEYS = {"Tab": 4, "Enter": 7, "Escape": 12, "Left": 18, "Up": 19, "Right": 20, "Down": 21}
# The first frame may change a width, after which the boxes are made anew.
SETTLE = """
    const done = arguments[0];
    const wait = () => document.getElementById("status").textContent.startsWith("Reading")
        ? setTimeout(wait, 10) : requestAnimationFrame(() => setTimeout(done));
    wait();"""


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder
        self.data, self.path = folder / "data", folder / "page.html"

    def show(self, recording, *words, status=0):
        """Of a made-up recording, or its bytes."""
        self.data.write_bytes(recording if isinstance(recording, bytes) else recording.as_file())
        arguments = ["--symfs", self.folder, "--html", self.path, *words, self.data]
        tally("report", *arguments, status=status)
        self.open()

    def open(self, state=""):
        self.browser.get("about:blank")
        self.browser.get(f"{self.path.as_uri()}#{state}" if state else self.path.as_uri())
        self.browser.execute_async_script(SETTLE)

    def reload(self):
        self.browser.refresh()
        self.browser.execute_async_script(SETTLE)

    def go_to(self, state):
        """As if the address were edited."""
        script = """addEventListener("popstate", () => arguments[1](), { once: true });
                    location.hash = arguments[0];"""
        self.browser.execute_async_script(script, state)

    def back(self):
        script = """addEventListener("popstate", () => arguments[0](), { once: true });
                    history.back();"""
        self.browser.execute_async_script(script)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element(CSS, selector)

    def click(self, selector):
        self.find(selector).click()

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def text(self, selector):
        return self.texts(selector)[0]

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def press(self, keys):
        """Letters and the names of keys, with spaces between them."""
        codes = [chr(0xE000 + KEYS[key]) if key in KEYS else key for key in keys.split()]
        self.actions().send_keys(*codes).perform()

    def focused(self):
        return self.run("const e = document.activeElement; return e.ariaLabel ?? e.textContent")

    def box(self, name):
        return self.find(f'.frame[aria-label="{name}"]')

    def boxes(self):
        """Each box's name, row, and left edge and width in percent, as they are laid out."""
        boxes = self.run("""
            const all = document.getElementById("graph").getBoundingClientRect();
            return [...document.querySelectorAll(".frame")].map(frame => {
                const own = frame.getBoundingClientRect();
                const sizes = [own.left - all.left, own.width].map(size => 100 * size / all.width);
                const row = Math.round((own.top - all.top) / (own.height + 1));
                return [frame.ariaLabel, row, ...sizes.map(Math.round)];
            });""")
        return sorted(map(tuple, boxes), key=lambda box: (box[1], box[2]))

    def is_in_view(self, selector):
        """Whether its middle can be seen, without any scrolling."""
        return self.run(
            """const e = document.querySelector(arguments[0]), r = e.getBoundingClientRect();
               return e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2))
                   && r.right <= innerWidth;""",
            selector,
        )

    def rows(self):
        """The rows that are drawn, each as the texts of its cells by their headings."""
        return self.run("""return [...document.querySelectorAll("tbody tr")].map(row =>
            Object.fromEntries([...row.cells].map(td => [td.dataset.name, td.textContent])))""")

    def column(self, name):
        return [row[name] for row in self.rows()]

    def row(self, name):
        return self.find(f'td.name[title="{name}"]')

    def button(self, title):
        return self.browser.find_element("xpath", f"//button[normalize-space()='{title}']")

    def drag(self, start, end):
        """In the timeline, between two parts of its width."""
        plot = self.find("#plot")
        width = plot.size["width"]
        moves = self.actions().move_to_element_with_offset(plot, round((start - 0.5) * width), 0)
        moves.click_and_hold().move_by_offset(round((end - start) * width), 0).release().perform()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """The page must neither fetch anything nor complain."""
    made = Page(browser, tmp_path)
    made.resize(1280, 900)
    yield made
    assert made.run("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
