"""What a person does on the page, by keyboard or by dragging."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

MODULES = Path(__file__).parents[1] / "node_modules"


def tab_to(page, name, role="button", key="Tab"):
    target = page.get_by_role(role, name=name, exact=True)
    expect(target).to_be_visible()
    control = target.element_handle()
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"the keyboard cannot reach {name}")


def press(page, name):
    tab_to(page, name)
    page.keyboard.press("Enter")


def choose(page, button, files):
    page.bring_to_front()
    page.get_by_role("button", name=button, exact=True).focus()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(files)


def drop(page, selector, *paths):
    """As from a file manager, so that folders come as folders. Only Chromium can be told to."""
    (target := page.locator(selector)).scroll_into_view_if_needed()
    box, browser = target.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for event in "dragEnter", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", {"type": event, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def barriers(page, *rules):
    """What axe finds wrong with the page as it is now, by these rules or else by all."""
    if not MODULES.exists():
        pytest.skip("axe is not installed. Run `npm ci`.")
    if not page.evaluate("'axe' in window"):
        page.evaluate((MODULES / "axe-core/axe.min.js").read_text("utf-8"))
    options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": rules} if rules else {})
    found = page.evaluate("options => axe.run(options).then(found => found.violations)", options)
    return [(one["id"], [node["target"] for node in one["nodes"][:3]]) for one in found]
