from collections.abc import Mapping

from corrections.content import Correction
from corrections.rules import rule_of
from governance.entries.kinds import Inspection, Kind, SchemaTarget, field_group
from governance.entries.lookup import Lookup
from knowledge.row_rules.fields import inspect_rule, reach_in_words, rewritten_reach
from schema_recall.hooks import served_query
from schema_recall.references.fields import Inspector, Rewriter
from sql_analysis import resolve
from sql_analysis.catalog import Catalog, Table
from sql_analysis.markdown import code_span
from sql_check.rules.approved import equated_pairs


class CorrectionKind(Kind[Correction]):
    name = "correction"
    label = "Correction"
    folder = "corrections"
    schema = Correction
    needs_tables = True
    icon = "rule"
    field_groups = (
        field_group("The rule", "title body synonyms source corrects"),
        field_group("The mistake", "question wrong_sql sql"),
        field_group(
            "Enforce it in the SQL check", "check table avoid use applies_to only_in severity", folded=True
        ),
    )
    field_labels: Mapping[str, str] = {"wrong_sql": "Wrong SQL", "sql": "Right SQL"}

    def inspect(self, content: Correction, lookup: Lookup) -> Inspection:
        """The wrong query makes no references: it may well name what does not exist."""
        inspector = Inspector(content.source, lookup)
        inspector.sql("sql", content.sql)
        table = inspector.table("table", content.table)
        if table and inspector.catalog:
            _inspect_rule(content, table, inspector)
            _try_rule(content, inspector.catalog, inspector)
        for key in content.corrects:
            if key == content.key:
                inspector.problem("corrects", "A correction cannot correct itself. Edit it instead.")
            inspector.entry(key, "corrects")
        return inspector.finish()

    def rewrite(
        self, content: Correction, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> Correction:
        rewriter, table, check = Rewriter(content.source, lookup, renames), content.table, content.check
        avoid = rewriter.column if check == "use-column" else rewriter.expression
        use = rewriter.table(content.use) if check == "use-table" else rewriter.expression(content.use, table)
        rule = {"table": rewriter.table(table), "avoid": avoid(content.avoid, table), "use": use}
        reach = {"applies_to": rewritten_reach(rewriter, content.applies_to)}
        queries = {"wrong_sql": rewriter.sql(content.wrong_sql), "sql": rewriter.sql(content.sql)}
        return content.model_copy(update={**rule, **reach, **queries})

    def governed_tables(self, content: Correction) -> tuple[str, ...]:
        return (content.table,) if content.table else ()

    def question(self, content: Correction) -> str:
        return content.question

    def approved_sql(self, content: Correction) -> str | None:
        return content.sql

    def search_text(self, content: Correction) -> str:
        return "\n".join(filter(None, (content.question, content.body)))

    def render(self, content: Correction, lookup: Lookup) -> str:
        """The wrong query is left out: shown in a prompt, it gets copied."""
        is_repeated = content.title.endswith((".", "!")) or content.body == content.title
        body = content.body.removeprefix(content.title).strip() if is_repeated else content.body
        rule = content.check and f"Checked: {rule_in_words(content)}"
        question = " ".join(content.question.split())
        lead = f"The right query for “{question}”:" if question else "The right query:"
        query = content.sql and f"{lead}\n{served_query(lookup, content.source, content.sql)}"
        return "\n".join(filter(None, (body, rule, query)))


def rule_in_words(correction: Correction) -> str:
    """The machine-checkable rule as a sentence in Markdown, or nothing."""
    table, avoid, use = (
        code_span(text or "") for text in (correction.table, correction.avoid, correction.use)
    )
    reach = reach_in_words(correction.applies_to)
    place = f" in {correction.only_in}" if correction.only_in else ""
    return {
        None: "",
        "required-filter": f"Queries of {table} need the filter {use}.{reach}",
        "use-table": f"Use {use} instead of {table}.",
        "use-column": f"On {table}, use {use} instead of {avoid}{place}.",
        "use-join": f"Join on {use} instead of {avoid}.",
    }[correction.check]


def _inspect_rule(content: Correction, table: Table, inspector: Inspector) -> None:
    if content.check == "use-table":
        if inspector.table("use", content.use) is table:
            inspector.problem("use", "That is the table to avoid. Name the one to use.")
        return
    if content.check == "required-filter":
        use = inspect_rule(inspector, "use", content.use, table, content.applies_to)
        if use and not use.columns:
            inspector.problem("use", "A required filter must test a column.")
        return
    use = inspector.expression("use", content.use, table, other_tables=True)
    if content.check == "use-column":
        avoid = inspector.column("avoid", content.avoid, table)
        if use and avoid and use.columns <= {(table.full_name, avoid.name)}:
            inspector.problem("use", f"Name a column to use other than {avoid.name}.")
    else:
        joins = {"use": use, "avoid": inspector.expression("avoid", content.avoid, table, other_tables=True)}
        for field, join in joins.items():
            if join and not equated_pairs(join):
                inspector.problem(
                    field, "Write a join as equal columns, such as orders.id = refunds.order_id."
                )


def _try_rule(content: Correction, catalog: Catalog, inspector: Inspector) -> None:
    if rule := rule_of(content, catalog):
        if rule.flags(resolve(content.wrong_sql or "", catalog)) is False:
            inspector.problem("check", "The rule does not flag the wrong query.", "warning")
        if rule.flags(resolve(content.sql or "", catalog)):
            inspector.problem("check", "The rule flags the right query too.", "warning")
