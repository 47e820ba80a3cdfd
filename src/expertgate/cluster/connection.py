"""Starting a Ray of our own, or joining a cluster."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from expertgate.errors import ExpertGateError
from expertgate.runtime.importing import require

ray = require("ray", "ray")
logger = logging.getLogger(__name__)

_PATIENCE = 10  # Seconds.
_CONSTANTS = "ray._private.ray_constants"  # Read from the environment when Ray is imported, which may be long ago.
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
    if address == "auto":  # Ray would follow the variable itself, past all that comes below.
        address = os.environ.get("RAY_ADDRESS") or address
    with ExitStack() as stack:
        _switch_off(stack, "RAY_USAGE_STATS_ENABLED")
        # Under `uv run`, Ray would send the whole current folder, pictures and all, to every node.
        _override(stack, f"{_CONSTANTS}.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
        # Whatever its options, Ray would print a worker's death to stdout, among the answers.
        _override(stack, "ray._private.worker.print_to_stdstream", _log)
        options: dict[str, object] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == "local":
            _keep_private(stack)
            options |= {"num_cpus": workers, "include_dashboard": False}
        elif address != "auto":
            _knock(address)
        stack.callback(ray.shutdown)
        try:
            ray.init(address, **options)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            fix = "Check Ray's logs." if address == "local" else f"{_GIVE} This machine must be one of its nodes."
            raise ClusterError(f"cannot use Ray at {address!r} ({cause(error)}).", fix) from error
        require("ray.data", "ray")
        # Ray Data describes every job at length, and a failure reaches the caller anyway.
        stack.enter_context(patch.object(logging.getLogger("ray.data"), "handlers", [logging.NullHandler()]))
        yield


def cause(error: BaseException) -> str:
    """One line. In a worker's traceback, that of the first error, which Ray wraps in several of its own."""
    lines = re.findall(r"^[\w.]+Error: .*", str(error), re.MULTILINE) or str(error).strip().splitlines()
    return (lines or [type(error).__name__])[0][:200].rstrip(".")


def _keep_private(stack: ExitStack) -> None:
    """Keep a new Ray to this machine. `ray.init` has an option for neither part."""
    # Otherwise Ray swaps 127.0.0.1 for the machine's outer address.
    _switch_off(stack, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    _override(stack, f"{_CONSTANTS}.ENABLE_RAY_CLUSTER", False)
    # With the dashboard and usage reports both off, this server still asks the clouds' metadata addresses.
    _override(stack, "ray._private.node.Node.start_api_server", lambda *_, **__: None)


def _log(message: dict[str, list[str]], **_: object) -> None:
    logger.warning("Ray: %.200s", " ".join(message["lines"]))


def _switch_off(stack: ExitStack, variable: str) -> None:
    """`patch.dict` would also undo all else that the program sets while it is connected."""
    if variable in os.environ:
        stack.callback(os.environ.__setitem__, variable, os.environ[variable])
    else:
        stack.callback(os.environ.pop, variable, None)
    os.environ[variable] = "0"


def _override(stack: ExitStack, name: str, value: object) -> None:
    try:
        stack.enter_context(patch(name, value))
    except AttributeError as error:
        cause = f"Ray {ray.__version__} has no {name}, which must be changed to keep it private and quiet."
        raise ClusterError(cause, "Install ray[data]==2.61.*, or call ray.init yourself first.") from error


def _knock(address: str) -> None:
    """Ray itself would go on trying a wrong address for minutes."""
    if "://" in address:
        raise ClusterError(f"Ray Data does not run through a client address such as {address}.", _GIVE)
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ClusterError(f"{address!r} is not the address of a Ray.", _GIVE)
    try:
        socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise ClusterError(f"no Ray answers at {address} ({cause(error)}).", _GIVE) from error
