"""What the kinds whose answers are pictures share."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from expertgate.experts import Encoded, Expert
from expertgate.inputs.batches import as_pictures
from expertgate.kinds.protocol import Kind, Outcome, Scorer
from expertgate.results.answers import Answer
from expertgate.results.scores import psnr
from expertgate.store.manifest import TaskRecord


class PixelScorer(Scorer):
    def __init__(self) -> None:
        self._errors, self._values = np.zeros((3, 2)), 0

    def add(self, outcome: Outcome) -> float | None:
        """Sum the squared and the absolute errors of the output, of the oracle's, and of the input's last frame."""
        assert outcome.given is not None and outcome.wanted is not None
        wanted = outcome.wanted.unflatten(0, (-1, 3)).permute(0, 2, 3, 1).numpy()
        pictures = outcome.answer.output, outcome.oracle.output, outcome.given[-3:].permute(1, 2, 0).numpy()
        differences = (np.subtract(np.asarray(one), wanted, dtype=np.int32) for one in pictures)
        errors = np.array([[np.square(one).sum(), np.abs(one).sum()] for one in differences])
        self._errors, self._values = self._errors + errors, self._values + wanted.size
        return None if outcome.is_right and not errors[0, 0] else psnr(errors[0, 0] / wanted.size)

    def measures(self) -> dict[str, float]:
        means = zip(("", "oracle_", "input_"), (self._errors / self._values).tolist(), strict=True)
        return {name: value for of, (l2, l1) in means for name, value in ((f"{of}psnr", psnr(l2)), (f"{of}l1", l1))}


class DrawingKind(Kind):
    """Its experts take one input at a time, at its own size, to three channels for each picture of the answer."""

    scorer = PixelScorer

    def answer(self, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]) -> list[Answer]:
        outputs = (as_pictures(expert.predict(one)[0]) for one in batch.one_by_one(wholes))
        return [Answer(task.name, output=output if output[1:] else output[0]) for output in outputs]
