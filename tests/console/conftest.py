import os
import shutil

import pytest
from playwright.async_api import async_playwright

from tests.console.browser import Browser

CHROMIUM = os.environ.get("PEHRA_TEST_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
async def browser(calls):
    """Real Chromium. The test fails if any page had a script error, broke its CSP or asked another host."""
    if CHROMIUM is None:
        pytest.skip(
            "NO BROWSER, so the console was not tested in one. Install chromium, or set PEHRA_TEST_CHROMIUM."
        )
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        browser = Browser(chromium, calls)
        yield browser
        await chromium.close()
    assert browser.faults == []
