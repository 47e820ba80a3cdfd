"""A bank's kind, gate and encoder: chosen by its first task, and held to afterwards."""

from typing import cast, get_args

from msgspec.structs import replace

from expertgate import encoders
from expertgate.errors import BankError
from expertgate.gates import gate_type
from expertgate.store import Setup
from expertgate.store.manifest import Kind


def choose_kind(current: Setup | None, kind: str | None) -> Kind:
    if kind is not None and kind not in get_args(Kind):
        raise BankError(f"there is no kind {kind!r}. Choose from: {', '.join(get_args(Kind))}.")
    if current and kind not in (None, current.kind):
        raise _fixed("kind", current.kind)
    return current.kind if current else cast(Kind, kind or "classify")


def choose_setup(
    current: Setup | None, kind: Kind, gate: str | None, encoder: str | None
) -> tuple[Setup, bytes | None]:
    """The setup, and the encoder's weights if they had to be fetched to tell. None leaves a choice as it is."""
    gate_type(gate or "gaussian")
    if current is None:
        spec, weights = encoders.resolve(encoder or encoders.DEFAULT)
        return Setup(kind, gate or "gaussian", spec), weights
    if gate not in (None, current.gate):
        raise _fixed("gate", current.gate)
    if encoder is None:
        return current, None
    spec, weights = encoders.resolve(encoder)
    if replace(spec, revision=current.encoder.revision) != current.encoder:
        raise _fixed("encoder", current.encoder.describe())
    return current, weights


def _fixed(what: str, value: str) -> BankError:
    return BankError(
        f"this bank's {what} is {value}, fixed by its first task. Leave out --{what}, or start a new bank."
    )
