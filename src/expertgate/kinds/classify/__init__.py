"""A label for each picture."""

from collections import Counter
from collections.abc import Sequence
from copy import replace
from statistics import fmean

from torch import Tensor

from expertgate.encoders import DEFAULT, RESNET
from expertgate.errors import BankError, Option
from expertgate.experts import Encoded, Encoder, Expert
from expertgate.kinds import Display, Kind, Outcome, Parts, Scorer
from expertgate.kinds.classify.body import side_weights
from expertgate.kinds.classify.column import ColumnExpert
from expertgate.kinds.classify.linear import LinearExpert
from expertgate.kinds.classify.tuned import (
    AdapterExpert,
    BlendExpert,
    ImageNetExpert,
    NetworkExpert,
    SideExpert,
    imagenet_classes,
)
from expertgate.kinds.reader import LabelledReader
from expertgate.results.answers import Answer, Likely
from expertgate.store.manifest import TaskRecord


class _Accuracy(Scorer):
    def __init__(self) -> None:
        self._answers, self._right, self._oracle = Counter[str | None](), Counter[str | None](), 0

    def add(self, outcome: Outcome) -> None:
        self._answers[outcome.item.label] += 1
        self._right[outcome.item.label] += outcome.is_right
        self._oracle += outcome.oracle.label == outcome.item.label

    def measures(self) -> dict[str, float]:
        total, balanced = self._answers.total(), fmean(self._right[label] / n for label, n in self._answers.items())
        return {"accuracy": self._right.total() / total, "balanced_accuracy": balanced, "oracle": self._oracle / total}


class Classify(Kind):
    name = "classify"
    display = Display("Classify pictures", "a folder with a folder of pictures for each class", "label")
    presets = {
        None: Parts(DEFAULT, "gaussian", "linear"),
        "paper": Parts(RESNET, "autoencoder", "network", parents="all"),
    }
    experts = {
        "linear": LinearExpert,
        "network": NetworkExpert,
        "column": ColumnExpert,
        "adapter": AdapterExpert,
        "blend": BlendExpert,
        "side": SideExpert,
        "imagenet": ImageNetExpert,
    }
    reader, scorer = LabelledReader(), _Accuracy
    portable = staged = True

    def answer(self, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]) -> list[Answer]:
        return [replace(one, top=()) for one in self.ranked(expert, task, batch, 1)]

    def ranked(self, expert: Expert, task: TaskRecord, batch: Encoded, count: int) -> list[Answer]:
        best = (one[:, :count].tolist() for one in expert.predict(batch).sort(dim=1, descending=True, stable=True))
        tops = [
            tuple(Likely(task.classes[at], p) for p, at in zip(*row, strict=True)) for row in zip(*best, strict=True)
        ]
        return [Answer(task.name, top[0].label, top[0].probability, top=top) for top in tops]

    def choose_expert(self, name: str, tune: bool, sources: int, encoder: Encoder) -> str:
        if tune and not (self.expert_type(name).transfers or self.expert_type(name).lateral):
            # A bank with weights of its own never uses the network, and the side network would have to be downloaded.
            name = "blend" if not encoder.has_trunk else "side" if encoder.spec.revision else "adapter"
        if name == "side":
            side_weights()  # A download that fails should do so before the long work.
        return name

    def vet(self, expert: Expert, task: TaskRecord, encoder: Encoder) -> None:
        """A classifier takes the sizes of its layers from its tensors, so only running it shows that they fit."""
        if expert.predict(encoder.blank).shape != (1, len(task.classes)):
            raise ValueError("its answers do not match the task's classes")

    def generalist_task(self, generalist: TaskRecord, encoder: Encoder) -> TaskRecord:
        if encoder.imagenet_head() is None:
            cause = f"{encoder.spec.model} has no ImageNet head."
            raise BankError(cause, t"Leave out {Option('generalist', True)}, or use {Option('preset', 'paper')}.")
        return replace(generalist, classes=imagenet_classes(), expert_type="imagenet")


KIND = Classify()
