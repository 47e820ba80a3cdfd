"""How a bank says that a picture is new to it."""

import json
import logging

import numpy as np
import pytest
from PIL import Image, ImageOps

from expertgate import Bank, drawings
from expertgate.errors import OptionError


def pictures(task, count, seed=1):
    return [picture for picture, _ in drawings.draw(task, count, seed)]


def test_novelty_is_spread_evenly_over_own_pictures_and_accept_cuts_it(tmp_path):
    bank, own = Bank(tmp_path / "bank"), pictures("shapes", 30)
    bank.learn("shapes", drawings.draw("shapes", 40), encoder="light", groups=range(120))
    novelty = np.array([one.novelty for one in bank.predict(own)])
    for accept in 0.5, 0.8:
        passed = [one.task is not None for one in bank.predict(own, accept=accept)]
        assert passed == (novelty <= accept).tolist()
        assert np.mean(passed) == pytest.approx(accept, abs=0.15)
    stranger = pictures("landscapes", 1)[0]
    assert (bank.predict(stranger).task, bank.predict(stranger).novelty > 0.99) == (None, True)
    assert bank.predict(stranger, accept=1).confidence < 0.5


@pytest.mark.parametrize("options", [{"accept": 0}, {"accept": 98}, {"accept": float("nan")}, {"top": 0}])
def test_options_out_of_range_are_refused(bank, mixed, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        bank.predict(mixed[0], **options)


def test_every_face_gives_the_same_novelty_and_next_labels(bank, mixed, cli, serve):
    one = bank.predict(mixed[0], top=5, accept=0.99)
    assert (one.top[0].label, one.top[0].probability) == (one.label, one.confidence)
    assert [likely.probability for likely in one.top] == sorted((x.probability for x in one.top), reverse=True)
    assert {likely.label for likely in one.top} == {"circle", "star", "triangle"}
    printed = json.loads(cli("predict", bank.path, mixed[0], "--json", "--top", 5, "--accept", 0.99).stdout)
    client = serve(bank.path)
    served = client.post("/predict?top=5&accept=0.99", content=mixed[0].read_bytes()).json()
    for found in printed, served:
        assert (found["novelty"], found["top"]) == (one.novelty, [vars(likely) for likely in one.top])
    assert client.post(f"/predict?accept={one.novelty / 2}", content=mixed[0].read_bytes()).json()["task"] is None
    assert client.post("/predict?accept=2", content=mixed[0].read_bytes()).status_code == 400


def test_a_class_that_was_never_taught_gets_no_sure_answer(tmp_path):
    bank = Bank(tmp_path / "bank")
    bank.learn("fabrics", [pair for pair in drawings.draw("fabrics", 20) if pair[1] != "dots"], encoder="light")
    sure = {"dots": [], "checks": [], "stripes": []}
    for picture, label in drawings.draw("fabrics", 10, seed=1):
        sure[label].append(bank.predict(picture, always=True).confidence >= 0.9)
    assert np.mean(sure.pop("dots")) <= 0.1 and np.mean([*sure.values()]) >= 0.6


def test_pictures_of_nothing_are_unknown(default_bank):
    random = np.random.default_rng(0)
    noise = [Image.fromarray(random.integers(256, size=(side, side, 3), dtype=np.uint8)) for side in (50, 120, 300)]
    plain = [Image.new("RGB", (90, 60), colour) for colour in ("white", "black", "olive", "pink")]
    assert {one.task for one in default_bank.predict(noise + plain)} == {None}


def test_a_task_of_blank_pictures_still_answers_them(tmp_path):
    bank, levels = Bank(tmp_path / "bank"), range(160, 256, 8)
    pairs = [(Image.new("RGB", (64, 64), (level, 60, 60)), "red") for level in levels]
    pairs += [(Image.new("RGB", (64, 64), (60, 130, level)), "blue") for level in levels]
    bank.learn("paint", pairs, encoder="light")
    assert bank.predict(Image.new("RGB", (80, 80), (203, 60, 60))).label == "red"


def test_evaluate_measures_strangers_at_each_setting(bank, photos, cli, tmp_path):
    data, strangers = {"shapes": photos / "shapes"}, photos / "landscapes" / "test"
    found = bank.evaluate(data, strangers=strangers).strangers
    assert found.auroc > 0.97 and found.settings[-1].caught > 0.9
    assert bank.evaluate(data, strangers=photos / "shapes" / "test").strangers.auroc == pytest.approx(0.5)
    report = tmp_path / "report.html"
    shown = cli("evaluate", bank.path, f"shapes={data['shapes']}", "--strangers", strangers, "--report", report).stdout
    assert "AUROC" in shown and "AUROC" in report.read_text()


def other_camera(picture):
    return ImageOps.autocontrast(picture.resize((28, 28))).resize(picture.size)


def test_drift_is_named_once_and_a_few_added_pictures_end_it(bank, tmp_path, cli, serve, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("expertgate.engine.drift"), "filters", [])  # The command adds its own.
    bank.predict([*pictures("digits", 12), *pictures("landscapes", 6)])
    assert bank.drift() == []
    asked = [*map(other_camera, pictures("digits", 12))]
    assert np.mean([one.task is None for one in bank.predict(asked)]) > 0.25
    bank.predict(asked)
    assert [drift.task for drift in bank.drift()] == ["digits"]
    assert caplog.text.count("add=True") == 1

    client = serve(bank.path)
    for number, picture in enumerate(asked):
        picture.save(tmp_path / f"{number}.png")
        client.post("/predict", content=(tmp_path / f"{number}.png").read_bytes())
    assert [drift["task"] for drift in client.get("/bank").json()["drift"]] == ["digits"]
    assert cli("predict", bank.path, *tmp_path.glob("*.png")).stderr.count("--add") == 1

    bank.learn("digits", [(other_camera(one), label) for one, label in drawings.draw("digits", 2, seed=2)], add=True)
    assert np.mean([one.task is None for one in bank.predict(asked)]) <= 0.1
    assert bank.drift() == []
