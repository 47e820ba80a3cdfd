"""The test phase: encode, ask every gate, then ask only the experts that were chosen. Look again where in doubt."""

from copy import replace
from itertools import pairwise
from typing import NamedTuple, cast

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoded
from expertgate.engine.doubt import SAY, in_doubt, novelty_together, together
from expertgate.engine.question import Question
from expertgate.engine.routing import Routes, Window, decide, given
from expertgate.engine.snapshot import Snapshot
from expertgate.experts import Expert
from expertgate.inputs.batches import Batch
from expertgate.results.answers import Answer, Likely

DIGITS = 6


class Look(NamedTuple):
    """What was found for each picture of a batch, by the last stage that saw it."""

    encoded: Encoded
    """By the first stage, which sees them all."""
    tasks: Tensor
    """(pictures, tasks): the gates' probabilities, even if the question names the task."""
    routes: Routes
    wanted: Tensor
    """(pictures,): whether it got an answer."""
    answers: list[dict[int, Answer]]
    """By the task's number."""
    closest: dict[int, Tensor]
    """By row: the features of those that the last of several stages saw."""

    def revise(self, rows: Tensor, later: Look) -> None:
        self.tasks[rows], self.wanted[rows] = later.tasks, later.wanted
        self.routes.revise(rows, later.routes)
        for row, answers in zip(rows.tolist(), later.answers, strict=True):
            self.answers[row] = answers


class Earlier(NamedTuple):
    """What the stage before saw of the same pictures. It makes other mistakes, so it keeps a say."""

    stage: Snapshot
    encoded: Encoded
    tasks: Tensor
    novelty: Tensor
    say: float
    """In the choice of the task."""


def look(bank: Snapshot, batch: Batch, question: Question, window: Window | None = None) -> Look:
    found = latest = _look_once(bank.stages[0], batch, question, window)
    # A window has more evidence of the task than a closer look at one picture has, so its choice stands.
    rows, say = torch.arange(len(batch.pixels)), 1 if window and window.length > 1 else SAY
    for number, (before, stage) in enumerate(pairwise(bank.stages)):
        if not (doubtful := _going_on(bank, number, latest, question)).any():
            break
        seen = latest.encoded[doubtful], latest.tasks[doubtful], latest.routes.verdict.novelty[doubtful]
        rows, earlier = rows[doubtful], Earlier(before, *seen, say)
        latest = _look_once(stage, replace(batch, pixels=batch.pixels[rows]), question, earlier=earlier)
        found.revise(rows, latest)
        if stage is bank:
            found.closest.update(zip(rows.tolist(), latest.encoded.features, strict=True))
    if question.oracle is not None and bank.mendable:
        _ask_oracle(bank, batch, found, question.oracle)
    return found


def _ask_oracle(bank: Snapshot, batch: Batch, found: Look, task: str) -> None:
    """Only the last stage has a task's own type of expert. Asking it must not change where a picture was sent."""
    number, rows = bank.number(task), [row for row in range(len(batch.pixels)) if row not in found.closest]
    if rows and bank.mendable[0][number].isinf():
        given = _look_once(bank, replace(batch, pixels=batch.pixels[rows]), Question(task))
        for row, answers in zip(rows, given.answers, strict=True):
            found.answers[row][number] = answers[number]


def _look_once(
    stage: Snapshot, batch: Batch, question: Question, window: Window | None = None, earlier: Earlier | None = None
) -> Look:
    encoded = stage.encode(batch.pixels)
    tasks = alone = stage.router.probabilities(inputs := getattr(encoded, stage.gates[0].reads))
    if earlier:
        tasks = tasks.lerp(earlier.tasks, earlier.say)
    elif window:
        tasks = window.smooth(stage.router, alone)
    routes = stage.corrected(decide(alone, tasks, stage.gates, inputs), encoded)
    tasks = routes.probabilities
    if question.task is not None:
        routes = stage.corrected(given(stage.number(question.task), stage.gates, inputs), encoded, reroute=False)
    if earlier:
        routes.verdict.novelty[:] = novelty_together(routes.verdict.novelty, earlier.novelty)
    wanted = routes.known(stage.kind.gate_accept(question.accept)) | question.always | (question.task is not None)
    asked = routes.asked(question.threshold) & wanted[:, None]
    if question.oracle is not None:
        asked[:, stage.number(question.oracle)] = True
    answers = ask_experts(stage, batch, encoded, routes, asked, question, earlier)
    return Look(encoded, tasks, routes, wanted, answers, {})


