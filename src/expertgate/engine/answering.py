"""The test phase: encode once, ask every gate, then ask only the experts that were chosen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from numbers import Integral, Real

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded
from expertgate.engine.routing import LIVE_WINDOW, Routes, Window, decide, route
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import Option, OptionError
from expertgate.inputs import Item
from expertgate.inputs.batches import Batch, batch_length, decode_items
from expertgate.kinds.protocol import Streams
from expertgate.results.answers import Answer, Prediction, Skipped
from expertgate.runtime import Done
from expertgate.store.damage import StaleError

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
            raise OptionError(f"a window holds 1 to {MAX_WINDOW} inputs, not {self.window}.", "Try 8.")
        if self.threshold is not None and not (isinstance(self.threshold, float | Real) and 0 <= self.threshold <= 1):
            raise OptionError(f"the threshold is a probability, not {self.threshold!r}.", "Give 0 to 1, such as 0.1.")
        if self.always not in (True, False):
            raise OptionError(f"always is True or False, not {self.always!r}.", "Give one of the two.")
        if self.threshold is not None and self.task is not None:
            remedy = "Give only one of them."
            raise OptionError(t"{Option('task')} asks one expert and {Option('threshold')} asks several.", remedy)


def in_batches[T](
    latest: Snapshots, items: Iterable[Item], done: Done, work: Callable[[Snapshot, Batch], T], length: int = 0
) -> Iterator[T]:
    """Do `work` on each batch of `items`, always with one whole version of the bank."""
    bank, loader = latest(), latest.loader
    length = length or max(batch_length(loader.device), 0 if loader.fits(bank.manifest) else LONG_BATCH)
    for batch in decode_items(items, bank.setup.encoder.size, done, length, bank.kind.reader.whole):
        while True:
            try:
                result = work(bank, batch)
                break
            except StaleError:
                # A writer deleted a part between our reading the manifest and our needing that part.
                if (newer := latest()).setup != bank.setup:
                    raise
                bank = newer
        yield result


def encode_and_route(bank: Snapshot, pixels: Tensor, window: Window | None = None) -> tuple[Encoded, Routes]:
    encoded = bank.encode(pixels)
    return encoded, route(bank.router, bank.gates, getattr(encoded, bank.gates[0].reads), window)


@torch.no_grad()
def ask_experts(
    bank: Snapshot, batch: Batch, encoded: Encoded, gate: Tensor, asked: Tensor, experts: bool = True
) -> list[dict[int, Answer]]:
    """For each picture, the answer of each task marked in `asked`. `gate` and `asked` are (pictures, tasks)."""
    answers: list[dict[int, Answer]] = [{} for _ in asked]
    numbers = asked.any(dim=0).nonzero()[:, 0].tolist()
    for number in sorted(numbers, key=lambda number: not bank.loader.holds(bank.tasks[number])):
        task, rows = bank.tasks[number], asked[:, number].nonzero()[:, 0]
        found = [Answer(task.name)] * len(rows)
        if experts and task.expert_type:
            wholes = [batch.wholes[row] for row in rows.tolist() if batch.wholes]
            found = bank.kind.answer(bank.expert(task), task, encoded[rows], wholes)
        for row, own in zip(rows.tolist(), found, strict=True):
            answers[row][number] = replace(own, confidence=round(own.confidence * float(gate[row, number]), DIGITS))
    return answers


def answer(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    readable = iter(_answer_readable(bank, batch, question, window) if batch.items else ())
    return [Prediction(e.input, error=e.reason) if isinstance(e, Skipped) else next(readable) for e in batch.entries]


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
            predictions.append(Prediction(item.name, **vars(best), tasks=tasks, also=also))
        else:
            predictions.append(Prediction(item.name, tasks=tasks))
    return predictions


def live_streams(bank: Snapshot) -> Streams:
    """Streams that each have a window of their own."""
    windows = defaultdict[int, Window](lambda: Window(LIVE_WINDOW))

    def step(batch: Batch, streams: Sequence[int]) -> list[tuple[Answer, bool]]:
        encoded = bank.encode(batch.pixels)
        alone = bank.router.probabilities(inputs := getattr(encoded, bank.gates[0].reads))
        smoothed = [windows[one].smooth(bank.router, own) for one, own in zip(streams, alone.split(1), strict=True)]
        routes = decide(alone, torch.cat(smoothed), bank.gates, inputs)
        answers = ask_experts(bank, batch, encoded, routes.probabilities, routes.asked(None))
        return [(one.popitem()[1], known) for one, known in zip(answers, routes.known.tolist(), strict=True)]

    return step
