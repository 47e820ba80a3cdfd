"""Algorithm 1: which expert a new one starts from, and how."""

from collections import Counter

import pytest
import torch
from safetensors.torch import load_file
from torch.nn.functional import one_hot

from expertgate import Bank, BankError, EncoderError, drawings
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import RESNET
from expertgate.kinds.classify import tuned
from expertgate.store.folder import Store


@pytest.fixture(autouse=True, scope="module")
def _brief_gates():
    """Relatedness compares gates, so all of them train for as long."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("expertgate.gates.autoencoder.STEPS", 150)
        yield


@pytest.fixture(scope="module")
def _paper_bank(tmp_path_factory, photos):
    general = [picture for task in drawings.TASKS for picture, _ in drawings.draw(task, 4, seed=8)]
    bank = Bank(tmp_path_factory.mktemp("paper") / "bank")
    options = {"preset": "paper", "encoder": f"{RESNET}@64", "reference": general}
    bank.learn("shapes", photos / "shapes", steps=8, groups=range(60), **options)
    bank.learn("digits", photos / "digits", steps=8)
    return bank


@pytest.fixture
def paper(_paper_bank, tmp_path):
    _paper_bank.copy("shapes", "digits", to=tmp_path / "paper")
    return Bank(tmp_path / "paper")


def weights(bank, task):
    part = Store(bank.path).read().task(task).expert
    return load_file(bank.path / "parts" / f"{part.sha256}.safetensors")["pixels.layer4.1.conv2.weight"].float()


def test_the_preset_is_the_published_parts_and_holds_for_later_tasks(paper):
    assert Store(paper.path).read().setup.gate == "autoencoder"
    assert [(task.expert, task.source, task.transfer) for task in paper.tasks()] == [
        ("network", "generalist", "fine-tune")
    ] * 2


def test_a_related_task_starts_from_that_expert_by_lwf_and_outlives_it(paper, photos):
    learned = paper.learn("more digits", drawings.draw("digits", 20, seed=3), steps=1)
    assert (learned.task.source, learned.task.transfer) == ("digits", "lwf")
    assert learned.relatedness["digits"] == max(learned.relatedness.values()) > 0.85
    new = weights(paper, "more digits")
    assert torch.dist(new, weights(paper, "digits")) < torch.dist(new, weights(paper, "shapes")) / 2

    before = [(p.label, p.confidence) for p in paper.predict(photos / "digits" / "test", task="more digits")]
    assert paper.forget("digits").descendants == ("more digits",)
    after = Bank(paper.path).predict(photos / "digits" / "test", task="more digits")
    assert [(p.label, p.confidence) for p in after] == before


def test_several_sources_are_averaged_by_relatedness(paper):
    pictures = [*drawings.draw("digits", 14, seed=3), *drawings.draw("shapes", 2, seed=3)]
    related = paper.learn("both", pictures, sources=3, steps=1).relatedness
    shares = {name: 1 / (2 - value) for name, value in related.items()}
    pretrained = open_encoder(RESNET, torch.device("cpu")).network().layer4[1].conv2.weight
    starts = {"generalist": pretrained, "digits": weights(paper, "digits"), "shapes": weights(paper, "shapes")}
    weighted = sum(shares[name] * start for name, start in starts.items()) / sum(shares.values())
    new = weights(paper, "both")
    assert torch.dist(new, weighted) < min(
        torch.dist(new, other) for other in (*starts.values(), sum(starts.values()) / 3)
    )
    assert paper.forget("shapes").descendants == ("both",)


def test_a_task_of_the_same_name_is_not_taken_for_the_source(paper, photos):
    learned = paper.learn("twin", drawings.draw("digits", 20, seed=3), steps=1)
    assert (learned.task.source, learned.merge_with) == ("digits", None)
    paper.learn("digits", photos / "landscapes", replace=True, expert="linear")
    assert paper.forget("digits").descendants == ()


def test_a_linear_expert_can_teach_a_network(bank, photos, tmp_path):
    learned = bank.learn("twin", drawings.draw("digits", 20, seed=3), expert="network", steps=8)
    assert (learned.task.source, learned.task.transfer) == ("digits", "lwf")
    assert bank.evaluate({"twin": photos / "digits"}).oracle >= 0.9
    untaught = Bank(tmp_path / "untaught")
    untaught.learn("twin", drawings.draw("digits", 20, seed=3), encoder="light", expert="network", steps=8)
    assert not torch.equal(weights(bank, "twin"), weights(untaught, "twin"))


@pytest.mark.parametrize(("confidence", "kept"), [(20, "blend"), (-20, "linear")])
def test_a_tuned_expert_is_kept_only_if_it_wins_on_validation_examples(bank, monkeypatch, confidence, kept):
    """The labels are random, and the tuned network is made to know the validation ones, or to get them wrong."""

    class Rigged(tuned.Transfer):
        def __init__(self, body, lesson, fold=0):
            super().__init__(body, lesson, fold=fold)
            self.validation_logits = confidence * one_hot(lesson.labels[lesson.folds.each[fold].validation], 2).float()

    monkeypatch.setattr(tuned, "Transfer", Rigged)
    pictures = [picture for picture, _ in drawings.draw("landscapes", 20)]
    learned = bank.learn("noise", pictures, [0, 1] * 20, tune=True, steps=1)
    assert (learned.task.expert, learned.tuning_lost) == (kept, kept == "linear")


def test_beside_a_vision_transformer_tuning_trains_a_side_network_and_says_early_if_it_cannot(tmp_path, monkeypatch):
    def offline(choice):
        raise EncoderError("cannot download it.")

    monkeypatch.setattr("expertgate.kinds.classify.body.resolve", offline)
    bank = Bank(tmp_path / "bank", progress=lambda stage, *_: stage == "encoding" and pytest.fail("it began"))
    with pytest.raises(EncoderError, match=r"cannot download it\..*expert='adapter'"):
        bank.learn("digits", drawings.draw("digits", 3), encoder="small@56", tune=True)


def test_options_that_would_do_nothing_are_refused(paper, bank, photos, tmp_path):
    for cause, target, options in [
        ("reference is another set of 44 photos", paper, {"reference": photos / "landscapes"}),
        ("gate is gaussian", bank, {"gate": "autoencoder"}),
        ("preset is the default", bank, {"preset": "paper"}),
        ("needs a vision transformer", bank, {"expert": "adapter"}),
        ("whole number", bank, {"tune": True, "steps": 2.0}),
        ("no experts to choose or tune", Bank(tmp_path / "new"), {"kind": "route", "encoder": "light", "steps": 2}),
    ]:
        with pytest.raises(BankError, match=cause):
            target.learn("new", photos / "fabrics", **options)
    with pytest.raises(BankError, match="name of the pretrained network"):
        paper.learn("generalist", photos / "fabrics")


def test_tuning_that_cannot_win_leaves_the_linear_expert(bank, photos, files):
    before = files(bank.path)
    learned = bank.learn("digits", photos / "digits", tune=True, replace=True)
    assert (learned.tuning_lost, learned.task.expert, learned.task.source) == (True, "linear", None)
    bank.clear_history()
    assert files(bank.path) == before


def test_the_generalist_joins_as_a_task_with_imagenets_classes(tmp_path, photos):
    bank = Bank(tmp_path / "bank")
    bank.learn("digits", drawings.draw("digits", 6), encoder=RESNET, generalist=True)
    generalist, _ = bank.tasks()
    assert (generalist.name, len(set(generalist.classes))) == ("generalist", 1000)
    assert bank.predict(next((photos / "digits" / "test").glob("*/*"))).task == "digits"
    stripes = bank.predict(photos / "fabrics" / "test" / "checks", task="generalist")
    assert {"window screen", "shoji", "shower curtain"} & {answer.label for answer in stripes}


def test_an_encoder_with_no_imagenet_head_has_no_generalist_task(tmp_path, photos):
    with pytest.raises(BankError, match="no ImageNet head"):
        Bank(tmp_path / "bank").learn("digits", photos / "digits", encoder="small", generalist=True)


@pytest.mark.parametrize(("memory", "loads"), [(1024, 1), (50, 2)])
def test_a_mixed_batch_loads_each_expert_once_within_the_budget(paper, mixed, caplog, memory, loads):
    pictures = [picture for pair in zip(mixed[:24], mixed[24:48], strict=True) for picture in pair]
    bank = Bank(paper.path, memory=memory)
    with caplog.at_level("DEBUG", "expertgate"):
        first = bank.predict(pictures, always=True)
        assert Counter(caplog.messages) == {f"loading the expert of {task!r}": 1 for task in ("shapes", "digits")}
        assert bank.predict(pictures, always=True) == first
    # With room for one, the second call uses the expert that is in memory, and then loads the other again.
    assert max(Counter(caplog.messages).values()) == loads
