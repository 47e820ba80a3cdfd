"""The routes that change the bank."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, closing
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request

from expertgate.bank import Bank
from expertgate.errors import ConflictError, DataError, Option, OptionError
from expertgate.kinds import load_kind
from expertgate.kinds.reader import DEFAULT_KIND
from expertgate.results.changes import Change
from expertgate.results.tasks import Forgotten, TaskInfo
from expertgate.server import limits
from expertgate.server.bodies import boundary, read_chunks, read_parts
from expertgate.server.failures import for_clients
from expertgate.server.schemas import Learning, body, refusals
from expertgate.server.staging import Staged
from expertgate.server.teacher import Teacher
from expertgate.store.manifest import task_name

# In the query and not the path, where a name such as ".." or "a/b" would not survive.
Name = Annotated[str, Query(description="The task's name.")]
ClassName = Annotated[str | None, Query(alias="class", description="One class, and not the whole task.")]
_MISSING = {404: "The bank has no such task or class."}


def teaching(bank: Bank, teacher: Teacher, allowed: bool) -> APIRouter:
    async def check_allowed() -> None:
        if not allowed:
            raise HTTPException(403, "this server does not change its bank. Start it with --allow-learning.")

    refused = refusals({403: "The server was started without --allow-learning."})
    router = APIRouter(dependencies=[Depends(check_allowed)], responses=refused)

    @router.post(
        "/tasks",
        status_code=202,
        response_description="Learning has begun. GET /learning follows it.",
        responses=refusals(
            {
                400: "The name, an option or the body is malformed, or this kind cannot be uploaded.",
                409: "Another task is being learned, the name is taken, or the upload was stopped.",
                413: "The folder is too large.",
            }
        ),
        openapi_extra=body("A folder's files, each named by its path within it, such as robin/1.jpg.", raw=False),
    )
    async def learn(
        request: Request,
        name: Name,
        kind: Annotated[str | None, Query(description="One that GET /kinds lists. The first task needs it.")] = None,
        # Any other encoder's name could be a path, or make the server download something.
        encoder: Annotated[Literal["light"] | None, Query(description="For the bank's first task.")] = None,
        add: Annotated[bool, Query(description="Teach a known task more examples or classes.")] = False,
        replace: Annotated[bool, Query(description="Start a known task again.")] = False,
        steps: Annotated[int | None, Query(ge=1, description="Training steps, for an expert that trains.")] = None,
    ) -> Learning | None:
        """Learn a task from a folder, in the background, as `expertgate learn` does."""
        name = task_name(name)
        if not (chosen := kind or bank.kind):
            raise OptionError("the first task fixes the kind.", t"Give one, such as {Option('kind', DEFAULT_KIND)}.")
        if load_kind(chosen).display.folder is None:
            raise OptionError(f"the data of a {chosen} bank cannot be uploaded.", "Teach it with `expertgate learn`.")
        if not (between := boundary(request)):
            raise HTTPException(400, "the body is not a folder. Send its files as multipart/form-data.")
        if (earlier := teacher.latest) and earlier.state == "running":
            raise HTTPException(409, f"{earlier.task!r} is being learned. Wait for it, or stop it.")
        if not (add or replace) and name in (task.name for task in bank.tasks()):
            cause = f"the bank has a task {name!r}."
            raise ConflictError(cause, t"Give {Option('add', True)} or {Option('replace', True)}, or another name.")
        teacher.expect(name)
        try:
            staged = await _receive(name, _until_stopped(request, teacher), between)
        except BaseException as error:
            teacher.abandon(name, error.detail if isinstance(error, HTTPException) and not teacher.stopping else None)
            raise
        teacher.start(name, staged, kind=chosen, encoder=encoder, add=add, replace=replace, steps=steps)
        return teacher.latest

    @router.delete(
        "/tasks",
        response_description="It is forgotten.",
        responses=refusals(_MISSING | {409: "Other tasks read from it, or too little of it would be left."}),
    )
    def forget(
        name: Name,
        label: ClassName = None,
        cascade: Annotated[bool, Query(description="Also forget the tasks that read from it.")] = False,
    ) -> Forgotten:
        """Delete a task for good, or drop one of its classes, as `expertgate forget` does."""
        return bank.forget(name, label=label, cascade=cascade)

    @router.post(
        "/rename", response_description="The task.", responses=refusals(_MISSING | {409: "The name is taken."})
    )
    def rename(
        name: Name,
        to: Annotated[str, Query(description="The new name.")],
        label: ClassName = None,
        join: Annotated[bool, Query(description="Let the class join another of that name.")] = False,
    ) -> TaskInfo:
        """Rename a task or a class, as `expertgate rename` does."""
        return bank.rename(name, to=to, label=label, join=join)

    @router.post(
        "/undo", response_description="What was taken back.", responses=refusals(_MISSING | {409: "There is none."})
    )
    def undo(name: Name) -> Change:
        """Take back a task's last change, as `expertgate undo` does."""
        return bank.undo(name)

    @router.get("/history", response_description="Task by task, the latest first.")
    def history() -> list[Change]:
        """The changes that can be taken back."""
        return bank.history()

    @router.get("/learning", response_description="Null if no task has been sent since the server started.")
    async def progress() -> Learning | None:
        """How the latest task is getting on, or how it ended."""
        return teacher.latest

    @router.delete("/learning", status_code=202, response_description="It stops soon, unless it is all but done.")
    async def stop() -> Learning | None:
        """Stop learning, and leave the bank as it was."""
        teacher.stop()
        return teacher.latest

    return router


async def _until_stopped(request: Request, teacher: Teacher) -> AsyncIterator[bytes]:
    async for chunk in read_chunks(request, limits.UPLOAD):
        if teacher.stopping:
            raise HTTPException(409, "learning was stopped while the folder was arriving. Send it again.")
        yield chunk


async def _receive(name: str, chunks: AsyncIterator[bytes], between: bytes) -> Staged:
    try:
        with ExitStack() as unless_whole:
            staged = unless_whole.enter_context(closing(Staged(name)))
            await read_parts(chunks, between, limits.UPLOAD_FILES, staged.receive)
            unless_whole.pop_all()
            return staged
    except DataError as error:
        raise HTTPException(400, for_clients(error)) from error
    except OSError as error:
        raise HTTPException(507, f"the server cannot store the folder: {error.strerror}. Free some space.") from error
