"""How much a test set can show. Several shots of one object say little more than one does."""

from array import array
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from expertgate.gaussians import class_weights
from expertgate.gaussians.fingerprints import LONG, fingerprint
from expertgate.inputs import Item
from expertgate.training.groups import Clues, Grouping
from expertgate.training.tally import independent_trials


class Sample:
    """The inputs of one test set, which fall into groups as a lesson's do. Ask it nothing until all have come."""

    def __init__(self) -> None:
        self._grouping, self._numbers = Grouping(), dict[str | None, int]()
        self._labels, self.novelty = array("q"), array("d")

    def add(self, items: Sequence[Item], features: Tensor, novelty: Tensor) -> None:
        self._grouping.add([*map(Clues.of, items)], fingerprint(features, LONG))
        self._labels.extend(self._numbers.setdefault(item.label, len(self._numbers)) for item in items)
        self.novelty.extend(novelty.tolist())

    @cached_property
    def groups(self) -> Tensor:
        labels = torch.tensor(self._labels)
        statistics = self._grouping.statistics(labels, len(self._numbers))
        return self._grouping.groups(labels, statistics, labelled=None not in self._numbers)

    def trials(self, balanced: bool = False) -> float:
        """How many unrelated inputs it is worth, when every input counts the same, or else every class."""
        return independent_trials(self.groups, class_weights(torch.tensor(self._labels)) if balanced else None)


def pooled_trials(samples: Sequence[Sample], balanced: bool = False) -> float:
    """Of a mean over the samples."""
    return len(samples) ** 2 / sum(1 / one.trials(balanced) for one in samples)
