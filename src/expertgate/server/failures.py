"""Every failure as {"error": "..."}."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from expertgate import errors
from expertgate.errors import ExpertGateError, Option, on_command_line
from expertgate.inputs.names import printable

logger = logging.getLogger(__name__)

_STATUSES = {errors.OptionError: 400, errors.NoTaskError: 404, errors.ConflictError: 409, errors.MissingExtraError: 501}
_IN_A_QUERY = ("task", "always", "threshold", "kind", "add", "replace", "steps", "cascade", "accept", "top", "join")


def for_clients(error: ExpertGateError) -> str:
    return printable(error.worded(_in_a_query))


def _in_a_query(option: Option) -> str:
    if option.name not in _IN_A_QUERY:
        return f"{on_command_line(option)} (on the command line)"
    return option.name if option.value is None else f"{option.name}={str(option.value).lower()}"


def explain_failures(app: FastAPI) -> None:
    for failure in HTTPException, RequestValidationError, ClientDisconnect, ExpertGateError, Exception:
        app.add_exception_handler(failure, _explain)


async def check_options(request: Request) -> None:
    """A misspelled option would be passed over in silence. Browsers add their own to a GET, which changes nothing."""
    known = [option.alias for option in request.scope["route"].dependant.query_params]
    if request.method != "GET" and (wrong := [name for name in request.query_params if name not in known]):
        raise HTTPException(400, f"there is no option {wrong[0]!r}. Choose from: {', '.join(known)}.")


async def _explain(request: Request, error: Exception) -> JSONResponse:
    status, headers, text = 500, None, "the server failed unexpectedly. See its log."
    if isinstance(error, HTTPException):
        status, headers, text = error.status_code, error.headers, error.detail
        if text in ("Not Found", "Method Not Allowed"):
            text = f"there is no {request.method} {request.scope['path']}. See /docs."
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, text = 400, f"the option {problem['loc'][-1]!r} is wrong. {problem['msg']}."
    elif isinstance(error, ClientDisconnect):
        status, text = 499, "the client left before it was answered."  # As nginx counts it. Only the metrics see it.
    elif isinstance(error, ExpertGateError):
        status, text = _STATUSES.get(type(error), 500), for_clients(error)
        if status >= 500:
            logger.error("error: %s", text)
    return JSONResponse({"error": text}, status, headers)
