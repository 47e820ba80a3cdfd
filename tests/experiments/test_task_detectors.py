import json

import pytest
import torch

from experiments.task_detectors.scores import confusion, f1


def test_batches_are_judged_by_their_summed_error():
    errors = {"a": torch.tensor([[1.0, 9], [3, 2]]), "b": torch.tensor([[5.0, 1], [5, 1]])}
    assert confusion(errors).tolist() == [[1, 1], [0, 2]]
    assert f1(confusion(errors)) == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert confusion(errors, batch=2).tolist() == [[2, 0], [0, 2]]


def test_every_experiment_runs_and_resumes(experiment, out, monkeypatch):
    for module in "kinds.restore.restorer", "gates.detector":
        monkeypatch.setattr(f"expertgate.{module}.BATCH", 4)
    arguments = "task_detectors/__main__", "all", "--quick", "--steps", 20, "--out", out
    first, again = experiment(*arguments), experiment(*arguments)
    assert first.returncode == 0, first.stderr
    assert ("making" in first.stderr, "making" in again.stderr, again.stdout) == (True, False, first.stdout)

    def result(suite, name):
        return json.loads(next(out.glob(f"{suite}-*/{name}.json")).read_text())

    assert result("games", "confusions")["f1"] > 0.9
    routing = {name: found["routing"] for name, found in result("games", "classifier").items()}
    assert routing["detectors"] > routing["a classifier trained in sequence"]
    gains = result("faces", "columns")
    assert gains["independent columns"]["denoise"] > gains["one fine-tuned network"]["denoise"]
    assert result("faces", "linked")["linked"] != result("faces", "linked")["independent"]
    assert result("games", "kamse")["KAMSE"]["margin"] != result("games", "kamse")["MSE"]["margin"]
