"""How a bank was put right."""

from dataclasses import dataclass

from expertgate.results.answers import Skipped


@dataclass(frozen=True)
class Change:
    """A step in the history of `task`, which `undo` can take back."""

    task: str
    change: str
    """One of "add", "replace", "correct", "rename", "merge" and "forget"."""
    detail: str
    time: str
    """In ISO 8601, in UTC."""


@dataclass(frozen=True)
class Correction:
    """An input, and its right answer."""

    input: str
    task: str
    label: str | None


@dataclass(frozen=True)
class NewLabel:
    """A label that `task` does not have, and the one of its classes that it is `nearly`, if there is any."""

    task: str
    label: str
    nearly: str | None

    def __str__(self) -> str:
        return f"{self.label!r} in {self.task!r}" + (f" (nearly {self.nearly!r})" if self.nearly else "")


@dataclass(frozen=True)
class Corrected:
    """What `correct` did. So many rows were `unchanged`: the bank already gave their answer, or they had none."""

    corrections: tuple[Correction, ...]
    unchanged: int
    skipped: tuple[Skipped, ...]
