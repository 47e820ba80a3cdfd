"""Names of files and classes, as text that can be compared, printed and written to JSON."""

import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(name: str) -> str:
    r"""Spell the undecodable bytes of a file name as \xNN. Python holds them as surrogates, which UTF-8 refuses."""
    return _SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", name)


def class_name(name: str) -> str:
    """One spelling for a class: macOS writes an accent as a separate character, and other systems do not."""
    return unicodedata.normalize("NFC", printable(name))
