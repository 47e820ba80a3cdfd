"""A kind from outside the package, through every face. It is the one that CONTRIBUTING.md shows."""

import json
import re
from pathlib import Path

import pytest

from expertgate import Bank, BankError, drawings
from expertgate.kinds import KINDS

EXAMPLE = re.search(
    r"## Add a kind.*?```python\n(.*?)```", (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(), re.S
)


@pytest.fixture
def toy(monkeypatch, tmp_path, photos):
    monkeypatch.setattr(KINDS, "registered", {})
    exec(EXAMPLE[1], {})
    bank = Bank(tmp_path / "toy")
    for task in "shapes", "digits":
        bank.learn(task, photos / task, kind="brightness")
    return bank


def test_it_learns_predicts_and_evaluates(toy, photos):
    star = next(drawings.draw("shapes", 1, seed=5))[0]
    usual, dimmed = (toy.predict(one, task="shapes") for one in (star, star.point(lambda value: value // 2)))
    assert (toy.kind, toy.predict(star).task, usual.label) == ("brightness", "shapes", None)
    assert (usual.extra["brightness"], dimmed.extra["brightness"]) == pytest.approx((1, 0.5), abs=0.12)
    assert toy.predict(photos / "landscapes/test/day/000.png").task is None
    scores = toy.evaluate({task: photos / task for task in ("shapes", "digits")})
    answers = toy.predict(photos / "digits/test", always=True)
    assert (scores.routing, scores.accuracy) == (1, None)
    assert scores.tasks["digits"].extra == {"darkest": min(one.extra["brightness"] for one in answers)}


def test_the_command_line_and_the_report_show_it(toy, photos, cli, tmp_path):
    star = photos / "shapes/test/star/000.png"
    wanted = toy.predict(star).extra["brightness"]
    assert cli("learn", toy.path, "fabrics", photos / "fabrics").returncode == 0
    line = json.loads(cli("predict", toy.path, star, "--json", "--csv", tmp_path / "all.csv").stdout)
    assert (line["task"], line["brightness"], "label" in line) == ("shapes", wanted, False)
    assert f"shapes,{wanted:.4f}," in (tmp_path / "all.csv").read_text()
    assert f"brightness {wanted}" in cli("predict", toy.path, star).stdout
    assert "darkest" in cli("evaluate", toy.path, f"shapes={photos}/shapes", "--report", tmp_path / "r.html").stdout
    assert "darkest" in (tmp_path / "r.html").read_text()
    assert "brightness" in cli("tasks", toy.path).stdout


def test_it_is_served_and_taught_over_http(toy, photos, serve, until):
    client, star = serve(toy.path, learning=True), photos / "shapes/test/star/000.png"
    answer = client.post("/predict", content=star.read_bytes()).json()
    assert (answer["task"], answer["brightness"]) == ("shapes", toy.predict(star).extra["brightness"])
    assert [kind["purpose"] for kind in client.get("/kinds").json()] == ["Measure brightness"]
    files = [("file", (f"{at}.png", path.read_bytes())) for at, path in enumerate(photos.glob("fabrics/train/*/*"))]
    client.post("/tasks?name=fabrics", files=files).raise_for_status()
    assert until(lambda: client.get("/learning").json()["learned"])["task"]["kind"] == "brightness"


def test_it_gets_no_stages_since_its_answers_are_not_probabilities(monkeypatch, tmp_path):
    monkeypatch.setattr(KINDS, "registered", {})
    exec(EXAMPLE[1].replace('Parts("light"', 'Parts("default"'), {})
    with pytest.raises(BankError, match="one stage"):
        Bank(tmp_path).learn("shapes", drawings.draw("shapes", 3), kind="brightness", encoder="light@32+light@64")


def test_without_it_the_bank_is_listed_but_not_asked(toy, photos, cli, monkeypatch):
    monkeypatch.setattr(KINDS, "registered", {})
    assert "shapes" in cli("tasks", toy.path).stdout
    with pytest.raises(BankError, match=r"no kind 'brightness'.*register_kind"):
        Bank(toy.path).predict(photos)
