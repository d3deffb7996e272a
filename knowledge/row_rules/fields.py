"""What a dictionary entry and a correction both do with a condition on rows and its `applies_to`."""

from collections.abc import Sequence

from common.errors import InvalidError
from knowledge.compiling import warehouse_for
from knowledge.row_rules.placeholders import PLACEHOLDER, placeholders_in, quoted, unquoted
from knowledge.row_rules.reach import columns_of, lookups_of, reach_of, require_row_condition
from schema_recall.joins.belonging import links_to
from schema_recall.references.fields import Inspector, Rewriter
from sql_analysis import Resolution
from sql_analysis.catalog import Table
from sql_analysis.markdown import code_span


def inspect_rule(
    inspector: Inspector,
    field: str,
    text: str | None,
    table: Table | None,
    applies_to: Sequence[str],
    *,
    is_policy: bool = False,
) -> Resolution | None:
    """Check that it can be applied, and refer to the columns of the joins that it takes."""
    condition = inspector.expression(field, text and quoted(text), table, other_tables=True)
    if not (condition and table and (catalog := inspector.catalog)):
        return None
    written = len(PLACEHOLDER.findall(condition.sql))
    if written and not is_policy:
        inspector.problem(field, "Only a row policy can use a member's attributes.")
    elif written != len(placeholders_in(condition)):
        inspector.problem(field, "Write each {member.NAME} as a value of its own, outside any text.")
    graph = warehouse_for(inspector.lookup, catalog).load_graph
    try:
        require_row_condition(condition)
        steps = lookups_of(condition, table, catalog, graph)
        field = "applies_to"
        if applies_to:
            reach = reach_of(
                table, applies_to, catalog, lambda own: links_to(own, graph(), catalog), is_policy=is_policy
            )
            steps += [step for each in reach.links.values() for step in each]
    except InvalidError as refusal:
        inspector.problem(field, str(refusal))
        return condition
    for name in (name for step in steps for name in columns_of(step)):
        inspector.refer_to(*name)
    return condition


def rewritten_condition(rewriter: Rewriter, text: str | None, table: str | None) -> str | None:
    if not text or (new := rewriter.expression(quoted(text), table)) == quoted(text):
        return text
    return new and unquoted(new)


def rewritten_reach(rewriter: Rewriter, applies_to: Sequence[str]) -> tuple[str, ...]:
    def rewritten(text: str) -> str:
        table, _, column = text.rpartition(".")
        if (whole := rewriter.table(text)) != text or not table:
            return whole or text
        return f"{rewriter.table(table)}.{rewriter.column(column, table)}"

    return tuple(map(rewritten, applies_to))


def reach_in_words(applies_to: Sequence[str]) -> str:
    tables = " and ".join(map(code_span, applies_to))
    return f" The rows of {tables} that belong to the others are left out too." if tables else ""
