"""Code that is imported only when it is asked for: optional libraries, and the gates, experts and kinds by name."""

import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, cast

from expertgate.errors import BankError, MissingExtraError, OptionError

PYTHON = sys.version_info[:2]
_ONLY_ON_3_14 = ("onnx", "play", "ray")


def require(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the `extra` that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        cause, install = f"this needs {error.name or module}, which is not installed.", f"pip install '.[{extra}]'"
        if extra in _ONLY_ON_3_14 and PYTHON > (3, 14):
            cause = f"this needs Python 3.14: the libraries of the {extra!r} extra have no build for a later one yet."
            install = f"python3.14 -m {install}"
        raise MissingExtraError(cause, f"In the clone, run: {install}") from error


class Registry[T]:
    """Those `built_in` are given as "module:name", and imported when they are first asked for."""

    def __init__(self, what: str, built_in: Mapping[str, str]) -> None:
        self.what, self.built_in = what, built_in
        self.registered: dict[str, T] = {}

    def register(self, name: str, value: T) -> None:
        if name in self.built_in:
            raise BankError(f"{name!r} is a built-in {self.what}.", "Register yours under another name.")
        self.registered[name] = value

    def names(self) -> list[str]:
        """This loads every installed plug-in, and not one by name: a bank must not choose what is imported."""
        for entry in entry_points(group=f"expertgate.{self.what}s"):
            self.registered.setdefault(entry.name, entry.load())
        return [*{**self.built_in, **self.registered}]

    def get(self, name: str, beside: Iterable[str] = ()) -> T:
        """Raises `OptionError`, which lists the choices, and those that stand `beside` them."""
        if name in self.built_in:
            return cast(T, resolve_name(self.built_in[name]))
        if name not in self.registered and name not in (names := self.names()):
            plug_in = f"For a plug-in's, install its package or call register_{self.what} first."
            choices = ", ".join([*beside, *names])
            raise OptionError(f"there is no {self.what} {name!r}.", f"Choose from: {choices}. {plug_in}")
        return self.registered[name]
