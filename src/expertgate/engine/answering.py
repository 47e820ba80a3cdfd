"""Inputs to predictions, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from expertgate.engine.explaining import explained
from expertgate.engine.looking import DIGITS, ask_experts, look
from expertgate.engine.question import Question
from expertgate.engine.routing import LIVE_WINDOW, Window, decide
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import PictureError
from expertgate.inputs import Item
from expertgate.inputs.batches import Batch, batch_length, decode_items
from expertgate.kinds.protocol import Streams
from expertgate.results.answers import Answer, Prediction, Skipped
from expertgate.runtime import Done, Progress
from expertgate.store.damage import StaleError

# When the experts do not all fit in memory, a long batch spreads the cost of loading each.
LONG_BATCH = 128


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


def answer(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    readable = iter(_answer_readable(bank, batch, question, window) if batch.items else ())
    return [Prediction(e.input, error=e.reason) if isinstance(e, Skipped) else next(readable) for e in batch.entries]


def _answer_readable(bank: Snapshot, batch: Batch, question: Question, window: Window) -> list[Prediction]:
    _, tasks, routes, _, answers, _ = look(bank, batch, question, window)
    columns = routes.chosen, routes.verdict.novelty, routes.verdict.near & ~routes.known(), tasks.round(decimals=DIGITS)
    rows, names = zip(batch.items, answers, *(one.tolist() for one in columns), strict=True), bank.names
    predictions = []
    for item, found, chosen, novelty, near, gates in rows:
        best = vars(found.pop(chosen)) if found else {}
        also = tuple(sorted(found.values(), key=lambda other: (-other.confidence, other.task)))
        judged = {"novelty": round(novelty, DIGITS), "near": names[chosen] if near else None}
        predictions.append(
            Prediction(item.name, **best, **judged, tasks=dict(zip(names, gates, strict=True)), also=also)
        )
    explain = bool(bank.kind.verdicts) if question.explain is None else question.explain
    return explained(bank, batch, predictions) if explain else predictions


def embed(latest: Snapshots, inputs: object, progress: Progress, stage: int = -1) -> Tensor:
    """(inputs, features), by one stage. Raises `PictureError`, since a gap would shift the rows that follow it."""

    def encode(bank: Snapshot, batch: Batch) -> Tensor:
        for skipped in batch.skipped:
            raise PictureError(str(skipped))
        return bank.stages[stage].encoder.encode(batch.pixels).features

    batches = in_batches(
        latest, latest().kind.reader.questions(inputs), lambda n: progress("encoding", n, None), encode
    )
    return torch.cat([latest().stages[stage].encoder.blank.features[:0], *batches])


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
