"""The user's own groups and validation set, in place of those that `learn` would find."""

from collections.abc import Callable
from copy import replace
from typing import Any

from expertgate.engine.learning.request import Validating
from expertgate.errors import DataError, Option, OptionError, name_some
from expertgate.inputs import Examples, Item
from expertgate.inputs.groups import groups_by_pattern, named_groups
from expertgate.inputs.items import unreadable_item
from expertgate.kinds import Kind
from expertgate.training.folds import NEVER
from expertgate.training.lesson import Context, Lesson

LEAST = 10  # Pictures. Fewer cannot set a threshold.


def with_validation(data: Any, kind: Kind, asked: Validating) -> Any:
    """What was read, with the groups that were named and the validation set that was given."""
    if asked.validation is not None and not (kind.reader.validates and isinstance(data, Examples)):
        cause = f"a {kind.name} task sets a part of its own data aside for validation."
        raise OptionError(cause, t"Leave out {Option('validation')}, and score that data with `evaluate`.")
    if not isinstance(data, Examples):
        if asked.groups is not None or asked.group is not None:
            option = Option("group" if asked.groups is None else "groups")
            raise OptionError(f"a {kind.name} task finds its groups by itself.", t"Leave out {option}.")
        return data
    held = data.validation if kind.reader.validates else None
    if asked.validation is not None:
        given = asked.validation
        held = given if isinstance(given, Examples) else kind.reader.read(given, None, "validation")
        if held.classes and set(held.classes).isdisjoint(data.classes):
            cause = f"no class in {held.origin} ({name_some(held.classes, 3)}) is a class of {data.origin}."
            raise DataError(cause, "Check that the two belong together.")
    if asked.groups is not None:
        data = named_groups(data, asked.groups)
    elif asked.group is not None:
        data = groups_by_pattern(data, asked.group)
        held = held and groups_by_pattern(held, asked.group, required=False)
    return replace(data, validation=held)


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
