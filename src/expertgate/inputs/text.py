"""Bytes as text."""

import locale
from typing import NamedTuple

_UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"
_EAST_ASIAN = "cp932", "gb18030", "cp949"
_WINDOWS = tuple(f"cp{number}" for number in range(1250, 1259))


class Decoded(NamedTuple):
    text: str
    guessed: str | None
    """The encoding's name, unless it is Unicode, which is never in doubt."""


def as_text(content: bytes, latin: str | None = None) -> Decoded | None:
    """None if it is no text.

    A few names are too little to tell one alphabet's code page from another's, so only one is offered: `latin`, or
    the one in which Excel saves on this machine, or else that of Western Europe.
    """
    import chardet

    own = latin or (locale.getencoding() if locale.getencoding() in _WINDOWS else "cp1252")
    choices = *_UNICODE, own, *_EAST_ASIAN
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=choices, no_match_encoding=None)
    if (encoding := found["encoding"]) is None:
        return None
    return Decoded(
        content.decode(encoding, "replace"), None if encoding.lower().startswith(("utf", "ascii")) else encoding
    )
