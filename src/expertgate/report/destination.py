"""The report's file. It replaces an earlier report, whole or not at all, and nothing else."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from expertgate.errors import DataError

OPENING = '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="generator" content="expertgate report">'
"""Every report starts with this, and is known by it."""


def check_destination(file: str | os.PathLike[str]) -> None:
    with _writing(file) as (given, path):
        if given.exists() and not _is_replaceable(given):
            raise DataError(f"{os.fspath(file)} exists and is not an expertgate report. Choose another file name.")
        try_folder(path.parent)


def try_folder(folder: Path) -> None:
    """Raise `OSError` unless a file can be made in `folder`, or in the nearest one above it that exists."""
    # Not `tempfile`: where Windows denies access, it tries two billion other names.
    probe = next((path for path in (folder, *folder.parents) if path.exists()), folder) / f".{secrets.token_hex(8)}"
    probe.touch(exist_ok=False)
    probe.unlink()


def save(html: str, file: str | os.PathLike[str]) -> None:
    check_destination(file)
    with _writing(file) as (_, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        aside = path.with_name(f".report-{secrets.token_hex(8)}")
        try:
            with aside.open("xb") as stream:
                with suppress(OSError):  # It shows the user's pictures, so a private file stays private.
                    shutil.copymode(path, aside)
                stream.write(html.encode(errors="backslashreplace"))
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


def _is_replaceable(path: Path) -> bool:
    """An empty file, as `mktemp` makes, has nothing to lose."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(OPENING)) in (OPENING.encode(), b"")


@contextmanager
def _writing(file: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """The path as it was given, and with its links followed. They differ for /dev/stdout, which leads to no name."""
    given = Path(os.path.expanduser(file))  # noqa: PTH111 (it never raises)
    try:
        yield given, Path(os.path.realpath(given))
    except OSError as error:
        raise DataError(
            f"cannot write the report {os.fspath(file)}: {error.strerror}. Choose a folder that you can write in."
        ) from error
