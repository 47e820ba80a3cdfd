"""Every failure as {"error": "..."}."""

import logging
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from expertgate import errors
from expertgate.errors import ExpertGateError
from expertgate.inputs.names import printable
from expertgate.server.schemas import Error
from expertgate.server.wording import explained

logger = logging.getLogger(__name__)

STATUSES = {errors.OptionError: 400, errors.NoTaskError: 404, errors.ConflictError: 409, errors.MissingExtraError: 501}


class Refusal(HTTPException):
    """A failure that is worded already."""

    def __init__(self, status: int, error: Error) -> None:
        super().__init__(status, error.error)
        self.error = error


def explain_failures(app: FastAPI, bank: Path) -> None:
    for failure in HTTPException, RequestValidationError, ClientDisconnect, ExpertGateError, Exception:
        app.add_exception_handler(failure, partial(_explain, bank))


async def check_options(request: Request) -> None:
    """A misspelled option would be passed over in silence. Browsers add their own to a GET, which changes nothing."""
    own = request.scope["route"].dependant
    known = [option.alias for taker in (own, *own.dependencies) for option in taker.query_params]
    if request.method != "GET" and (wrong := [name for name in request.query_params if name not in known]):
        raise HTTPException(400, f"there is no option {wrong[0]!r}. Choose from: {', '.join(known)}.")


async def _explain(bank: Path, request: Request, error: Exception) -> JSONResponse:
    status, headers, said = 500, None, Error(error="the server failed unexpectedly. See its log.")
    if isinstance(error, Refusal):
        status, said = error.status_code, error.error
    elif isinstance(error, HTTPException):
        status, headers, said = error.status_code, error.headers, Error(error=error.detail)
        if error.detail in ("Not Found", "Method Not Allowed"):
            said = Error(error=f"there is no {request.method} {request.scope['path']}. See /docs.")
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, said = 400, Error(error=f"the option {problem['loc'][-1]!r} is wrong. {problem['msg']}.")
    elif isinstance(error, ClientDisconnect):
        # As nginx counts it. Only the metrics see it.
        status, said = 499, Error(error="the client left before it was answered.")
    elif isinstance(error, ExpertGateError):
        status, said = STATUSES.get(type(error), 500), explained(error, bank)
        if status >= 500:
            logger.error("error: %s", printable(str(error)))
    return JSONResponse(said.model_dump(exclude_defaults=True), status, headers)
