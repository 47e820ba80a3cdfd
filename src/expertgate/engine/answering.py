"""The test phase: encode once, ask every gate, then ask only the experts that were chosen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from numbers import Integral, Real

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded
from expertgate.engine.explaining import explained
from expertgate.engine.routing import LIVE_WINDOW, Routes, Window, decide, given, route
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import Option, OptionError, PictureError
from expertgate.inputs import Item
from expertgate.inputs.batches import Batch, batch_length, decode_items
from expertgate.kinds.protocol import Streams
from expertgate.results.answers import ACCEPT, Answer, Likely, Prediction, Skipped
from expertgate.runtime import Done, Progress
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
    accept: float = ACCEPT
    top: int | None = None
    explain: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.window, Integral) or not 1 <= self.window <= MAX_WINDOW:
            raise OptionError(f"a window holds 1 to {MAX_WINDOW} inputs, not {self.window}.", "Try 8.")
        if self.threshold is not None and not (isinstance(self.threshold, float | Real) and 0 <= self.threshold <= 1):
            raise OptionError(f"the threshold is a probability, not {self.threshold!r}.", "Give 0 to 1, such as 0.1.")
        if isinstance(self.accept, bool) or not (isinstance(self.accept, float | Real) and 0 < self.accept <= 1):
            cause = t"{Option('accept')} is the share of a task's own pictures to let through, not {self.accept!r}."
            raise OptionError(cause, f"Give more than 0 and at most 1, such as {ACCEPT}.")
        if self.top is not None and not (isinstance(self.top, Integral) and self.top >= 1):
            raise OptionError(t"{Option('top')} is a number of labels, not {self.top!r}.", "Give 1 or more, such as 5.")
        if self.always not in (True, False):
            raise OptionError(f"always is True or False, not {self.always!r}.", "Give one of the two.")
        if self.threshold is not None and self.task is not None:
            remedy = "Give only one of them."
            raise OptionError(t"{Option('task')} asks one expert and {Option('threshold')} asks several.", remedy)

    def check_against(self, bank: Snapshot) -> None:
        if self.task is not None:
            bank.manifest.task(self.task)
        if self.top and not bank.kind.reader.labelled:
            raise OptionError(f"a {bank.kind.name} bank has no labels to rank.", t"Leave out {Option('top')}.")
        if self.explain and not (bank.kind.portable and (bank.kind.reader.labelled or bank.kind.verdicts)):
            cause = f"a {bank.kind.name} bank has no labels to explain."
            raise OptionError(cause, t"Leave out {Option('explain', True)}.")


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
    routes = route(bank.router, bank.gates, getattr(encoded, bank.gates[0].reads), window)
    return encoded, bank.corrected(routes, encoded)


@torch.no_grad()
def ask_experts(
    bank: Snapshot, batch: Batch, encoded: Encoded, routes: Routes, asked: Tensor, question: Question | None = None
) -> list[dict[int, Answer]]:
    """For each picture, the answer of each task marked in `asked`, which is (pictures, tasks)."""
    question, answers = question or Question(), [dict[int, Answer]() for _ in asked]
    numbers = asked.any(dim=0).nonzero()[:, 0].tolist()
    for number in sorted(numbers, key=lambda number: not bank.loader.holds(bank.tasks[number])):
        task, rows = bank.tasks[number], asked[:, number].nonzero()[:, 0]
        found = [Answer(task.name)] * len(rows)
        if question.experts and task.expert_type and question.top:
            found = bank.kind.ranked(bank.expert(task), task, encoded[rows], int(question.top))
        elif question.experts and task.expert_type:
            wholes = [batch.wholes[row] for row in rows.tolist() if batch.wholes]
            found = bank.kind.answer_at(question.accept, bank.expert(task), task, encoded[rows], wholes)
        shares = routes.verdict.taught[rows] * routes.probabilities[rows, number]
        for row, own, share in zip(rows.tolist(), found, shares.tolist(), strict=True):
            answers[row][number] = _scaled(own, share)
            if own.label is not None and routes.labels is not None and routes.labels[row] >= 0 and share:
                label = bank.kind.labels(task)[routes.labels[row]]
                top = (Likely(label, 1.0),) * bool(question.top)
                answers[row][number] = replace(own, label=label, confidence=1.0, top=top)
    return answers


def _scaled(answer: Answer, share: float) -> Answer:
    """p(task, label | x) = p(a class that was taught | x) p(task | x, taught) p(label | x, task)."""
    top = tuple(Likely(one.label, round(share * one.probability, DIGITS)) for one in answer.top)
    return replace(answer, confidence=round(share * answer.confidence, DIGITS), top=top)


def answer(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    readable = iter(_answer_readable(bank, batch, question, window) if batch.items else ())
    return [Prediction(e.input, error=e.reason) if isinstance(e, Skipped) else next(readable) for e in batch.entries]


def _answer_readable(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    encoded, routes = encode_and_route(bank, batch.pixels, window)
    decided, names = routes, [task.name for task in bank.tasks]
    if question.task is not None:
        task = bank.tasks.index(bank.manifest.task(question.task))
        decided = bank.corrected(given(task, bank.gates, getattr(encoded, bank.gates[0].reads)), encoded, reroute=False)
    wanted = decided.known(bank.kind.gate_accept(question.accept)) | question.always | (question.task is not None)
    answers = ask_experts(bank, batch, encoded, decided, decided.asked(question.threshold) & wanted[:, None], question)
    columns = decided.chosen, decided.verdict.novelty, decided.verdict.near & ~decided.known()
    rows = zip(batch.items, answers, *(column.tolist() for column in columns), strict=True)
    predictions = []
    for (item, found, chosen, novelty, near), gates in zip(
        rows, routes.probabilities.round(decimals=DIGITS).tolist(), strict=True
    ):
        best = vars(found.pop(chosen)) if found else {}
        also = tuple(sorted(found.values(), key=lambda other: (-other.confidence, other.task)))
        judged = {"novelty": round(novelty, DIGITS), "near": names[chosen] if near else None}
        predictions.append(
            Prediction(item.name, **best, **judged, tasks=dict(zip(names, gates, strict=True)), also=also)
        )
    explain = bool(bank.kind.verdicts) if question.explain is None else question.explain
    return explained(bank, batch, predictions) if explain else predictions


def embed(latest: Snapshots, inputs: object, progress: Progress) -> Tensor:
    """(inputs, features). Raises `PictureError`, since a gap would shift the rows that follow it."""

    def encode(bank: Snapshot, batch: Batch) -> Tensor:
        for skipped in batch.skipped:
            raise PictureError(str(skipped))
        return bank.encoder.encode(batch.pixels).features

    batches = in_batches(
        latest, latest().kind.reader.questions(inputs), lambda n: progress("encoding", n, None), encode
    )
    return torch.cat([latest().encoder.blank.features[:0], *batches])


def live_streams(bank: Snapshot) -> Streams:
    """Streams that each have a window of their own."""
    windows = defaultdict[int, Window](lambda: Window(LIVE_WINDOW))

    def step(batch: Batch, streams: Sequence[int]) -> list[tuple[Answer, bool]]:
        encoded = bank.encode(batch.pixels)
        alone = bank.router.probabilities(inputs := getattr(encoded, bank.gates[0].reads))
        smoothed = [windows[one].smooth(bank.router, own) for one, own in zip(streams, alone.split(1), strict=True)]
        routes = decide(alone, torch.cat(smoothed), bank.gates, inputs)
        answers = ask_experts(bank, batch, encoded, routes, routes.asked(None))
        return [(one.popitem()[1], known) for one, known in zip(answers, routes.known().tolist(), strict=True)]

    return step
