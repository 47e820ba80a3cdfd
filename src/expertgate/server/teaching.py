"""The routes that teach a folder, and that follow any learning."""

import asyncio
from contextlib import closing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request

from expertgate.bank import Bank
from expertgate.errors import ConflictError, ExpertGateError, Option, OptionError
from expertgate.kinds import load_kind
from expertgate.kinds.reader import DEFAULT_KIND
from expertgate.server.limits import Room
from expertgate.server.receiving import receive, refusing
from expertgate.server.schemas import Learning, Preview, Summary, body, refusals
from expertgate.server.staging import Staged
from expertgate.server.teacher import LOADING, Run, Teacher
from expertgate.server.wording import for_the_page
from expertgate.store.folder import afresh
from expertgate.store.manifest import task_name

# In the query and not the path, where a name such as ".." or "a/b" would not survive.
Name = Annotated[str, Query(description="The task's name.")]
_FOLDER = "A folder's files, each named by its path within it, such as robin/1.jpg."
_MALFORMED = {400: "The name, an option or the body is malformed, or this kind cannot be uploaded."}


def teaching(bank: Bank, teacher: Teacher, room: Room) -> APIRouter:
    router = APIRouter()

    def asked(
        name: Name,
        kind: Annotated[str | None, Query(description="For the first task: one that GET /kinds lists.")] = None,
        # Any other encoder's name could be a path, or make the server download something.
        encoder: Annotated[Literal["light"] | None, Query(description="For the bank's first task.")] = None,
        add: Annotated[bool, Query(description="Teach a known task more examples or classes.")] = False,
        replace: Annotated[bool, Query(description="Start a known task again.")] = False,
        steps: Annotated[int | None, Query(ge=1, description="Training steps, for an expert that trains.")] = None,
        label: Annotated[str | None, Query(description="The labels' column, or a pattern on the names.")] = None,
        group: Annotated[str | None, Query(description="A pattern that names each picture's object.")] = None,
    ) -> dict[str, Any]:
        """The keywords of `Bank.learn`."""
        name, chosen = task_name(name), kind or bank.kind or DEFAULT_KIND
        if load_kind(chosen).display.folder is None:
            raise OptionError(f"the data of a {chosen} bank cannot be uploaded.", "Teach it with `expertgate learn`.")
        if not (add or replace) and name in (task.name for task in bank.tasks()):
            cause = f"the bank has a task {name!r}."
            raise ConflictError(cause, t"Give {Option('add', True)} or {Option('replace', True)}, or another name.")
        options = {"task": name, "kind": kind, "encoder": encoder, "add": add, "replace": replace}
        return options | {"steps": steps, "label": label, "group": group}

    @router.post(
        "/tasks/preview",
        response_description="What would be learned, or the files that are needed to tell.",
        responses=refusals(_MALFORMED | {409: "The name is taken.", 422: "The folder cannot be learned as it is."}),
        openapi_extra=body(f"{_FOLDER} Any of them may be sent empty."),
    )
    async def preview(request: Request, options: Annotated[dict[str, Any], Depends(asked)]) -> Preview:
        """Say what `POST /tasks` would read, as `expertgate learn --dry-run` does. Nothing is changed."""
        with room.look(), closing(await receive(request, options["task"])) as staged, refusing(staged, bank.path):
            return staged.translate(await asyncio.to_thread(_preview, bank, staged, options))

    @router.post(
        "/tasks",
        status_code=202,
        response_description="Learning has begun. GET /learning follows it.",
        responses=refusals(
            _MALFORMED
            | {
                409: "Another task is being learned, the name is taken, or the upload was stopped.",
                413: "The folder is too large.",
            }
        ),
        openapi_extra=body(_FOLDER),
    )
    async def learn(request: Request, options: Annotated[dict[str, Any], Depends(asked)]) -> Learning:
        """Learn a task from a folder, in the background, as `expertgate learn` does."""

        def work(run: Run, own: Bank, staged: Staged) -> dict[str, Any]:
            data = staged.mount()
            learned = afresh(lambda: own.learn(data=data, on_read=lambda _: run.report(LOADING), **options))
            run.note(own, learned.task.name)
            return {"learned": learned}

        return await teacher.teach(request, options["task"], lambda run, staged: work)

    @router.get("/learning", response_description="Null if nothing has been sent to learn.")
    async def progress() -> Learning | None:
        """How the latest run is getting on, or how it ended."""
        return teacher.latest

    @router.delete("/learning", status_code=202, response_description="It is stopping, or had ended already.")
    async def stop(
        name: Annotated[str | None, Query(description="Stop only if this is the task being learned.")] = None,
    ) -> Learning | None:
        """Stop learning, and leave the bank as it was."""
        if teacher.latest and name in (None, teacher.latest.task):
            await asyncio.to_thread(teacher.stop)
        return teacher.latest

    return router


def _preview(bank: Bank, staged: Staged, options: dict[str, Any]) -> Preview:
    """Whatever was concluded from a file that came empty, a refusal too, does not count."""
    wanted = set[str]()
    try:
        found = bank.dry_run(data=staged.mount(wanted), **options)
    except ExpertGateError:
        if not wanted:
            raise
    if wanted:
        return Preview(wanted=sorted(wanted))
    return Preview(summary=Summary.model_validate(found), notes=[*map(for_the_page, found.notes)])
