"""How dbt projects say that data is personal. dbt has no setting for it, so teams use `meta` and tags."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from interchange.formats.dbt.schemas import Labelled

_WORD = r"(?:pii|phi|pci|spii|sensitive|personal|confidential|personally_identifiable)"
_NAME = re.compile(
    rf"(?:(?P<part>contains|has)_?|is_?|highly_)?{_WORD}(?:_?(?:data|info|information|type|category|level|class|flag))?"
)
_CLASSIFICATION = re.compile(
    r"(?:data_|security_|privacy_)?(?:classification|sensitivity|privacy)(?:_level)?"
)
_SECRET_CLASS = re.compile(rf"{_NAME.pattern}|restricted|secret|private|high")
_NO = frozenset({"false", "no", "n", "off", "0", "none", "non_sensitive", "nonsensitive", "public"})
_IN_CODE = re.compile(rf"(?:\btags|\bmeta)\b[^#]{{0,200}}?(?<![a-z]){_WORD}(?![a-z])", re.IGNORECASE)


def is_personal(*holders: Labelled) -> bool | None:
    """Return whether any of these is marked, or None if none says either way."""
    said = [is_marked for holder in holders for _, is_marked in _statements(holder)]
    return any(said) if said else None


def marked_columns(holders: Iterable[Labelled], columns: Iterable[Labelled]) -> tuple[str, ...]:
    """Return the marked columns of a table, with an empty name if all of it is marked.

    `contains_pii` on a model says that some column is personal. If none is marked, any may be.
    """
    marked = [column.name for column in columns if is_personal(column)]
    names = [name for holder in holders for name, is_marked in _statements(holder) if is_marked]
    is_explained = marked and all((found := _NAME.fullmatch(name)) and found["part"] for name in names)
    return tuple(sorted({*marked, *([""] if names and not is_explained else [])}))


def may_mark(code: str) -> bool:
    """Tell whether a model's `config()` or dbt_project.yml seems to hold a mark."""
    return _IN_CODE.search(code) is not None


def _statements(holder: Labelled) -> Iterator[tuple[str, bool]]:
    for tag in (*holder.tags, *holder.config.tags):
        name, has_value, value = re.sub("[=.]", ":", tag).partition(":")
        yield from _said({name: value if has_value else True})
    yield from _said(holder.meta | holder.config.meta)


def _said(meta: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, bool]]:
    for key, value in meta.items():
        name = _folded(key)
        if _NAME.fullmatch(name) and value not in (None, "", [], {}):
            yield name, _folded(value) not in _NO
        elif _CLASSIFICATION.fullmatch(name) and not isinstance(value, dict):
            classes = value if isinstance(value, list) else [value]
            yield from ((name, True) for each in classes if _SECRET_CLASS.fullmatch(_folded(each)))
        elif isinstance(value, dict) and depth < 2:
            yield from _said(value, depth + 1)


def _folded(value: object) -> str:
    return re.sub(r"[\s-]+", "_", str(value).strip().casefold())
