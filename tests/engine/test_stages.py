"""An encoder of several stages: a later one sees only the pictures that the earlier left in doubt."""

import json
from functools import reduce
from operator import getitem

import pytest

from expertgate import Bank, BankError, EncoderError, drawings
from expertgate.encoders import Encoder

STAGES = "light@32+light@64"
TASKS = "shapes", "digits"


def teach(path, encoder):
    bank = Bank(path)
    for task in TASKS:
        bank.learn(task, drawings.draw(task, 12), encoder=encoder, groups=range(36))
    return bank


@pytest.fixture
def staged(tmp_path):
    return teach(tmp_path / "bank", STAGES)


@pytest.fixture(scope="module")
def pictures():
    return [picture for task in drawings.TASKS for picture, _ in drawings.draw(task, 6, seed=1)]


@pytest.fixture
def seen(monkeypatch):
    """How many pictures each size of stage has encoded."""
    counts, encode = {32: 0, 48: 0, 64: 0}, Encoder.encode

    def counting(self, pixels, **options):
        counts[self.spec.size] += len(pixels) * bool(pixels.any())
        return encode(self, pixels, **options)

    monkeypatch.setattr(Encoder, "encode", counting)
    return counts


def test_a_picture_in_doubt_goes_on_and_the_answers_are_nearly_those_of_the_last_stage(
    staged, pictures, tmp_path, seen
):
    wanted = teach(tmp_path / "last", "light@64").predict(pictures)
    seen.update({32: 0, 64: 0})
    found = staged.predict(pictures)
    assert 0 < seen[64] < seen[32] * 0.7 and seen[32] == len(pictures)
    assert sum((a.task, a.label) != (b.task, b.label) for a, b in zip(found, wanted, strict=True)) <= 2
    assert [(one.task, one.label) for one in found] == [(one.task, one.label) for one in map(staged.predict, pictures)]


def test_three_stages_each_see_fewer(tmp_path, pictures, seen):
    bank = teach(tmp_path / "bank", "light@32+light@48+light@64")
    seen.update(dict.fromkeys(seen, 0))
    assert {one.task for one in bank.predict(pictures)} == {*TASKS, None}
    assert seen[32] > seen[48] > seen[64] > 0


def test_every_change_reaches_every_stage_and_can_be_undone(staged, pictures, tmp_path):
    before, (star, _) = staged.predict(pictures), [*drawings.draw("shapes", 1, seed=1)][-1]
    labels = lambda: {one.label for one in staged.predict(pictures, always=True)}  # noqa: E731
    staged.learn("shapes", drawings.draw("landscapes", 6), add=True)
    assert {"day", "night"} <= labels()
    staged.forget("shapes", label="circle")
    staged.rename("shapes", label="night", to="day", join=True)
    star.save(tmp_path / "star.png")
    staged.correct([(tmp_path / "star.png", "digits", "7")])
    staged.merge("shapes", "digits", "both")
    assert not {"circle", "night"} & labels() and staged.predict(star).label == "7" and not staged.check().damage
    for task in "both", "digits", "shapes", "shapes", "shapes":
        staged.undo(task)
    assert staged.predict(pictures) == before


def test_each_stage_is_validated_on_the_given_set_and_no_order_of_examples_matters(tmp_path):
    examples, tasks = [*drawings.draw("shapes", 6)], []
    wrong = {"circle": "star", "star": "triangle", "triangle": "circle"}
    held = [(picture, wrong[label]) for picture, label in drawings.draw("shapes", 7, seed=1)]
    for name, own in ("one", examples), ("other", examples[::-1]):
        Bank(tmp_path / name).learn("shapes", iter(own), encoder=STAGES, validation=iter(held))
        tasks += json.loads((tmp_path / name / "bank.json").read_text())["tasks"]
    assert tasks[0] == tasks[1]
    assert (tasks[0]["glances"][0]["accuracy"], tasks[0]["accuracy"]) == pytest.approx((0, 0), abs=0.2)


def test_a_task_with_an_expert_of_its_own_is_always_answered_by_it(staged, seen):
    staged.learn("fabrics", drawings.draw("fabrics", 6), expert="column", steps=2)
    seen[64], asked = 0, [picture for picture, _ in drawings.draw("fabrics", 2)]
    assert {one.task for one in staged.route(asked)} == {"fabrics"} and seen[64] < len(asked)
    seen[64] = 0
    staged.predict(asked)
    assert seen[64] == len(asked)
    seen[64], asked = 0, [picture for picture, _ in drawings.draw("shapes", 2)]
    assert all("fabrics" in {other.task for other in one.also} for one in staged.predict(asked, threshold=0.0))
    assert seen[64] == len(asked)
    seen[64] = 0
    assert staged.evaluate({"fabrics": [(picture, "dots") for picture in asked]}).routing == 0
    assert seen[64] == len(asked)


def test_discover_encodes_each_stranger_once_in_each_stage(staged, seen):
    strangers = [picture for task in ("fabrics", "landscapes") for picture, _ in drawings.draw(task, 4)]
    staged.preload()
    seen.update({32: 0, 64: 0})
    assert {one.task for one in staged.discover(strangers)} == {None}
    assert seen[32] == seen[64] == len(strangers)


def test_a_bank_keeps_its_stages(staged, tmp_path):
    with pytest.raises(BankError, match=r"light@32 \(weights \w+\) \+ light@64"):
        staged.learn("fabrics", drawings.draw("fabrics", 3), encoder="light@64")
    with pytest.raises(BankError, match="differ in their encoder"):
        staged.copy("shapes", to=teach(tmp_path / "other", "light@64"))
    staged.rename("digits", label="7", to="seven")
    whole = (file := staged.path / "bank.json").read_text()
    for place, change, message in [
        (("tasks", 0), {"glances": []}, "stages do not agree"),
        (("tasks", 1, "glances", 0), {"expert": None}, "an expert with no file"),
        (("tasks", 1, "glances", 0), {"expert_type": None}, "of another kind"),
        (("history", 0), {"time": "noon"}, "bank.json is damaged"),
        (("history", 0, "before", 0, "task"), {"glances": []}, "history of 'digits' is damaged"),
    ]:
        manifest = json.loads(whole) | {"checksum": None}
        reduce(getitem, place, manifest).update(change)
        file.write_text(json.dumps(manifest))
        with pytest.raises(BankError, match=message):
            staged.undo("digits")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"encoder": "light@64+light@32"}, EncoderError, "cheapest first"),
        ({"encoder": "+".join(["light@32"] * 4)}, EncoderError, "at most 3 stages"),
        *[({"encoder": one}, EncoderError, "each but the last its size") for one in ("light+light", "light@32+fast")],
        ({"encoder": STAGES, "kind": "anomaly"}, BankError, "^an anomaly bank .* one stage. Leave out"),
        ({"encoder": STAGES, "gate": "detector"}, BankError, "one stage"),
        ({"encoder": STAGES, "generalist": True}, BankError, "one stage"),
    ],
)
def test_stages_that_cannot_work_are_refused(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        Bank(tmp_path / "bank").learn("shapes", drawings.draw("shapes", 3), **options)


def test_a_named_set_of_stages_is_one_network_in_a_bank_of_one(tmp_path):
    bank = Bank(tmp_path / "bank")
    for task, encoder in zip(TASKS, ("small@126", "fast"), strict=True):
        bank.learn(task, drawings.draw(task, 2), encoder=encoder)
    assert bank.embed(next(drawings.draw("shapes", 1))[0]).shape == (1, 1920)
