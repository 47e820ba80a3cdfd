"""Pictures copied or linked into task/label/ folders."""

import filecmp
import hashlib
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from expertgate.cli.outputs import FolderNames, claim, numbered, shorten, writing
from expertgate.errors import DataError
from expertgate.results.answers import Prediction
from expertgate.store.files import try_folder
from expertgate.store.folder import Store
from expertgate.store.whole import clear_drafts, drafting

UNKNOWN = "unknown"
_LONGEST_SUFFIX = 12


class Sorter:
    """`classes` holds each task's. `new` counts the pictures placed, and `there` those that already were."""

    def __init__(self, folder: Path, classes: Mapping[str, Sequence[str]], link: bool) -> None:
        self.folder, self.new, self.there = folder, 0, 0
        self._link = link
        self._tasks = FolderNames(classes, taken=UNKNOWN)
        self._labels = defaultdict(lambda: FolderNames(()), {task: FolderNames(own) for task, own in classes.items()})
        with writing(folder, "--sort"):
            try_folder(folder)

    def check_unused(self, remedy: str) -> None:
        if self.folder.is_dir() and any(not path.name.startswith(".") for path in self.folder.iterdir()):
            raise DataError(f"{self.folder} is not empty.", remedy)

    def without_sorted(self, inputs: Sequence[str]) -> list[str]:
        """`inputs`, with any folder that holds the sorted one opened up to leave it out, so that it is never read."""
        own = Path(os.path.realpath(self.folder))
        if any(Path(os.path.realpath(given)) == own for given in inputs):
            cause = f"{self.folder} is an input, so it cannot be sorted into."
            raise DataError(cause, f"Try --sort {self.folder / 'sorted'}.")
        if not (kept := [path for given in inputs for path in _around(given, own)]):
            raise DataError(f"there are no pictures to sort outside {self.folder}.", "Check the path.")
        return kept

    def place(self, prediction: Prediction) -> tuple[Prediction, str | None]:
        """The prediction and where its picture went. One that has gone since it was read gets an error instead."""
        if prediction.error:
            return prediction, None
        source = _real_name(prediction.input)
        try:
            if os.access(source, os.R_OK):
                return prediction, self._place(prediction, source)
        except DataError:
            if os.access(source, os.R_OK):
                raise
        return Prediction(prediction.input, error="it was moved or deleted before it could be sorted."), None

    def _place(self, prediction: Prediction, source: Path) -> str:
        folder = self.folder / (UNKNOWN if prediction.task is None else self._tasks(prediction.task))
        if prediction.task is not None and prediction.label is not None:
            folder /= self._labels[prediction.task](prediction.label)
        return str(claim(folder, _names(source), partial(self._make, source), "--sort"))

    def _make(self, source: Path, path: Path) -> None:
        # A link is no copy: whoever asked for copies may go on to delete the originals.
        if path.is_file() and (self._link or not path.is_symlink()) and filecmp.cmp(source, path, shallow=False):
            clear_drafts(path)
            self.there += 1
            return
        (_link if self._link else _copy)(source, path)
        self.new += 1


def check_outside(bank: str, folder: Path) -> None:
    if Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(Store(bank).path)):
        raise DataError(f"{folder} is in the bank's own folder, which holds no pictures.", "Choose another.")


def _around(given: str, own: Path) -> Iterator[str]:
    from expertgate.inputs.walking import is_folder, list_folder, walk

    real = Path(os.path.realpath(given))
    if real == own:
        return
    if not is_folder(given) or real not in own.parents or not os.access(given, os.R_OK):
        yield given
        return
    for path, is_subfolder in list_folder(given):
        if not is_subfolder:
            yield path
        elif any(walk(path)):
            yield from _around(path, own)


def _real_name(shown: str) -> Path:
    r"""A prediction spells the bytes of a name that are not UTF-8 as \xNN."""
    if os.path.lexists(shown):
        return Path(shown)
    return Path(re.sub(r"\\x([89a-f][0-9a-f])", lambda match: chr(0xDC00 + int(match[1], 16)), shown))


def _names(source: Path) -> Iterator[str]:
    """Its own name, and then one made from its content: a second run finds that at once, however many share a name."""
    suffix = source.suffix if len(os.fsencode(source.suffix)) <= _LONGEST_SUFFIX else ""
    stem = shorten(source.name.removesuffix(suffix))
    yield stem + suffix
    with source.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:8]
    yield from numbered(f"{stem}-{digest}", suffix)


def _copy(source: Path, path: Path) -> None:
    with drafting(path) as draft:
        shutil.copyfile(source, draft)
        # Photos are browsed by date, but not every disk keeps one.
        with suppress(OSError):
            shutil.copystat(source, draft)


def _link(source: Path, path: Path) -> None:
    try:
        path.symlink_to(source.resolve())
    except OSError:  # Windows keeps symbolic links for privileged users. A name that is taken fails again here.
        path.hardlink_to(source.resolve())
