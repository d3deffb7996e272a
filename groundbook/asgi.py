"""The ASGI application: MCP at /mcp, and Django for the rest."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from starlette.types import ASGIApp, Receive, Scope, Send

from groundbook.web.heap import trim_heap

_LONG_SECONDS = 2  # such a request has probably built something large


def _build() -> ASGIApp:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
    wsgi = get_wsgi_application()

    from groundbook.mcp import build_app
    from groundbook.mcp.http import is_for_mcp
    from groundbook.web.admission import threads_needed
    from groundbook.web.body_limit import BodyLimit
    from groundbook.web.monitoring import RequestMonitor
    from groundbook.web.readiness import Readiness
    from groundbook.web.shedding import LoadShedder
    from groundbook.web.startup import startup

    with ThreadPoolExecutor() as pool:  # uvicorn imports this in its event loop, where Django refuses queries
        pool.submit(startup).result()

    django = cast(ASGIApp, WSGIMiddleware(cast(Any, wsgi), workers=threads_needed()))
    mcp = build_app()

    async def work(scope: Scope, receive: Receive, send: Send) -> None:
        for_mcp = scope["type"] == "lifespan" or is_for_mcp(scope)
        started = monotonic()
        await (mcp if for_mcp else django)(scope, receive, send)
        if monotonic() - started > _LONG_SECONDS:
            await asyncio.to_thread(trim_heap)

    readiness, limited = Readiness(), BodyLimit(LoadShedder(work))

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        for_readiness = scope["type"] == "http" and scope["path"] == "/healthz"
        await (readiness if for_readiness else limited)(scope, receive, send)

    return RequestMonitor(route)


application = _build()
