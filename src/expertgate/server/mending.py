"""The routes that put a bank right at once: they need no upload."""

from typing import Annotated

from fastapi import APIRouter, Query

from expertgate.bank import Bank
from expertgate.errors import ConflictError
from expertgate.results.changes import Change
from expertgate.results.tasks import Forgotten, TaskInfo
from expertgate.server.schemas import refusals
from expertgate.server.teaching import Name

ClassName = Annotated[str | None, Query(alias="class", description="One class, and not the whole task.")]
_MISSING = {404: "The bank has no such task or class."}


def mending(bank: Bank) -> APIRouter:
    router = APIRouter()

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

    @router.get("/history", response_description="Task by task, the latest first.")
    def history() -> list[Change]:
        """The changes that can be taken back."""
        return bank.history()

    @router.post(
        "/undo",
        response_description="What was taken back.",
        responses=refusals(_MISSING | {409: "There is none, or it was made at another time."}),
    )
    def undo(
        name: Name, time: Annotated[str | None, Query(description="Only if the change has this time.")] = None
    ) -> Change:
        """Take back a task's last change, as `expertgate undo` does."""
        if time and [one.time for one in bank.history(name)[:1]] != [time]:
            raise ConflictError(f"that is no longer the last change of {name!r}.", "Look at its history again.")
        return bank.undo(name)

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

    return router
