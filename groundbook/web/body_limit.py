"""Refusing a request's body before it is read, if it is too large."""

import re

from django.conf import settings
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from groundbook.api.problems import CONTENT_TYPE, problem_body

_UPLOADS = re.compile(
    r"/api/v1/(sources/.+/(catalog|ddl|query-log|impact)|imports.*|files.*)"
    r"|/console/(import/|suggestions/logs/|settings/sources/.+)"
)


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit = settings.MAX_UPLOAD_BYTES if _UPLOADS.fullmatch(scope["path"]) else settings.MAX_BODY_BYTES
        headers = Headers(scope=scope)
        size = int(headers.get("content-length", 0))
        if "transfer-encoding" in headers:
            # Django reads only as much as Content-Length announces, so a chunked body is gathered first.
            body = await _gather(receive, limit)
            size, receive = len(body), _replay(body, receive)
            MutableHeaders(scope=scope)["content-length"] = str(size)
        if size > limit:
            detail = f"A body sent here may have at most {limit // 2**20} MB."
            refusal = JSONResponse(problem_body(413, detail), 413, media_type=CONTENT_TYPE)
            return await refusal(scope, receive, send)
        return await self.app(scope, receive, send)


async def _gather(receive: Receive, limit: int) -> bytes:
    body, more = bytearray(), True
    while more and len(body) <= limit:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    return bytes(body)


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
