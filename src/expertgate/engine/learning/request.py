"""The options of `Bank.learn`, and the mistakes in them that show without a bank."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Literal, Self

from expertgate.errors import NoTaskError, Option, OptionError
from expertgate.inputs.hints import Label
from expertgate.results.summary import Summary
from expertgate.store.manifest import Manifest

type Parents = Literal["all"] | int | Sequence[str]
"""Every earlier column, this many of the most related, or those named."""


@dataclass(frozen=True)
class Choices:
    """The options that the bank's first task fixes."""

    kind: str | None = None
    gate: str | None = None
    encoder: str | os.PathLike[str] | None = None
    preset: str | None = None
    reference: object = None

    def __post_init__(self) -> None:
        if self.preset not in (None, "paper"):
            raise OptionError(f"there is no preset {self.preset!r}.", "The only one is 'paper'.")


@dataclass(frozen=True)
class Training:
    """Which expert a task gets, and how it is trained."""

    expert: str | None = None
    tune: bool = False
    sources: int | None = None
    parents: Parents | None = None
    steps: int | None = None
    seed: int = 0
    parallel: bool = False

    def __post_init__(self) -> None:
        numbers = (self.sources or 0, 0), (1 if self.steps is None else self.steps, 1), (self.seed, 0)
        if not all(isinstance(number, Integral) and least <= number < 2**63 for number, least in numbers):
            cause = t"{Option('steps')} starts at 1, and {Option('sources')} and {Option('seed')} at 0."
            raise OptionError(cause, "Give a whole number in range.")
        wrong_count = isinstance(self.parents, int) and self.parents < 0
        if wrong_count or not (self.parents in (None, "all") or isinstance(self.parents, int | list | tuple)):
            way_out = t"To name one, give {Option('parents', [self.parents])}."
            raise OptionError(t"{Option('parents')} is 'all' or a number, not {self.parents!r}.", way_out)


@dataclass(frozen=True)
class Validating:
    """What the user knows about which examples are independent of each other."""

    groups: Iterable[object] | None = None
    group: str | re.Pattern[str] | None = None
    validation: object = None

    def __post_init__(self) -> None:
        if self.groups is not None and self.group is not None:
            raise OptionError(
                t"{Option('groups')} and {Option('group')} both name the groups.", "Give only one of them."
            )


@dataclass(frozen=True)
class Request:
    task: str
    choices: Choices
    training: Training
    validating: Validating
    add: bool = False
    replace: bool = False
    generalist: bool = False
    label: Label | None = None
    on_read: Callable[[Summary], object] | None = None

    def __post_init__(self) -> None:
        if self.add and self.replace:
            cause = t"{Option('add', True)} keeps what the task knows and {Option('replace', True)} drops it."
            raise OptionError(cause, "Give only one of them.")

    @classmethod
    def of(cls, task: str, **options: Any) -> Self:
        """From the keywords that `Bank.learn` takes."""

        def taken(group: Any) -> Any:
            return group(**{one.name: options.pop(one.name) for one in fields(group) if one.name in options})

        return cls(task, taken(Choices), taken(Training), taken(Validating), **options)

    def check_against(self, bank: Manifest, name: str) -> None:
        if not (self.add or self.replace):
            add, again = Option("add", True), Option("replace", True)
            bank.check_free(self.task, name, t"Use {add} to teach it more examples, or {again} to start it again.")
        if self.add and not bank.find(self.task):
            cause = f"{name} has no task {self.task!r} to add to."
            raise NoTaskError(cause, t"Check the name, or leave out {Option('add', True)}.")
