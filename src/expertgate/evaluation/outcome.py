"""What the bank and the oracle answered for one test input."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np
from torch import Tensor

from expertgate.answering import ask_experts, encode_and_route
from expertgate.batches import Batch
from expertgate.inputs import Frames, Item
from expertgate.loaded import Snapshot
from expertgate.results import Answer, Skipped


@dataclass(frozen=True)
class Outcome:
    item: Item | Frames
    answer: Answer
    oracle: Answer
    known: bool
    gate_input: Tensor
    given: Tensor | None
    wanted: Tensor | None
    """Where the answers are pictures: the input, and its target."""

    @cached_property
    def errors(self) -> np.ndarray:
        """Squared and absolute, summed over the target's values: of the output, of the oracle's, and of the input."""
        assert self.given is not None and self.wanted is not None
        wanted = self.wanted.unflatten(0, (-1, 3)).permute(0, 2, 3, 1).numpy()
        pictures = self.answer.output, self.oracle.output, self.given[-3:].permute(1, 2, 0).numpy()
        differences = (np.subtract(np.asarray(one), wanted, dtype=np.int32) for one in pictures)
        return np.transpose([[np.square(one).sum(), np.abs(one).sum()] for one in differences])


def judge(task: str, bank: Snapshot, batch: Batch) -> tuple[list[Outcome], list[Skipped]]:
    if not batch.items:
        return [], batch.skipped
    true = bank.tasks.index(bank.manifest.task(task))
    encoded, routes = encode_and_route(bank, batch.pixels)
    asked = routes.asked(None) | routes.given(true).asked(None)
    answers = ask_experts(bank, batch, encoded, routes.probabilities, asked)
    read = getattr(encoded, bank.gates[0].reads)
    rows = zip(batch.items, answers, routes.chosen.tolist(), routes.known.tolist(), read, strict=True)
    pairs = chain(zip(batch.wholes, batch.targets, strict=True), repeat((None, None)))
    outcomes = [
        Outcome(item, found[chosen], found[true], known, seen, *next(pairs))
        for item, found, chosen, known, seen in rows
    ]
    return outcomes, batch.skipped
