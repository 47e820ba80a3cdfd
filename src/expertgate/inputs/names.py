"""Names of files and classes, as text that can be compared, printed and written to JSON."""

import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm"),
)


def has_picture_suffix(name: str) -> bool:
    """A hint for telling one layout of data from another. Decoding goes by a file's content alone."""
    return name.lower().endswith(_SUFFIXES)


def has_video_suffix(name: str) -> bool:
    return name.lower().endswith((".mp4", ".m4v", ".mov", ".avi", ".webm", ".mkv"))


def printable(name: str) -> str:
    r"""Spell the undecodable bytes of a file name as \xNN. Python holds them as surrogates, which UTF-8 refuses."""
    return _SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", name)


def class_name(name: str) -> str:
    """One spelling for a class: macOS writes an accent as a separate character, and other systems do not."""
    return unicodedata.normalize("NFC", printable(name))
