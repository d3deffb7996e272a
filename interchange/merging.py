"""The three-way merge of what a file said before, what it says now, and what the workspace holds."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from common.merging import Fields, three_way
from governance.content import UPKEEP, Content
from governance.entries.kinds import kind_named
from interchange.reading import short_hash, stated_fields

# These are looked after in Groundbook, and change without a new version.
_NOT_COMPARED = (*UPKEEP, "valid_from")


@dataclass(frozen=True)
class FileChanges:
    changes: dict[str, Any]
    conflicts: tuple[str, ...]  # changed in the file and in the workspace, differently


def merge(
    base: Fields, incoming: Fields, current: Fields, replaced: Fields, *, overwrite: bool
) -> FileChanges:
    """`replaced` is what a declined import meant to change: if that is still there, nobody edited it."""
    unedited = [name for name in differences(incoming, base) if name in replaced]
    agreed = {**base, **{name: current[name] for name in unedited if _same(current[name], replaced[name])}}
    merged = three_way(current if overwrite else agreed, incoming, current, _same)
    changed = (name for name in differences(merged.values, current) if name not in merged.conflicts)
    return FileChanges({name: merged.values[name] for name in changed}, merged.conflicts)


def shapes_numbers(content: Content) -> bool:
    kind = kind_named(content.kind)
    return kind.is_computed or kind.is_join(content) or bool(getattr(content, "required_filter", None))


def definition(content: Content) -> dict[str, Any]:
    """Return the fields that decide its numbers, or for an entry without any, what it says."""
    labels = {*Content.model_fields, "unit"} - {"source"} if shapes_numbers(content) else _NOT_COMPARED
    return content.model_dump(mode="json", exclude=set(labels))


def file_version(stated: Fields, content: Content) -> dict[str, Any]:
    """Return the fields of `content` that the file has a say in, with the file's values.

    A file that gives a metric no filter says that it has none. One that gives it no synonym says nothing.
    """
    implied = {}
    if shapes_numbers(content):
        blank = all_fields(type(content).model_construct(kind=content.kind, key="", title=""))
        implied = {name: blank.get(name) for name in definition(content)}
    said = {name: value for name, value in {**implied, **stated}.items() if name not in _NOT_COMPARED}
    return {name: value for name, value in said.items() if value or name != "source"}  # it is inferred


def departures(stated: Fields, content: Content) -> tuple[str, ...]:
    """Return the fields in which the content is not what the file says."""
    return differences(file_version(stated, content), all_fields(content))


def fingerprint(content: Content) -> str:
    """Names an exported version, so that a later import can tell the file's edits from the console's."""
    fields = _plain(stated_fields(content))
    upkeep = [fields.pop(name, None) for name in UPKEEP]
    return f"v{short_hash(json.dumps(fields, sort_keys=True))}-{short_hash(json.dumps(upkeep))[:6]}"


def exported_base(
    based_on: str, incoming: Content, current: Fields, versions: Iterable[Content]
) -> Fields | None:
    """What the file said when it was exported, if it was exported from one of these versions."""
    text, _, upkeep = based_on.partition("-")
    for version in versions:
        if fingerprint(version).startswith(f"{text}-"):
            untouched = fingerprint(incoming).endswith(f"-{upkeep}")
            then = all_fields(incoming) if untouched else current
            return all_fields(version) | {name: then.get(name) for name in UPKEEP}
    return None


def all_fields(content: Content) -> dict[str, Any]:
    return content.model_dump(mode="json")


def differences(fields: Fields, others: Fields) -> tuple[str, ...]:
    return tuple(name for name, value in fields.items() if not _same(value, others.get(name)))


def _same(one: Any, other: Any) -> bool:
    return bool(one == other or _plain(one) == _plain(other))


def _plain(value: Any) -> Any:
    """Line ends and the composition of accents change on the way through a file, and mean nothing."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", value))
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return value
