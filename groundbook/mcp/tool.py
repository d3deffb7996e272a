"""What a tool is, and how one call of it goes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

from django.utils import timezone
from django.utils.text import Truncator
from mcp import types
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from common.errors import ForbiddenError, GroundbookError, InvalidError, TooLargeError
from governance.access import Actor, acting
from governance.content import Name
from groundbook.api.problems import describe_faults
from groundbook.mcp.compact_schemas import compact_input_schema, compact_output_schema

MAX_REPLY = 60_000  # characters
_MAX_REFUSAL = 4_000
_MEMBER: TypeAdapter[str | None] = TypeAdapter(Name | None)


@dataclass(frozen=True)
class Tool:
    """`function` takes an actor and one pydantic model, and gives another. Its annotations say which."""

    name: str
    description: str
    function: Callable[[Actor, Any], BaseModel]
    needs: tuple[Callable[[Actor], None], ...] = ()  # each refuses a caller who cannot use it
    reads_only: bool = False
    destroys: bool = False  # it may delete or replace, and not only add
    waits: bool = False  # it may wait for another system, so it opens its own transactions
    unlisted: tuple[str, ...] = ()  # arguments that are taken, but too rare to spend every prompt on
    if_too_large: str = "Ask for less."

    @cached_property
    def _models(self) -> tuple[type[BaseModel], type[BaseModel]]:
        _, arguments, *_, result = get_type_hints(self.function).values()
        return arguments, result

    def is_offered_to(self, actor: Actor) -> bool:
        try:
            self._require(actor)
        except ForbiddenError:
            return False
        return True

    @cached_property
    def _listing(self) -> types.Tool:
        arguments, result = self._models
        hints = {"read_only_hint": True} if self.reads_only else {"destructive_hint": self.destroys}
        hints["open_world_hint"] = False  # it is true unless given
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=compact_input_schema(arguments, without=("on_behalf_of", *self.unlisted))
            | ({"additionalProperties": True} if arguments.model_config.get("extra") == "allow" else {}),
            output_schema=compact_output_schema(result),
            annotations=types.ToolAnnotations.model_validate(hints),
        )

    def listing(self, actor: Actor) -> types.Tool:
        listed = self._listing.model_copy(deep=True)
        if actor.shared:
            listed.input_schema["properties"]["on_behalf_of"] = {"type": "string"}
        return listed

    def call(self, actor: Actor, arguments: Mapping[str, Any]) -> types.CallToolResult:
        """One transaction, as in the API. A refusal is a result, so that the model can read it and adapt."""
        try:
            self._require(actor)
            given = dict(arguments)
            caller = actor.for_member(_MEMBER.validate_python(given.pop("on_behalf_of", None)))
            with timezone.override(caller.workspace.time_zone) if self.waits else acting(caller):
                return self._reply(self.function(caller, self._models[0].model_validate(given)))
        except ValidationError as error:
            return refusal(InvalidError(describe_faults(error.errors(), whole="arguments")))
        except GroundbookError as error:
            return refusal(error)

    def _require(self, actor: Actor) -> None:
        for require in self.needs:
            require(actor)

    def _reply(self, result: BaseModel) -> types.CallToolResult:
        data = result.model_dump(mode="json", exclude_none=True, exclude_defaults=True)
        text = to_json(data).decode()
        if len(text) > MAX_REPLY:
            raise TooLargeError(
                f"The reply has {len(text):,} characters, and may have {MAX_REPLY:,}. {self.if_too_large}"
            )
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)


def refusal(error: Exception | str) -> types.CallToolResult:
    text = Truncator(str(error)).chars(_MAX_REFUSAL, truncate="… (cut short)")
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
