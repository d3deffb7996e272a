"""Refusing the requests whose turn does not come soon, each in the form that its client reads."""

import asyncio
from functools import cache
from hashlib import sha256
from uuid import UUID

from django.conf import settings
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from common.errors import UnavailableError
from groundbook.api.problems import CONTENT_TYPE, REFUSAL_HEADERS, problem_body
from groundbook.console.views import unavailable_page
from groundbook.mcp.http import is_for_mcp, refusal_response
from groundbook.web.admission import AdmissionQueue, workspace_listener
from groundbook.web.authentication import bearer_token
from querying.queue import WebRequest, web_request

BUSY = "The server is too busy, and did nothing with this request. Try again in a few seconds."

_page = cache(unavailable_page)


class LoadShedder:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.queue = AdmissionQueue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        caller = _caller(request)
        if not await self.queue.enter(caller, settings.QUEUE_TIMEOUT):
            return await _refusal(request)(scope, receive, send)
        is_working = True

        def finish() -> None:
            nonlocal is_working
            if is_working:
                is_working = False
                self.queue.leave(caller)

        async def send_finished(message: Message) -> None:
            finish()  # as the reply starts: an MCP client may keep a stream open for hours
            await send(message)

        def learn(workspace: UUID) -> None:
            loop.call_soon_threadsafe(self.queue.learn, caller, workspace)

        loop = asyncio.get_running_loop()
        listening = workspace_listener.set(learn if caller else None)
        # The queue of queries has its own limits, so slow queries do not keep other requests waiting.
        querying = web_request.set(WebRequest(caller, step_aside=lambda: loop.call_soon_threadsafe(finish)))
        try:
            return await self.app(scope, receive, send_finished)
        finally:
            finish()
            workspace_listener.reset(listening)
            web_request.reset(querying)


def _caller(request: HTTPConnection) -> str:
    """A hash of the whole credential, so that nobody can use up another's share. Blank without one."""
    authorization = request.headers.get("authorization", "")
    credential = (
        bearer_token(authorization) or request.cookies.get(settings.SESSION_COOKIE_NAME) or authorization
    )
    return sha256(credential.encode()).hexdigest() if credential else ""


def _refusal(request: HTTPConnection) -> Response:
    if is_for_mcp(request.scope):
        return refusal_response(UnavailableError(BUSY))
    if request.scope["path"].startswith("/console/"):
        return HTMLResponse(_page(BUSY, fragment="HX-Request" in request.headers), 503, REFUSAL_HEADERS[503])
    return JSONResponse(problem_body(503, BUSY), 503, REFUSAL_HEADERS[503], CONTENT_TYPE)
