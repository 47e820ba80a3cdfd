"""Answer, review, correct, teach what is new, and take it back."""

import shutil
import subprocess
from pathlib import Path

import pytest
from browsing import MODULES, barriers, choose, press, tab_to
from playwright.sync_api import expect

from expertgate import drawings


def test_the_whole_loop_by_keyboard_alone(visit, bank, star, tmp_path, files):
    folder, before = drawings.save("landscapes", tmp_path / "new", 12), files(bank.path)
    shutil.copy(star, folder / "odd.png")
    page = visit(bank.path, learning=True)
    tab_to(page, "Ask about a folder")
    choose(page, "Ask about a folder", folder)
    expect(page.locator("#summary")).to_have_text("1 answered, 24 unknown.")
    press(page, "Find new classes")
    expect(page.get_by_label("Name of group 1")).to_be_focused()
    page.keyboard.type("views /\n")
    expect(page.get_by_text("Which task?")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("views / first\n")
    expect(page.get_by_label("Name of group 2")).to_be_focused()
    page.keyboard.type("views/second\n")
    expect(page.locator("#correct")).to_have_text("Teach 24 fixes")

    tab_to(page, "Show", "combobox", "Shift+Tab")
    page.keyboard.type("shapes")
    expect(page.locator(".file")).to_have_text(["new/odd.png"])
    tab_to(page, "Right answer for new/odd.png", "combobox")
    assert page.locator("#names option[value='shapes / circle']").count() == 1
    page.keyboard.type("circle\n")
    expect(page.locator("#correct")).to_have_text("Teach 25 fixes")
    page.reload()
    press(page, "Teach 25 fixes")
    expect(page.locator("dialog li")).to_contain_text([": 12 pictures, a new task"] * 2 + ["shapes / circle: 1"])
    press(page, "Teach them")
    expect(page.locator("#outcome")).to_have_text("Taught 25 fixes to “views”, “shapes”.")
    expect(page.locator("#summary")).to_have_text("25 answered.")
    expect(page.locator("#correct")).to_be_hidden()
    assert (bank.predict(star).label, bank.tasks()[-1].classes) == ("circle", ("first", "second"))

    press(page, "Undo what was just learned")
    press(page, "Take it back")
    expect(page.locator("#summary")).to_have_text("1 answered, 24 unknown.")
    expect(page.locator("#correct")).to_have_text("Teach 25 fixes")
    assert files(bank.path) == before


def test_the_loop_in_firefox(serve, bank, tmp_path):
    if not ((firefox := shutil.which("firefox-esr") or shutil.which("firefox")) and MODULES.exists()):
        pytest.skip("it needs Firefox on PATH, and `npm ci`")
    address, folder = serve(bank.path, learning=True).base_url, drawings.save("landscapes", tmp_path / "new", 12)
    subprocess.run(["node", Path(__file__).with_name("firefox.js"), firefox, str(address), folder], check=True)
    assert [task.classes for task in bank.tasks()[-2:]] == [("first", "second"), ("day", "night")]


def test_classes_are_renamed_joined_forgotten_and_brought_back(visit, bank):
    def answer(button, reply=None, *then):
        page.get_by_role("button", name=button, exact=True).click()
        if reply:
            page.keyboard.type(f"{reply}\n")
        for last in then:
            page.get_by_role("button", name=last).click()

    page = visit(bank.path, learning=True)
    page.get_by_text("3 classes").first.click()
    classes = page.locator(".classes li > span")
    answer("Rename class star", "sun")
    expect(classes).to_have_text(["circle 20", "sun 20", "triangle 20"])
    answer("Rename class sun", "circle", "Join them")
    expect(classes).to_have_text(["circle 40", "triangle 20"])
    answer("Forget class triangle", None, "Forget it")
    expect(classes).to_have_text(["circle 40"])
    expect(page.locator("#tasks > li").first).not_to_contain_text("accuracy")
    answer("Undo the last change of shapes", None, "Undo it")
    expect(classes).to_have_text(["circle 40", "triangle 20"])
    answer("Rename shapes", "digits")
    expect(page.locator("#changed")).to_contain_text("Error: task 'digits' is already in bank.")


def test_axe_finds_no_barrier(visit, bank, photos, star, night, tmp_path):
    (tmp_path / "broken.png").touch()
    page = visit(bank.path, learning=True)
    choose(page, "Choose files", [shutil.copy(star, tmp_path / "star.png"), night, tmp_path / "broken.png"])
    page.get_by_label("Right answer for star.png").fill("circle")
    page.get_by_text("3 classes").first.click()
    choose(page, "Choose a folder", photos / "landscapes")
    expect(page.locator("#preview")).to_contain_text("It will learn")
    assert barriers(page) == []
    page.emulate_media(color_scheme="dark")
    assert barriers(page, "color-contrast") == []
    page.get_by_role("button", name="Teach 1 fix").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert barriers(page) == []


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_each_route_can_be_tried_and_its_example_leaves_the_bank_as_it_was(visit, bank, star, tmp_path, files, until):
    page, before = visit(bank.path, at="docs", learning=True, token="secret"), files(bank.path)
    trial = page.locator("section", has_text="POST /predict").first
    trial.get_by_text("Try it").click()
    trial.get_by_label("Files").set_input_files(star)
    trial.get_by_label("Token").fill("secret")
    trial.get_by_role("button", name="Send").click()
    expect(trial.get_by_role("status")).to_contain_text('"task": "shapes"')
    assert barriers(page) == []

    drawings.save("shapes", tmp_path / "tour/photos/shapes", 4)
    shutil.copy(star, drawings.save("digits", tmp_path / "tour/new", 1) / "star-shapes.png")
    page.server.headers["authorization"] = "Bearer secret"
    examples, routes = page.locator(".example").all_inner_texts(), page.server.get("/openapi.json").json()["paths"]
    assert len(examples) == page.get_by_text("Try it").count() == sum(map(len, routes.values()))
    for example in examples:
        command = f"EXPERTGATE_TOKEN=secret; {example} --noproxy '*' --silent --fail-with-body"
        ran = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, (example, ran.stdout)
        until(lambda: (page.server.get("/learning").json() or {}).get("state") in (None, "learned"))
    assert files(bank.path) == before
