import json
import logging
import shutil
from contextlib import nullcontext

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from expertgate import Bank, BankError, drawings
from expertgate.engine.doubt import novelty_together
from expertgate.experts import Expert, Fit, register_expert
from expertgate.export import export_onnx
from expertgate.export.graph import Graph
from expertgate.inputs.batches import as_tensor


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")


def check_agreement(bank, file, pictures):
    import onnxruntime  # It reads the variable when it starts.

    session = onnxruntime.InferenceSession(file)
    assert session.get_inputs()[0].shape == ["height", "width", 3]
    names = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    answers = Bank(bank.path, device="cpu", exact=True).predict(pictures)
    for picture, wanted in zip(pictures, answers, strict=True):
        task, label, confidence, gates, novelty, likely = session.run(None, {"picture": np.asarray(picture)})
        assert novelty == pytest.approx(wanted.novelty, abs=0.02)
        assert likely.max(initial=0) == pytest.approx(wanted.confidence if wanted.label else 0, abs=0.01)
        for accept, known in (1, True), (-1, False):
            given = {"picture": np.asarray(picture), "accept": np.array(accept, np.float32)}
            assert (session.run(["task"], given)[0] >= 0) == known
        assert (names["tasks"][task] if task >= 0 else None) == wanted.task
        assert (names["classes"][task][label] if label >= 0 else None) == wanted.label
        assert [confidence, *gates] == pytest.approx([wanted.confidence, *wanted.tasks.values()], abs=0.01)
    return {answer.task for answer in answers}


@pytest.fixture(scope="module")
def pictures():
    drawn = [picture for task in drawings.TASKS for picture, _ in drawings.draw(task, 1, seed=3)]
    return [*drawn, drawn[0].resize((700, 431)), drawn[4].resize((40, 57)), Image.new("RGB", (1, 1))]


def test_two_stages_with_linear_tuned_and_column_experts(tmp_path, pictures, cli, monkeypatch):
    bank, file = Bank(tmp_path / "bank"), tmp_path / "bank.onnx"
    bank.learn('<shapes> "é"', drawings.draw("shapes", 6), encoder="light@32+light@64")
    bank.learn("digits", drawings.draw("digits", 6), expert="column", steps=20)
    monkeypatch.setattr("expertgate.kinds.classify.tuned.wins", lambda *_: True)
    views = [*drawings.draw("landscapes", 6), (next(drawings.draw("landscapes", 1, seed=9))[0], "night")]
    assert bank.learn("views", views, expert="side", steps=1, groups=range(13)).task.expert == "side"
    pictures[0].save(tmp_path / "odd.png")
    bank.correct([(tmp_path / "odd.png", "digits", "7")])
    assert cli("export", bank.path, file).returncode == 0
    assert check_agreement(bank, file, pictures) == {'<shapes> "é"', "digits", "views", None}
    assert b"site-packages" not in (content := file.read_bytes())
    tensors = [(*one.dims, one.raw_data) for one in onnx.load(file).graph.initializer]
    assert len(set(tensors)) == len(tensors) and logging.getLogger("onnxscript").level == logging.NOTSET
    again = cli("export", bank.path, file)
    assert (again.returncode, "exists already" in again.stderr, file.read_bytes() == content) == (1, True, True)


def test_a_picture_that_the_earlier_stage_outvotes_keeps_the_kinder_verdict(tmp_path, pictures):
    bank = Bank(tmp_path / "bank")
    for task in "shapes", "digits":
        bank.learn(task, drawings.draw(task, 4), encoder="light@32+light@32")
    pixels, advice = as_tensor(pictures[0].resize((32, 32)))[None], torch.tensor([[0, 0.5, 1, 1, 1], [9, 0.5, 1, 1, 1]])
    stage = bank._latest()
    own, other = (float(gate.judge(stage.encode(pixels).features).novelty) for gate in stage.gates)
    task, *_, novelty, _ = Graph(stage, 1).answer(pixels, torch.tensor(1.0), advice)
    wanted = novelty_together(torch.tensor(own), torch.tensor(0.5))
    assert (int(task), float(novelty)) == (1, pytest.approx(float(wanted), abs=1e-5)) and own < other - 0.05


