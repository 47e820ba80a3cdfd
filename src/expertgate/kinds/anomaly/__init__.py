"""Whether a part is good, and where it is not, learned from good parts alone."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.special import ndtr

from expertgate.encoders.weights import SMALL
from expertgate.errors import Option, OptionError, a
from expertgate.experts import Encoded, Encoder, Expert, Lesson, State
from expertgate.gates import Gate
from expertgate.kinds import Display, Kind, Parts
from expertgate.kinds.anomaly.boxes import boxes
from expertgate.kinds.anomaly.good import patches
from expertgate.kinds.anomaly.inspector import Inspector
from expertgate.kinds.anomaly.margin import lenient_gate
from expertgate.kinds.anomaly.reading import PartReader
from expertgate.kinds.anomaly.scoring import Inspection
from expertgate.kinds.anomaly.verdicts import ANOMALOUS, GOOD
from expertgate.results.answers import Answer
from expertgate.store.manifest import TaskRecord

LEAST_PLACES = 16


class Anomaly(Kind):
    name = "anomaly"
    display = Display(
        "Find faults in parts", "a folder of pictures of good parts", "label", captions=("Part", "Heat map")
    )
    presets = {None: Parts(f"{SMALL}@336", "gaussian", "inspector")}
    experts = {"inspector": Inspector}
    reader, scorer, portable = PartReader(), Inspection, True
    verdicts, extras, outputs = (GOOD, ANOMALOUS), ("score", "boxes"), ("score", "heat")
    copy_reach = 0.01  # Two parts of one product are often as alike as two copies of a photo.

    def answer_at(
        self, accept: float, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]
    ) -> list[Answer]:
        answers = []
        for (good, faulty), score, heat, whole in zip(
            *self.traced(torch.tensor(accept), expert, batch), wholes, strict=True
        ):
            label, found = (ANOMALOUS, boxes(heat, whole.shape[2], whole.shape[1])) if faulty > good else (GOOD, [])
            extra = {"score": round(float(score), 3), "boxes": found}
            answers.append(Answer(task.name, label, float(max(good, faulty)), extra=extra, heat=heat.numpy()))
        return answers

    def traced(self, accept: Tensor, expert: Expert, batch: Encoded) -> tuple[Tensor, ...]:
        """The threshold is the score that a share `accept` of a standard normal lies below. Heat is 0 there."""
        assert isinstance(expert, Inspector)
        (score, by_patch), threshold = expert.scores(batch), _quantile(accept)
        faulty = ndtr(score - threshold)
        return torch.stack([1 - faulty, faulty], dim=1), score, by_patch - threshold

    def fit_gate(self, gate: type[Gate], lesson: Lesson, previous: State | None) -> State:
        return lenient_gate(gate, lesson, previous)

    def choose_expert(self, name: str, tune: bool, sources: int, encoder: Encoder) -> str:
        if not encoder.has_trunk or patches(encoder.blank.trunk).shape[1] < LEAST_PLACES:
            side = math.isqrt(LEAST_PLACES)
            cause = f"faults are found in a vision transformer's patches, of which there must be {side} x {side}."
            raise OptionError(
                cause, t"Leave out {Option('encoder')}, or give one such as {Option('encoder', 'small')}."
            )
        return name

    def expert_type(self, name: str) -> type[Expert]:
        if not issubclass(found := super().expert_type(name), Inspector):
            raise OptionError(f"{a(name)} expert scores no patches.", "Make it a subclass of Inspector.")
        return found

    def vet(self, expert: Expert, task: TaskRecord, encoder: Encoder) -> None:
        if not expert.predict(encoder.blank).isfinite().all():
            raise ValueError("its scores are not numbers")


def _quantile(share: Tensor) -> Tensor:
    """Of the standard normal, read from a table, since ONNX has no inverse of erf. A share of 1 is past any score."""
    scores = torch.linspace(-5, 5, 10_001)
    return torch.where(share < 1, (ndtr(scores) < share).sum() / 1000 - 5, 1e6)


KIND = Anomaly()
