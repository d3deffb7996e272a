"""A term and a metric often share a name, and a key belongs to one kind of entry for good."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from governance.access import Actor
from governance.content import Content
from governance.entries.kinds import kind_named
from governance.models import Revision
from interchange.expressions import parse
from interchange.reading import InexpressibleError, KeyHolder, ParsedEntry, Reading
from knowledge.compiler.fragments import own_columns
from knowledge.compiler.locator import qualifier_of
from knowledge.formulas import as_calls, as_placeholders
from knowledge.row_expressions import RowExpression
from sql_analysis.catalog import Catalog
from sql_analysis.lookup import tables_called

# The fields in which a dimension or segment can stand for a column.
_WITH_COLUMNS = (
    *("expression", "filters", "time_column"),
    *("balance_per", "required_group_by", "entity", "conversion_entity"),
)


def key_holders(actor: Actor) -> dict[str, KeyHolder]:
    """Return what each key's latest revision is about, whether or not it was approved."""
    revisions = Revision.objects.filter(workspace=actor.workspace, entry__erased_at=None)
    latest = revisions.order_by("entry_id", "-number").distinct("entry_id")
    rows = latest.values_list("entry__key", "entry__kind", "source__name", "payload__table")
    return {key: KeyHolder(kind, source, table and str(table)) for key, kind, source, table in rows}


def keep_kinds_apart(
    readings: Sequence[Reading],
    held_kinds: Mapping[str, str],
    catalog_of: Callable[[Content], Catalog | None],
) -> None:
    """Ends a key with its entry's kind, where the key is made of a name and another kind has it."""
    kinds = dict(held_kinds)
    drafts = [draft for reading in readings for draft in reading.drafts]
    for draft in sorted(
        drafts, key=lambda each: (not each.has_own_key, not _is_computed(each), _is_column(each))
    ):
        kinds.setdefault(draft.content.key, draft.content.kind)

    def key_of(draft: ParsedEntry) -> str:
        key, kind = draft.content.key, draft.content.kind
        joint = "_" if _is_column(draft) else "."  # so that SQL can name it without quotes
        return key if draft.has_own_key or kinds[key] == kind else f"{key}{joint}{kind}"

    moved = [draft for draft in drafts if _is_computed(draft) and key_of(draft) != draft.content.key]
    metrics = {draft.content.key: key_of(draft) for draft in moved if not _is_column(draft)}
    columns = {draft.content.key: key_of(draft) for draft in moved if _is_column(draft)}

    def rekeyed(draft: ParsedEntry) -> ParsedEntry:
        content = kind_named(draft.content.kind).rename_entries(draft.content, metrics)
        if columns and _is_computed(draft) and (catalog := catalog_of(content)):
            content = _with_renamed_columns(content, columns, catalog)
        return replace(draft, content=content.model_copy(update={"key": key_of(draft)}))

    for reading in readings:
        if names := [key_of(draft) for draft in reading.drafts if key_of(draft) != draft.content.key]:
            listed = ", ".join(names[:20])
            reading.note(f"Another kind of entry has their name, so these keys end in their kind: {listed}.")
        if names or moved:
            reading.drafts = list(map(rekeyed, reading.drafts))


def _with_renamed_columns(content: Content, keys: Mapping[str, str], catalog: Catalog) -> Content:
    """Rename the dimensions and segments in its SQL, and leave stored columns of the same names."""

    def is_stored(column: exp.Column) -> bool:
        name = qualifier_of(column) or getattr(content, "table", None) or ""
        return any(table.column(column.name) for table in tables_called(name, catalog) or catalog.tables)

    def renamed(text: str) -> str:
        try:
            tree = parse(as_calls(text), catalog.dialect)
        except InexpressibleError:  # the inspection says what is wrong
            return text
        named = [each for each in own_columns(tree) if each.name.lower() in keys and not is_stored(each)]
        for column in named:
            column.set("this", exp.to_identifier(keys[column.name.lower()]))
        return as_placeholders(tree.sql(catalog.dialect)) if named else text

    stated = {name: value for name in _WITH_COLUMNS if (value := getattr(content, name, None))}
    return content.model_copy(
        update={
            name: renamed(value) if isinstance(value, str) else tuple(map(renamed, value))
            for name, value in stated.items()
        }
    )


def _is_computed(draft: ParsedEntry) -> bool:
    return kind_named(draft.content.kind).is_computed


def _is_column(draft: ParsedEntry) -> bool:
    return isinstance(draft.content, RowExpression)
