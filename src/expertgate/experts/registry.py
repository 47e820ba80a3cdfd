"""The types of expert, by the names that banks store."""

from importlib.metadata import entry_points

from expertgate.errors import BankError
from expertgate.experts.column import ColumnExpert
from expertgate.experts.forecaster import Forecaster, PublishedForecaster
from expertgate.experts.generalist import ImageNetExpert
from expertgate.experts.linear import LinearExpert
from expertgate.experts.player import Player
from expertgate.experts.protocol import Expert
from expertgate.experts.restorer import Restorer
from expertgate.experts.tuned import AdapterExpert, BlendExpert, NetworkExpert

_BUILT_IN: dict[str, type[Expert]] = {
    "linear": LinearExpert,
    "adapter": AdapterExpert,
    "blend": BlendExpert,
    "network": NetworkExpert,
    "imagenet": ImageNetExpert,
    "column": ColumnExpert,
    "restorer": Restorer,
    "forecaster": Forecaster,
    "dfn": PublishedForecaster,
    "player": Player,
}
_registered: dict[str, type[Expert]] = {}


def register_expert(name: str, expert: type[Expert]) -> None:
    """Let banks in this process learn and load experts of this type, as `Bank.learn(..., expert=name)`."""
    if name in _BUILT_IN:
        raise BankError(f"{name!r} is a built-in type of expert. Register yours under another name.")
    _registered[name] = expert


def expert_needs(name: str) -> tuple[str, ...]:
    """Nothing for a type that is not registered, which is an error only once its task is asked for."""
    try:
        return expert_type(name).needs
    except BankError:
        return ()


def expert_type(name: str) -> type[Expert]:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name not in _registered:
        # Every installed plug-in is loaded, not the one named: a bank must not choose what is imported.
        for entry in entry_points(group="expertgate.experts"):
            _registered.setdefault(entry.name, entry.load())
    if name not in _registered:
        raise BankError(
            f"no expert of the type {name!r} is registered. Call register_expert first, install the package that "
            f"brings it, or choose from: {', '.join(['linear', 'network', 'column', *_registered])}."
        )
    return _registered[name]
