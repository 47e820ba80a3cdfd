"""Every failure as {"error": "..."}."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from expertgate.errors import ExpertGateError, MissingExtraError
from expertgate.inputs.names import printable
from expertgate.server.wording import for_clients

logger = logging.getLogger(__name__)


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
        logger.error("error: %s", printable(str(error)))
        status, text = 501 if isinstance(error, MissingExtraError) else 500, for_clients(str(error))
    return JSONResponse({"error": text}, status, headers)
