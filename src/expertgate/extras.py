"""Libraries that only some features need."""

import sys
from importlib import import_module
from typing import Any

from expertgate.errors import MissingExtraError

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
        raise MissingExtraError(f"{cause} In the clone, run: {install}") from error
