"""The routes that take reviewed pictures: to group the unknown ones, and to learn the right answers."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from copy import replace
from functools import partial
from threading import Event
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from expertgate.bank import Bank
from expertgate.results.answers import Found
from expertgate.server import review
from expertgate.server.limits import Room
from expertgate.server.receiving import receive, refusing
from expertgate.server.schemas import Learning, Taught, body, refusals
from expertgate.server.staging import Staged
from expertgate.server.teacher import Run, Teacher, Work

_ROWS = f"`{review.FIELD}` is a JSON list of objects with `input` (a file's name), `task` and `label`."
_REFUSED = {400: "The body is malformed.", 409: "The bank has no tasks, or is of a kind that has no classes."}
_SMALL = {422: "A new task has too few pictures."}
_GLANCE = 0.25  # Seconds between looks at whether the client is still there.


def reviewing(bank: Bank, open_bank: Callable[..., Bank], teacher: Teacher, room: Room) -> APIRouter:
    router = APIRouter()

    @router.post(
        "/discover",
        response_description="An object for each file, in order. Its group is null if it is known, or fits none.",
        responses=refusals(_REFUSED),
        openapi_extra=body("Pictures, each with a name of its own."),
    )
    async def discover(request: Request) -> list[Found]:
        """Group the pictures that the bank does not know, as `expertgate discover` does. Nothing is changed."""
        review.check_reviewable(bank)
        left = Event()

        def report(*_: object) -> None:
            if left.is_set():
                raise ClientDisconnect

        with room.look(), closing(await receive(request)) as staged, refusing(staged, bank.path):
            paths = [*staged.files.values()]
            work = asyncio.create_task(asyncio.to_thread(lambda: open_bank(progress=report).discover(paths)))
            while not work.done():
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.shield(work), _GLANCE)
                if await request.is_disconnected():
                    left.set()
            return [replace(one, input=name) for name, one in zip(staged.files, work.result(), strict=True)]

    @router.post(
        "/correct/preview",
        response_description="An object for each task and label.",
        responses=refusals(_REFUSED | _SMALL),
        openapi_extra=body(f"{_ROWS} No picture is needed.", texts=(review.FIELD,)),
    )
    async def preview(request: Request) -> list[Taught]:
        """Say which tasks and classes `POST /correct` would teach, and which are new. Nothing is changed."""
        review.check_reviewable(bank)
        with room.look(), closing(await receive(request)) as staged, refusing(staged, bank.path):
            return await asyncio.to_thread(lambda: review.foresee(bank, review.read_corrections(bank, staged)))

    @router.post(
        "/correct",
        status_code=202,
        response_description="Learning has begun. GET /learning follows it.",
        responses=refusals(_REFUSED | _SMALL | {409: "A name is new, or something else is being learned."}),
        openapi_extra=body(f"Pictures, and their right answers: {_ROWS}", texts=(review.FIELD,)),
    )
    async def correct(
        request: Request,
        new: Annotated[bool, Query(description="Learn the classes and tasks that the bank lacks.")] = False,
    ) -> Learning:
        """Learn from right answers, in the background, as `expertgate correct` does. It learns all of them or none."""
        review.check_reviewable(bank)

        def prepare(run: Run, staged: Staged) -> Work:
            with refusing(staged, bank.path):
                plan = review.foresee(bank, rows := review.read_corrections(bank, staged))
                review.check_complete(staged, rows, plan, new)
            run.rename(rows[0].task)
            return partial(review.teach, rows, plan)

        return await teacher.teach(request, "", prepare)

    return router
