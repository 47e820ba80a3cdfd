"""Who may use the server: this machine or a holder of the token, and never another site's page."""

import re
from collections.abc import Collection
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from expertgate.server.address import is_loopback

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; media-src blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """The `public` paths tell nothing of the bank, so they need no token and other sites may link to them."""

    def __init__(self, app: ASGIApp, token: str | None, public: Collection[str]) -> None:
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"] in self._public)
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, public: bool) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site that points its own name at this machine passes the test of Origin, but it has no token.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            error = f"the Host {host!r} is not this machine's own. Use localhost, or start the server with a token."
            return JSONResponse({"error": error}, 403)
        foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        if foreign or (not public and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return JSONResponse({"error": "another site's page may not use this server. Open its own page."}, 403)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        admitted = scheme.lower() == "bearer" and compare_digest(given.strip().encode(), (self._token or "").encode())
        if self._token and not (public or admitted):
            error = "the token is missing or wrong. Send it in the header 'Authorization: Bearer TOKEN'."
            return JSONResponse({"error": error}, 401, {"WWW-Authenticate": "Bearer"})
        return None
