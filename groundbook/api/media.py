"""Reading and writing JSON."""

import re
from collections.abc import Iterable
from typing import IO, Any

from pydantic_core import from_json, to_json
from rest_framework.exceptions import NotAcceptable, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser, JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

_ESCAPED_NUL = re.compile(rb"(?<!\\)(?:\\\\)*+\\u0000")


class StrictJsonParser(JSONParser):
    """Refuses what PostgreSQL cannot store: NUL, lone surrogates, NaN and infinity."""

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read()
        if b"\\u0000" in body and _ESCAPED_NUL.search(body):
            raise ParseError("Cannot parse request body: text cannot contain a NUL character")
        try:
            return from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise ParseError(f"Cannot parse request body: {error}") from error


class JsonRenderer(BaseRenderer):
    """Writes NaN and infinity, which a warehouse may return, as null. DRF's own would fail."""

    media_type = "application/json"
    format = "json"

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None
    ) -> bytes:
        return b"" if data is None else to_json(data, by_alias=True, inf_nan_mode="null")


class LenientNegotiation(DefaultContentNegotiation):
    """Takes the first parser or renderer if none matches. `curl -d`, for one, calls its JSON a form."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return super().select_parser(request, parsers) or next(iter(parsers))

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except NotAcceptable:
            return renderers[0], renderers[0].media_type
