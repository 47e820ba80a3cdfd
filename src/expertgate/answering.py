"""The test phase: encode once, ask every gate, then ask only the experts that were chosen."""

from collections.abc import Callable, Iterable, Iterator
from copy import replace
from dataclasses import dataclass
from numbers import Integral, Real

import torch
from torch import Tensor

from expertgate.batches import Batch, batch_length, decode_items
from expertgate.encoders import Encoded
from expertgate.errors import BankError
from expertgate.inputs import Frames, Item
from expertgate.loaded import Loader, Snapshot
from expertgate.pixels import as_pictures
from expertgate.results import DRAWING, Answer, Prediction, Skipped
from expertgate.routing import Routes, Window, route
from expertgate.store import StaleError, TaskRecord

# When the experts do not all fit in memory, a long batch spreads the cost of loading each.
LONG_BATCH = 128
DIGITS = 6
MAX_WINDOW = 10_000


@dataclass(frozen=True)
class Question:
    """What is wanted for each picture. See `Bank.predict`."""

    task: str | None = None
    always: bool = False
    threshold: float | None = None
    window: int = 1
    experts: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.window, Integral) or not 1 <= self.window <= MAX_WINDOW:
            raise BankError(f"a window holds 1 to {MAX_WINDOW} inputs, not {self.window}. Try 8.")
        if self.threshold is not None and not (isinstance(self.threshold, float | Real) and 0 <= self.threshold <= 1):
            raise BankError(f"the threshold is a probability, not {self.threshold!r}. Give 0 to 1, such as 0.1.")
        if self.always not in (True, False):
            raise BankError(f"always is True or False, not {self.always!r}. Give one of the two.")
        if self.threshold is not None and self.task is not None:
            raise BankError("--task asks one expert and --threshold asks several. Give only one of them.")


def in_batches[T](
    loader: Loader,
    items: Iterable[Item | Frames],
    done: Callable[[int], None],
    work: Callable[[Snapshot, Batch], T],
    length: int | None = None,
) -> Iterator[T]:
    """Do `work` on each batch of `items`, always with one whole version of the bank."""
    bank = loader.snapshot()
    length = length or max(batch_length(loader.device), 0 if loader.fits(bank.manifest) else LONG_BATCH)
    for batch in decode_items(items, bank.setup.encoder.size, done, length, whole=bank.setup.kind in DRAWING):
        while True:
            try:
                result = work(bank, batch)
                break
            except StaleError:
                # A writer deleted a part between our reading the manifest and our needing that part.
                latest = loader.snapshot()
                if latest.setup != bank.setup:
                    raise
                bank = latest
        yield result


def encode(bank: Snapshot, pixels: Tensor) -> Encoded:
    return bank.encoder.encode(pixels, trunk=bank.needs_trunk)


def encode_and_route(bank: Snapshot, pixels: Tensor, window: Window | None = None) -> tuple[Encoded, Routes]:
    encoded = encode(bank, pixels)
    return encoded, route(bank.router, bank.gates, getattr(encoded, bank.gates[0].reads), window)


def ask_experts(
    bank: Snapshot, batch: Batch, encoded: Encoded, gate: Tensor, asked: Tensor, experts: bool = True
) -> list[dict[int, Answer]]:
    """For each picture, the answer of each task marked in `asked`. `gate` and `asked` are (pictures, tasks)."""
    answers: list[dict[int, Answer]] = [{} for _ in asked]
    numbers = asked.any(dim=0).nonzero()[:, 0].tolist()
    for number in sorted(numbers, key=lambda number: not bank.loader.holds(bank.tasks[number])):
        task, rows = bank.tasks[number], asked[:, number].nonzero()[:, 0]
        found = [Answer(task.name, None, 1)] * len(rows)
        if experts and task.expert_type:
            found = _ask(bank, task, batch, encoded, rows)
        for row, own in zip(rows.tolist(), found, strict=True):
            answers[row][number] = replace(own, confidence=round(own.confidence * float(gate[row, number]), DIGITS))
    return answers


@torch.no_grad()
def _ask(bank: Snapshot, task: TaskRecord, batch: Batch, encoded: Encoded, rows: Tensor) -> list[Answer]:
    """The expert's own answers, as if the task were certain."""
    expert = bank.expert(task)
    if bank.setup.kind in DRAWING:
        each = (replace(encoded[row], pixels=batch.wholes[int(row)][None]) for row in rows[:, None])
        outputs = (as_pictures(expert.predict(one)[0]) for one in each)
        return [Answer(task.name, None, 1, output if output[1:] else output[0]) for output in outputs]
    if bank.setup.kind == "play":
        return [Answer(task.name, None, 1, action=action) for action in expert.predict(encoded[rows]).tolist()]
    best = expert.predict(encoded[rows]).max(dim=1)
    return [Answer(task.name, task.classes[index], float(value)) for value, index in zip(*best, strict=True)]


def answer(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    readable = iter(_answer_readable(bank, batch, question, window) if batch.items else ())
    return [
        Prediction(entry.input, error=entry.reason) if isinstance(entry, Skipped) else next(readable)
        for entry in batch.entries
    ]


def _answer_readable(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    encoded, routes = encode_and_route(bank, batch.pixels, window)
    decided = routes
    if question.task is not None:
        decided = routes.given(bank.tasks.index(bank.manifest.task(question.task)))
    asked = decided.asked(question.threshold) & (decided.known | question.always)[:, None]
    answers = ask_experts(bank, batch, encoded, decided.probabilities, asked, question.experts)
    names = [task.name for task in bank.tasks]
    predictions = []
    for item, found, chosen, probabilities in zip(
        batch.items, answers, decided.chosen.tolist(), routes.probabilities.round(decimals=DIGITS).tolist(), strict=True
    ):
        tasks = dict(zip(names, probabilities, strict=True))
        if best := found.pop(chosen, None):
            also = tuple(sorted(found.values(), key=lambda other: (-other.confidence, other.task)))
            predictions.append(
                Prediction(
                    item.name,
                    best.task,
                    best.label,
                    best.confidence,
                    tasks,
                    also,
                    output=best.output,
                    action=best.action,
                )
            )
        else:
            predictions.append(Prediction(item.name, tasks=tasks))
    return predictions
