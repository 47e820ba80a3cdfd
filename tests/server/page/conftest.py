import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=found, args=FLAGS) as launched:
        yield launched


@pytest.fixture(scope="module")
def window(browser):
    """Opening one takes longer than most tests."""
    (context := browser.new_context(viewport=PHONE)).new_page()
    return context


@pytest.fixture
def visit(window, serve):
    """Phone-sized tabs that must break no rule of their CSP, ask no other host, and never scroll sideways.

    Each has its server's client as `server`. Given a tab in place of a bank, it opens another beside it. With
    `clock`, the test can turn the page's clock.
    """
    tabs, faults = [], []

    def go(where, at="", clock=False, **options):
        if where in tabs:
            server, context = where.server, where.context
        else:
            context = window.browser.new_context(viewport=PHONE) if clock else window
            server = serve(where, **options)
        tabs.append(page := context.new_page())
        page.server, own = server, str(server.base_url)
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("filechooser", lambda _: None)  # Listening takes effect late, and a key press could come first.
        page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
        page.on("request", lambda sent: own in sent.url or faults.append(sent.url))
        if clock:
            page.clock.install()
        if where not in tabs:  # An earlier test may have had this port.
            context.new_cdp_session(page).send(
                "Storage.clearDataForOrigin", {"origin": own, "storageTypes": "indexeddb"}
            )
        page.goto(f"{own}/{at}")
        return page

    yield go
    widths = {page.evaluate("document.documentElement.scrollWidth") for page in tabs}
    for page in tabs:
        (page if page.context is window else page.context).close()
    assert (faults, [width for width in widths if width > PHONE["width"]]) == ([], [])
