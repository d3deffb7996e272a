from collections.abc import Iterator, Mapping

from sqlglot import exp

from governance.entries.kinds import Inspection, Kind, SchemaTarget, field_group
from governance.entries.lookup import Lookup
from governance.queries import teams
from knowledge.content import DictionaryEntry
from knowledge.kinds.metric_retyping import FormerTypes
from knowledge.row_rules.fields import inspect_rule, reach_in_words, rewritten_condition, rewritten_reach
from schema_recall.references.fields import Inspector, Rewriter
from sql_analysis.catalog import Table, WildcardTable
from sql_analysis.markdown import code_span

_TOPICS_OF_RULES = {"rule", "table", "convention", "source-of-truth"}


class DictionaryKind(Kind[DictionaryEntry]):
    name = "dictionary"
    label = "Dictionary entry"
    folder = "dictionary"
    schema = DictionaryEntry
    describes_schema = True
    icon = "book_2"
    field_groups = (
        field_group("What it is", "title topic source body synonyms"),
        field_group(
            "Table or column",
            "table column sensitive deprecated replaced_by",
            topics="table column join rule row-policy",
        ),
        field_group("Required filter", "required_filter applies_to severity", topics="rule row-policy"),
        field_group("Row policy", "except_teams", topics="row-policy"),
        field_group(
            "Join",
            "to_table to_source join_columns to_columns join_filter cardinality role refused",
            topics="join",
        ),
        field_group("Past case", "period_start period_end finding decision explains", topics="case"),
    )
    field_labels: Mapping[str, str] = {
        "to_source": "Joined source",
        "to_table": "Joined table",
        "to_columns": "Joined columns",
        "refused": "Not a real join",
    }

    def inspect(self, content: DictionaryEntry, lookup: Lookup) -> Inspection:
        inspector = Inspector(content.source, lookup)
        table = inspector.table("table", content.table)
        inspector.column("column", content.column, table)
        if content.column and not content.table:
            inspector.problem("table", f"Say which table {content.column} is in.")
        if table and inspector.table("replaced_by", content.replaced_by) is table:
            inspector.problem("replaced_by", "A table cannot replace itself.")
        _inspect_filter(content, table, inspector)

        if content.to_source and not lookup.source(content.to_source):
            inspector.problem("to_source", f"There is no source named {content.to_source!r}.")
        far = inspector.in_source(content.to_source)
        far_table = far.table("to_table", content.to_table)
        for near_column, far_column in zip(content.join_columns, content.to_columns, strict=True):
            for field, column in (
                ("join_columns", inspector.column("join_columns", near_column, table)),
                ("to_columns", far.column("to_columns", far_column, far_table)),
            ):
                if column and column.is_in_array:
                    inspector.problem(field, f"{column.name} is in an array. Join a view that unnests it.")
        if table and far_table:
            _inspect_join(content, table, far_table, inspector)

        for key in content.explains:
            inspector.entry(key, "explains")
        return inspector.finish(about_schema=bool(table) and content.topic in ("table", "column", "join"))

    def rewrite(
        self, content: DictionaryEntry, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> DictionaryEntry:
        near = Rewriter(content.source, lookup, renames)
        far = Rewriter(content.to_source or content.source, lookup, renames)
        return content.model_copy(
            update={
                "table": near.table(content.table),
                "column": near.column(content.column, content.table),
                "replaced_by": near.table(content.replaced_by),
                "required_filter": rewritten_condition(near, content.required_filter, content.table),
                "applies_to": rewritten_reach(near, content.applies_to),
                "join_columns": tuple(near.column(name, content.table) for name in content.join_columns),
                "join_filter": far.expression(content.join_filter, content.to_table),
                "to_table": far.table(content.to_table),
                "to_columns": tuple(far.column(name, content.to_table) for name in content.to_columns),
            }
        )

    def with_former_types(
        self, content: DictionaryEntry, lookup: Lookup, types: Mapping[SchemaTarget, str]
    ) -> DictionaryEntry:
        inspector = Inspector(content.source, lookup)
        near, far = inspector.table("table", content.table), inspector.table("to_table", content.to_table)
        if not (content.join_filter and near and far and inspector.catalog):
            return content
        former = FormerTypes.of(types, inspector.catalog)
        former.require_none_in(content.join_columns, near)
        former.require_none_in(content.to_columns, far)
        return content.model_copy(update={"join_filter": former.cast_back(content.join_filter, far)})

    def is_definition(self, content: DictionaryEntry) -> bool:
        return content.topic == "term"

    def is_join(self, content: DictionaryEntry) -> bool:
        says_more = content.pinned or content.required_filter or content.deprecated or content.sensitive
        return bool(content.to_table) and not (content.refused or says_more)

    def governed_tables(self, content: DictionaryEntry) -> tuple[str, ...]:
        if content.deprecated and not content.column:  # the replacement is served in the old table's place
            return tuple(filter(None, (content.table, content.replaced_by)))
        is_rule = content.required_filter or content.topic in _TOPICS_OF_RULES
        return (content.table,) if content.table and is_rule else ()

    def search_text(self, content: DictionaryEntry) -> str:
        texts = (
            content.body,
            content.finding,
            content.decision,
            content.table,
            content.column,
            content.to_table,
        )
        return "\n".join(filter(None, texts))

    def render(self, content: DictionaryEntry, lookup: Lookup) -> str:
        return "\n".join(filter(None, (content.body, *_about_schema(content), *_about_case(content))))


def _inspect_filter(entry: DictionaryEntry, table: Table | None, inspector: Inspector) -> None:
    inspect_rule(
        inspector,
        "required_filter",
        entry.required_filter,
        table,
        entry.applies_to,
        is_policy=entry.is_policy,
    )
    if entry.except_teams:
        known = {team.name.lower() for team in teams(inspector.lookup.actor)}
        for name in (name for name in entry.except_teams if name.lower() not in known):
            inspector.problem("except_teams", f"There is no team named {name!r}.", "warning")


def _inspect_join(entry: DictionaryEntry, near: Table, far: Table, inspector: Inspector) -> None:
    if entry.role and inspector.catalog and inspector.catalog.find(entry.role):
        inspector.problem("role", f"A table is called {entry.role}. Give the role another name.")
    if isinstance(far, WildcardTable):
        inspector.problem("to_table", "A join cannot lead to a wildcard table. Write it from there.")
    found = inspector.expression("join_filter", entry.join_filter, far, other_tables=True)
    if not (found and found.tree):
        return
    if found.tree.find(exp.Query, exp.AggFunc, exp.Window, exp.Placeholder, exp.Parameter):
        inspector.problem("join_filter", "It cannot hold a subquery, an aggregate or a parameter.")
    elif found.tables - {near.full_name, far.full_name}:
        inspector.problem("join_filter", f"It can read only {near.name} and {far.name}.")


def _about_schema(entry: DictionaryEntry) -> Iterator[str]:
    if not entry.table:
        return
    subject = code_span(f"{entry.table}.{entry.column}" if entry.column else entry.table)
    if entry.deprecated:
        yield f"{subject} is deprecated." + (
            f" Use {code_span(entry.replaced_by)}." if entry.replaced_by else ""
        )
    if entry.sensitive:
        yield f"{subject} is sensitive."
    if entry.required_filter:
        yield _about_filter(entry, code_span(entry.table), code_span(entry.required_filter))
    if entry.to_table:
        pairs = zip(entry.join_columns, entry.to_columns, strict=True)
        on = " AND ".join(f"{entry.table}.{near} = {entry.to_table}.{far}" for near, far in pairs)
        on += f" AND ({entry.join_filter})" if entry.join_filter else ""
        yield (
            f"Do not join on {code_span(on)}."
            if entry.refused
            else f"Join ({entry.cardinality}): {code_span(on)}."
        )
        if entry.role:
            yield f"In a metric query, write its columns as {code_span(f'{entry.role}.column')}."
        if entry.to_source not in (None, "", entry.source) and not entry.refused:
            yield f"{code_span(entry.to_table)} is in {entry.to_source}, so query the two sources separately."
    if not (entry.deprecated or entry.sensitive or entry.required_filter or entry.to_table):
        yield f"About {subject}."


def _about_filter(entry: DictionaryEntry, table: str, condition: str) -> str:
    if not entry.is_policy:
        return f"Queries of {table} need {condition}.{reach_in_words(entry.applies_to)}"
    who = f"Outside {' and '.join(entry.except_teams)}, members" if entry.except_teams else "Members"
    return f"{who} see only the rows of {table} where {condition}. Groundbook adds that to every query."


def _about_case(entry: DictionaryEntry) -> Iterator[str]:
    ends = (("from", entry.period_start), ("to", entry.period_end))
    facts = {
        "Period": " ".join(f"{word} {day}" for word, day in ends if day),
        "Finding": entry.finding,
        "Decision": entry.decision,
        "Explains": ", ".join(entry.explains),
    }
    return (f"{label}: {text}" for label, text in facts.items() if text)
