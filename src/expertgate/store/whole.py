"""New files outside a bank. Half a file would pass for a whole one, so each gets its name only once it is whole."""

import errno
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    with drafting(path) as draft, draft.open("xb") as stream:
        yield stream


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where to make the file or folder that then becomes `path`. Raises `FileExistsError` if that name is taken.

    All drafts of one name share a hidden folder, so the writer that succeeds clears up after any that were killed.
    """
    drafts = _drafts(path)
    own = drafts / secrets.token_hex(4)
    try:
        _check_free(path)
        drafts.mkdir(exist_ok=True)
        own.mkdir()
        yield own / path.name
        _publish(own / path.name, path)
    except FileNotFoundError:
        _check_free(path)  # Another writer may have succeeded first.
        raise
    finally:
        shutil.rmtree(drafts if os.path.lexists(path) else own, ignore_errors=True)
        with suppress(OSError):
            drafts.rmdir()


def clear_drafts(path: Path) -> None:
    """For a `path` that exists. Its writer may have been killed just before it could clear up."""
    shutil.rmtree(_drafts(path), ignore_errors=True)


def _drafts(path: Path) -> Path:
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.part")


def _publish(draft: Path, path: Path) -> None:
    try:
        path.hardlink_to(draft)  # Unlike a rename, it never replaces a file that has appeared meanwhile.
    except OSError:  # Folders have no links, nor have the files on a memory card.
        _check_free(path)
        draft.rename(path)


def _check_free(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
