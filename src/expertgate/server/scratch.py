"""Temporary folders that are cleared even if their server is killed: by the next one that starts."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "expertgate-upload-"


class Scratch:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = FileLock(self.path / "lock", thread_local=False)
        self._lock.acquire()
        (self.path / "held").touch()  # Until now, a free lock did not mean that the owner had gone.

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


def sweep() -> None:
    """Delete those whose owner has gone."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/held"):
        with suppress(OSError):  # Its owner is alive, or it is another user's.
            if not mark.parent.is_symlink():
                FileLock(mark.with_name("lock"), blocking=False).acquire().lock.release()
                shutil.rmtree(mark.parent)
