"""Names of files and classes, as text that can be compared, printed and written to JSON."""

import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_NAMED = 10


def printable(name: str) -> str:
    r"""Spell the undecodable bytes of a file name as \xNN. Python holds them as surrogates, which UTF-8 refuses."""
    return _SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", name)


def class_name(name: str) -> str:
    """One spelling for a class: macOS writes an accent as a separate character, and other systems do not."""
    return unicodedata.normalize("NFC", printable(name))


def name_some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
