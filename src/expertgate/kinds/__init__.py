"""The kinds of bank. All that is particular to one is in its folder, which is imported when a bank uses it."""

from importlib import import_module
from typing import TYPE_CHECKING

from expertgate.kinds.reader import LabelledReader, Reader
from expertgate.runtime.importing import Registry

if TYPE_CHECKING:
    from expertgate.kinds.protocol import Display, Kind, Outcome, Parts, Scorer

_BUILT_IN = "classify", "route", "restore", "forecast", "play", "anomaly"
KINDS: Registry[Kind] = Registry("kind", {name: f"{__name__}.{name}:KIND" for name in _BUILT_IN})
load_kind = KINDS.get


def load_reader(name: str) -> Reader:
    """A kind's reader. The plain ones come without their kind, which imports torch."""
    return {"classify": LabelledReader(), "route": Reader()}.get(name) or load_kind(name).reader


def register_kind(kind: Kind) -> None:
    """Let banks in this process be of this kind, as `Bank.learn(..., kind=kind.name)`."""
    KINDS.register(kind.name, kind)


__all__ = [
    "KINDS",
    "Display",
    "Kind",
    "Outcome",
    "Parts",
    "Reader",
    "Scorer",
    "load_kind",
    "load_reader",
    "register_kind",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(import_module(f"{__name__}.protocol"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
