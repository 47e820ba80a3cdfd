"""POST /predict."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.requests import ClientDisconnect

from expertgate.bank import Bank
from expertgate.engine.question import Question
from expertgate.inputs.items import Upload
from expertgate.kinds import load_kind
from expertgate.results.answers import ACCEPT
from expertgate.server import limits
from expertgate.server.bodies import Write, boundary, read_chunks, read_parts
from expertgate.server.limits import Room
from expertgate.server.schemas import Prediction, body, refusals
from expertgate.server.worker import Reply, Worker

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
            "A picture, or several as multipart. For clips: a video, or several, or the frames of one clip.", raw=True
        ),
    )
    async def predict(
        request: Request,
        task: Annotated[str | None, Query(description="Skip the gates, and ask this task's expert.")] = None,
        always: Annotated[bool, Query(description="Answer even when no task fits.")] = False,
        threshold: Annotated[float | None, Query(ge=0, le=1, description="Also ask the experts above this.")] = None,
        accept: Annotated[float, Query(description="The share of a task's own pictures to let through.")] = ACCEPT,
        top: Annotated[int | None, Query(description="Give this many of the most probable labels.")] = None,
    ) -> Response:
        """Answer pictures with no task label, as `expertgate predict --json` does."""
        question = Question(task, always, threshold, accept=accept, top=top)
        with room.enter() as take:
            chunks = _held(read_chunks(request, limits.BODY), take)
            if not (between := boundary(request)):
                (reply,) = await ask([Upload("body", b"".join([chunk async for chunk in chunks]))], question)
                return Response(reply.json, 422 if reply.outcome == "unreadable" else 200, None, "application/json")
            uploads, answers = await _read_files(chunks, between), list[bytes]()
            if kind := bank.kind:
                uploads = await asyncio.to_thread(load_kind(kind).reader.gather, uploads)
            for first in range(0, len(uploads), TURN):
                if await request.is_disconnected():
                    raise ClientDisconnect
                answers += [reply.json for reply in await ask(uploads[first : first + TURN], question)]
                if sum(map(len, answers)) > limits.ANSWER:
                    raise HTTPException(413, f"the answers are over {limits.ANSWER / 10**6:g} MB. Send fewer files.")
                take(sum(map(len, answers[first:])))
            return Response(b"[%b]" % b",".join(answers), media_type="application/json")

    async def ask(uploads: list[Upload], question: Question) -> list[Reply]:
        return await asyncio.wrap_future(worker.submit(uploads, question))

    return router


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
