"""Banks that earlier releases stored still open, and answer as they did."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from expertgate import Bank, drawings
from expertgate.store.manifest import FORMAT

FOLDER = Path(__file__).with_name("stored")
TURN_AWAY = ("classify", "route", "layered", "autoencoder")
BANKS = sorted(file.stem for file in FOLDER.glob("format-*.json"))


def answers(bank):
    """For each picture: the task, the label or action, the confidence and how an output's quarters changed."""
    found = {}
    for seed, file in enumerate(sorted((FOLDER / "pictures").iterdir())):
        picture = import_module("games").Catch().reset(seed=seed)[0] if bank.kind == "play" else Image.open(file)
        given = [picture.rotate(3 * frame) for frame in range(3)] if bank.kind == "forecast" else picture
        one = bank.predict(given, always=not bank.path.name.endswith(TURN_AWAY))
        found[file.name] = [one.task, one.label if one.action is None else one.action, one.confidence]
        found[file.name] += [one.novelty] if bank.path.name.startswith("format-2") else []
        if bank.kind == "anomaly":
            found[file.name].append(round(one.extra["score"] / 10, 3))
        elif one.output:
            change = np.abs(np.asarray(one.output, float) - np.asarray(picture)).reshape(-1, 2, 64, 2, 64, 3)
            found[file.name] += (change.mean(axis=(0, 2, 4, 5)) / 10).round(3).flatten().tolist()
    return found


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_kind_is_stored_in_every_format_that_had_it(version):
    stored = {Bank(FOLDER / name).kind for name in BANKS if name.startswith(f"format-{version}-")}
    assert stored == {"classify", "route", "restore", "forecast", "play"} | ({"anomaly"} if version > 1 else set())


def test_a_stored_correction_is_undone(tmp_path):
    bank, seven = (
        Bank(shutil.copytree(FOLDER / "format-2-classify", tmp_path / "bank")),
        FOLDER / "pictures/digits-7.png",
    )
    assert bank.predict(seven).label == "star"
    bank.undo("shapes")
    assert bank.predict(seven).label == "7"


@pytest.mark.parametrize("name", BANKS)
def test_a_stored_bank_answers_as_it_did(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    found = answers(Bank(FOLDER / name, exact=True))
    assert found == {file: pytest.approx(answer, abs=0.003) for file, answer in expected.items()}


def test_format_1_tasks_are_taught_more_and_merged(tmp_path):
    bank = Bank(shutil.copytree(FOLDER / "format-1-classify", tmp_path / "bank"), exact=True)
    task = bank.learn("shapes", drawings.draw("shapes", 3, seed=5), add=True).task
    assert (task.examples, task.accuracy > 0.7, task.accuracy_interval) == (27, True, None)
    bank.learn("views", drawings.draw("landscapes", 6))
    bank.merge("digits", "views", "both")
    assert json.loads((bank.path / "bank.json").read_text())["format"] == 2
    for name, task in {"shapes-star": "shapes", "digits-7": "both", "landscapes-day": "both"}.items():
        answer = bank.predict(FOLDER / "pictures" / f"{name}.png")
        assert (answer.task, answer.label) == (task, name.split("-")[1])


def test_format_1_tasks_are_corrected_and_regrouped_and_that_is_undone(tmp_path, files):
    bank = Bank(shutil.copytree(FOLDER / "format-1-classify", tmp_path / "bank"), exact=True)
    before, parts, pictures = answers(bank), files(bank.path / "parts"), FOLDER / "pictures"
    bank.correct([(pictures / "digits-7.png", "shapes", "star")])
    bank.learn("shapes", drawings.draw("landscapes", 6), add=True)
    bank.rename("shapes", label="circle", to="triangle", join=True)
    bank.forget("digits", label="2")
    found = {name.removesuffix(".png"): label for name, (_, label, _) in answers(bank).items()}
    wanted = {"digits-7": "star", "landscapes-day": "day", "shapes-circle": "triangle", "digits-4": "4"}
    assert wanted.items() <= found.items() and "2" not in found.values()
    for change in bank.history():
        bank.undo(change.task)
    assert (answers(bank), files(bank.path / "parts")) == (before, parts)
