"""Starting a Ray of our own, or joining a cluster."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from expertgate.errors import ExpertGateError
from expertgate.extras import require

ray = require("ray", "ray")

_PATIENCE = 10  # Seconds.
_GIVE = "Give 'local', or the HOST:PORT that `ray start --head` prints."


class ClusterError(ExpertGateError):
    """Ray cannot be reached, or cannot do what was asked."""


@contextmanager
def connect(address: str = "local", workers: int | None = None) -> Iterator[None]:
    """Start a "local" Ray with room for `workers`, or join the one at `address`. A connection that this process
    already has is used instead, and left open."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        stack.callback(ray.shutdown)
        options: dict[str, object] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == "local":
            stack.enter_context(_private())
            options |= {"num_cpus": workers, "include_dashboard": False}
        elif address != "auto":
            _knock(address)
        try:
            ray.init(address, **options)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise ClusterError(f"cannot use Ray at {address!r} ({cause(error)}). {_GIVE}") from error
        require("ray.data", "ray")
        # Ray Data describes every job at length, and a failure reaches the caller anyway.
        stack.enter_context(patch.object(logging.getLogger("ray.data"), "handlers", [logging.NullHandler()]))
        yield


def cause(error: BaseException) -> str:
    """One line. In a worker's traceback, that of the first error, which Ray wraps in several of its own."""
    lines = re.findall(r"^[\w.]+Error: .*", str(error), re.MULTILINE) or str(error).strip().splitlines()
    return (lines or [type(error).__name__])[0][:200].rstrip(".")


@contextmanager
def _private() -> Iterator[None]:
    """Keep a new Ray to this machine. `ray.init` has an option for neither part."""
    with (
        # Otherwise Ray swaps 127.0.0.1 for the machine's outer address. It reads the variable when it is imported.
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage reports both off, this process still asks the clouds' metadata addresses.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _knock(address: str) -> None:
    """Ray itself would go on trying a wrong address for minutes."""
    if "://" in address:
        raise ClusterError(f"Ray Data does not run through a client address such as {address}. {_GIVE}")
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ClusterError(f"{address!r} is not the address of a Ray. {_GIVE}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise ClusterError(f"no Ray answers at {address} ({cause(error)}). {_GIVE}") from error
