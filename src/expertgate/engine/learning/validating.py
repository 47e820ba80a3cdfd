"""A validation set of the user's own, in place of the folds that `learn` would make."""

from collections.abc import Callable
from copy import replace
from typing import Any

import torch

from expertgate.errors import DataError, Option, name_some
from expertgate.inputs import Examples, Item
from expertgate.inputs.items import unreadable_item
from expertgate.training.folds import NEVER
from expertgate.training.lesson import Context, Lesson

LEAST = 10  # Pictures. Fewer cannot set a threshold.
MOST_MISSING = 0.1  # Of the examples: those of classes that the validation set lacks.


def validated(lesson: Lesson, held: Examples, encode: Callable[[Any, Context], Lesson], required: bool) -> Lesson:
    """The lesson with `held` in place of its folds. Unless it is `required`, a set that is of no use is passed over.

    It is encoded as an addition to the task would be, so that copies of the task's pictures do not count.
    """

    def if_taught(_: int, item: Item) -> Item:
        taught = item.label is None or item.label in classes
        return item if taught else unreadable_item(item.name, f"the task has no class {item.label!r}")

    classes = set(lesson.classes)
    context = replace(lesson.context, known=lesson.classes, prior=lesson.statistics, groups=None)
    try:
        own = encode(replace(held.mapped(if_taught), classes=()), context)
        if (count := int((own.folds.numbers != NEVER).sum())) < LEAST:
            cause = f"{held.origin} has {count} pictures that the task does not learn from, too few to validate on."
            raise DataError(cause, t"Give at least {LEAST}, or leave out {Option('validation')}.")
        _check_covered(lesson, own)
    except DataError:
        if required:
            raise
        return lesson
    folds = replace(lesson.folds, given=own.folds)
    return replace(lesson, folds=folds, validation=own, skipped=lesson.skipped + own.skipped)


def _check_covered(lesson: Lesson, held: Lesson) -> None:
    """A threshold that a few of the classes set would turn the pictures of the others away."""
    missing = lesson.labels[~torch.isin(lesson.labels, held.labels[held.folds.numbers != NEVER])]
    if len(missing) > MOST_MISSING * len(lesson.labels):
        names = name_some(lesson.classes[label] for label in missing.unique().tolist())
        way_out = t"Add some, or leave out {Option('validation')}."
        raise DataError(f"{held.origin} has no picture to validate these classes on: {names}.", way_out)
