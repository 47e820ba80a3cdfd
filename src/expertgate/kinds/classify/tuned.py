"""The experts that run a network: `--tune`, the paper's, and the pretrained one with its own ImageNet head."""

from copy import replace
from typing import ClassVar

import torch
from torch import Tensor

from expertgate.errors import BankError, Option
from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.kinds.classify.body import Adapter, Body, WholeNetwork
from expertgate.kinds.classify.classifier import Calibration, Classifier, calibrate
from expertgate.kinds.classify.linear import LinearExpert
from expertgate.kinds.classify.transfer import Transfer
from expertgate.runtime.devices import map_pieces

TUNED_SAY = 0.5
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
    """The linear expert, joined by tuned last blocks if together they do better on validation examples.

    With tens of examples a class a tuned network alone is the weaker of the two, but it makes other mistakes.
    """

    body: ClassVar[type[Body]] = Adapter
    needs = ("trunk",)
    transfers = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._linear = LinearExpert(state, statistics, encoder)
        self._classifier = Classifier.from_state(self.body, encoder, state)
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        untuned = LinearExpert.fit(lesson, None)
        tally = untuned.tally
        assert tally
        if (tally.right < (1 - _ROUNDING) * tally.tried).any():  # Otherwise there is nothing to win.
            fold, transfer = lesson.folds.each[0], Transfer(cls.body, lesson)
            features, labels = lesson.held.features[fold.validation], lesson.held.labels[fold.validation]
            linear = LinearExpert(untuned.state, fold.statistics, lesson.encoder).logits(features)
            before, after = (calibrate(linear + say * transfer.validation_logits, labels) for say in (0, TUNED_SAY))
            if wins(after, before):
                # One fold shows the gain; all five show the accuracy that it adds to.
                tally = replace(tally, right=tally.right + (after.accuracy - before.accuracy) * tally.tried)
                return Fit({**untuned.state, **transfer.finish().state(), "scale": after.scale}, tally=tally)
        return replace(untuned, instead="linear")

    def predict(self, batch: Encoded) -> Tensor:
        tuned = self._classifier.logits(getattr(batch, self.body.reads))
        return (self._scale * (self._linear.logits(batch.features) + TUNED_SAY * tuned)).softmax(dim=1)


class BlendExpert(AdapterExpert):
    """The same for an encoder that is not a vision transformer, where the whole network is tuned."""

    body: ClassVar[type[Body]] = WholeNetwork
    needs = ("pixels",)


def wins(tuned: Calibration, linear: Calibration) -> bool:
    """The loss decides: among a hundred examples, accuracy alone is mostly chance."""
    return tuned.loss < linear.loss and tuned.accuracy > linear.accuracy - _ROUNDING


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
