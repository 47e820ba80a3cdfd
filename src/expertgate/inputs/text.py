"""Bytes as text."""

import locale
from collections.abc import Sequence
from typing import NamedTuple

_UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"
_EAST_ASIAN = "cp932", "gb18030", "cp949"
_OTHER_SCRIPTS = "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp950"
_WINDOWS = tuple(f"cp{number}" for number in range(1250, 1259))


class Decoded(NamedTuple):
    text: str
    guessed: str | None
    """The encoding's name, unless it is Unicode, which is never in doubt."""


def as_text(content: bytes, pages: Sequence[str] = ()) -> Decoded | None:
    """None if it is no text. It is Unicode, East Asian or in one of `pages`, which by default are Excel's.

    A few names are too little to tell one Latin code page from another, so only one is offered: that in which Excel
    saves on this machine, or else that of Western Europe.
    """
    import chardet

    own = locale.getencoding() if locale.getencoding() in _WINDOWS else "cp1252"
    choices = *_UNICODE, *_EAST_ASIAN, *(pages or (own, *_OTHER_SCRIPTS))
    # Rows that differ only in their numbers would drown the few words that tell. UTF-16, which has NULs, stays whole.
    sample = content if 0 in content else b"\n".join(dict.fromkeys(content.translate(None, b"0123456789").splitlines()))
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=choices, no_match_encoding=None)
    if (encoding := found["encoding"]) is None:
        return None
    return Decoded(
        content.decode(encoding, "replace"), None if encoding.lower().startswith(("utf", "ascii")) else encoding
    )
