"""The kinds of bank. All that is particular to one is in its folder, which is imported when a bank uses it."""

from expertgate.kinds.protocol import Display, Kind, Outcome, Parts, Scorer
from expertgate.kinds.reader import Reader
from expertgate.runtime.importing import Registry

_BUILT_IN = "classify", "route", "restore", "forecast", "play"
KINDS = Registry[Kind]("kind", {name: f"{__name__}.{name}:KIND" for name in _BUILT_IN})
load_kind = KINDS.get


def register_kind(kind: Kind) -> None:
    """Let banks in this process be of this kind, as `Bank.learn(..., kind=kind.name)`."""
    KINDS.register(kind.name, kind)


__all__ = ["KINDS", "Display", "Kind", "Outcome", "Parts", "Reader", "Scorer", "load_kind", "register_kind"]
