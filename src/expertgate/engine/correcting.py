"""Learning from answers that a person has put right."""

import os
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from typing import Any

import torch

from expertgate.engine.answering import answer, embed, in_batches
from expertgate.engine.corrections import noted, with_corrections
from expertgate.engine.learning.algorithm import learn
from expertgate.engine.learning.plan import make_plan
from expertgate.engine.learning.request import Request
from expertgate.engine.merging import can_merge
from expertgate.engine.question import Question
from expertgate.engine.regrouping import commit_step
from expertgate.engine.routing import Window
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import BankError, ConflictError, DataError, Option, name_some
from expertgate.inputs.batches import Batch
from expertgate.inputs.reviews import nearly, read_review
from expertgate.results.answers import Prediction, Skipped
from expertgate.results.changes import Corrected, Correction, NewLabel
from expertgate.runtime import Progress
from expertgate.store.manifest import TaskRecord
from expertgate.store.renaming import class_spelling, own_task

type Review = str | os.PathLike[str] | Iterable[tuple[str | os.PathLike[str], str, object]]
"""A sheet, or (path, task, label) rows."""

type Deciding = bool | Callable[[NewLabel], str]
"""Whether new labels are taken as they are, or what gives the label that is meant."""


def correct(latest: Snapshots, review: Review, new: Deciding, progress: Progress) -> Corrected:
    """Only the rows that the bank now answers otherwise are learned from: nobody may have looked at the rest."""
    bank = latest()
    if not bank.kind.portable:
        raise BankError(f"the answers of a {bank.kind.name} bank cannot be corrected.", "Learn the task again.")
    bank.loader.store.check_writable()
    rows = _read(bank, review)
    wanted = _decided(bank, _each_once([*filter(None, rows)]), new)
    wrong, skipped = defaultdict[str, list[Correction]](list), []
    items = bank.kind.reader.questions([one.input for one in wanted]) if wanted else ()
    batches = in_batches(latest, items, lambda done: progress("answering", done, len(wanted)), _answer)
    for one, found in zip(wanted, (found for batch in batches for found in batch), strict=True):
        if found.error:
            skipped.append(Skipped(one.input, found.error))
        elif (found.task, found.label) != (one.task, one.label):
            wrong[own_task(bank.manifest, one.task).name].append(one)
    for name, own in wrong.items():
        _correct_task(latest, name, own, progress)
    corrections = tuple(one for own in wrong.values() for one in own)
    return Corrected(corrections, len(rows) - len(corrections) - len(skipped), tuple(skipped))


def _answer(bank: Snapshot, batch: Batch) -> list[Prediction]:
    return answer(bank, batch, Question(explain=False), Window(1))


def _read(bank: Snapshot, review: Review) -> list[Correction | None]:
    if isinstance(review, str | os.PathLike):
        return list(read_review(os.fspath(review), {task.name: bank.kind.labels(task) for task in bank.tasks}))
    return [_row(bank, row) for row in (review if isinstance(review, Iterable) else [review])]


def _row(bank: Snapshot, row: Any) -> Correction:
    try:
        path, task, label = [row] if isinstance(row, str) else row
        path = os.fsdecode(path)
    except (TypeError, ValueError) as error:
        remedy = "Give a sheet, or a list of such rows. Save a picture that is in memory to a file first."
        raise DataError(f"{reprlib.repr(row)} is not a (path, task, label) row.", remedy) from error
    labelled = bank.kind.reader.labelled or bank.kind.verdicts
    if labelled and (label is None or label != label):  # A table's empty cell is NaN.
        raise DataError(f"{path} has a task but no label.", "Give it one, or leave the row out.")
    return Correction(path, bank.manifest.task(task).name, class_spelling(label) if labelled else None)


def _each_once(rows: Sequence[Correction]) -> list[Correction]:
    found: dict[str, Correction] = {}
    for one in rows:
        if os.path.isdir(one.input):  # noqa: PTH112
            raise DataError(f"{one.input} is a folder.", "Give each picture a row of its own.")
        if found.setdefault(one.input, one) != one:
            raise DataError(f"{one.input} is given two answers.", "Keep one of them.")
    return [*found.values()]


def _decided(bank: Snapshot, rows: Sequence[Correction], new: Deciding) -> list[Correction]:
    """With each label that its task does not have settled."""
    if bank.kind.verdicts:
        return [replace(one, label=_verdict(one, bank.kind.verdicts)) for one in rows]
    tasks = {task.name: task for task in bank.tasks}
    rows = [*_spelled_alike(rows, tasks)]
    pairs = dict.fromkeys((one.task, one.label) for one in rows)
    labels = [
        NewLabel(task, label, nearly(label, tasks[task].classes))
        for task, label in pairs
        if label is not None and label not in tasks[task].classes
    ]
    if labels and not new:
        cause = f"these labels are new: {name_some(map(str, labels))}."
        raise ConflictError(cause, t"Mend their spelling, or make them classes with {Option('new', True)}.")
    meant: Mapping[tuple[str, str | None], str] = {
        (one.task, one.label): class_spelling(new(one) if callable(new) else _as_typed(one)) for one in labels
    }
    for (name, _), label in meant.items():
        if label not in tasks[name].classes and not can_merge(bank.setup, tasks[name], tasks[name]):
            raise BankError(f"{name!r} cannot learn the class {label!r} without its data.", "Learn the task again.")
    return [replace(one, label=meant.get((one.task, one.label), one.label)) for one in rows]


def _spelled_alike(rows: Sequence[Correction], tasks: Mapping[str, TaskRecord]) -> Iterator[Correction]:
    """New labels that differ in letter case alone take the spelling of the first."""
    first: dict[tuple[str, str], str] = {}
    for one in rows:
        if one.label is None or one.label in tasks[one.task].classes:
            yield one
        else:
            yield replace(one, label=first.setdefault((one.task, one.label.casefold()), one.label))


def _verdict(row: Correction, verdicts: Sequence[str]) -> str:
    if (label := str(row.label).casefold()) not in verdicts:
        raise DataError(f"{row.input} cannot be labelled {row.label!r}.", f"Give {' or '.join(map(repr, verdicts))}.")
    return label


def _as_typed(new: NewLabel) -> str:
    """Two classes cannot differ in letter case alone."""
    return new.nearly if new.nearly and new.nearly.casefold() == new.label.casefold() else new.label


def _correct_task(latest: Snapshots, name: str, rows: Sequence[Correction], progress: Progress) -> None:
    """The task remembers each picture and, if it can be taught more, also learns from it."""
    bank, paths = latest(), [one.input for one in rows]
    task, labels = bank.manifest.task(name), [one.label for one in rows] if bank.kind.reader.labelled else None
    taught = [one.input for one in rows if one.label not in bank.kind.verdicts[1:]]  # A fault is only remembered.
    grows = taught and can_merge(bank.setup, task, task)
    plan = make_plan(bank.loader, Request.of(name, add=True), taught, labels, progress) if grows else None
    classes = [*dict.fromkeys(bank.kind.labels(task) + (plan.data.classes if plan else ()))]
    numbers = torch.tensor([0 if one.label is None else classes.index(one.label) for one in rows])
    corrections = noted(embed(latest, paths, progress, stage=0), numbers)
    if plan:
        learn(replace(plan, corrections=corrections, context=replace(plan.context, picked=True)))
    else:
        record, files = with_corrections(task, [bank.loader.state(task, task.corrections), corrections])
        commit_step(bank.loader.store, task, record, files, "correct", f"{len(rows):,} example{'s' * (len(rows) != 1)}")
