"""The experts that train a network: `--tune`, and the paper's."""

from typing import ClassVar

from torch import Tensor

from expertgate.encoders import Encoded, Encoder
from expertgate.experts.calibration import HeldBack, calibrate
from expertgate.experts.linear import LinearExpert
from expertgate.experts.protocol import Expert, Fit
from expertgate.experts.transfer import Transfer
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.state import State
from expertgate.tuning import Adapter, Body, Classifier, WholeNetwork

TUNED_SAY = 0.5
_ROUNDING = 1e-5


class NetworkExpert(Expert):
    """The paper's expert: a whole network of the task's own."""

    needs: ClassVar[tuple[str, ...]] = ("pixels",)
    transfers: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._classifier = Classifier.from_state(WholeNetwork, encoder, state)
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        transfer = Transfer(WholeNetwork, lesson)
        scale, _, accuracy = calibrate(transfer.held_back_logits, lesson.labels[lesson.validation[0]])
        return Fit(transfer.finish().state() | {"scale": scale}, accuracy)

    def predict(self, batch: Encoded) -> Tensor:
        return (self._scale * self._classifier.logits(batch.pixels)).softmax(dim=1)


class AdapterExpert(Expert):
    """The linear expert, joined by tuned last blocks if together they do better on held-back examples.

    With tens of examples a class a tuned network alone is the weaker of the two, but it makes other mistakes.
    """

    body: ClassVar[type[Body]] = Adapter
    needs: ClassVar[tuple[str, ...]] = ("trunk",)
    transfers: ClassVar[bool] = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._linear = LinearExpert(state, statistics, encoder)
        self._classifier = Classifier.from_state(self.body, encoder, state)
        self._scale = state["scale"]

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        untuned = LinearExpert.fit(lesson, None)
        assert untuned.accuracy is not None
        if untuned.accuracy < 1 - _ROUNDING:  # Otherwise there is nothing to win.
            fold, transfer = lesson.folds[0], Transfer(cls.body, lesson)
            features, labels = lesson.features[fold.held_back], lesson.labels[fold.held_back]
            linear = LinearExpert(untuned.state, fold.statistics, lesson.encoder).logits(features)
            before, after = (calibrate(linear + say * transfer.held_back_logits, labels) for say in (0, TUNED_SAY))
            if wins(after, before):
                # One fold shows the gain; all five show the accuracy that it adds to.
                accuracy = min(1.0, untuned.accuracy + after.accuracy - before.accuracy)
                return Fit({**untuned.state, **transfer.finish().state(), "scale": after.scale}, accuracy)
        return Fit(untuned.state, untuned.accuracy, instead="linear")

    def predict(self, batch: Encoded) -> Tensor:
        tuned = self._classifier.logits(getattr(batch, self.body.reads))
        return (self._scale * (self._linear.logits(batch.features) + TUNED_SAY * tuned)).softmax(dim=1)


class BlendExpert(AdapterExpert):
    """The same for an encoder that is not a vision transformer, where the whole network is tuned."""

    body: ClassVar[type[Body]] = WholeNetwork
    needs: ClassVar[tuple[str, ...]] = ("pixels",)


def wins(tuned: HeldBack, linear: HeldBack) -> bool:
    """The loss decides: among a hundred examples, accuracy alone is mostly chance."""
    return tuned.loss < linear.loss and tuned.accuracy > linear.accuracy - _ROUNDING
