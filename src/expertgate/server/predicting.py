"""POST /predict."""

import asyncio
import io
import unicodedata
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.requests import ClientDisconnect

from expertgate.bank import Bank
from expertgate.errors import BankError
from expertgate.server import limits
from expertgate.server.bodies import Write, boundary, read_chunks, read_parts
from expertgate.server.questions import Upload, as_clips
from expertgate.server.room import Room
from expertgate.server.schemas import Prediction, body, refusals
from expertgate.server.worker import Options, Reply, Worker

# A request of many files joins the queue again after this many, so that it cannot keep the others waiting.
TURN = 16


def predicting(bank: Bank, worker: Worker, room: Room) -> APIRouter:
    router = APIRouter()

    @router.post(
        "/predict",
        response_model=Prediction | list[Prediction],
        response_description="An object for a raw body, and a list for multipart. Unknown inputs are answered too.",
        responses=refusals(
            {
                400: "An option or the multipart body is malformed.",
                404: "The bank has no such task.",
                409: "The bank has no tasks.",
                413: "The request is too large.",
                422: "The raw body cannot be read as a picture or a video.",
                503: "The queue is full. Retry-After says when to try again.",
            }
        ),
        openapi_extra=body(
            "A picture, or several as multipart. For a forecast bank: a video, or several, or the frames of one clip.",
            raw=True,
        ),
    )
    async def predict(
        request: Request,
        task: Annotated[str | None, Query(description="Skip the gates, and ask this task's expert.")] = None,
        always: Annotated[bool, Query(description="Answer even when no task fits.")] = False,
        threshold: Annotated[
            float | None, Query(ge=0, le=1, description="Also ask every expert whose gate is above this.")
        ] = None,
    ) -> Response:
        """Answer pictures with no task label, as `expertgate predict --json` does."""
        if task is not None and threshold is not None:
            raise HTTPException(400, "task asks one expert and threshold asks several. Give only one of them.")
        options = Options(task, always, threshold)
        with room.enter() as take:
            chunks = _held(read_chunks(request, limits.BODY), take)
            if not (between := boundary(request)):
                (reply,) = await ask([Upload("body", b"".join([chunk async for chunk in chunks]))], options)
                return Response(reply.json, 422 if reply.outcome == "unreadable" else 200, None, "application/json")
            uploads, answers = await _read_files(chunks, between), list[bytes]()
            if bank.kind == "forecast":
                uploads = await asyncio.to_thread(as_clips, uploads)
            for first in range(0, len(uploads), TURN):
                if await request.is_disconnected():
                    raise ClientDisconnect
                answers += [reply.json for reply in await ask(uploads[first : first + TURN], options)]
                if sum(map(len, answers)) > limits.ANSWER:
                    raise HTTPException(413, f"the answers are over {limits.ANSWER / 10**6:g} MB. Send fewer files.")
                take(sum(map(len, answers[first:])))
            return Response(b"[%b]" % b",".join(answers), media_type="application/json")

    async def ask(uploads: list[Upload], options: Options) -> list[Reply]:
        try:
            return await asyncio.wrap_future(worker.submit(uploads, options))
        except BankError as error:
            if not bank.tasks():
                raise HTTPException(409, "the bank has no tasks. Teach it one first.") from error
            if options.task is not None and not has_task(bank, options.task):
                raise HTTPException(404, str(error)) from error
            raise

    return router


def has_task(bank: Bank, name: str) -> bool:
    return any(task.name == unicodedata.normalize("NFC", name) for task in bank.tasks())


async def _held(chunks: AsyncIterator[bytes], take: Callable[[int], None]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        take(len(chunk))
        yield chunk


async def _read_files(chunks: AsyncIterator[bytes], between: bytes) -> list[Upload]:
    files: list[tuple[str, io.BytesIO]] = []

    def begin(name: str) -> Write:
        files.append((name, file := io.BytesIO()))
        return file.write

    await read_parts(chunks, between, limits.PARTS, begin)
    return [Upload(name, file.getvalue()) for name, file in files]
