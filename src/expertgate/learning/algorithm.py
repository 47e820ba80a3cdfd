"""The training phase of the paper's Algorithm 1: fit a gate, find the most related task, fit an expert."""

from collections.abc import Iterable, Mapping
from copy import copy, replace
from functools import partial

import torch
from torch import Tensor

from expertgate.devices import side_by_side
from expertgate.errors import BankError
from expertgate.experts import Fit, expert_type
from expertgate.games import Game
from expertgate.gates import Gate, gate_type
from expertgate.inputs import Clips, Examples
from expertgate.kinds import read_inputs
from expertgate.learning.borrowing import choose_parents, choose_sources, with_sources
from expertgate.learning.candidates import check_generalist, with_generalist
from expertgate.learning.merging import can_merge
from expertgate.learning.plan import Plan, make_plan
from expertgate.lesson import LEAST_TO_JUDGE, Lesson
from expertgate.loaded import Loader
from expertgate.overlap import compete
from expertgate.progress import Progress, silent
from expertgate.reading import Reader, read_lesson
from expertgate.reading.footage import read_footage
from expertgate.reading.frames import game_checkpoint, read_game, with_frames
from expertgate.relatedness import nearly_one, relatedness
from expertgate.request import Request
from expertgate.results import Learned, Overlap
from expertgate.state import State, pack
from expertgate.store import Manifest, Setup, TaskRecord


def learn(
    loader: Loader,
    request: Request,
    data: object,
    labels: Iterable[object] | None,
    progress: Progress,
    reader: Reader = read_lesson,
) -> Learned:
    plan = make_plan(loader, request, data, labels, progress)
    setup, earlier = plan.setup, plan.earlier
    lesson = _read(loader, setup, plan.examples, progress, plan.needs, earlier, reader)
    lesson.seed, lesson.steps = int(request.seed), request.steps and int(request.steps)
    previous = [loader.state(earlier, part) for part in (earlier.gate, earlier.expert)] if earlier else [None, None]
    fit_expert = partial(_fit_expert, loader, request, plan, lesson, previous[1])

    if request.parallel:
        quiet = copy(lesson)
        quiet.progress = silent
        gate, fitted = side_by_side(partial(_fit_gate, setup, quiet, previous[0]), partial(fit_expert, {}))
        related, routing, overlaps = _compare(plan, gate, lesson)
    else:
        gate = _fit_gate(setup, lesson, previous[0])
        related, routing, overlaps = _compare(plan, gate, lesson)
        fitted = fit_expert(related)
    fit, parents = fitted
    if fit.frames is not None:
        # A trained agent reaches screens that random play never does, so the gate learns again from both.
        lesson = with_frames(lesson, fit.frames)
        gate = _fit_gate(setup, lesson, None)
        related, routing, overlaps = _compare(plan, gate, lesson)
    record = _store(loader, plan, lesson, gate, fit, parents)

    twins = (other for other in nearly_one(related, overlaps) if can_merge(setup, plan.older[other], record))
    return Learned(
        task=record.info(setup.kind),
        origin=lesson.origin,
        routing=routing,
        overlaps=overlaps,
        relatedness=related,
        merge_with=next(twins, None),
        tuning_lost=record.expert_type != plan.expert,
        skipped=tuple(lesson.skipped),
        new_classes=lesson.classes[len(earlier.classes) if earlier else 0 :],
    )


def related(
    loader: Loader, data: object, labels: Iterable[object] | None, generalist: bool, progress: Progress
) -> dict[str, float]:
    bank = loader.snapshot()
    tasks = {task.name: task for task in bank.tasks}
    if generalist:
        check_generalist(bank.setup)
        tasks = with_generalist(bank.setup, tasks)
    examples = read_inputs(bank.setup.kind, data, labels)
    gates = {name: loader.gate(bank.setup, task) for name, task in tasks.items()}
    lesson = _read(loader, bank.setup, examples, progress)
    return relatedness(*_unseen(bank.setup, gate_type(bank.setup.gate).fit(lesson, None), lesson), gates)


