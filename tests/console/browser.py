"""The console as a person sees it."""

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 800}
PATIENCE_MS = 20_000
# A page refreshes at once when it comes into view, which saves waiting for its timer.
HURRY = "setInterval(() => document.dispatchEvent(new Event('visibilitychange')), 600)"

expect.set_options(timeout=PATIENCE_MS)


class Browser:
    def __init__(self, chromium, calls):
        self.faults = []
        self._chromium = chromium
        self._calls = calls

    async def new_page(self, viewport=DESKTOP, hurried=True, **options):
        """With cookies of its own, and not signed in. `page.goto` takes a path."""
        url = self._calls.facts["url"]
        context = await self._chromium.new_context(base_url=url, viewport=viewport, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: self.faults.append(str(error.error)))
        context.on("console", self._heard)
        context.on("request", lambda asked: url in asked.url or self.faults.append(asked.url))
        if hurried:
            await context.add_init_script(HURRY)
        return await context.new_page()

    async def page_for(self, who, path=None, **options):
        """Signed in by a one-time link, as one of the demo's people."""
        page = await self.new_page(**options)
        await page.goto((await self._calls.call(who, "POST", "/v1/console-links")).body["path"])
        if path:
            await page.goto(path)
        return page

    def _heard(self, message):
        # Chromium also reports here each refusal that a test has asked for.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)


async def assert_usable(page):
    """No serious finding by axe, and nothing wider than the window."""
    options = {"resultTypes": ["violations"], "preload": False}
    found = (await Axe().run(page, options=options)).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
