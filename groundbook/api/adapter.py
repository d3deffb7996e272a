"""Pydantic in place of serializers. An action's annotations say what it takes and gives:

- `body` is the request's body, and is optional if it has a default. As `Annotated[bytes, Model]`, it is
  documented as that model and passed unparsed.
- `query` is a model of query parameters, of which a tuple or a dict may be repeated.
- Any other argument is one parameter, of the path or the query.
- The result is the reply. `None` is 204, and `Annotated` can give other statuses than 200.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, get_args, get_origin

from django.http import QueryDict
from pydantic import BaseModel, TypeAdapter, ValidationError, create_model
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

from groundbook.api.problems import describe_faults

_T = TypeVar("_T")
_Model = TypeVar("_Model", bound=BaseModel)
Created = Annotated[_T, HTTPStatus.CREATED]
Accepted = Annotated[_T, HTTPStatus.ACCEPTED]
Page = Annotated[list[_T], "page"]


class ActionSchema:
    def __init__(self, action: Callable[..., Any]) -> None:
        signature = inspect.signature(action)
        arguments = dict(list(signature.parameters.items())[2:])  # after self and request
        body, query = arguments.pop("body", None), arguments.pop("query", None)
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in arguments.items()
        }
        self.parameters: type[BaseModel] = create_model("Parameters", **fields)
        self.query: type[BaseModel] | None = query.annotation if query else None

        body_type, documented = _split(body.annotation if body else None)
        self.body_is_raw = body_type is bytes
        self.body: type[BaseModel] | None = documented[0] if self.body_is_raw else body_type
        self.body_is_required = body is not None and body.default is body.empty

        self.result, notes = _split(signature.return_annotation)
        usual = HTTPStatus.NO_CONTENT if self.result is None else HTTPStatus.OK
        self.statuses = [note for note in notes if isinstance(note, HTTPStatus)] or [usual]
        self.is_page = "page" in notes

    def parse(self, request: Request, path: Mapping[str, Any]) -> dict[str, Any]:
        """The action's arguments."""
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            raise ParseError("An address cannot contain a NUL character.")
        given = request.query_params.dict()
        arguments = dict(validate(self.parameters, {**given, **path}))
        if self.query:
            fields = {field.alias or name: field for name, field in self.query.model_fields.items()}
            known = {
                name: values if get_origin(fields[name].annotation) in (tuple, dict) else values[-1]
                for name, values in request.query_params.lists()
                if name in fields
            }
            arguments["query"] = validate(self.query, known)
        if self.body_is_raw:
            arguments["body"] = request.body
        elif self.body and request.stream is not None:
            data = request.data
            arguments["body"] = validate(
                self.body, dict(data.lists()) if isinstance(data, QueryDict) else data
            )
        elif self.body_is_required:
            raise ParseError("body: Field required")
        return arguments

    def dump(self, result: Any) -> Any:
        return _adapter(self.result).dump_python(result, mode="json", by_alias=True)


schema_of = cache(ActionSchema)
_adapter = cache(TypeAdapter)


def _split(annotation: Any) -> tuple[Any, list[Any]]:
    bare, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    return bare, notes


def validate(model: type[_Model], data: Any) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ParseError(describe_faults(error.errors(), whole="body")) from error
