"""Errors as RFC 9457 problem details."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from django.http import JsonResponse
from pydantic import BaseModel

CONTENT_TYPE = "application/problem+json"
REFUSAL_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}, 503: {"Retry-After": "5"}}
_MOST_FAULTS = 10


class ProblemDetails(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def problem_body(status: int, detail: str) -> dict[str, Any]:
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def problem(status: int, detail: str) -> JsonResponse:
    return JsonResponse(
        problem_body(status, detail),
        status=status,
        content_type=CONTENT_TYPE,
        headers=REFUSAL_HEADERS.get(status),
    )


def describe_faults(faults: Iterable[Mapping[str, Any]], *, whole: str) -> str:
    """pydantic's errors as one line each. `whole` names the input, for a fault that is in no one field."""
    lines = []
    for fault in faults:
        place, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "union_tag_not_found":  # pydantic speaks of extracting a tag by a discriminator
            place, message = (*place, fault["ctx"]["discriminator"].strip("'")), "Field required"
        lines.append(f"{'.'.join(map(str, place)) or whole}: {message}")
    more = f"; and {len(lines) - _MOST_FAULTS} more" if lines[_MOST_FAULTS:] else ""
    return "; ".join(lines[:_MOST_FAULTS]) + more
