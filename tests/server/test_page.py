import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from expertgate import Bank, drawings

STORED = Path(__file__).parents[1] / "stored/format-1-restore"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TASK, CLASS = "<script>alert(1)</script>", '<img src="x" onerror="alert(1)">'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=found, args=FLAGS) as launched:
        yield launched


@pytest.fixture
def visit(browser, serve):
    """A phone-sized page that must break no rule of its CSP, ask no other host, and never scroll sideways."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("filechooser", lambda _: None)  # Listening takes effect late, and a key press could come first.
    page.on("console", lambda message: "status of 4" in message.text or faults.append(message.text))

    def go(path, at="", **options):
        own = str(serve(path, **options).base_url)
        page.on("request", lambda sent: own in sent.url or sent.url.startswith("data:") or faults.append(sent.url))
        page.goto(f"{own}/{at}")
        return page

    yield go
    width = page.evaluate("document.documentElement.scrollWidth")
    page.close()
    assert (faults, width) == ([], 360)


def tab_to(page, name):
    target = page.get_by_role("button", name=name, exact=True)
    expect(target).to_be_visible()
    for _ in range(20):
        if target.evaluate("button => button === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {name}")


def choose(page, button, files):
    tab_to(page, button)
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(files)


def drop(page, selector, *paths):
    """As from a file manager, so that folders come as folders."""
    (target := page.locator(selector)).scroll_into_view_if_needed()
    box, browser = target.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for event in "dragEnter", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", {"type": event, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def test_asking_with_a_token(visit, bank, star, night, tmp_path):
    page = visit(bank.path, token="secret")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not this server's token")).to_be_visible()
    page.keyboard.type("secret\n")
    expect(page.locator("#tasks h3")).to_have_text(["shapes", "digits", "fabrics"])
    expect(page.locator("#tasks > li").first.locator("li")).to_have_text(["circle", "star", "triangle"])
    expect(page.locator("#teach")).to_be_hidden()
    expect(page.get_by_role("button", name="Forget")).to_have_count(0)

    (tmp_path / "notes.txt").write_text("notes")
    choose(page, "Choose files", [shutil.copy(star, tmp_path / "a.png"), shutil.copy(night, tmp_path / "b.png")])
    expect(page.locator("#summary")).to_have_text("1 answered, 1 unknown.")
    expect(page.locator(".card h3")).to_contain_text([bank.predict(star).label, "unknown"])
    expect(page.locator(".answered .gates li")).to_contain_text(["shapes100%", "0%", "0%"])
    drop(page, "#ask .drop", tmp_path / "notes.txt")
    expect(page.locator(".card").first).to_contain_text("not a picture")

    page.get_by_label("Expert").select_option("digits")
    drop(page, "header", night)
    expect(page.locator(".card").first.locator(".chosen")).to_have_text("digits")
    bank.forget("fabrics")
    expect(page.locator("#tasks h3")).to_have_text(["shapes", "digits"])


def test_teaching_and_forgetting_names_that_hold_html(visit, pause, tmp_path, night):
    folder = drawings.save("landscapes", tmp_path / "views", per_class=20)
    (folder / "night").rename(folder / CLASS)
    (folder / "day" / "<b>notes.txt").write_text("notes")
    page = visit(tmp_path / "new", learning=True, opener=pause.learning)
    page.get_by_label("Light encoder").check()
    drop(page, "#teach .drop", folder)
    expect(page.get_by_label("Name")).to_have_value("views")
    page.get_by_label("Name").fill(TASK)
    page.keyboard.press("Enter")
    expect(page.locator("#stage")).to_have_text(f"{TASK}: encoding, 78%")
    page.reload()
    expect(page.locator("#stage")).to_have_text(f"{TASK}: encoding, 78%")
    pause.go.set()
    expect(page.locator("#outcome")).to_contain_text(f"Learned “{TASK}”. 40 pictures")
    expect(page.locator("#outcome li")).to_contain_text("day/<b>notes.txt: not a picture")
    expect(page.locator("#tasks .chips li")).to_have_text([CLASS, "day"])
    choose(page, "Choose files", night)
    expect(page.locator(".card h3")).to_contain_text(CLASS)

    choose(page, "Choose a folder", folder)
    page.get_by_label("Name").fill(TASK)
    page.get_by_label("The bank has this task").select_option("add")
    page.get_by_label("Name").press("Enter")
    expect(page.locator("#tasks")).to_contain_text("80 pictures")

    for last in "Keep it", "Forget it":
        tab_to(page, f"Forget {TASK}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(f"Forget “{TASK}”?")
        tab_to(page, last)
        page.keyboard.press("Enter")
    expect(page.locator("#forgotten")).to_have_text(f"Forgot “{TASK}”.")
    expect(page.get_by_text("The bank has no tasks yet")).to_be_visible()


def test_a_cascade_takes_only_tasks_that_were_named(visit, tmp_path):
    stored, bank = Bank(STORED), Bank(tmp_path / "new")
    stored.copy("grayscale", to=bank.path)
    page = visit(bank.path, learning=True)
    page.get_by_label("Forget grayscale").click()
    stored.copy("invert", to=bank.path)
    page.get_by_role("button", name="Forget it").click()
    expect(page.get_by_role("dialog")).to_contain_text("forgotten too: “invert”")
    assert len(bank.tasks()) == 2
    page.get_by_role("button", name="Forget it").click()
    expect(page.locator("#forgotten")).to_have_text("Forgot “grayscale”, “invert”.")


def test_a_known_task_is_changed_only_in_a_way_that_was_chosen_for_it(visit, pairs, tmp_path):
    page = visit(shutil.copytree(STORED, tmp_path / "bank"), learning=True)
    choose(page, "Choose a folder", pairs)
    page.get_by_label("Name").fill("grayscale")
    expect(page.get_by_role("option", name="Add these")).to_be_disabled()
    page.get_by_label("The bank has this task").select_option("replace")
    page.get_by_label("Name").fill("invert")
    expect(page.locator("#mode:invalid")).to_be_visible()


def test_restored_pictures_are_shown_before_and_after(visit, restorer, pairs):
    page = visit(restorer.path)
    page.get_by_label("Answer even when").check()
    drop(page, "#ask .drop", pairs / "input/view 3.png")
    expect(page.locator("figcaption")).to_have_text(["Before", "After"])
    expect(page.get_by_alt_text("Save the restored picture")).to_have_js_property("naturalWidth", 67)


def test_forecasts_follow_the_last_frames(visit, forecaster, clips):
    page = visit(forecaster.path)
    page.get_by_label("Answer even when").check()
    drop(page, "#ask .drop", clips)
    expect(page.locator("#summary")).to_have_text("2 answered.")
    names = page.locator(".card", has_text="pans/pan/").locator("img").evaluate_all("all => all.map(one => one.alt)")
    assert names == ["18.png", "19.png", "20.png", *(f"Save forecast frame {number}" for number in (1, 2, 3))]


def test_the_api_docs(visit, tmp_path):
    page = visit(tmp_path / "new", at="docs")
    expect(page.locator("section", has_text="POST /predict")).to_contain_text("Answer even when no task fits")
    expect(page.locator("#Prediction")).to_contain_text("Each gate's probability")
