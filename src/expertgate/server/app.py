"""The server, put together."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI

from expertgate.bank import Bank
from expertgate.server.failures import check_options, explain_failures
from expertgate.server.guard import Guard
from expertgate.server.limits import Room
from expertgate.server.metrics import Metrics
from expertgate.server.predicting import predicting
from expertgate.server.schemas import refusals
from expertgate.server.status import PAGES, pages, status
from expertgate.server.teacher import Teacher
from expertgate.server.teaching import teaching
from expertgate.server.worker import Worker

PUBLIC = frozenset({*PAGES, "/openapi.json", "/health"})


@contextmanager
def open_server(open_bank: Callable[..., Bank], *, token: str | None, learning: bool) -> Iterator[uvicorn.Server]:
    """A server that is ready to run on a socket. `open_bank` takes the keywords that `Bank` does."""
    bank, room = open_bank(), Room()
    if bank.kind:
        bank.preload()
    metrics = Metrics(room)
    with closing(Worker(bank, metrics)) as worker, closing(Teacher(open_bank)) as teacher:
        app = FastAPI(
            title="expertgate",
            version=version("expertgate"),
            description="A bank of image tasks. It answers any picture with no task label, or says that none fits.",
            # FastAPI's own pages of docs load their scripts from another host.
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            # FastAPI can be told by the environment to send requests and errors to an OpenTelemetry collector.
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
            dependencies=[Depends(check_options)],
            responses={"default": refusals({0: "Any other failure."})[0]},
        )
        explain_failures(app)
        app.include_router(predicting(bank, worker, room))
        app.include_router(status(bank, metrics, learning))
        app.include_router(teaching(bank, teacher, learning))
        app.include_router(pages())
        schema = app.openapi()
        if token:
            _ask_for_token(schema)
        whole = metrics.around(Guard(app, token, PUBLIC), {*PUBLIC, *schema["paths"]})
        quiet: Any = {"log_level": "error", "access_log": False}
        yield uvicorn.Server(uvicorn.Config(whole, lifespan="off", ws="none", proxy_headers=False, **quiet))


def _ask_for_token(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - PUBLIC:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"token": []}]
