"""What the browser tests share. Importing it skips them where there is no Playwright."""

import asyncio
import shutil
import threading
from contextlib import contextmanager

import pytest

from leadline.experiments.loopback.script import offered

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
def open_page(browser, url, width=1280, height=800, *, may_fail=False):
    """Any console error, dialog or request to another place fails the test. `page.problems` lists them.

    With `may_fail`, a request that fails is no problem.
    """
    page = browser.new_page(base_url=url, viewport={"width": width, "height": height})
    problems = page.problems = []
    page.set_default_timeout(PATIENCE_MS)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda r: r.url.startswith((url, "file:", "data:")) or problems.append(r.url))
    try:
        yield page
    finally:
        page.close()
    assert [text for text in problems if not (may_fail and text.startswith("Failed to load resource"))] == []


def held_at(model, tool):
    """Keep the model from answering with `tool` until the event is set."""
    released = threading.Event()

    async def intercept(request):
        while tool in offered(request) and not released.is_set():
            await asyncio.sleep(0.02)

    model.intercept = intercept
    return released


def ask(page, question):
    page.goto("/research")
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    page.wait_for_url("**/research/*")
    return page.url.rpartition("/")[2]
