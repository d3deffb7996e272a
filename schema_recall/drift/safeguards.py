"""Drafts the repair of a sensitive mark or a rule, which stops queries for as long as it is broken.

Other entries get a draft only after an evident rename. These get one for the likeliest replacement.
"""

from collections.abc import Iterable, Mapping, Sequence

from governance.content import Content
from governance.entries.kinds import SchemaTarget, kind_named
from governance.entries.lookup import Lookup
from governance.models import Publication, Source
from schema_recall.drift.replacements import Replacements
from schema_recall.hooks import marked_columns
from schema_recall.queries import catalog_of
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog, TableName

_MOST_NAMED = 10


def repaired_safeguard(
    publication: Publication, source: Source, lookup: Lookup
) -> tuple[Content, str] | None:
    """Return the edit and its reason. None for another kind of entry, or without a replacement."""
    kind, catalog = kind_named(publication.entry.kind), catalog_of(source)
    is_rule = bool(kind.governed_tables(publication.content))
    if not (is_rule or any(m.entry_id == publication.entry_id for m in marked_columns(lookup.actor, source))):
        return None
    history = Replacements(source, catalog, publication.approved_at)
    rows = publication.revision.references.filter(source=source, missing=True).values_list(
        "database", "schema", "table", "column"
    )
    lost = sorted(ColumnName(TableName(*table), column) for *table, column in rows)
    candidates = {name: history.of(name) for name in lost}
    # A mark follows its column to another table. A rule is about its table's rows, and has to stay.
    if not (chosen := _chosen(candidates, may_move=not is_rule)):
        return None
    renames = {_target(source, old): _target(source, new) for old, new in chosen.items()}
    # Naming no owner keeps whoever owns it by the time of approval.
    content = kind.rewrite(publication.content, lookup, renames).model_copy(update={"owner": None})
    if kind.inspect(content, lookup).errors:
        return None
    return content, _reason(chosen, candidates, history, catalog)


def rename_reason(renames: str, tables: Iterable[TableName], catalog: Catalog) -> str:
    """Return what a repair's reviewer is told. `tables` has the old names."""
    left = " ".join(catalog.left_behind[name] for name in sorted(set(tables) & catalog.left_behind.keys()))
    cause = f"{left} This changes" if left else "The warehouse seems to have renamed"
    return f"{cause} {renames}. Check that the meaning is the same."


def _chosen(
    candidates: Mapping[ColumnName, Sequence[ColumnName]], *, may_move: bool
) -> dict[ColumnName, ColumnName]:
    """Give each lost name its likeliest replacement, or return nothing. Tables come before their columns."""
    chosen: dict[ColumnName, ColumnName] = {}
    for name, found in candidates.items():
        table = ColumnName(name.table, "")
        home = chosen.get(table, table).table
        free = [each for each in found if each not in chosen.values()]
        fitting = [each for each in free if not name.column or each.table == home]
        if not (fitting := fitting or (free if may_move else [])):
            return {}
        chosen[name] = fitting[0]
        if name.column and fitting[0].table != home:
            chosen[table] = ColumnName(fitting[0].table, "")
    return chosen


def _reason(
    chosen: Mapping[ColumnName, ColumnName],
    candidates: Mapping[ColumnName, Sequence[ColumnName]],
    history: Replacements,
    catalog: Catalog,
) -> str:
    def change(old: ColumnName, new: ColumnName) -> str:
        table = catalog.table(new.table)
        before, after = history.former(old.table).column(old.column), table and table.column(new.column)
        retyped = (
            f" (was {before.type}, is {after.type})" if before and after and before.type != after.type else ""
        )
        return f"{_written(old)} to {_written(new)}{retyped}"

    own = [
        change(old, new) for old, new in sorted(chosen.items()) if not old.column or old.column != new.column
    ]
    others = sorted(
        {_written(each) for found in candidates.values() for each in found if each not in chosen.values()}
    )
    reason = rename_reason("; ".join(own), (name.table for name in chosen), catalog)
    if others:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        reason += (
            f" It could also be {', '.join(others[:_MOST_NAMED])}{more}."
            " Once this is approved, the entry no longer protects any of those."
        )
    return reason


def _written(name: ColumnName) -> str:
    return str(name) if name.column else str(name.table)


def _target(source: Source, name: ColumnName) -> SchemaTarget:
    return SchemaTarget(source.name, *name.table, name.column)
