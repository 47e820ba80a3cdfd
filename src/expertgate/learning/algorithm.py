"""The training phase of the paper's Algorithm 1: fit a gate, find the most related task, fit an expert."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import partial

import torch
from msgspec.structs import replace
from torch import Tensor

from expertgate.devices import side_by_side
from expertgate.errors import BankError
from expertgate.experts import Fit, expert_needs, expert_type
from expertgate.games import Game
from expertgate.games.checkpoint import Checkpoint
from expertgate.gates import Gate, gate_type
from expertgate.generalists import shipped
from expertgate.inputs import Clips, Examples
from expertgate.kinds import read_data, read_inputs
from expertgate.learning.borrowing import choose_parents, choose_sources, columns_to_read, with_sources
from expertgate.learning.candidates import check_generalist, generalist_task, with_generalist
from expertgate.learning.choices import check_setup, choose_kind, new_setup
from expertgate.learning.merging import can_merge
from expertgate.lesson import LEAST_TO_JUDGE, Lesson
from expertgate.loaded import Loader
from expertgate.overlap import compete
from expertgate.progress import Progress, silent
from expertgate.reading import Reader, read_lesson
from expertgate.reading.footage import read_footage
from expertgate.reading.frames import fingerprint, read_game, with_frames
from expertgate.relatedness import nearly_one, relatedness
from expertgate.request import Request
from expertgate.results import Learned, Overlap
from expertgate.state import State, pack
from expertgate.store import Manifest, Setup, TaskRecord
from expertgate.store.manifest import task_name


def learn(
    loader: Loader,
    request: Request,
    data: object,
    labels: Iterable[object] | None,
    progress: Progress,
    reader: Reader = read_lesson,
) -> Learned:
    name, before = task_name(request.task), loader.store.read()
    request.check_against(before.find(name), loader.store.name)
    before.check_unread(name)
    loader.store.check_writable()
    earlier = before.find(name) if request.add else None
    if before.setup and before.setup.generalist:
        # It cannot be forgotten, so this is how a damaged one is mended: staged files are stored with the task.
        loader.stage(shipped(before.setup.encoder, before.setup.gate) or ())
    if before.setup and earlier:
        loader.gate(before.setup, earlier)  # Loading it shows that its tensors can be added to.
    kind = choose_kind(before.setup, request.kind, data)
    examples: Examples | Clips | Game
    if isinstance(data, Examples):
        examples = data
    else:
        examples = Game.of(data) if kind == "play" else read_data(kind, data, labels, "train")
    setup = check_setup(before.setup, request) if before.setup else new_setup(loader, kind, request, progress)
    expert = request.wanted_expert(setup, loader.encoder(setup).has_trunk, earlier)
    parents = request.wanted_parents(setup)
    columns = columns_to_read(before, expert, name, parents) if expert and expert_type(expert).lateral else []
    request.check_parallel(setup, expert, len(columns))
    joining = generalist_task(loader, setup, before) if request.generalist else []
    older = {task.name: task for task in (*joining, *before.tasks) if task.name != name}
    candidates = with_generalist(setup, older)
    gates = {name: loader.gate(setup, task) for name, task in candidates.items()}

    lesson = _read(loader, setup, examples, progress, _needs(expert, older.values()), earlier, reader)
    lesson.seed, lesson.steps = request.seed, request.steps
    previous = [loader.state(earlier, part) for part in (earlier.gate, earlier.expert)] if earlier else [None, None]

    def fit_expert(related: Mapping[str, float]) -> tuple[Fit, tuple[str, ...]]:
        if expert is None:
            return Fit({}), ()
        if expert_type(expert).transfers:
            lesson.sources = choose_sources(loader, before, expert, candidates, related, request.wanted_sources(setup))
        chosen = choose_parents(columns, related, parents)
        lesson.reads = loader.reads(before, chosen)
        if game := lesson.game:
            lesson.checkpoint = Checkpoint(
                loader.store.path, name, fingerprint(game, lesson), lesson.steps, lesson.seed, before.needs(chosen)
            )
        return expert_type(expert).fit(lesson, previous[1]), chosen

    if request.parallel:
        quiet = copy(lesson)
        quiet.progress = silent
        gate, fitted = side_by_side(partial(_fit_gate, setup, quiet, previous[0]), partial(fit_expert, {}))
        related, routing, overlaps = _compare(setup, gate, lesson, gates, older)
    else:
        gate = _fit_gate(setup, lesson, previous[0])
        related, routing, overlaps = _compare(setup, gate, lesson, gates, older)
        fitted = fit_expert(related)
    fit, chosen = fitted
    if fit.frames is not None:
        # A trained agent reaches screens that random play never does, so the gate learns again from both.
        lesson = with_frames(lesson, fit.frames)
        gate = _fit_gate(setup, lesson, None)
        related, routing, overlaps = _compare(setup, gate, lesson, gates, older)

    files = [pack(state) for state in (lesson.statistics.state(), gate, *([fit.state] if expert else []))]
    count = lesson.examples or int(lesson.statistics.counts.sum())
    record = TaskRecord.of(name, lesson.classes, count, files, fit.instead or expert)
    record = replace(record, accuracy=fit.accuracy, gain=fit.gain, score=fit.score, parents=chosen)
    record = with_sources(record, [] if fit.instead else lesson.sources, candidates)
    record = replace(record, identities=(earlier or record).identities)
    _store(loader, before, setup, [*joining, record], files)
    if lesson.checkpoint:
        lesson.checkpoint.clear()
    return Learned(
        task=record.info(kind),
        origin=lesson.origin,
        routing=routing,
        overlaps=overlaps,
        relatedness=related,
        merge_with=next(
            (other for other in nearly_one(related, overlaps) if can_merge(setup, older[other], record)), None
        ),
        tuning_lost=record.expert_type != expert,
        skipped=tuple(lesson.skipped),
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


def _needs(expert: str | None, older: Iterable[TaskRecord]) -> frozenset[str]:
    """What to keep of each picture: what the expert reads, and what any expert that may teach it reads."""
    if expert is None:
        return frozenset()
    teachers = {task.expert_type for task in older if task.expert_type} if expert_type(expert).transfers else set()
    return frozenset(need for name in (expert, *teachers) for need in expert_needs(name))


def _fit_gate(setup: Setup, lesson: Lesson, previous: State | None) -> State:
    gate = gate_type(setup.gate).fit(lesson, previous)
    return {**gate, "slack": torch.tensor(lesson.slack)} if lesson.slack else gate


def _compare(
    setup: Setup, gate: State, lesson: Lesson, gates: Mapping[str, Gate], older: Iterable[str]
) -> tuple[dict[str, float], float | None, tuple[Overlap, ...]]:
    """The relatedness to each of `gates`, the share routed to the new task, and its overlaps with `older`."""
    if lesson.prior is not None and len(lesson.validation[0]) < LEAST_TO_JUDGE:
        return {}, None, ()
    unseen, held_back = _unseen(setup, gate, lesson)
    return relatedness(unseen, held_back, gates), *compete(unseen, held_back, {name: gates[name] for name in older})


def _unseen(setup: Setup, state: State, lesson: Lesson) -> tuple[Gate, Tensor]:
    """The new gate as it is without the validation examples, and those examples."""
    gate = gate_type(setup.gate)(state, lesson.folds[0].statistics, lesson.encoder)
    return gate, getattr(lesson, gate.reads)[lesson.validation[0]]


def _store(loader: Loader, before: Manifest, setup: Setup, records: list[TaskRecord], files: list[bytes]) -> None:
    def change(latest: Manifest) -> Manifest:
        names = [name for record in records for name in (record.name, *record.parents)]
        if latest.setup not in (None, setup) or any(latest.find(name) != before.find(name) for name in names):
            raise BankError(f"another writer changed {loader.store.name} while the task was being learned. Try again.")
        for record in records:
            latest = latest.with_task(setup, record)
        return latest

    loader.store.commit(change, [*files, *loader.staged(setup)])
    loader.unstage(setup)
