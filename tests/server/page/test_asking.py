import csv
import shutil

from browsing import choose, drop, press
from PIL import Image
from playwright.sync_api import expect

from expertgate import Bank
from expertgate.cli.sheet import cell


def test_a_token_a_stranger_and_a_guess(visit, bank, star, night, tmp_path):
    page = visit(bank.path, token="secret")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not this server's token")).to_be_visible()
    page.keyboard.type("secret\n")
    expect(page.locator("#tasks h3")).to_have_text(["shapes", "digits", "fabrics"])
    page.get_by_text("3 classes").first.click()
    expect(page.locator(".classes li")).to_have_text(["circle 20", "star 20", "triangle 20"])
    expect(page.locator("#teach")).to_be_hidden()
    expect(page.get_by_role("button", name="Forget")).to_have_count(0)

    choose(page, "Choose files", [shutil.copy(star, tmp_path / "a.png"), shutil.copy(night, tmp_path / "b.png")])
    expect(page.locator("#summary")).to_have_text("1 answered, 1 unknown.")
    expect(page.locator(".card h3")).to_contain_text(["unknown", bank.predict(star).label])
    expect(page.locator(".unknown")).to_contain_text("%, over the limit of 98%")
    expect(page.locator(".unknown")).not_to_contain_text("100%")
    page.get_by_label("Expert").select_option("digits")
    drop(page, "header", tmp_path / "b.png")
    expect(page.locator(".guess h3")).to_contain_text("a guess")
    expect(page.locator(".guess .chosen")).to_have_text("digits")
    bank.forget("fabrics")
    expect(page.locator("#tasks h3")).to_have_text(["shapes", "digits"])


def test_every_picture_is_counted_once_whatever_comes_beside_it(visit, bank, pause, star, night, tmp_path):
    (folder := tmp_path / "trip").mkdir()
    for number in range(210):
        shutil.copy(star, folder / f"{number}.png")
    for name in "1.xmp", "2.png.json", "3.thm", ".hidden", (broken := f"{'a long name ' * 9}.jpg"):
        (folder / name).write_text("no picture")
    page = visit(bank.path, opener=pause.answering)
    choose(page, "Ask about a folder", folder)
    expect(page.locator("#summary")).to_have_text("Asked 0 of 211…")
    choose(page, "Choose files", night)
    expect(page.locator("#summary")).to_have_text("Asked 0 of 212…")
    pause.go.set()
    expect(page.locator("#summary")).to_have_text("210 answered, 1 unknown, 1 failed.")
    expect(page.locator("#failures summary")).to_have_text(["1 failed", "3 sidecars or notes passed over"])
    page.locator("#failures summary").first.click()
    expect(page.locator("#failures li")).to_contain_text(f"trip/{broken}: not a picture")
    expect(page.locator("#page")).to_have_text("1 to 48 of 211")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".file").first).to_have_text("trip/47.png")
    page.locator("#show").select_option("unknown")
    expect(page.locator(".file")).to_have_text([night.name])


def test_answers_outlive_a_reload_a_restart_and_a_bad_link(visit, serve, bank, photos, star, until):
    page, held = visit(bank.path, clock=True), []
    link = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 200, "downloadThroughput": 50_000, "uploadThroughput": 20_000}
    link.send("Network.enable")
    link.send("Network.emulateNetworkConditions", slow)
    choose(page, "Ask about a folder", photos / "shapes/test/star")
    expect(page.locator("#summary")).to_contain_text("answered")
    link.detach()

    page.route("**/*", lambda route: held.append(route))  # It takes every request, and answers none.
    choose(page, "Ask about a folder", photos / "digits/test/7")
    until(lambda: page.clock.fast_forward(5000) or page.locator("#trouble").is_visible())
    expect(page.locator("#summary")).to_contain_text("Asked 8 of 16")
    page.unroute_all(behavior="ignoreErrors")
    page.route("**/predict", lambda route: route.abort())
    page.reload()
    expect(page.locator(".card img")).to_have_count(8)
    until(lambda: page.clock.fast_forward(2000) or "8 failed" in page.locator("#summary").inner_text())
    page.unroute_all()

    page.server.stop()
    press(page, "Retry those that failed")
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    serve(bank.path, port=page.server.base_url.port)
    expect(page.locator(".card")).to_have_count(16)
    expect(page.locator("#trouble")).to_be_hidden()
    page.get_by_role("button", name="Clear answers").click()
    choose(page, "Choose files", star)
    expect(page.locator(".card")).to_have_count(1)
    page.reload()
    expect(page.locator("#summary")).to_have_text("1 answered.")


def test_the_sheet_is_safe_in_a_spreadsheet_and_correct_reads_it(visit, bank, star, tmp_path):
    names = ["=1+1.png", "a;@b.png", 'c,"d".png', "007", "-é.png"]
    for number, name in enumerate(names):
        Image.open(star).rotate(number).save(tmp_path / name, "PNG")
    page = visit(bank.path)
    choose(page, "Choose files", [tmp_path / name for name in names])
    page.get_by_label("Right answer for =1+1.png").fill("shapes / +sun")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as CSV").click()
    download.value.save_as(sheet := tmp_path / "answers.csv")
    header, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines())
    assert header == ["input", "task", "label", "confidence", "error", "novelty"]
    assert {row[0] for row in rows} == set(map(cell, names)) != set(names)
    assert [one.label for one in Bank(bank.path).correct(sheet, new=True).corrections] == ["+sun"]


def test_a_label_is_shown_beside_an_output_picture_in_whole_words(visit, restorer, pairs):
    def with_label(route):
        (answer,) = page.server.post("/predict?always=true", files={"file": picture.read_bytes()}).json()
        route.fulfill(json=[answer | {"label": "crazing_or_inclusion", "score": 0.12345, "boxes": [[1, 2, 3, 4]]}])

    page, picture = visit(restorer.path), pairs / "input/view 3.png"
    page.get_by_label("Answer even when").check()
    drop(page, "#ask-drop", picture)
    expect(page.locator("figcaption")).to_have_text(["Before", "After"])
    expect(page.get_by_alt_text("Save output")).to_have_js_property("naturalWidth", 67)
    page.route("**/predict?*", with_label)
    drop(page, "#ask-drop", picture)
    expect(page.locator(".verdict > *")).to_contain_text(["crazing_or_inclusion", "blur", "score: 0.123", "boxes: 1"])
    expect(page.get_by_alt_text("Save output")).to_be_visible()
    page.locator(".verdict h3").evaluate("heading => heading.style.width = '6em'")
    words = "name => [...name.childNodes].filter(one => one.data).map(one => {%s})" % (  # noqa: UP031
        "const range = new Range(); range.selectNode(one); return range.getClientRects().length"
    )
    assert page.locator(".verdict h3 bdi").evaluate(words) == [1, 1, 1]


def test_forecasts_follow_the_last_frames(visit, forecaster, clips):
    page = visit(forecaster.path)
    page.get_by_label("Answer even when").check()
    drop(page, "#ask-drop", clips)
    expect(page.locator(".card")).to_have_count(2)
    names = page.locator(".card", has_text="pans/pan/").locator("img").evaluate_all("all => all.map(one => one.alt)")
    assert names == ["18.png", "19.png", "20.png", *(f"Save output {number}" for number in (1, 2, 3))]
