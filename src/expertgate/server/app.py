"""The server, put together."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException
from fastapi.routing import APIRoute

from expertgate.bank import Bank
from expertgate.server.examples import add_examples
from expertgate.server.failures import check_options, explain_failures
from expertgate.server.guard import Guard
from expertgate.server.limits import Room
from expertgate.server.mending import mending
from expertgate.server.metrics import Metrics
from expertgate.server.predicting import predicting
from expertgate.server.reviewing import reviewing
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
    with closing(Worker(bank, metrics)) as worker, closing(Teacher(open_bank, bank.path)) as teacher:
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
        explain_failures(app, bank.path)
        reading = predicting(bank, worker, room), status(bank, metrics, learning)
        changing = teaching(bank, teacher, room), reviewing(bank, open_bank, teacher, room), mending(bank)
        for router in reading:
            app.include_router(router)
        for router in changing:
            refused = refusals({403: "The server was started without --allow-learning."})
            app.include_router(router, dependencies=[] if learning else [Depends(_refuse)], responses=refused)
        app.include_router(pages())
        schema = app.openapi()
        if token:
            _ask_for_token(schema)
        routes = (route for router in (*reading, *changing) for route in router.routes if isinstance(route, APIRoute))
        add_examples(schema, [(method.lower(), route.path) for route in routes for method in route.methods or ()])
        whole = metrics.around(Guard(app, token, PUBLIC), {*PUBLIC, *schema["paths"]})
        quiet: Any = {"log_level": "error", "access_log": False}
        yield uvicorn.Server(uvicorn.Config(whole, lifespan="off", ws="none", proxy_headers=False, **quiet))


async def _refuse() -> None:
    raise HTTPException(403, "this server does not change its bank. Start it with --allow-learning.")


def _ask_for_token(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - PUBLIC:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"token": []}]
