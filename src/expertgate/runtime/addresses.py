"""Addresses, such as s3://bucket/photos, that are given where a path is expected."""

import os
import re
from contextlib import suppress
from typing import TypeGuard

_STORES = ("s3", "gs", "gcs", "hdfs", "abfs", "abfss")


def is_uri(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(re.match(r"[a-z][a-z0-9+]+://", value))


def local_path(value: str | os.PathLike[str]) -> str:
    """A path as the user gave it, or the one that a file:// address means. `Path` would tidy it."""
    path = os.fsdecode(value)
    if _scheme(path) == "file":
        from urllib.request import url2pathname  # It is slow to import.

        with suppress(OSError, ValueError):  # It names another machine.
            return url2pathname(path, require_scheme=True)
    return os.path.expanduser(path)  # noqa: PTH111 (`Path` raises on an unknown user after "~")


def elsewhere(path: str) -> str | None:
    """What to do about a `local_path` that is still an address. None if it is a path."""
    match _scheme(path):
        case None:
            return None
        case "file":
            return "Mount that machine's disk, and give the path to it."
        case scheme if scheme in _STORES:
            return "Copy it to this machine, or run on Ray, which reads object stores: see docs/cluster.md."
        case _:
            return "Download it first, and give the path of the copy."


def shown(uri: str) -> str:
    """Without the options and the password, which must not reach answers or messages."""
    return re.sub(r"(:/+)[^/@:]*:(?!\d+/)[^@]*@", r"\1", uri.partition("?")[0], count=1).rstrip("/")


def _scheme(path: str) -> str | None:
    """`Path` makes one slash of the two. A single letter is a drive."""
    found = re.match(r"([A-Za-z][A-Za-z0-9+]+):/", path)
    return found[1].lower() if found and not os.path.lexists(f"{found[1]}:") else None
