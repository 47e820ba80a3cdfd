"""The routes that say what the bank holds and how the server is doing."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from expertgate.bank import Bank
from expertgate.errors import BankError
from expertgate.inputs.names import printable
from expertgate.results import TaskInfo
from expertgate.server.metrics import Metrics
from expertgate.server.schemas import About, refusals


def status(bank: Bank, measured: Metrics, learning: bool) -> APIRouter:
    router = APIRouter()

    @router.get("/tasks", response_description="The tasks.")
    async def tasks() -> list[TaskInfo]:
        """List the tasks in the order in which they were learned, as `expertgate tasks --json` does."""
        return bank.tasks()

    @router.get("/bank", response_description="The bank.")
    async def about() -> About:
        """The bank's name and kind, and whether it may be changed."""
        return About(name=printable(bank.path.name), kind=bank.kind, learning=learning)

    @router.get("/health", response_description="It can.", responses=refusals({503: "It cannot."}))
    async def health() -> dict[Literal["status"], Literal["ok"]]:
        """Whether the server can read its bank. It needs no token."""
        try:
            bank.tasks()
        except BankError as error:
            raise HTTPException(503, "the bank cannot be read. GET /tasks says why.") from error
        return {"status": "ok"}

    @router.get("/metrics", response_class=PlainTextResponse, response_description="In Prometheus's text format.")
    async def metrics() -> Response:
        """Requests, their times, batch sizes, the queue and the process's memory."""
        try:
            measured.tasks.set(len(bank.tasks()))
        except BankError:
            measured.tasks.set(0)
        return Response(generate_latest(measured.registry), media_type=CONTENT_TYPE_LATEST)

    return router
