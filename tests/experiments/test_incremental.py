import json
from statistics import fmean

import pytest

from expertgate import Bank, drawings


def results(folder):
    (file,) = folder.glob("*/incremental.json")
    return json.loads(file.read_text())


def test_quick_mode_learns_each_task_once_and_resumes(experiment, tmp_path):
    first = experiment("incremental", "--quick", "--out", tmp_path)
    found = results(tmp_path)
    assert first.stderr.count("teaching") == len(drawings.TASKS)
    assert len({tuple(run["order"]) for run in found["orders"]}) == 3
    assert all([len(row) for row in run["matrix"]] == [1, 2, 3, 4] for run in found["orders"])
    assert found["mean"]["final accuracy"] > 0.7
    assert found["mean"]["forgetting"] == fmean(run["forgetting"] for run in found["orders"])
    assert found["standard deviation"]["final accuracy"] == pytest.approx(0)
    again = experiment("incremental", "--quick", "--out", tmp_path)
    assert again.stdout == first.stdout
    assert all(line.startswith("wrote") for line in again.stderr.splitlines())


def test_the_matrix_is_what_a_bank_scores_as_it_grows(experiment, tmp_path):
    # Two tasks of the same drawings take each other's pictures, so there is something to forget.
    folders = {"digits": "digits", "shapes": "shapes", "twin": "shapes"}
    for seed, (name, task) in enumerate(folders.items()):
        drawings.save(task, tmp_path / name / "train", 8, seed)
        drawings.save(task, tmp_path / name / "test", 5, seed + 10)
    (tmp_path / "digits/test/2/broken.png").write_text("not a picture")
    options = ["--encoder", "light", "--size", 32, "--orders", 2, "--out", tmp_path / "runs"]
    assert experiment("incremental", *(tmp_path / name for name in folders), *options).returncode == 0
    run, bank = results(tmp_path / "runs")["orders"][1], Bank(tmp_path / "bank")
    for name, row in zip(run["order"], run["matrix"], strict=True):
        bank.learn(name, tmp_path / name, encoder="light@32")
        scores = bank.evaluate({task.name: tmp_path / task.name for task in bank.tasks()})
        assert row == pytest.approx([task.accuracy for task in scores.tasks.values()])
    assert run["forgetting"] > 0


def test_experts_that_transfer_are_learned_again_for_each_order(experiment, photos, out):
    options = ["--preset", "paper", "--gate", "gaussian", "--size", 32, "--steps", 2, "--orders", 2, "--out", out]
    done = experiment("incremental", photos / "shapes", photos / "digits", *options)
    assert done.returncode == 0, done.stderr
    orders = {tuple(task.name for task in Bank(bank).tasks()) for bank in out.glob("*/bank*")}
    assert orders == {("shapes", "digits"), ("digits", "shapes")}
    assert results(out)["mean"]["final accuracy"] > 0.5
