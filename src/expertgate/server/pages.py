"""The web page and the page of API docs: a fixed list of files, so no part of a URL is ever a path."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response

# Not from `mimetypes`, which on Windows may call a script plain text.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {file.name: file for file in (files("expertgate.server") / "page").iterdir() if not file.name.startswith(".")}

PAGES = {"/": "index.html", "/docs": "docs.html"} | {
    f"/page/{name}": name for name in _FILES if name.endswith((".css", ".js", ".svg"))
}


def pages() -> APIRouter:
    async def page(request: Request) -> Response:
        name = PAGES[request.scope["path"]]
        return Response(_FILES[name].read_bytes(), media_type=_TYPES[name.rpartition(".")[2]])

    router = APIRouter(include_in_schema=False)
    for path in PAGES:
        router.add_api_route(path, page, methods=["GET", "HEAD"])
    return router
