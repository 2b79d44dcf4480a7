"""The page of a million samples: its size, and how soon Chromium shows the result of a click."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator

from harness import TALLY, Figure, cost_of
from report.figures import MILLION, record
from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

CLICKS = Path(__file__).with_name("clicks.js").read_text()
ROUNDS = 3


def open_chromium(profile: Path) -> Any:
    options: Any = Options()
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-quic", "--disable-sync"]
    flags += ["--window-size=1400,1000", f"--user-data-dir={profile}"]
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return WebDriver(service=Service(shutil.which("chromedriver") or ""), options=options)


def click_times(browser: Any, page: Path) -> tuple[float, list[tuple[str, float]]]:
    """The seconds that the page takes to open, and the milliseconds of each click after that."""
    browser.get("about:blank")
    start = time.perf_counter()
    browser.get(page.as_uri())
    while browser.execute_script("return document.getElementById('main').hidden"):
        time.sleep(0.05)
    opening = time.perf_counter() - start
    times = browser.execute_async_script(CLICKS)
    assert not isinstance(times, str), times
    return opening, times


def page_figures(browser: Any, name: str, recording: Path) -> Iterator[Figure]:
    page = recording.with_suffix(".html")
    writing = cost_of([TALLY, "report", "--html", page, recording]).cpu
    openings, rounds = zip(*(click_times(browser, page) for _ in range(ROUNDS)))
    detail = f"written in {writing:.1f} s, opens in {statistics.median(openings):.1f} s"
    yield Figure(f"{name}, size in MB", page.stat().st_size / 1e6, 10, detail)
    clicks = sorted((statistics.median(ms for _, ms in own), own[0][0]) for own in zip(*rounds))
    detail = f"{clicks[-1][1]}; the median of {len(clicks)} is {clicks[len(clicks) // 2][0]:.0f} ms"
    yield Figure(f"{name}, slowest click in ms", clicks[-1][0], 100, detail)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        browser = open_chromium(Path(folder, "profile"))
        try:
            for name, paths in (("20,000 call paths", 20_000), ("a million paths", MILLION)):
                yield from page_figures(browser, name, record(Path(folder, "data"), MILLION, paths))
        finally:
            browser.quit()
