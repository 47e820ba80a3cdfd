import json
import os
import re
import shutil
from dataclasses import replace

import pytest
import torch

from expertgate import Bank, DataError, drawings
from expertgate.encoders.encoder import Encoder
from expertgate.engine.evaluation import evidence
from expertgate.engine.relatedness import relatedness
from expertgate.gates.gaussian import GaussianGate
from expertgate.inputs import load_picture
from expertgate.inputs.batches import as_tensor
from expertgate.kinds import load_kind
from expertgate.report import write_report
from expertgate.report.page import page

NAME = '<img src=x>"$猫$" & עברית'


@pytest.fixture
def data(photos):
    return {task: photos / task for task in ("shapes", "digits")}


def misfiled(count):
    """Circles that are called stars."""
    return [
        (picture.resize((400, 200)), "star")
        for picture, label in drawings.draw("shapes", count, 5)
        if label == "circle"
    ]


def test_details_agree_with_the_scores_and_with_equation_2(bank, data, monkeypatch):
    plain, encoded, encode = bank.evaluate(data), [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, x, **how: encoded.append(len(x)) or encode(self, x, **how))
    found = bank.evaluate(data, details=True)
    assert sum(encoded) == found.pictures == sum(one.pictures for one in found.details.calibration)
    assert found.details.classes["digits"] == {"2": 8, "4": 8, "7": 8}
    gaps = [one.pictures * abs(one.confidence - one.accuracy) for one in found.details.calibration]
    assert sum(gaps) / found.pictures == pytest.approx(found.calibration_error)

    loaded = bank._latest()
    gates = {task.name: gate for task, gate in zip(loaded.tasks, loaded.gates, strict=True)}
    pixels = [as_tensor(load_picture(path, loaded.setup.encoder.size)) for path in data["digits"].glob("test/*/*")]
    wanted = relatedness(gates["digits"], loaded.encoder.encode(torch.stack(pixels)).features, gates)
    assert found.details.relatedness["digits"] == pytest.approx(wanted, rel=1e-3)

    monkeypatch.delattr(GaussianGate, "errors")
    assert bank.evaluate(data) == plain == replace(found, details=None)


def test_the_sample_for_relatedness_is_drawn_from_all_the_data(bank, monkeypatch):
    data = {"digits": [*drawings.draw("digits", 4, 1), *((one, "2") for one, _ in drawings.draw("shapes", 12, 1))]}
    monkeypatch.setattr(evidence, "SAMPLE", 12)
    assert bank.evaluate(data, details=True).details.relatedness["digits"]["shapes"] > 1


