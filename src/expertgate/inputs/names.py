"""Names of files and classes, as text that can be compared, printed and written to JSON."""

import os
import re
import unicodedata

_SURROGATE = re.compile("[\ud800-\udfff]")
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm"),
    *(".dng", ".nef", ".arw", ".pef", ".cr2", ".cr3", ".orf", ".rw2", ".raf", ".iiq"),  # So that each is refused aloud.
)
_TABLES = ".csv", ".tsv", ".txt", ".lst", ".jsonl", ".ndjson", ".parquet", ".xlsx"
_ARCHIVES = ".zip", ".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz", ".tzst", ".tar.zst"
NOTE_SUFFIXES = (
    *_TABLES,
    *_ARCHIVES,
    *(".md", ".rst", ".pdf", ".doc", ".docx", ".rtf", ".html", ".htm", ".url", ".log", ".bib", ".xls", ".ods"),
    *(".json", ".xml", ".xmp", ".aae", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".names", ".md5", ".sha256"),
    *(".mat", ".npy", ".npz", ".pkl", ".pt", ".h5", ".db", ".cache", ".py", ".ipynb", ".m", ".sh", ".7z", ".rar"),
)
_NOTE_NAMES = "readme", "license", "licence", "copying", "notice", "citation", "changelog"
_CONTAINERS = {"image", "images", "img", "imgs", "jpegimages", "data", "dataset"}
PLAIN_WORDS = {*_CONTAINERS, "pictures", "pics", "photos", "jpg", "jpeg", "png", "files", "set", "split", "list"}
"""Those that say nothing about which pictures are meant."""


def has_picture_suffix(name: str) -> bool:
    """A hint for telling one layout of data from another. Decoding goes by a file's content alone."""
    return name.lower().endswith(PICTURE_SUFFIXES)


def has_video_suffix(name: str) -> bool:
    return name.lower().endswith((".mp4", ".m4v", ".mov", ".avi", ".webm", ".mkv"))


def has_table_suffix(name: str) -> bool:
    return name.lower().endswith(_TABLES)


def has_archive_suffix(name: str) -> bool:
    return name.lower().endswith(_ARCHIVES)


def is_note(path: str) -> bool:
    """Whether its name says that it is no picture or clip: a text, a table, boxes, a script."""
    name = path.lower()
    return name.endswith(NOTE_SUFFIXES) or (name.endswith(_NOTE_NAMES) and last_name(name) in _NOTE_NAMES)


def why_no_picture(path: str) -> str:
    """For counting. An archive may well hold a class."""
    return "archives, not opened" if has_archive_suffix(path) else "not pictures"


def last_name(path: str) -> str:
    """That of a file or a folder. An archive stands for a folder, which has no extension."""
    name = os.path.basename(path)  # noqa: PTH119 (it is quicker)
    if has_archive_suffix(name):
        return name[: -max(len(suffix) for suffix in _ARCHIVES if name.lower().endswith(suffix))]
    return name


def words(name: str) -> list[str]:
    """In lower case and without numbers: "TrainSet_2017" has two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name(name)).lower())


def is_container(name: str) -> bool:
    """Whether it is what data sets call the folder of all their pictures, and never a class."""
    return name.lower() in _CONTAINERS


def is_plain(name: str) -> bool:
    """Whether it says only that there are pictures in the folder."""
    return bool(found := words(name)) and PLAIN_WORDS.issuperset(found)


def printable(name: str) -> str:
    r"""Spell the undecodable bytes of a file name as \xNN. Python holds them as surrogates, which UTF-8 refuses."""
    return _SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", name)


def class_name(name: str) -> str:
    """One spelling for a class: macOS writes an accent as a separate character, and other systems do not."""
    return unicodedata.normalize("NFC", printable(name))
