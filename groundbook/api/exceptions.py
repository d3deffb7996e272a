"""Turns exceptions into problem details."""

import json
import sys
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views import defaults
from rest_framework.exceptions import MethodNotAllowed, NotAuthenticated
from rest_framework.views import exception_handler

from common.errors import GroundbookError, TooFastError
from groundbook.api.problems import problem
from groundbook.console.views import unavailable
from groundbook.web.outages import note_outage

PREFIX = "api/v1/"
_DETAILS: dict[type[Exception], str] = {
    NotAuthenticated: "Send a valid token as 'Authorization: Bearer TOKEN'.",
    MethodNotAllowed: "This route does not take that method.",
}


def handle_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    if isinstance(error, GroundbookError):
        refusal = problem(error.status, str(error))
        if isinstance(error, TooFastError):
            refusal["Retry-After"] = error.retry_after
        return refusal
    if isinstance(error, OperationalError | InterfaceError):
        return problem(503, note_outage(error))
    usual = exception_handler(error, context)
    if usual is None:
        return None
    detail = usual.data["detail"] if "detail" in usual.data else json.dumps(usual.data)
    response = problem(usual.status_code, _DETAILS.get(type(error), str(detail)))
    for header in ("WWW-Authenticate", "Retry-After"):
        if header in usual:
            response[header] = usual[header]
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's `handler400`, for what it refuses itself, such as an unknown host."""
    return problem(400, "Bad Request") if _is_for_api(request) else defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It also hears of an outage that middleware or the sign-in page met."""
    if isinstance(error := sys.exception(), OperationalError | InterfaceError):
        return problem(503, note_outage(error)) if _is_for_api(request) else unavailable(request, error)
    return problem(500, "Internal Server Error") if _is_for_api(request) else defaults.server_error(request)


def _is_for_api(request: HttpRequest) -> bool:
    return request.path.startswith(f"/{PREFIX}")
