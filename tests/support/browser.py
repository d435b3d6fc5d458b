"""A real Chromium. Importing this skips the test module where Playwright is missing."""

import shutil
from contextlib import contextmanager

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect

QUIET = "gpu quic background-networking component-update sync"
PATIENCE_MS = 60_000


@contextmanager
def launch_browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield driver.chromium.launch(executable_path=program, args=flags)


@contextmanager
def open_page(browser, url, width=1280, height=800):
    """Any console error, dialog or request to another place fails the test. `page.problems` lists them."""
    page = browser.new_page(base_url=url, viewport={"width": width, "height": height})
    problems = page.problems = []
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda r: r.url.startswith((url, "file:", "data:")) or problems.append(r.url))
    yield page
    page.close()
    assert problems == []