def _going_on(bank: Snapshot, stage: int, found: Look, question: Question) -> Tensor:
    routes, price = found.routes, bank.stages[stage].setup.price or 0
    task = routes.probabilities.gather(1, routes.chosen[:, None])[:, 0]
    sure = [own[at].confidence if own else 1 for own, at in zip(found.answers, routes.chosen.tolist(), strict=True)]
    label = torch.tensor(sure) / (task * routes.verdict.taught)
    mends = bank.mendable[stage][routes.chosen] if question.experts else torch.zeros_like(task)
    doubt = in_doubt(task, label, mends, routes.verdict, found.wanted & (question.oracle is None), price)
    if question.experts and question.threshold is not None:  # Only the last stage has a task's own type of expert.
        doubt |= (routes.asked(question.threshold) & bank.mendable[stage].isinf()).any(dim=1) & found.wanted
    return doubt if routes.labels is None else doubt & (routes.labels < 0)


@torch.no_grad()
def ask_experts(
    bank: Snapshot,
    batch: Batch,
    encoded: Encoded,
    routes: Routes,
    asked: Tensor,
    question: Question | None = None,
    earlier: Earlier | None = None,
) -> list[dict[int, Answer]]:
    """For each picture, the answer of each task marked in `asked`, which is (pictures, tasks)."""
    question, answers = question or Question(), [dict[int, Answer]() for _ in asked]
    numbers = asked.any(dim=0).nonzero()[:, 0].tolist()
    for number in sorted(numbers, key=lambda number: not bank.loader.has_loaded(bank.tasks[number])):
        task, rows = bank.tasks[number], asked[:, number].nonzero()[:, 0]
        found = [Answer(task.name)] * len(rows)
        if question.experts and task.expert_type:
            expert, wholes = bank.expert(task), [batch.wholes[row] for row in rows.tolist() if batch.wholes]
            if earlier and (glance := earlier.stage.tasks[number]).expert_type == task.expert_type:
                expert = cast(Expert, _Advised(expert, earlier.stage.expert(glance).predict(earlier.encoded[rows])))
            if question.top:
                found = bank.kind.ranked(expert, task, encoded[rows], int(question.top))
            else:
                found = bank.kind.answer_at(question.accept, expert, task, encoded[rows], wholes)
            del expert  # The loader may need its room for the next.
        shares = routes.verdict.taught[rows] * routes.probabilities[rows, number]
        for row, own, share in zip(rows.tolist(), found, shares.tolist(), strict=True):
            answers[row][number] = _scaled(own, share)
            if own.label is not None and routes.labels is not None and routes.labels[row] >= 0 and share:
                label = bank.kind.labels(task)[routes.labels[row]]
                top = (Likely(label, 1.0),) * bool(question.top)
                answers[row][number] = replace(own, label=label, confidence=1.0, top=top)
    return answers


class _Advised(NamedTuple):
    """An expert, with an earlier stage's probabilities for the batch that it is about to be given."""

    expert: Expert
    advice: Tensor

    def predict(self, batch: Encoded) -> Tensor:
        return together(self.expert.predict(batch), self.advice)


def _scaled(answer: Answer, share: float) -> Answer:
    """p(task, label | x) = p(a class that was taught | x) p(task | x, taught) p(label | x, task)."""
    top = tuple(Likely(one.label, round(share * one.probability, DIGITS)) for one in answer.top)
    return replace(answer, confidence=round(share * answer.confidence, DIGITS), top=top)
