"""The test phase: encode once, ask every gate, then ask only the experts that were chosen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from expertgate.batches import BATCH, Batch, decode_items
from expertgate.encoders import Encoded
from expertgate.errors import BankError
from expertgate.experts import expert_needs
from expertgate.inputs import Item
from expertgate.loaded import Loader, Snapshot
from expertgate.results import Answer, Prediction, Skipped
from expertgate.routing import Routes, route

# When the experts do not all fit in memory, a long batch spreads the cost of loading each.
LONG_BATCH = 256
DIGITS = 6

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    """What is wanted for each picture. See `Bank.predict`."""

    task: str | None = None
    always: bool = False
    threshold: float | None = None
    labels: bool = True

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise BankError(f"the threshold is a probability, not {self.threshold}. Give 0 to 1, such as 0.1.")
        if self.threshold is not None and self.task is not None:
            raise BankError("--task asks one expert and --threshold asks several. Give only one of them.")


def in_batches(
    loader: Loader, items: Iterable[Item], done: Callable[[int], None], work: Callable[[Snapshot, Batch], T]
) -> Iterator[T]:
    """Do `work` on each batch of `items`, always with one whole version of the bank."""
    bank = loader.snapshot()
    size = bank.setup.encoder.size
    for batch in decode_items(items, size, done, BATCH if loader.fits(bank.setup, bank.tasks) else LONG_BATCH):
        while True:
            try:
                result = work(bank, batch)
                break
            except BankError:
                # A writer may have deleted a part between our reading the manifest and our needing that part.
                latest = loader.snapshot()
                if latest.manifest == bank.manifest or latest.setup != bank.setup:
                    raise
                bank = latest
        yield result


def encode_and_route(bank: Snapshot, pixels: Tensor) -> tuple[Encoded, Routes]:
    types = {task.expert_type for task in bank.tasks if task.expert_type}
    encoded = bank.encoder.encode(pixels, trunk=any("trunk" in expert_needs(name) for name in types))
    return encoded, route(bank.router, bank.gates, encoded.features)


def ask_experts(bank: Snapshot, encoded: Encoded, gate: Tensor, asked: Tensor, labels: bool) -> list[dict[int, Answer]]:
    """For each picture, the answer of each task marked in `asked`. `gate` and `asked` are (pictures, tasks)."""
    answers: list[dict[int, Answer]] = [{} for _ in asked]
    numbers = asked.any(dim=0).nonzero()[:, 0].tolist()
    for number in sorted(numbers, key=lambda number: not bank.loader.holds(bank.tasks[number])):
        task, rows = bank.tasks[number], asked[:, number].nonzero()[:, 0]
        confidences, names = gate[rows, number], [None] * len(rows)
        if labels and task.expert_type:
            with torch.no_grad():
                best = bank.expert(task).predict(encoded[rows]).max(dim=1)
            confidences, names = confidences * best.values, [task.classes[index] for index in best.indices.tolist()]
        for row, name, confidence in zip(rows.tolist(), names, confidences.tolist(), strict=True):
            answers[row][number] = Answer(task.name, name, round(confidence, DIGITS))
    return answers


def answer(bank: Snapshot, batch: Batch, question: Question) -> list[Prediction]:
    readable = iter(_answer_readable(bank, batch, question) if batch.items else ())
    return [
        Prediction(entry.input, error=entry.reason) if isinstance(entry, Skipped) else next(readable)
        for entry in batch.entries
    ]


def _answer_readable(bank: Snapshot, batch: Batch, question: Question) -> list[Prediction]:
    encoded, routes = encode_and_route(bank, batch.pixels)
    decided = routes
    if question.task is not None:
        decided = routes.given(bank.tasks.index(bank.manifest.task(question.task)))
    asked = decided.asked(question.threshold) & (decided.known | question.always)[:, None]
    answers = ask_experts(bank, encoded, decided.probabilities, asked, question.labels)
    names = [task.name for task in bank.tasks]
    predictions = []
    for item, found, chosen, probabilities in zip(
        batch.items, answers, decided.chosen.tolist(), routes.probabilities.round(decimals=DIGITS).tolist(), strict=True
    ):
        tasks = dict(zip(names, probabilities, strict=True))
        if best := found.pop(chosen, None):
            also = tuple(sorted(found.values(), key=lambda other: (-other.confidence, other.task)))
            predictions.append(Prediction(item.name, best.task, best.label, best.confidence, tasks, also))
        else:
            predictions.append(Prediction(item.name, tasks=tasks))
    return predictions