def _read(
    loader: Loader,
    setup: Setup,
    examples: Examples | Clips | Game,
    progress: Progress,
    keep: frozenset[str] = frozenset(),
    earlier: TaskRecord | None = None,
    reader: Reader = read_lesson,
) -> Lesson:
    known, prior = (earlier.classes, loader.statistics(earlier)) if earlier else ((), None)
    keep |= {gate_type(setup.gate).reads}
    if isinstance(examples, Game):
        lesson = read_game(examples, loader.encoder(setup), progress)
    elif isinstance(examples, Clips):
        lesson = read_footage(examples, loader.encoder(setup), progress)
    else:
        lesson = reader(examples, loader.encoder(setup), progress, keep=keep, known=known, prior=prior)
    lesson.reference = loader.statistics(setup.generalist) if setup.generalist else None
    progress("fitting", 0, None)
    return lesson


def _fit_gate(setup: Setup, lesson: Lesson, previous: State | None) -> State:
    gate = gate_type(setup.gate).fit(lesson, previous)
    return {**gate, "slack": torch.tensor(lesson.slack)} if lesson.slack else gate


def _fit_expert(
    loader: Loader, request: Request, plan: Plan, lesson: Lesson, previous: State | None, related: Mapping[str, float]
) -> tuple[Fit, tuple[str, ...]]:
    """The expert, borrowing from the most `related` tasks, and its parents."""
    if plan.expert is None:
        return Fit({}), ()
    if expert_type(plan.expert).transfers:
        count = request.wanted_sources(plan.setup)
        lesson.sources = choose_sources(loader, plan.before, plan.expert, plan.candidates, related, count)
    parents = choose_parents(plan.columns, related, request.wanted_parents(plan.setup))
    lesson.reads = loader.reads(plan.before, parents)
    lesson.checkpoint = game_checkpoint(lesson, loader.store.path, plan.name, plan.before.needs(parents))
    return expert_type(plan.expert).fit(lesson, previous), parents


def _compare(plan: Plan, gate: State, lesson: Lesson) -> tuple[dict[str, float], float | None, tuple[Overlap, ...]]:
    """The relatedness to each candidate, the share routed to the new task, and its overlaps with the older ones."""
    if not lesson.folds:
        return {}, None, ()
    unseen, held_back = _unseen(plan.setup, gate, lesson)
    routing, overlaps = compete(unseen, held_back, {name: plan.gates[name] for name in plan.older})
    if lesson.prior is not None and len(held_back) < LEAST_TO_JUDGE:
        return {}, None, overlaps  # One picture can show an overlap, but measures nothing.
    return relatedness(unseen, held_back, plan.gates), routing, overlaps


def _unseen(setup: Setup, state: State, lesson: Lesson) -> tuple[Gate, Tensor]:
    """The new gate as it is without the validation examples, and those examples."""
    gate = gate_type(setup.gate)(state, lesson.folds[0].statistics, lesson.encoder)
    return gate, getattr(lesson, gate.reads)[lesson.validation[0]]


def _store(loader: Loader, plan: Plan, lesson: Lesson, gate: State, fit: Fit, parents: tuple[str, ...]) -> TaskRecord:
    files = [pack(state) for state in (lesson.statistics.state(), gate, *([fit.state] if plan.expert else []))]
    count = lesson.examples or int(lesson.statistics.counts.sum())
    record = TaskRecord.of(plan.name, lesson.classes, count, files, fit.instead or plan.expert)
    record = replace(record, accuracy=fit.accuracy, gain=fit.gain, score=fit.score, parents=parents)
    record = with_sources(record, [] if fit.instead else lesson.sources, plan.candidates)
    record = replace(record, identities=(plan.earlier or record).identities)

    def change(latest: Manifest) -> Manifest:
        names = [*(task.name for task in plan.joining), plan.name, *parents]
        if latest.setup not in (None, plan.setup) or any(latest.find(name) != plan.before.find(name) for name in names):
            raise BankError(f"another writer changed {loader.store.name} while the task was being learned. Try again.")
        return latest.with_task(plan.setup, *plan.joining, record)

    loader.store.commit(change, [*files, *loader.staged(plan.setup)])
    loader.unstage(plan.setup)
    if lesson.checkpoint:
        lesson.checkpoint.clear()
    return record
