"""Where a task's unfinished training waits: in the user's cache, since a bank holds only whole tasks."""

import hashlib
import logging
import os
from pathlib import Path

import platformdirs

from expertgate.store.files import remove

logger = logging.getLogger(__name__)


def unfinished_stem(bank: Path, task: str) -> Path:
    """How the paths of all of the task's files begin."""
    cache = platformdirs.user_cache_path("expertgate")
    return cache / "unfinished" / hashlib.sha256(repr((os.path.realpath(bank), task)).encode()).hexdigest()[:32]


def discard_unfinished(bank: Path, task: str) -> None:
    try:
        stem = unfinished_stem(bank, task)
        for file in stem.parent.glob(f"{stem.name}*"):
            remove(file)
    except OSError as error:
        logger.warning("cannot delete %s: %s. Delete it yourself.", error.filename, error.strerror)
