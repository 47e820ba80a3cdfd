"""A validation set of the user's own, in place of the folds that `learn` would make."""

from collections.abc import Callable
from copy import replace
from typing import Any

from expertgate.errors import DataError, Option
from expertgate.inputs import Examples, Item
from expertgate.inputs.items import unreadable_item
from expertgate.training.folds import NEVER
from expertgate.training.lesson import Context, Lesson

LEAST = 10  # Pictures. Fewer cannot set a threshold.


def validated(lesson: Lesson, held: Examples, encode: Callable[[Any, Context], Lesson], required: bool) -> Lesson:
    """The lesson with `held` in place of its folds. Unless it is `required`, a set that is of no use is passed over.

    It is encoded as an addition to the task would be, so that copies of the task's pictures do not count.
    """

    def if_taught(_: int, item: Item) -> Item:
        taught = item.label is None or item.label in classes
        return item if taught else unreadable_item(item.name, f"the task has no class {item.label!r}")

    classes, context = set(lesson.classes), replace(lesson.context, known=lesson.classes, prior=lesson.statistics)
    try:
        own = encode(replace(held.mapped(if_taught), classes=()), context)
        if (count := int((own.folds.numbers != NEVER).sum())) < LEAST:
            cause = f"{held.origin} has {count} pictures that the task does not learn from, too few to validate on."
            raise DataError(cause, t"Give at least {LEAST}, or leave out {Option('validation')}.")
    except DataError:
        if required:
            raise
        return lesson
    folds = replace(lesson.folds, given=own.folds)
    return replace(lesson, folds=folds, validation=own, skipped=lesson.skipped + own.skipped)
