"""The experts that run a network: `--tune`, the paper's, and the pretrained one with its own ImageNet head."""

from copy import replace
from itertools import accumulate
from typing import ClassVar

import torch
from torch import Tensor

from expertgate.errors import BankError, Option
from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.kinds.classify.body import Adapter, Body, SideNetwork, WholeNetwork
from expertgate.kinds.classify.classifier import Calibration, Classifier, calibrate
from expertgate.kinds.classify.linear import LinearExpert
from expertgate.kinds.classify.transfer import Transfer
from expertgate.runtime.devices import map_pieces
from expertgate.training.folds import Fold

SAYS = 0.5, 1, 2  # The weights to try for the tuned network's logits, beside the linear expert's.
EVIDENCE = 1.645  # In standard errors, which one tie in twenty passes.
LEAST_GROUPS, ENOUGH_GROUPS = 5, 25
WORST_LOSS = 3  # So that one example cannot decide.
_ROUNDING = 1e-5


class NetworkExpert(Expert):
    """The paper's expert: a whole network of the task's own."""

    needs = ("pixels",)
    transfers = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._classifier = Classifier.from_state(WholeNetwork, encoder, state)
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        transfer = Transfer(WholeNetwork, lesson)
        found = calibrate(transfer.validation_logits, lesson.held.labels[lesson.folds.first[0]])
        return Fit(transfer.finish().state() | {"scale": found.scale}, tally=lesson.folds.tally(found.right))

    def predict(self, batch: Encoded) -> Tensor:
        return (self._scale * self._classifier.logits(batch.pixels)).softmax(dim=1)


class AdapterExpert(Expert):
    """The linear expert, joined by adapters on the last blocks if together they do better on validation examples.

    With tens of examples a class a tuned network alone is the weaker of the two, but it makes other mistakes.
    """

    body: ClassVar[type[Body]] = Adapter
    needs = ("trunk",)
    transfers = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._linear = LinearExpert(state, statistics, encoder)
        self._classifier = Classifier.from_state(self.body, encoder, state)
        self._scale, self._say = state["scale"], state["say"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        untuned = LinearExpert.fit(lesson, None)
        tally = untuned.tally
        assert tally
        held, folds = lesson.held, _enough_folds(lesson)
        if (tally.right >= (1 - _ROUNDING) * tally.tried).all() or not folds:  # There is nothing to win, or to win on.
            return replace(untuned, instead="linear")
        transfer = Transfer(cls.body, lesson)
        others = (Transfer(cls.body, lesson, fold=number).validation_logits for number in range(1, len(folds)))
        tuned, rows = torch.cat([transfer.validation_logits, *others]), torch.cat([fold.validation for fold in folds])
        experts = ((LinearExpert(untuned.state, one.statistics, lesson.encoder), one.validation) for one in folds)
        linear = torch.cat([expert.log_probabilities(held.features[own]) for expert, own in experts])
        before, *tried = (calibrate(linear + say * tuned, held.labels[rows]) for say in (0, *SAYS))
        say, after = min(zip(SAYS, tried, strict=True), key=lambda pair: pair[1].loss)
        if not wins(after, before, held.folds.groups[rows]):
            return replace(untuned, instead="linear")
        # These folds show the gain; all five show the accuracy that it adds to.
        tally = replace(tally, right=tally.right + (after.accuracy - before.accuracy) * tally.tried)
        blend = {"scale": after.scale, "say": torch.tensor(float(say))}
        return Fit({**untuned.state, **transfer.finish().state(), **blend}, tally=tally)

    def predict(self, batch: Encoded) -> Tensor:
        tuned = self._classifier.logits(getattr(batch, self.body.reads))
        return (self._scale * (self._linear.log_probabilities(batch.features) + self._say * tuned)).softmax(dim=1)


class BlendExpert(AdapterExpert):
    """The same for an encoder that is not a vision transformer, where the whole network is tuned."""

    body: ClassVar[type[Body]] = WholeNetwork
    needs = ("pixels",)


class SideExpert(BlendExpert):
    """The same with a small network of the task's own, which `--tune` gives beside a vision transformer."""

    body: ClassVar[type[Body]] = SideNetwork


def _enough_folds(lesson: Lesson) -> list[Fold]:
    """Each costs a training run. One will do, unless the pictures are shots of few objects. Of too few, none will."""
    groups = [*accumulate(len(lesson.held.folds.groups[fold.validation].unique()) for fold in lesson.folds.each)]
    return lesson.folds.each[: 1 + sum(count < ENOUGH_GROUPS for count in groups)] if groups[-1] >= LEAST_GROUPS else []


def wins(tuned: Calibration, linear: Calibration, groups: Tensor) -> bool:
    """Whether it is right more often, and its lead in the loss is beyond chance. A group's shots are one trial."""
    numbers = groups.unique(return_inverse=True)[1]
    gains = linear.losses.clamp(max=WORST_LOSS) - tuned.losses.clamp(max=WORST_LOSS)
    trials = torch.bincount(numbers, gains) / torch.bincount(numbers)
    if tuned.accuracy < linear.accuracy + _ROUNDING:
        return False
    return bool(trials.mean() > EVIDENCE * trials.std() / len(trials) ** 0.5)


class ImageNetExpert(Expert):
    needs = ("pixels",)

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._network = encoder.network()
        self._encoder = encoder

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        cause = "the imagenet expert is pretrained, and learns nothing."
        raise BankError(cause, t"Use {Option('generalist', True)} to add it as a task.")

    def predict(self, batch: Encoded) -> Tensor:
        normalise, device = self._encoder.normalise, self._encoder.device
        (logits,) = map_pieces(lambda some: [self._network(normalise(some))], batch.pixels, device, torch.float32)
        return logits.softmax(dim=1)


def imagenet_classes() -> tuple[str, ...]:
    """A name for each output. Where two share one (a crane is a bird and a machine), WordNet's id tells them apart."""
    from timm.data.imagenet_info import ImageNetInfo

    info = ImageNetInfo("imagenet-1k")
    names = {label: info.label_name_to_description(label).partition(",")[0] for label in info.label_names()}
    return tuple(f"{name} ({label})" if [*names.values()].count(name) > 1 else name for label, name in names.items())
