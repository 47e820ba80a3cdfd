"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from expertgate.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the `extra` that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name or module}, which is not installed. In the clone, run: pip install '.[{extra}]'"
        ) from error
