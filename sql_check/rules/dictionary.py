"""What the dictionary says about the tables and columns that a query reads."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from knowledge.notes import Note
from sql_analysis import ColumnName, Resolution, resolve_expression, spell_table
from sql_analysis.catalog import Catalog
from sql_check.findings import Finding
from sql_check.rules.approved import RequiredFilter


def against_notes(found: Resolution, notes: Sequence[Note], catalog: Catalog) -> Iterator[Finding]:
    for note in notes:
        entry, table = note.entry, catalog.by_name[note.table]
        if entry.required_filter and not entry.is_policy:
            condition = resolve_expression(entry.required_filter, table, catalog, other_tables=True)
            if not condition.errors:
                yield from RequiredFilter(entry.key, entry.severity, catalog, table, condition).breaches(
                    found
                )
        if not (entry.deprecated or entry.sensitive) or not (use := _use_of(note, found)):
            continue
        name, position = ".".join(filter(None, (table.name, note.column))), found.position(use)
        if entry.deprecated:
            replacement = note.replacement and catalog.by_name.get(note.replacement)
            nearest = (spell_table(replacement, catalog),) if replacement else ()
            advice = f"Use {nearest[0]} instead." if nearest else "Do not rely on it."
            rule = "deprecated-column" if note.column else "deprecated-table"
            yield Finding(rule, f"{name} is deprecated. {advice}", position, nearest, "warning", entry.key)
        if entry.sensitive:
            advice = (
                "List the columns in place of *." if note.column and not isinstance(use, exp.Column) else ""
            )
            message = f"{name} is sensitive. {advice or 'Leave it out unless the question needs it.'}"
            yield Finding("sensitive-column", message, position, (), "warning", entry.key)


def sensitive_columns(notes: Sequence[Note], catalog: Catalog) -> set[ColumnName]:
    marks = [ColumnName(note.table, note.column) for note in notes if note.entry.sensitive]
    return {
        name
        for mark in marks
        for column in catalog.by_name[mark.table].columns_and_fields
        if mark.holds(name := ColumnName(mark.table, column.name)) or not mark.column
    }


def _use_of(note: Note, found: Resolution) -> exp.Expr | None:
    """Where the query names the column; or names the table, if a `*` or the whole row carries it out."""
    relations = [r for r in found.relations if r.table and r.table.full_name == note.table]
    if not note.column:
        return relations[0].node
    wanted = ColumnName(note.table, note.column)

    def overlaps(name: ColumnName | None) -> bool:
        return name is not None and (wanted.holds(name) or name.holds(wanted))

    unnested = [r for r in found.relations if r.element and overlaps(r.element.origin)]
    trees = filter(None, (*found.preamble, found.tree))
    columns = [column for tree in trees for column in tree.find_all(exp.Column)]
    columns = [column for column in columns if column.arg_key != "except_"]  # * EXCLUDE (it) leaves it out
    for column in (each for each in columns if overlaps(found.origin(each))):
        # Unnesting an array does not yet read a field of its elements.
        is_unnested = any(column.find_ancestor(type(r.node)) is r.node for r in unnested)
        if not is_unnested or wanted.holds(found.origin(column) or wanted):
            return column
    is_returned = any(overlaps(origin) for output in found.outputs for origin in output.origins)
    as_row = any(found.qualifiers.get(id(column.this)) in relations + unnested for column in columns)
    return relations[0].node if is_returned or as_row else None