def test_a_route_bank_with_autoencoders(tmp_path, pictures, gate_steps, monkeypatch):
    gate_steps(100)
    monkeypatch.setattr("expertgate.export._quiet", nullcontext)  # It would hide a deprecated call of ours.
    bank = Bank(tmp_path / "bank")
    for task in "shapes", "digits":
        bank.learn(task, drawings.draw(task, 8), kind="route", encoder="light", gate="autoencoder", reference=pictures)
    assert check_agreement(bank, export_onnx(bank.path, tmp_path / "bank.onnx"), pictures) >= {"shapes", "digits"}


class Branching(Expert):
    def __init__(self, state, statistics, encoder):
        pass

    @classmethod
    def fit(cls, lesson, previous):
        return Fit({"unused": torch.zeros(1)})

    def predict(self, batch):
        return torch.eye(2)[[int(row.sum() > 0) for row in batch.features]]


class Swelling(Branching):
    """Like the linear expert, it is far larger in memory than on disk."""

    def __init__(self, state, statistics, encoder):
        self.weights = torch.rand(15_000_000)

    def predict(self, batch):
        return self.weights[batch.features[:, :2].long().abs()].softmax(dim=1)


def test_the_limit_is_held_against_the_files_real_size(tmp_path, monkeypatch):
    register_expert("swelling", Swelling)
    bank = Bank(tmp_path / "bank")
    bank.learn("views", drawings.draw("landscapes", 3), encoder="light", expert="swelling")
    monkeypatch.setattr("expertgate.export.MOST_BYTES", 60 * 10**6)
    with pytest.raises(BankError, match="one ONNX file holds"):
        export_onnx(bank.path, tmp_path / "bank.onnx")


def test_what_cannot_be_exported_is_refused_with_the_reason(bank, tmp_path, pictures):
    register_expert("branching", Branching)
    bank.learn("views", drawings.draw("landscapes", 3), expert="branching")
    with pytest.raises(BankError, match=r"cannot express.*branching"):
        export_onnx(bank.path, tmp_path / "bank.onnx")
    shutil.rmtree(bank.path)
    bank.learn("same", pictures[:6], pictures[:6], kind="restore", steps=1)
    with pytest.raises(BankError, match="a restore bank cannot be exported"):
        export_onnx(bank.path, tmp_path / "bank.onnx")
    assert not (tmp_path / "bank.onnx").exists()


def test_an_anomaly_bank_with_its_scores_and_heat(tmp_path):
    import onnxruntime

    bank = Bank(tmp_path / "bank", device="cpu", exact=True)
    for product in drawings.PRODUCTS:
        bank.learn(product, [one for one, _ in drawings.part(product, 6)], kind="anomaly", encoder="small@56")
    session = onnxruntime.InferenceSession(export_onnx(bank.path, tmp_path / "bank.onnx"))
    names = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    labels = set()
    for product, fault, accept in ("washers", "spot", 0.98), ("boards", None, 0.98), ("boards", None, 1e-4):
        wanted = bank.predict(picture := next(drawings.part(product, 1, fault, seed=1))[0], accept=accept)
        given = {"picture": np.asarray(picture), "accept": np.array(accept, np.float32)}
        task, label, score, heat = session.run(["task", "label", "score", "heat"], given)
        assert (names["tasks"][task], names["classes"][task][label]) == (product, wanted.label)
        assert score == pytest.approx(wanted.extra["score"], abs=0.1) and heat == pytest.approx(wanted.heat, abs=0.2)
        labels.add(wanted.label)
    assert labels == {"good", "anomalous"}
