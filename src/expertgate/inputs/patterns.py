"""Labels that are written in the pictures' names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from copy import replace
from pathlib import PurePath

from expertgate.errors import DataError, NoLabelsError, Option, OptionError, name_some
from expertgate.inputs.hints import Label
from expertgate.inputs.items import Examples, Item, Unreadable, unreadable_item
from expertgate.inputs.names import class_name, is_note, last_name, printable

BY_LAST_FOLDER = "([^/]+)/[^/]+$"
_EXAMPLE = r"Give one whose parentheses hold the class, such as '^([a-z]+)' for cat.12.jpg."
# A word before the first number, after the last one, or between the first two.
_USUAL = r"^(\D+?)[\W_]*\d", r"\d[\W_]*([^\W\d_]\D*)\.\w+$", r"^\D*\d+[\W_]+([^\W\d_]+)"
_CAMERAS = re.compile(r"_?(img|image|dsc[fn]?|dji|pxl|gopr|p|photo|screenshot|frame|copy)", re.IGNORECASE)


def by_folder(level: str, folder: str, depth: int = 0) -> str:
    """The pattern, on paths within `folder`, for the folders that are in `level` or `depth` further down."""
    way = "".join(f"{re.escape(name)}/" for name in PurePath(printable(level)).relative_to(printable(folder)).parts)
    return f"^{way}{'[^/]+/' * depth}([^/]+)/"


def labels_by_pattern(examples: Examples, pattern: Label, folder: str = "") -> Examples:
    """The class is what the pattern's parentheses match, or all that it matches if it has none.

    It is searched for in the file's name or, if it has a slash, in the path within `folder`.
    """
    try:
        compiled = re.compile(pattern)
    except re.PatternError as error:
        raise OptionError(
            t"{Option('label')} is no column, and not a regular expression ({error}).", _EXAMPLE
        ) from error

    def text(item: Item) -> str:
        if "/" not in compiled.pattern:
            return last_name(item.name)
        return PurePath(item.name.removeprefix(folder)).as_posix().lstrip("/")

    def labelled(_: int, item: Item) -> Item:
        if isinstance(item.picture, Unreadable) or is_note(item.name):
            return replace(item, label=None)
        match = compiled.search(text(item))
        if label := match and (" ".join(filter(None, match.groups())) if compiled.groups else match[0]).strip():
            return replace(item, label=class_name(label))
        return unreadable_item(
            item.name, "the pattern for labels does not match its name.", "not matched by the pattern"
        )

    found = examples.mapped(labelled)
    if not (classes := {item.label for item in found if item.label}):
        first = next((item for item in examples if not is_note(item.name)), next(iter(examples)))
        raise NoLabelsError(t"{Option('label')} matches no picture's name, such as {text(first)}.", _EXAMPLE)
    return replace(found, classes=tuple(sorted(classes))).sourced(labels=f"the pattern {compiled.pattern}")


def labels_in_names(origin: str, paths: Iterable[str], known: Collection[str] = ()) -> DataError | None:
    """The refusal, if nearly all of these names hold one of a few words, with a `known` class among them."""
    names = [last_name(path) for path in paths]
    for pattern in _USUAL:
        counts = Counter(match[1] for match in map(re.compile(pattern).search, names) if match)
        found = {word: count for word, count in counts.items() if count > 1 and not _CAMERAS.fullmatch(word)}
        if known and found.keys().isdisjoint(known):
            continue
        if len(found) > 1 and sum(found.values()) >= 0.9 * len(names):
            some = name_some(sorted(found), 5)
            cause = f"{origin} has no class folders, and its labels seem to be in the file names: {some}."
            return NoLabelsError(cause, t"If so, give {Option('label', pattern)}.")
    return None
