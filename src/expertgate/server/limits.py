"""What the server takes on. Together these bound its memory and its use of the disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException

BODY = 64 * 10**6
"""Bytes in one request to /predict."""
PARTS = 256
"""Files in one request to /predict."""
ANSWER = 256 * 10**6
"""Bytes in its answer. A small file can hold a large picture, which comes back restored as a PNG."""
REQUESTS = 128
"""Requests to /predict that are arriving, waiting or being answered."""
HELD = 512 * 10**6
"""Bytes that those requests and their answers hold between them."""
UPLOAD = 4 * 10**9
"""Bytes in a folder to learn from. They go to disk as they come."""
UPLOAD_FILES = 100_000
LOOKS = 4
"""Uploads that are being previewed or grouped, beside the one that may be being learned."""
CORRECTIONS = 32 * 10**6
"""Bytes in a list of corrections."""
NAME = 1024
"""Characters in a file's name, with its folders."""
DEPTH = 16
"""Folders, one inside another."""
SILENCE = 30
"""Seconds for which a body may stop coming."""
RATE = 10_000
"""Bytes a second that a body must keep up. It may fall behind by `SILENCE`, and gets no credit for being ahead."""
RETRY = 1
"""Seconds after which a client that found the server full should try again."""


class Room:
    """The bound on requests and bytes in flight. Only the event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self.requests = self.held = self._looks = 0

    @contextmanager
    def look(self) -> Iterator[None]:
        """A place for one upload that is only looked at. It raises a 503 if there is none."""
        if self._looks >= LOOKS:
            raise _full()
        self._looks += 1
        try:
            yield
        finally:
            self._looks -= 1

    @contextmanager
    def enter(self) -> Iterator[Callable[[int], None]]:
        """A place for one request, and a function by which it takes bytes. Both raise a 503 if there is no room."""
        own = 0

        def take(size: int) -> None:
            nonlocal own
            if self.held + size > HELD:
                raise _full()
            own += size
            self.held += size

        if self.requests >= REQUESTS:
            raise _full()
        self.requests += 1
        try:
            yield take
        finally:
            self.requests -= 1
            self.held -= own


def _full() -> HTTPException:
    return HTTPException(503, "the server's queue is full. Try again in a moment.", {"Retry-After": str(RETRY)})