def test_every_mistake_is_kept_and_the_classes_share_the_thumbnails(bank, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_THUMBNAILS", 6)
    pairs = misfiled(30) + [(picture, "triangle") for picture, _ in misfiled(2)]
    answers = bank.predict([picture for picture, _ in pairs], always=True)
    wrong = [one for one, (_, label) in zip(answers, pairs, strict=True) if one.label != label]
    mistakes = bank.evaluate({"shapes": pairs}, details=True).details.mistakes
    assert len(wrong) > 25
    assert [one.input for one in mistakes if one.is_wrong] == [
        one.input for one in sorted(wrong, key=lambda one: -one.confidence)
    ]
    assert sorted(one.label for one in mistakes if one.thumbnails) == ["star"] * 4 + ["triangle"] * 2
    assert {thumbnail.size for one in mistakes for thumbnail in one.thumbnails} == {(160, 80)}


def test_each_class_leads_to_all_of_its_mistakes(bank, data, tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_THUMBNAILS", 20)
    found = write_report(bank, data | {"shapes": misfiled(30)}, tmp_path / "report.html")
    html, wrong = (tmp_path / "report.html").read_text("utf-8"), sum(one.count for one in found.confusions)
    anchor, count = re.search(r'>star</td>.*?href="#([^"]+)">(\d+) wrong', html).groups()
    own = re.search(rf'id="{anchor}">(.*?)(<h3|</section)', html)[1]
    assert (
        own.count("taken for") == int(count) == sum(one.count for one in found.confusions if one.label == "star") > 20
    )
    assert f"{wrong} got a wrong answer" in html


def test_right_answers_that_would_be_turned_away_are_shown(bank, tmp_path):
    strangers = [picture for picture, _ in drawings.draw("landscapes", 3)]
    answers = bank.predict(strangers, always=True)
    pairs = [
        (picture, one.label) for picture, one in zip(strangers, answers, strict=True) if one.task == answers[0].task
    ]
    found = write_report(bank, {answers[0].task: pairs}, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert (found.accuracy, found.unknown) == (1, 1)
    assert ("Every answer was right" in html, html.count("right, but unknown")) == (False, len(pairs))


def test_the_command_writes_a_report_and_prints_the_same_json(cli, bank, photos, tmp_path):
    shutil.copytree(photos / "shapes/test/circle", tmp_path / "data/star")
    arguments, report = ("evaluate", bank.path, f"shapes={tmp_path / 'data'}", "--json"), tmp_path / "new/report.html"
    for _ in range(2):
        ran = cli(*arguments, "--report", report)
        assert (ran.returncode, ran.stdout) == (0, cli(*arguments).stdout)
    assert "details" not in json.loads(ran.stdout)
    assert (report.read_text("utf-8").count("<img"), list(report.parent.iterdir())) == (8, [report])


@pytest.mark.parametrize("name", ["mine.html", "bank", "mine.html/report.html"])
def test_a_bad_destination_is_refused_before_the_work(bank, data, tmp_path, monkeypatch, name):
    (tmp_path / "mine.html").write_text("<!doctype html>mine")
    monkeypatch.delattr(Bank, "evaluate")
    with pytest.raises(DataError, match=r"not an expertgate report|cannot write"):
        write_report(bank, data, tmp_path / name)
    assert (tmp_path / "mine.html").read_text() == "<!doctype html>mine"


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_private_file_in_the_home_folder_stays_private(bank, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "report.html").touch(0o600)
    write_report(bank, {"digits": photos / "digits"}, "~/report.html")
    assert (path.stat().st_mode & 0o777, "Routing" in path.read_text("utf-8")) == (0o600, True)


def test_a_file_that_appears_during_the_work_is_kept(bank, data, tmp_path):
    path = tmp_path / "report.html"
    with pytest.raises(DataError, match="not an expertgate report"):
        write_report(Bank(bank.path, progress=lambda *_: path.write_text("mine")), data, path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(("kind", "views"), [("route", 1), ("play", 1), ("restore", 3), ("forecast", 3)])
def test_every_kind(kind, views, tmp_path, request):
    catch = request.getfixturevalue("catch") if kind == "play" else None
    bank, tests = Bank(tmp_path / "bank"), {}
    for task in "digits", "landscapes":
        pictures = [picture.resize((32, 32)) for picture, _ in drawings.draw(task, 6)]
        data = tests[task] = pictures
        if kind == "restore":
            data = tests[task] = [(picture.point(lambda value: value // 2), picture) for picture in pictures]
        elif kind == "forecast":
            data = tests[task] = [[frame.resize((32, 32)) for frame in drawings.film(task, 12, n)] for n in range(2)]
        steps = {} if kind == "route" else {"steps": 1}
        bank.learn(task, catch if (kind, task) == ("play", "digits") else data, kind=kind, encoder="light", **steps)
        if kind == "play":
            bank.learn("other", catch, steps=1)
            tests["other"] = pictures
            break
    swapped = dict(zip(tests, reversed(tests.values()), strict=True))
    mistakes = write_report(bank, swapped, tmp_path / "report.html").details.mistakes
    html = (tmp_path / "report.html").read_text("utf-8")
    assert html.count("<img") == views * len(mistakes) > 0
    assert ("PSNR" in html, 'id="classes"' in html, "None" in html.split("base64")[0]) == (views == 3, False, False)


def crowded(found, count):
    """`found` as if it were of `count` tasks with awkward names."""
    names, (scores, *_) = (
        [f"{NAME} {number} {'長' * (number % 3 * 80)}" for number in range(count)],
        found.tasks.values(),
    )
    details = replace(
        found.details,
        classes={name: {NAME: 24} for name in names},
        relatedness={
            name: {other: 1 - abs(i - j) / 4 for j, other in enumerate(names)} for i, name in enumerate(names)
        },
        mistakes=tuple(replace(one, input=NAME * 9, task=names[1], as_label=NAME) for one in found.details.mistakes),
    )
    routed = {name: {name: scores.pictures - 1, names[at - 1]: 1} for at, name in enumerate(names)}
    return replace(found, tasks=dict.fromkeys(names, scores), routed=routed, details=details)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_names_are_text_and_the_page_fits_a_phone(bank, tmp_path):
    from playwright.sync_api import sync_playwright

    found, requests = bank.evaluate({"shapes": misfiled(4)}, details=True), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        tab = browser.new_page(viewport={"width": 360, "height": 700})
        tab.on("request", lambda request: requests.append(request.url))
        for count in 2, 100:
            (path := tmp_path / f"{count}.html").write_text(
                page(NAME, load_kind("classify"), crowded(found, count)), "utf-8"
            )
            tab.goto(path.as_uri())
            assert tab.inner_text("h1") == NAME
            assert tab.evaluate("document.documentElement.scrollWidth") == 360
            assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [160] * 4
            assert tab.evaluate("document.querySelectorAll('#relatedness td[title]').length") == count**2
    assert len([url for url in requests if not url.startswith("data:")]) == 2
