"""The ASGI application: MCP at /mcp, and Django for the rest."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from starlette.types import ASGIApp, Receive, Scope, Send

# Requests are synchronous, so a fixed set of threads, fewer than the database's connections, serves them.
THREADS = 12


def _build() -> ASGIApp:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
    django = cast(ASGIApp, WSGIMiddleware(cast(Any, get_wsgi_application()), workers=THREADS))

    from groundbook.body_limit import BodyLimit
    from groundbook.mcp import build_app
    from groundbook.observation import Observation
    from groundbook.start_up import start_up

    with ThreadPoolExecutor() as pool:  # uvicorn imports this in its event loop, where Django refuses queries
        pool.submit(start_up).result()

    mcp = build_app()

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        for_mcp = scope["type"] == "lifespan" or scope["path"].rstrip("/") == "/mcp"
        await (mcp if for_mcp else django)(scope, receive, send)

    return Observation(BodyLimit(route))


application = _build()
