"""Debian's Chromium, headless, for tests of the pages that tally writes."""

import contextlib
import os

from machine import need_module, need_program

QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium(profile, width=1280, height=900):
    """A Selenium driver with its profile in that folder. Skips where there is no Chromium."""
    webdriver = need_module("selenium.webdriver", "python3-selenium")
    program, driver = need_program("chromium"), need_program("chromedriver", "chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in [*QUIET, f"--user-data-dir={profile}", f"--window-size={width},{height}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)
    try:
        yield browser
    finally:
        browser.quit()
