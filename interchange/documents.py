"""YAML and JSON as plain data, with errors that name the file and the place."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from common.errors import InvalidError, TooLargeError
from interchange.bundle import MEGABYTE, File

MAX_YAML_LENGTH = 50 * MEGABYTE
MAX_ALIASED_VALUES = 200_000
MAX_ALIASED_LENGTH = 20 * MEGABYTE
MAX_DEPTH = 50
DOCUMENT_SUFFIXES = frozenset({".yaml", ".yml", ".json", ".jsonl", ".ndjson"})

M = TypeVar("M", bound=BaseModel)
Identifier = Annotated[str, Field(min_length=1, max_length=500)]

# An escaped backslash and a surrogate pair are fine. NUL and half a pair cannot be stored.
_JSON_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\u0000|\\ud[89a-f]\w\w)", re.IGNORECASE)


class ExternalModel(BaseModel):
    """The part of another tool's format that matters here. Null is the same as absent."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return (
            {key: value for key, value in data.items() if value is not None}
            if isinstance(data, dict)
            else data
        )


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as typed, for the schema to interpret: a column named `on` is not `True`."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_scalar(self, node: Any) -> Any:
        if "\x00" in node.value:
            raise yaml.MarkedYAMLError(
                problem="text cannot hold a NUL character", problem_mark=node.start_mark
            )
        return super().construct_scalar(node)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML takes the last three for line breaks; only an escape keeps them.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def load_document(file: File, encoding: str | None) -> Any:
    text = file.text(encoding)
    if file.suffix in (".yaml", ".yml"):
        return load_yaml(text, str(file))
    if file.suffix == ".json":
        return load_json(text, str(file)) if text.strip() else None
    lines = enumerate(text.split("\n"), 1)
    return [load_json(line, f"{file}, line {number}") for number, line in lines if line.strip()]


def load_yaml(text: str, where: str) -> Any:
    if len(text) > MAX_YAML_LENGTH:
        raise TooLargeError(f"{where}: a YAML file can be up to {MAX_YAML_LENGTH // MEGABYTE} MB.")
    try:
        _check_growth(text, where)
        documents = [item for item in yaml.load_all(text, _TextLoader) if item is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise InvalidError(f"{where}{line}: this is not valid YAML: {cause}.") from error
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, TypeError) as error:  # as from `!!int x`
        raise InvalidError(f"{where}: this is not valid YAML: {error}") from error
    if len(documents) > 1:
        raise InvalidError(f"{where}: it holds {len(documents)} YAML documents. Put each in its own file.")
    return documents[0] if documents else None


class _OpenCollection:
    """A list or mapping that is being parsed, and its size with every alias written out."""

    def __init__(self, anchor: str | None, is_mapping: bool) -> None:
        self.anchor = anchor
        self.keys: set[str] | None = set() if is_mapping else None
        self.children = 0
        self.values = 1
        self.length = 0

    def add(self, values: int, length: int) -> None:
        self.children += 1
        self.values += values
        self.length += length

    def note_key(self, event: yaml.ScalarEvent) -> None:
        if self.keys is None or self.children % 2 or event.value == "<<":
            return
        if event.value in self.keys:
            problem = f"the key {event.value!r} appears twice"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
        self.keys.add(event.value)


def _check_growth(text: str, where: str) -> None:
    """Refuse deep nesting, runaway aliases and repeated keys before anything is built."""
    stack = [_OpenCollection(None, is_mapping=False)]
    sizes: dict[str | None, tuple[int, int]] = {}
    aliased = _OpenCollection(None, is_mapping=False)
    for event in yaml.parse(text, _TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_OpenCollection(event.anchor, isinstance(event, yaml.MappingStartEvent)))
            sizes[event.anchor] = (MAX_ALIASED_VALUES * 2, 0)  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            sizes[closed.anchor] = (closed.values, closed.length)
            stack[-1].add(*sizes[closed.anchor])
        elif isinstance(event, yaml.ScalarEvent):
            stack[-1].note_key(event)
            sizes[event.anchor] = (1, len(event.value))
            stack[-1].add(*sizes[event.anchor])
        elif isinstance(event, yaml.AliasEvent):
            for holder in (stack[-1], aliased):
                holder.add(*sizes.get(event.anchor, (0, 0)))
        if len(stack) > MAX_DEPTH:
            raise TooLargeError(f"{where}: YAML can be nested {MAX_DEPTH} levels deep.")
        if aliased.values > MAX_ALIASED_VALUES or aliased.length > MAX_ALIASED_LENGTH:
            raise TooLargeError(
                f"{where}: its YAML aliases stand for more than {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_ALIASED_LENGTH // MEGABYTE} MB."
            )


def load_json(text: str, where: str) -> Any:
    if unstorable := next((match for match in _JSON_ESCAPE.finditer(text) if match[1]), None):
        line = text.count("\n", 0, unstorable.start()) + 1
        raise InvalidError(f"{where}, line {line}: text cannot hold the character {unstorable[1]}.")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f", line {error.lineno}" if "\n" in text else ""
        raise InvalidError(
            f"{where}{place}: this is not valid JSON: {error.msg} (column {error.colno})."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{where}: this JSON cannot be read: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = next((key for key, value in pairs if mapping[key] != value), None)
        if repeated is not None:
            raise ValueError(f"the key {repeated!r} appears twice, with different values.")
    return mapping


def validated(shape: type[M], data: Any, where: str) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise InvalidError(f"{where}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    return "; ".join(map(explain_detail, error.errors()[:3]))


def explain_detail(detail: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in detail["loc"])
    cause = str(detail["msg"]).removeprefix("Value error, ")
    if isinstance(detail["input"], str) and 0 < len(detail["input"]) < 60:
        cause += f" (it is {detail['input']!r})"
    return f"{place}: {cause}" if place else cause
