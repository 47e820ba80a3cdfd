"""The paper's experiments in quick mode. They share one run."""

import json
import os
import re
import shutil
from statistics import fmean
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from benchmarks.common import SIX
from experiments.data.drawn import Drawn
from experiments.methods import joint, networks
from experiments.study import Study
from experiments.table2 import GATE, ORACLE, PROBE
from expertgate import Bank
from expertgate.kinds.classify.body import WholeNetwork
from expertgate.kinds.classify.classifier import BATCH
from expertgate.runtime.state import section

FIGURES = ("figure3", "figure4", "figure5", "figure6", "code_sizes")
COMMANDS = ("table1", "table2", "table3", "several_experts", *FIGURES)


@pytest.fixture(autouse=True, scope="module")
def _less_training():
    """Some thirty gates and task classifiers are trained, on drawings that are easy to tell apart."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("experiments.methods.discriminative.STEPS", 100)
        patch.setattr("expertgate.gates.autoencoder.STEPS", 100)
        patch.setattr("experiments.command.QUICK_STEPS", 2)
        yield


@pytest.fixture(scope="module")
def run(experiment, out):
    # Table 3 goes first, so that Table 1 finds a bank that has gone past its three tasks.
    for name in "table3", "all":
        done = experiment(name, "--quick", "--out", out)
        assert done.returncode == 0, done.stderr
    (folder,) = out.iterdir()
    results = {name: json.loads((folder / f"{name}.json").read_text()) for name in COMMANDS}
    return SimpleNamespace(folder=folder, stdout=done.stdout, **results)


def network(run, name):
    return load_file(run.folder / "work" / "networks" / f"{name}.safetensors")


def distance(one, other):
    return sum(float((one[name].float() - other[name].float()).abs().sum()) for name in one)


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_second_run_prints_the_same_and_trains_nothing(run, experiment, out, monkeypatch, name):
    monkeypatch.setattr(torch.Tensor, "backward", lambda *_: pytest.fail("it trained again"))
    done = experiment(name, "--quick", "--out", out)
    assert done.returncode == 0
    assert "| --- |" in done.stdout
    assert done.stdout in run.stdout
    assert all(line.startswith("wrote") for line in done.stderr.splitlines())


def test_a_lost_model_alone_is_trained_again_and_comes_out_the_same(run, experiment, out):
    before = network(run, "birds_lwf")
    (run.folder / "work/networks/birds_lwf.safetensors").unlink()
    (run.folder / "work/logits/birds_lwf/birds-on-birds.safetensors").unlink()
    made = [line for line in experiment("table1", "--quick", "--out", out).stderr.splitlines() if "making" in line]
    assert made == ["making logits/birds_lwf/birds-on-birds", "making networks/birds_lwf"]
    assert same(network(run, "birds_lwf"), before)


@pytest.mark.parametrize("name", FIGURES)
def test_figures_are_drawn(run, name):
    with Image.open(run.folder / f"{name}.png") as picture:
        assert picture.convert("L").getextrema()[0] < 50


def test_every_method_of_table_1_learns(run):
    rows = run.table1["rows"]
    assert [len(row) for row in rows.values()] == [3, 3, 3, 1, 2, 3, 1, 2, 3, 3]
    assert all(fmean(row.values()) > 0.6 for row in rows.values())
    assert rows["Single LwF model**, after scenes"]["scenes"] == rows["Multiple LwF models**"]["scenes"]


def test_a_fine_tuned_baseline_is_trained_exactly_as_the_banks_expert(run):
    scores = run.table2["expert_gate"]
    alike = [task for task in SIX if (scores["source"][task], scores["transfer"][task]) == ("generalist", "fine-tune")]
    stored = [section(load_file(part), "pixels") for part in (run.folder / "bank" / "parts").iterdir()]
    baseline = section(network(run, f"{alike[0]}_fine-tune"), "pixels")
    assert any(same(baseline, body) for body in stored)


def test_joint_training_of_one_task_is_fine_tuning(tmp_path, monkeypatch):
    options = SimpleNamespace(out=tmp_path, size=32, steps=None, epochs=3, seed=1, device="cpu")
    study = Study(Drawn(), options)
    body = WholeNetwork(study.encoder)
    monkeypatch.setattr(joint, "WholeNetwork", lambda encoder: body)
    joint.joint(study, ["birds"])
    tuned = networks.network(study, networks.chain(networks.FINE_TUNE, "birds"))
    assert study.steps("birds") == 3 * 30 // BATCH
    # The two losses round differently, so the weights are close and not equal.
    apart, moved = (distance(section(tuned, "pixels"), one.state()) for one in (body, WholeNetwork(study.encoder)))
    assert apart < 0.2 * moved


@pytest.mark.parametrize("method", ["fine-tune", "lwf"])
def test_a_single_model_changes_its_body_and_keeps_its_old_heads(run, method):
    first, second = network(run, f"scenes_{method}"), network(run, f"scenes_{method}+birds_{method}")
    assert {name.partition(".")[0] for name in section(second, "heads")} == {"scenes", "birds"}
    assert not same(section(first, "pixels"), section(second, "pixels"))
    assert same(section(first, "heads.scenes"), section(second, "heads.scenes"))


def test_forgetting_is_read_from_table_1_and_seeds_give_an_interval(run, experiment, tmp_path):
    work = shutil.copytree(run.folder, tmp_path / run.folder.name, copy_function=os.link)
    done = experiment("forgetting", "--quick", "--seeds", 2, "--out", tmp_path)
    rows, found = run.table1["rows"], json.loads((work / "forgetting.json").read_text())
    assert found["lwf: accuracy at the end"] == fmean(rows["Single LwF model**, after flowers"].values())
    assert re.search(r"lwf: accuracy at the end \| [\d.]+ ± [\d.]+ \| [\d.]+, [\d.]+ \|", done.stdout)
    shutil.rmtree(tmp_path)


def test_being_told_the_task_never_hurts(run):
    rows = run.table2["rows"]
    for task in SIX:
        assert rows[GATE][task] <= rows[ORACLE][task]
        assert rows["Most confident model"][task] <= rows["Multiple fine-tuned models**"][task]
    assert all(fmean(rows[name].values()) > 0.6 for name in ("Joint training*", PROBE, GATE))
    assert fmean(rows["Most confident model"].values()) < fmean(rows[GATE].values())


def test_gate_only_needs_no_other_network(run, experiment, out):
    assert experiment("table2", "--quick", "--gate-only", "--out", out).returncode == 0
    found = json.loads((run.folder / "table2-gate-only.json").read_text())
    assert found["targets"] == run.table2["targets"]
    assert {GATE, ORACLE, PROBE} <= found["rows"].keys() < run.table2["rows"].keys()


def test_routing_agrees_wherever_it_is_measured(run):
    classifier, gates = run.table3["rows"].values()
    assert min(fmean(classifier.values()), fmean(gates.values())) > 0.8
    assert run.code_sizes["rows"]["100"] == pytest.approx(gates)
    assert run.figure5["discriminative"]["all"] == [pytest.approx(fmean(classifier.values()))]
    assert run.figure5["discriminative"]["2"] <= run.figure5["discriminative"]["all"]
    for task in SIX:
        wrong = sum(found["pictures"] for found in run.figure4["confusions"] if found["task"] == task)
        assert 1 - wrong / len(Drawn().split(task, "test")) == pytest.approx(gates[task])


def test_several_experts_lie_between_the_gate_and_the_oracle(run):
    several, alone, together = run.several_experts["rows"].values()
    assert alone == pytest.approx(run.table2["rows"][GATE])
    assert 0 < fmean(several.values()) < 1
    assert all(alone[task] <= together[task] <= run.table2["rows"][ORACLE][task] + 1e-9 for task in SIX)


def test_relatedness_is_the_banks_own(run):
    expected = Bank(run.folder / "bank").related(Drawn().split("cars", "train"), generalist=True)
    expected["imagenet"] = expected.pop("generalist")
    assert run.figure3["relatedness"]["cars"] == pytest.approx(expected, abs=0.01)


def test_figure_6_has_the_papers_pairs(run):
    pairs = {(pair["source"], pair["target"]): pair for pair in run.figure6["pairs"]}
    assert len(pairs) == 8
    assert pairs["flowers", "cars"]["relatedness"] == run.figure3["relatedness"]["cars"]["flowers"]
    assert pairs["flowers", "cars"]["fine-tune"] == run.table2["rows"]["Multiple fine-tuned models**"]["cars"]
    assert all(pair["lwf"] > 0.5 for pair in pairs.values())
