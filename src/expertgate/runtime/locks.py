"""A lock that a fork cannot leave held."""

import os
from threading import RLock


class ProcessLock:
    """Each process has its own. A forked one inherits no threads, so a lock that one of them held would stay held."""

    def __init__(self) -> None:
        self._locks: dict[int, RLock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), RLock()).acquire()

    def __exit__(self, *error: object) -> None:
        self._locks[os.getpid()].release()
