"""Columns that have a field's name but hold something else, such as a Key column of PK and FK."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Literal, get_args, get_origin

from governance.content import schemas
from interchange.formats.sheets.cells import says_nothing, type_of
from interchange.reading import ImportTarget

_KEY_MARK = re.compile(
    r"([pfuans]k|pri|uni|mul)\d*(?![\w.]).*|(primary|foreign|unique)( key\b.*)?|yes|no|y|n|true|false|[✓✔*]",
    re.DOTALL,
)
_ABOUT_A_WAREHOUSE = frozenset({"table", "column", "sql", "expression", "formula"})


def misleading_columns(
    fields: Sequence[str | None], rows: Sequence[list[str]], target: ImportTarget
) -> set[int]:
    """Their places. A sheet in Groundbook's own form has none, so that its mistakes stay errors."""
    found = set()
    for index, field in enumerate(fields):
        if field and (field in ("key", "source") or _choices(field) or type_of(field) is int):
            cells = (cell for row in rows for cell in row[index : index + 1])
            values = {cell.casefold() for cell in cells if cell and not says_nothing(cell)}
            if values and _is_misleading(field, values, fields, target):
                found.add(index)
    has_kinds = "kind" in fields and fields.index("kind") not in found
    return set() if has_kinds or "based_on" in fields else found


def _is_misleading(
    field: str, values: set[str], fields: Collection[str | None], target: ImportTarget
) -> bool:
    if field == "key":
        return "column" in fields and 2 * sum(bool(_KEY_MARK.fullmatch(v)) for v in values) >= len(values)
    if field == "source":
        # Beside a table, one word may be a warehouse that is not connected yet.
        if _ABOUT_A_WAREHOUSE.intersection(fields) and any(" " not in value for value in values):
            return False
        sources = [name.casefold() for name in target.source_names()]
        return values.isdisjoint(sources) and not _mostly_like(values, sources)
    if field == "kind" and "expression" not in fields and values & {"dimension", "segment"}:
        return True  # a data dictionary calls its columns dimensions and measures
    if choices := _choices(field):
        return not _mostly_like(values, choices)
    return not any(re.fullmatch(r"[-+]?\d[\d.,e+]*|#.*", value) for value in values)


def _mostly_like(values: set[str], known: Sequence[str]) -> bool:
    return 2 * sum(bool(get_close_matches(value[:100], known, 1, 0.75)) for value in values) >= len(values)


def _choices(field: str) -> list[str]:
    pending = [
        schema.model_fields[field].annotation for schema in schemas.values() if field in schema.model_fields
    ]
    choices: list[str] = []
    while pending:
        annotation = pending.pop()
        (choices if get_origin(annotation) is Literal else pending).extend(get_args(annotation))
    return choices
