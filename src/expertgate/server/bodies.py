"""A request's body, read as it comes and never beyond a limit.

FastAPI's own `max_body_size` refuses in plain text that names no limit, where our clients are promised JSON.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from urllib.parse import unquote

from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from expertgate.server import limits

type Write = Callable[[bytes], object]


async def read_chunks(request: Request, most: int) -> AsyncIterator[bytes]:
    too_large = f"the request is larger than {most / 10**6:,g} MB. Send fewer or smaller files."
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, too_large)
    chunks, size, patience = request.stream(), 0, float(limits.SILENCE)
    while True:
        # Only the wait for the client counts against it, and not the time that we take over each chunk.
        deadline = time.monotonic() + patience
        try:
            async with asyncio.timeout(patience):
                chunk = await anext(chunks, b"")
        except TimeoutError:
            cause = f"the body stopped coming, or came at less than {limits.RATE / 1000:,g} kB a second."
            raise HTTPException(408, f"{cause} Send it again, on a faster connection.") from None
        patience = min(limits.SILENCE, deadline - time.monotonic() + len(chunk) / limits.RATE)
        if not chunk:
            return
        if (size := size + len(chunk)) > most:
            raise HTTPException(413, too_large)
        yield chunk


def boundary(request: Request) -> bytes | None:
    """What parts the files of a multipart body. None for any other body."""
    content_type, options = parse_options_header(request.headers.get("content-type"))
    return options.get(b"boundary") if content_type.lower() == b"multipart/form-data" else None


async def read_parts(chunks: AsyncIterator[bytes], between: bytes, most: int, begin: Callable[[str], Write]) -> None:
    """`begin` is given each part's name, and says where its bytes go.

    Starlette's own reader keeps a file open for every large part, which a folder of photos would run out of.
    """
    parts = _Parts(most, begin)
    try:
        parser = MultipartParser(
            between,
            {
                "on_header_field": lambda data, start, end: parts.field.extend(data[start:end]),
                "on_header_value": lambda data, start, end: parts.value.extend(data[start:end]),
                "on_header_end": parts.end_header,
                "on_headers_finished": parts.begin,
                "on_part_data": lambda data, start, end: parts.add(data[start:end]),
                "on_end": parts.end,
            },
        )
        async for chunk in chunks:
            await asyncio.to_thread(parser.write, chunk)
    except FormParserError as error:
        raise HTTPException(400, "the multipart body is malformed. Check its boundary and headers.") from error
    if not parts.ended or not parts.count:
        raise HTTPException(400, "the multipart body is cut off or holds no files. Send at least one whole file.")


class _Parts:
    def __init__(self, most: int, begin: Callable[[str], Write]) -> None:
        self._most, self._begin, self._name = most, begin, b""
        self.field, self.value, self.count, self.ended = bytearray(), bytearray(), 0, False

    def end_header(self) -> None:
        if self.field.lower() == b"content-disposition":
            options = parse_options_header(bytes(self.value))[1]
            self._name = options.get(b"filename") or options.get(b"name", b"")
        self.field, self.value = bytearray(), bytearray()

    def begin(self) -> None:
        # Browsers and curl escape these three characters of a name, and no others.
        name = re.sub("%22|%0A|%0D", lambda match: unquote(match[0]), self._name.decode(errors="backslashreplace"))
        self._name, self.count = b"", self.count + 1
        if self.count > self._most:
            raise HTTPException(413, f"the request holds more than {self._most:,} files. Send fewer at a time.")
        if len(name) > limits.NAME:
            raise HTTPException(400, f"the name {name[:40]!r}... is over {limits.NAME} characters long. Shorten it.")
        self._write = self._begin(name)

    def add(self, data: bytes) -> None:
        self._write(data)

    def end(self) -> None:
        self.ended = True
