"""Read a dbt file without the items that cannot be read, so that one of them never stops the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from interchange.dimensions import possible_keys
from interchange.documents import M, explain_detail, validated
from interchange.reading import Skip

# Each is left out whole. A metric without one of its filters, say, would give another number.
_SECTIONS = {
    **{f"{name}s": name for name in ("model", "seed", "snapshot", "source", "table", "node", "group")},
    "semantic_models": "semantic model",
    "measures": "measure",
    "metrics": "metric",
}

_Path = tuple[str | int, ...]


def without_odd_items(shape: type[M], document: Any, file: str, skips: list[Skip]) -> M:
    """Validate the document, and add to `skips` each item that had to be left out."""
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        faults = [(_item_at(document, detail["loc"]), detail) for detail in error.errors()]
    odd = {path: detail for path, detail in reversed(faults) if path}
    for path, detail in reversed(odd.items()):
        item, reason = _at(document, path), explain_detail({**detail, "loc": detail["loc"][len(path) :]})
        where = f"{file}, {_SECTIONS[str(path[-2])]} {_name(item) or path[-1]}"
        keys = [_name(item)] if path[-2] == "metrics" else list(_metrics_in(item))
        first, *others = [Skip(where, reason, key, "metric") for key in keys if key] or [Skip(where, reason)]
        skips += [replace(first, holds=tuple(_dimensions_in(item))), *others]
    return validated(shape, _without(document, set(odd)), file)


def _item_at(document: Any, place: Sequence[str | int]) -> _Path:
    """Return the path of the innermost item that holds this place, if one does."""
    found: _Path = ()
    node = document
    for depth, step in enumerate(place):
        if not (step in node if isinstance(node, dict) else isinstance(node, list) and isinstance(step, int)):
            break
        if depth and place[depth - 1] in _SECTIONS:
            found = tuple(place[: depth + 1])
            if place[depth - 1] == "metrics":  # its own `metrics` are its inputs
                break
        node = node[step]
    return found


def _at(node: Any, path: _Path) -> Any:
    return _at(node[path[0]], path[1:]) if path else node


def _without(node: Any, paths: set[_Path]) -> Any:
    if not paths:
        return node
    steps = node.items() if isinstance(node, dict) else enumerate(node)
    kept = {
        step: _without(child, {path[1:] for path in paths if path[0] == step})
        for step, child in steps
        if (step,) not in paths
    }
    return kept if isinstance(node, dict) else list(kept.values())


def _name(item: Any) -> str:
    return str(item.get("name") or "")[:200] if isinstance(item, dict) else ""


def _metrics_in(item: Any) -> Iterator[str]:
    """Yield the metrics that go with the item. The file still has them, so they are not retired."""
    if isinstance(item, dict):
        if item.get("create_metric"):
            yield _name(item)
        for section in ("metrics", "measures"):
            for part in _listed(item.get(section)):
                yield from [_name(part)] if section == "metrics" else _metrics_in(part)


def _dimensions_in(item: Any) -> Iterator[str]:
    """Yield the keys that the item's dimensions may have, in either of dbt's forms."""
    model = _name(_under(item, "semantic_model")) or _name(item)
    derived = _under(_under(item, "derived_semantics"), "dimensions")
    on_columns = [_under(column, "dimension") for column in _listed(_under(item, "columns"))]
    for dimension in (*_listed(_under(item, "dimensions")), *_listed(derived), *on_columns):
        yield from possible_keys(model, _name(dimension)) if _name(dimension) else ()


def _under(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, dict) else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
