"""A request's files, onto the disk."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fastapi import HTTPException, Request

from expertgate.errors import DataError, ExpertGateError
from expertgate.server import limits
from expertgate.server.bodies import boundary, read_chunks, read_parts
from expertgate.server.failures import STATUSES, Refusal
from expertgate.server.schemas import Error
from expertgate.server.staging import Staged
from expertgate.server.wording import explained


def check_multipart(request: Request) -> bytes:
    if not (between := boundary(request)):
        raise HTTPException(400, "the body is not a folder. Send its files as multipart/form-data.")
    return between


async def receive(request: Request, title: str = "", is_stopped: Callable[[], bool] = lambda: False) -> Staged:
    """The caller closes it."""

    async def chunks() -> AsyncIterator[bytes]:
        async for chunk in read_chunks(request, limits.UPLOAD):
            if is_stopped():
                raise HTTPException(409, "learning was stopped while the folder was arriving. Send it again.")
            yield chunk

    try:
        with ExitStack() as unless_whole:
            staged = unless_whole.enter_context(closing(Staged(title)))
            await read_parts(chunks(), check_multipart(request), limits.UPLOAD_FILES, staged.receive)
            unless_whole.pop_all()
            return staged
    except DataError as error:
        raise Refusal(400, Error(error=str(error))) from error
    except OSError as error:
        raise HTTPException(507, f"the server cannot store the folder: {error.strerror}. Free some space.") from error


@contextmanager
def refusing(staged: Staged, bank: Path) -> Iterator[None]:
    """The library's errors are about the upload here, so they speak of it by the client's names."""
    try:
        yield
    except ExpertGateError as error:
        raise Refusal(STATUSES.get(type(error), 422), worded(error, staged, bank)) from error


def worded(error: ExpertGateError, staged: Staged, bank: Path) -> Error:
    return staged.translate(explained(error, bank, but_for=staged.folder.parent))
