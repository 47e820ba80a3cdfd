"""Bytes as text."""

import locale
import re
from typing import NamedTuple

_UNICODE = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"
_OTHER_SCRIPTS = "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "cp950"
_WINDOWS = tuple(f"cp{number}" for number in range(1250, 1259))
_WORD = re.compile(rb"[0-9<-\xff]+")  # No character of these encodings has any other byte after its first.


class Decoded(NamedTuple):
    text: str
    guessed: str | None
    """The encoding's name, unless it is Unicode, which is never in doubt."""


def as_text(content: bytes, latin: str | None = None) -> Decoded | None:
    """None if it is no text.

    A few names are too little to tell one Latin code page from another, so only one is offered: `latin`, or the one in
    which Excel saves on this machine, or else that of Western Europe.
    """
    import chardet

    own = latin or (locale.getencoding() if locale.getencoding() in _WINDOWS else "cp1252")
    choices = *_UNICODE, own, *_OTHER_SCRIPTS
    sample = content
    if not (content.isascii() or 0 in content):  # A table is mostly paths, which would drown its few telling words.
        sample = b" ".join(dict.fromkeys(word[0] for word in _WORD.finditer(content) if not word[0].isascii()))
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=choices, no_match_encoding=None)
    if (encoding := found["encoding"]) is None:
        return None
    return Decoded(
        content.decode(encoding, "replace"), None if encoding.lower().startswith(("utf", "ascii")) else encoding
    )
