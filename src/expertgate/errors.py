"""What the user can put right. Every message names the thing, the cause and the way out, on one line."""

from collections.abc import Iterable

_MOST_NAMED = 10


class ExpertGateError(Exception):
    """The base of every error that expertgate raises on purpose."""


class DataError(ExpertGateError):
    """The data cannot be learned or evaluated as it was given."""


class PictureError(DataError):
    """One picture cannot be read. The others in its batch are not affected."""


class BankError(ExpertGateError):
    """The bank cannot be opened, or cannot do what was asked."""


class MissingExtraError(ExpertGateError):
    """A feature needs a library that is not installed."""


class EncoderError(ExpertGateError):
    """The encoder or the device is not available."""


def short_cause(error: BaseException) -> str:
    """A library's error, fit to stand inside one of ours."""
    text = " ".join(str(error).split())[:160].rstrip(".")
    return f"it lacks the tensor {text}" if isinstance(error, KeyError) else text or type(error).__name__


def name_some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
