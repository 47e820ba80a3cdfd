"""The bound on requests and bytes in flight. Only the event loop uses it, so it needs no lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException

from expertgate.server import limits


class Room:
    def __init__(self) -> None:
        self.requests = self.held = 0

    @contextmanager
    def enter(self) -> Iterator[Callable[[int], None]]:
        """A place for one request, and a function by which it takes bytes. Both raise a 503 if there is no room."""
        own = 0

        def take(size: int) -> None:
            nonlocal own
            if self.held + size > limits.HELD:
                raise _full()
            own += size
            self.held += size

        if self.requests >= limits.REQUESTS:
            raise _full()
        self.requests += 1
        try:
            yield take
        finally:
            self.requests -= 1
            self.held -= own


def _full() -> HTTPException:
    return HTTPException(503, "the server's queue is full. Try again in a moment.", {"Retry-After": str(limits.RETRY)})
