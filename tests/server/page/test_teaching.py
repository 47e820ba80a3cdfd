import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Semaphore, Thread

import pytest
from browsing import choose, drop, press
from huggingface_hub import constants
from playwright.sync_api import expect

from expertgate import Bank, drawings

STORED = Path(__file__).parents[2] / "stored/format-1-restore"
TASK, CLASS = "<script>alert(1)</script>", '<img src="x" onerror="alert(1)">'


@pytest.fixture
def views(tmp_path):
    return drawings.save("landscapes", tmp_path / "views", per_class=20)


def test_teaching_and_forgetting_names_that_hold_html(visit, serve, pause, tmp_path, views, night):
    (views / "night").rename(views / CLASS)
    (views / "day" / "<b>notes.png").write_text("notes")
    page = visit(tmp_path / "new", learning=True, opener=pause.learning)
    page.get_by_label("Light encoder").check()
    drop(page, "#teach-drop", views)
    expect(page.locator("#name")).to_have_value("views")
    page.locator("#name").fill(TASK)
    page.keyboard.press("Enter")
    expect(page.locator("#stage")).to_have_text(f"{TASK}: encoding, 78%")
    page.reload()
    expect(page.locator("#stage")).to_have_text(f"{TASK}: encoding, 78%")
    pause.go.set()
    page.get_by_text("1 file skipped").click()
    expect(page.locator("#outcome li")).to_contain_text("day/<b>notes.png: not a picture")
    page.server.stop()
    serve(tmp_path / "new", learning=True, port=page.server.base_url.port)
    page.reload()
    expect(page.locator("#outcome")).to_contain_text(f"Learned “{TASK}”. 40 pictures")
    choose(page, "Choose files", night)
    expect(page.locator(".card h3")).to_contain_text(CLASS)

    for last in "Cancel", "Forget it":
        page.get_by_role("button", name=f"Forget {TASK}").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"Forget “{TASK}”?")
        press(page, last)
    expect(page.locator("#changed")).to_have_text(f"Forgot “{TASK}”.")
    expect(page.locator("#ended")).to_be_hidden()


def test_a_folder_is_previewed_and_refused_as_on_the_command_line(visit, bank, views, pairs, tmp_path):
    page, sent = visit(bank.path, learning=True), []
    page.on("request", lambda request: "/tasks?" in request.url and sent.append(request.url))
    preview, refusal = page.locator("#preview"), page.locator("#refusal")
    shutil.copytree(views, tmp_path / "wrapper/inner")
    drop(page, "#teach-drop", tmp_path / "wrapper")
    expect(preview.locator("li")).to_have_text(["day 20", "night 20"])

    drop(page, "#teach-drop", pairs)
    expect(refusal).to_contain_text("blur holds input/ and Targets/, as pairs of pictures.")
    refusal.get_by_role("button", name="Use “Classify pictures”").click()
    expect(preview).to_contain_text("in 2 classes")

    (views / "dusk").mkdir()
    drop(page, "#teach-drop", views)
    page.get_by_role("button", name="Learn").click()
    expect(refusal).to_contain_text("the class folder views/dusk is empty.")
    (views / "dusk").rmdir()

    drop(page, "#teach-drop", shutil.copytree(views, tmp_path / "star"))
    page.locator("#name").fill("shapes")
    page.locator("#mode").select_option("add")
    expect(preview.locator("li")).to_have_text(["star 40"])

    page.locator("#name").fill("other")
    expect(preview.locator("li")).to_have_text(["day 20", "night 20"])
    (tmp_path / "star/day/003.png").unlink()
    page.get_by_role("button", name="Learn").click()
    expect(refusal).to_contain_text("the folder changed: day/003.png is gone")
    assert sent == []


def test_two_tabs_make_one_run_and_either_can_stop_it(visit, bank, views, pause, files):
    first, before = visit(bank.path, learning=True, opener=pause.learning), files(bank.path)
    second = visit(first)
    for page, name in (first, "shapes"), (second, "other"):
        choose(page, "Choose a folder", views)
        page.locator("#name").fill(name)
    first.locator("#mode").select_option("replace")
    first.get_by_role("button", name="Learn").dblclick()
    expect(first.locator("#stage")).to_have_text("shapes: encoding, 80%")
    second.get_by_role("button", name="Learn").click()
    expect(second.locator("#refusal")).to_contain_text("“shapes” is being learned")
    second.get_by_role("button", name="Stop").click()
    for page in first, second:
        expect(page.locator("#stage")).to_have_text("shapes: stopping…")
    pause.go.set()
    expect(first.locator("#outcome")).to_contain_text("was stopped")
    assert files(bank.path) == before
    expect(first.locator("#refusal")).to_be_empty()

    first.get_by_role("button", name="Learn").click()
    expect(first.locator("#name")).to_be_empty()
    expect(second.locator("#outcome")).to_contain_text("Learned “shapes”")
    expect(second.locator("#refusal")).to_contain_text("is being learned")
    expect(second.locator("#name")).to_have_value("other")


@pytest.fixture
def hub(monkeypatch, tmp_path, fresh_encoders):
    """A hub on loopback that keeps each request waiting until `go`, and then denies it."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.reached.release()
            server.go.wait(120)
            self.send_error(403)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.go, server.reached = Event(), Semaphore(0)
        monkeypatch.setattr(constants, "ENDPOINT", address := f"http://127.0.0.1:{server.server_port}")
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.go.set()
        server.shutdown()


def test_a_first_download_that_hangs_can_be_stopped_and_one_that_fails_says_why(hub, visit, views, tmp_path):
    page = visit(tmp_path / "new", learning=True)
    choose(page, "Choose a folder", views)
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#stage")).to_contain_text("downloaded the first time")
    assert hub.reached.acquire(timeout=120)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#outcome")).to_contain_text("was stopped")
    hub.go.set()
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#outcome")).to_contain_text("the model hub denies access")
    expect(page.locator("#name")).to_have_value("views")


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
    expect(page.locator("#changed")).to_have_text("Forgot “grayscale”, “invert”.")


def test_a_restorer_that_gains_nothing_is_warned_of_and_advice_fits_the_page(visit, pairs, tmp_path):
    folder = tmp_path / "same"
    for side in "input", "target":
        shutil.copytree(pairs / "input", folder / side)
    page = visit(shutil.copytree(STORED, tmp_path / "bank"), learning=True)
    choose(page, "Choose a folder", folder)
    page.locator("#name").fill("invert")
    expect(page.get_by_role("option", name="Add these")).to_be_disabled()
    page.locator("#mode").select_option("replace")
    page.locator("#name").fill("grayscale")
    expect(page.locator("#mode:invalid")).to_be_visible()
    page.locator("#mode").select_option("replace")
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#outcome")).to_contain_text("Forget those first, or all together with “Forget”.")
    page.locator("#name").fill("same")
    page.get_by_label("Training steps").fill("1")
    page.get_by_role("button", name="Learn").click()
    expect(page.locator("#outcome")).to_contain_text("did no better than the input, so it leaves pictures as they are")
