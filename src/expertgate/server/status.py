"""The routes that only read: the web pages, what the bank holds, and how the server is doing."""

from importlib.resources import files
from itertools import repeat
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from expertgate.bank import Bank
from expertgate.errors import BankError
from expertgate.gaussians.statistics import Statistics
from expertgate.inputs.names import printable
from expertgate.kinds import KINDS, load_kind
from expertgate.results.tasks import TaskInfo
from expertgate.runtime.state import unpack
from expertgate.server.metrics import Metrics
from expertgate.server.schemas import About, KindInfo, Reading, refusals
from expertgate.store.folder import Store, afresh

_Counts = dict[str, dict[str, int | None]]


def status(bank: Bank, measured: Metrics, learning: bool) -> APIRouter:
    router = APIRouter()

    @router.get("/tasks", response_description="The tasks.")
    async def tasks() -> list[TaskInfo]:
        """List the tasks in the order in which they were learned, as `expertgate tasks --json` does."""
        return bank.tasks()

    @router.get("/classes", response_description="By task and class. Null where the examples were not counted.")
    def classes(name: Annotated[str | None, Query(description="One task alone.")] = None) -> _Counts:
        """How many examples each class was learned from."""
        return afresh(lambda: _counts(Store(bank.path), name))

    @router.get("/bank", response_description="The bank.")
    async def about() -> About:
        """The bank's name and kind, whether it may be changed, and whether its inputs have drifted."""
        return About(name=printable(bank.path.name), kind=bank.kind, learning=learning, drift=bank.drift())

    @router.get("/kinds", response_description="The bank's own kind or, while it has no tasks, every kind.")
    def kinds() -> list[KindInfo]:
        """What a kind of bank takes and gives, in the words that the web page uses."""
        own = bank.kind
        return [KindInfo.of(load_kind(name)) for name in ([own] if own else KINDS.names())]

    @router.get("/reading", response_description="The same for every bank.")
    async def reading() -> Reading:
        """What a client needs to pass over sidecars, and to tell a guess from an answer."""
        return Reading()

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


def _counts(store: Store, name: str | None) -> _Counts:
    manifest, found = store.read(), {}
    for task in manifest.tasks if name is None else [manifest.task(name)]:
        counts = Statistics.from_state(unpack(store.load(task.statistics, repr(task.name)))).counts.tolist()
        found[task.name] = dict(
            zip(task.classes, map(round, counts) if len(counts) == len(task.classes) else repeat(None), strict=False)
        )
    return found


# Not from `mimetypes`, which on Windows may call a script plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {file.name: file for file in (files("expertgate.server") / "page").iterdir() if not file.name.startswith(".")}

_ASSETS = {f"/page/{name}": name for name in _FILES if name.endswith((".css", ".js", ".svg"))}
PAGES = {"/": "index.html", "/docs": "docs.html", **_ASSETS}


def pages() -> APIRouter:
    """A fixed list of files, so no part of a URL is ever a path."""

    async def page(request: Request) -> Response:
        name = PAGES[request.scope["path"]]
        return Response(_FILES[name].read_bytes(), media_type=_TYPES[name.rpartition(".")[2]])

    router = APIRouter(include_in_schema=False)
    for path in PAGES:
        router.add_api_route(path, page, methods=["GET", "HEAD"])
    return router
