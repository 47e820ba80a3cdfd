"""What the user can put right. An error is data: a cause, a remedy, and the options that those name.

Python, the command line and HTTP each spell an option in their own way, so a message holds an `Option`, in a
template string, and each of them words it with its own `Spelling`.
"""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Self


@dataclass(frozen=True)
class Option:
    """An option by its name in Python, and the value to give it if one is meant."""

    name: str
    value: object = None


type Spelling = Callable[[Option], str]


def in_python(option: Option) -> str:
    return f"`{option.name}`" if option.value is None else f"{option.name}={option.value!r}"


def on_command_line(option: Option) -> str:
    if isinstance(option.value, list):  # A list is its option in the singular, repeated.
        return " ".join(f"--{option.name.removesuffix('s')} {one}" for one in option.value)
    return f"--{option.name}" + (
        "" if option.value is None or option.value is True else f" {shlex.quote(str(option.value))}"
    )


class Text:
    """Words, with any options among them still unspelled. A template may hold options, and other texts."""

    def __init__(self, text: str | Template | Text) -> None:
        self.pieces: list[str | Option] = []
        for piece in text if isinstance(text, Template) else t"{text}":
            if isinstance(piece, str):
                self.pieces.append(piece)
            elif isinstance(value := piece.value, Text | Option):
                self.pieces += value.pieces if isinstance(value, Text) else [value]
            else:
                self.pieces.append(format(convert(value, piece.conversion), piece.format_spec))

    def worded(self, spell: Spelling = in_python) -> str:
        return "".join(piece if isinstance(piece, str) else spell(piece) for piece in self.pieces)

    __str__ = __repr__ = worded


class ExpertGateError(Exception):
    """The base of every error that expertgate raises on purpose. As a string it is one line, worded for Python."""

    def __init__(self, cause: str | Template | Text, remedy: str | Template | Text = "") -> None:
        self.cause, self.remedy = Text(cause), Text(remedy)
        super().__init__(self.cause, self.remedy)

    def worded(self, spell: Spelling = in_python) -> str:
        """The cause and the remedy, with each option as `spell` writes it."""
        return f"{self.cause.worded(spell)} {self.remedy.worded(spell)}".rstrip()

    def about(self, thing: str) -> Self:
        """The same error, with the name of what it concerns in front."""
        return type(self)(t"{thing}: {self.cause}", self.remedy)

    __str__ = worded


class DataError(ExpertGateError):
    """The data cannot be learned or evaluated as it was given."""


class PictureError(DataError):
    """One picture cannot be read. The others in its batch are not affected."""


class NoLabelsError(DataError):
    """The data has no labels, and some are needed."""


class PairsError(DataError):
    """What was given as two classes is the same pictures, before and after."""


class BankError(ExpertGateError):
    """The bank cannot be opened, or cannot do what was asked."""


class NoTaskError(BankError):
    """The bank has no task of the name that was given."""


class ConflictError(BankError):
    """The bank's tasks stand in the way: there are none, the name is taken, or others read from the one to change."""


class OptionError(BankError):
    """An option or a name is wrong, whatever the bank holds."""


class MissingExtraError(ExpertGateError):
    """A feature needs a library that is not installed."""


class EncoderError(ExpertGateError):
    """The encoder or the device is not available."""


def short_cause(error: BaseException) -> str:
    """A library's error, fit to stand inside one of ours."""
    text = " ".join(str(error).split())[:160].rstrip(".")
    return f"it lacks the tensor {text}" if isinstance(error, KeyError) else text or type(error).__name__


def a(name: str) -> str:
    """With its indefinite article: "an anomaly"."""
    return f"an {name}" if name.lower().startswith(tuple("aeio")) else f"a {name}"


def name_some(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
