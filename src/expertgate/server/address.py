"""Where the server listens."""

import errno
import re
import socket
from contextlib import suppress
from ipaddress import ip_address

from expertgate.errors import ExpertGateError, Option

TOKEN_VARIABLE = "EXPERTGATE_TOKEN"


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Take the port, so that a mistake shows before the bank is loaded. Raises `ExpertGateError`."""
    if token and not re.fullmatch(r"[!-~]+", token):
        raise ExpertGateError("the token could not be sent in a header.", "Choose one in ASCII, with no spaces.")
    try:
        # IPv4 first: a client that tries only one of the two addresses of "localhost" tries that one.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda one: one[0])
    except (OSError, UnicodeError) as error:
        way_out = t"Give {Option('host')} one such as 127.0.0.1 or ::1."
        raise ExpertGateError(f"{host!r} is not an address.", way_out) from error
    if not token and not is_loopback(str(address[0])):
        way_out = t"Set {TOKEN_VARIABLE} (or {Option('token')}) to a long random text, or leave out {Option('host')}."
        raise ExpertGateError(f"other machines can reach {host}, so it needs a token.", way_out)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause, remedy = {
            errno.EADDRINUSE: ("the port is in use", t"Stop what uses it, or choose another {Option('port')}."),
            errno.EACCES: ("the port is reserved", t"Choose a {Option('port')} above 1023."),
        }.get(error.errno or 0, ("it is not an address of this machine", t"Choose another {Option('host')}."))
        raise ExpertGateError(f"cannot listen on {host}, port {port}: {cause}.", remedy) from error
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms between header and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    """By its spelling alone: whoever owns another name can point it at this machine."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
