"""The filters that a tool adds by itself, as rules, row policies and segments."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from interchange.dimensions import DimensionKeys
from interchange.formats.semantic.entries import ModelEntries
from interchange.formats.semantic.model import ModelDataset, ModelFilter
from interchange.formats.semantic.rows import PlacedModel, RowWriter
from interchange.reading import FilterKind, InexpressibleError, Skip
from knowledge.row_rules.placeholders import unquoted

_LOST: dict[str, FilterKind] = {"policy": "access", "rule": "always-on", "measures": "always-on"}


def place_filter(item: ModelFilter, placed: PlacedModel) -> ModelFilter:
    """Record which datasets it filters. One that cannot be a rule filters its dataset's measures."""
    with suppress(InexpressibleError):  # reported when it is added
        dataset = placed.names.dataset(item.dataset)
        if item.scope == "rule" and not _can_be_rule(item, dataset, placed):
            item = replace(item, scope="measures", applies_to=())
        if item.scope == "measures" and not item.refusal:
            placed.conditions.setdefault(dataset, []).append(item.sql)
        for name in (item.dataset, *item.applies_to) if item.scope in ("rule", "measures") else ():
            placed.filters.setdefault(placed.names.dataset(name), set()).add(item)
    return item


def _can_be_rule(item: ModelFilter, dataset: ModelDataset, placed: PlacedModel) -> bool:
    """Return False if some dataset is only a part of its table, or it would have to name its joins."""
    writer = RowWriter(placed, dataset)
    with suppress(InexpressibleError):  # reported when it is added
        writer.value(item.sql, dataset)
    return placed.table(dataset) not in map(placed.table, placed.own_rows) and not _must_name_joins(writer)


def _must_name_joins(writer: RowWriter) -> bool:
    return len(writer.steps) > 1 or any(step.one.is_role for step in writer.steps)


def add_filter(
    item: ModelFilter,
    placed: PlacedModel,
    entries: ModelEntries,
    keys: DimensionKeys,
    guards: tuple[str, ...],
) -> None:
    """Add its entry, or report it as lost. `guards` are the metrics that would be wrong without it."""
    key = entries.key(item.scope, item.name)
    try:
        if item.refusal:
            raise InexpressibleError(item.refusal)
        dataset = placed.names.dataset(item.dataset)
        writer = RowWriter(placed, dataset)
        sql = writer.text(item.sql, dataset)
        if item.scope in ("measures", "segment"):
            key = entries.take(keys, dataset.name, item, "segment")
            entries.add_row_expression(item, key, "segment", dataset, sql, writer)
            return
        if _must_name_joins(writer):
            raise InexpressibleError("it reads a table by a role, or through several joins")
        entries.add(item, key, guards=guards, required_filter=unquoted(sql), **_reach(item, dataset, placed))
    except InexpressibleError as error:
        holds, lost = entries.possible_keys(item.dataset, item), _LOST.get(item.scope)
        skip = Skip(item.where, str(error), key, "dictionary", holds, lost_filter=lost, guards=guards)
        entries.reading.skips.append(skip)


def unprotected(filters: Sequence[ModelFilter], placed: PlacedModel) -> Iterator[Skip]:
    """Yield a lost filter for each table that the tool shows only under a policy, and that none reaches."""
    tables = {dataset.name: table.full_name for dataset, table in placed.tables.items()}
    joins = {(tables[many.name], tables[step.one.name]) for many, its in placed.steps.items() for step in its}
    reached = {tables.get(each.dataset) for each in filters if each.scope == "policy"}
    while further := {many for many, one in joins if one in reached} - reached:
        reached |= further
    hidden = {name: each for each in reversed(filters) for name in each.hides if name in tables}
    for name, policy in sorted(hidden.items()):
        if tables[name] not in reached:
            reason = f"it also hides rows of {name}, which do not belong to {policy.dataset} by a join"
            yield Skip(f"{policy.where}, on {name}", reason, lost_filter="access")


def _reach(item: ModelFilter, dataset: ModelDataset, placed: PlacedModel) -> dict[str, Any]:
    """Return the fields that say which tables a rule or policy filters."""
    for name in item.reaches:
        if placed.path(placed.names.dataset(name), dataset) is None:
            raise InexpressibleError(f"no many-to-one join leads from {name} to {dataset.name}")
    others = [each for each in map(placed.names.dataset, item.applies_to) if each in placed.tables]
    if lost := [each.name for each in others if placed.path(each, dataset) is None]:
        raise InexpressibleError(f"it also filters {lost[0]}, whose join to {dataset.name} is skipped")
    return {
        "topic": "rule" if item.scope == "rule" else "row-policy",
        "table": placed.spelled(dataset),
        "applies_to": list(dict.fromkeys(map(placed.spelled, others))),
    }
