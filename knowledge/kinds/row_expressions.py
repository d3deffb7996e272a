"""The kinds `dimension` and `segment`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

from sqlglot import exp

from common.errors import GroundbookError, InvalidError
from governance.entries.kinds import Inspection, Kind, SchemaTarget, field_group
from governance.entries.lookup import Lookup
from knowledge.compiler.computed import METRIC_TIME, order_of, parse_entry
from knowledge.compiler.local_days import takes_time_apart
from knowledge.compiler.value_types import with_types
from knowledge.compiling import ROW_COUNT, count_by, counting
from knowledge.formulas import as_calls, as_placeholders, with_keys
from knowledge.hooks import broken_rules
from knowledge.kinds.metric_retyping import FormerTypes
from knowledge.kinds.own_reads import own_reads
from knowledge.kinds.table_inspector import TableInspector
from knowledge.row_expressions import Dimension, RowExpression, Segment
from schema_recall.references.fields import Inspector, Rewriter
from sql_analysis.catalog import Column
from sql_analysis.markdown import code_span

E = TypeVar("E", bound=RowExpression)


class RowExpressionKind(Kind[E]):
    is_computed = True
    needs_tables = True
    preview_template = "console/metrics/count_rows.html"

    def inspect(self, content: E, lookup: Lookup) -> Inspection:
        inspector = Inspector(content.source, lookup)
        for key in content.metrics:
            inspector.entry(key, "builds_on")
        table = inspector.table("table", content.table)
        if table and (table.column(content.key) or content.key.casefold() == METRIC_TIME):
            inspector.problem("key", f"{content.key} is the name of a column. Choose another key.")
        names = TableInspector(inspector, table, content.joins, content.key)
        names.expression("expression", with_keys(content.expression, lambda _: "NULL"))
        for join in content.joins:
            names.expression("joins", join)
        if table and not inspector.finish().errors and all(map(lookup.entry, content.metrics)):
            try:
                self._try_compiling(content, inspector)
            except InvalidError as refusal:
                inspector.problem("expression", str(refusal).removeprefix(f"{ROW_COUNT}: "))
        return inspector.finish()

    def rewrite(self, content: E, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]) -> E:
        rewriter = Rewriter(content.source, lookup, renames)
        expression = rewriter.expression(as_calls(content.expression), content.table) or ""
        return content.model_copy(
            update={
                "table": rewriter.table(content.table),
                "expression": as_placeholders(expression),
                "joins": tuple(rewriter.expression(join, content.table) for join in content.joins),
            }
        )

    def with_former_types(self, content: E, lookup: Lookup, types: Mapping[SchemaTarget, str]) -> E:
        inspector = Inspector(content.source, lookup)
        if not ((table := inspector.table("table", content.table)) and inspector.catalog):
            return content
        former = FormerTypes.of(types, inspector.catalog, local_time=content.local_time)
        expression = former.cast_back(as_calls(content.expression), table)
        repaired = content.model_copy(update={"expression": as_placeholders(expression)})
        former.require_none_joined(
            count_by(Lookup(lookup.actor, batch=[repaired]), repaired, guard=False)[1].sql
        )
        return repaired

    def calendar_use(self, content: E, lookup: Lookup) -> Mapping[str, str]:
        with suppress(InvalidError):
            dialect = _dialect(content, lookup)
            if not content.local_time and takes_time_apart(parse_entry(content, dialect), dialect):
                return {"time_zone": "the day on which each row counts"}
        return {}

    def rename_entries(self, content: E, keys: Mapping[str, str]) -> E:
        expression = with_keys(content.expression, lambda key: f"{{{keys.get(key, key)}}}")
        return content.model_copy(update={"expression": expression})

    def is_definition(self, content: E) -> bool:
        return True

    def search_text(self, content: E) -> str:
        return "\n".join(filter(None, (content.body, content.table, content.expression)))

    def _try_compiling(self, content: E, inspector: Inspector) -> None:
        lookup = inspector.lookup
        if lookup.entry(content.key) != content:
            lookup = Lookup(
                lookup.actor, lookup.at, [*lookup.batch.values(), content], lookup.planned.values()
            )
        catalog, query = count_by(lookup, content, guard=False)
        inspector.refer_to_names(own_reads(content.key, *counting(content), query, lookup))
        for warning in (*query.definition_warnings, *broken_rules(lookup, catalog, query.sql)):
            inspector.problem("", warning, "warning")


class DimensionKind(RowExpressionKind[Dimension]):
    name = "dimension"
    label = "Dimension"
    folder = "dimensions"
    schema = Dimension
    icon = "category"
    field_groups = (
        field_group("What it is", "title body synonyms source"),
        field_group("How it is worked out", "table expression"),
        field_group("Order, joins and time", "order joins local_time", folded=True),
    )

    def render(self, content: Dimension, lookup: Lookup) -> str:
        values: tuple[str, ...] = ()
        with suppress(GroundbookError):
            values = order_of(content, _dialect(content, lookup))
        listed = f" Its values, in order: {', '.join(map(code_span, values))}." if values else ""
        use = f"Group or filter by {code_span(content.key)}, as a column of {code_span(content.table)}."
        return "\n".join(
            filter(None, (content.body, f"{use}{listed} It is {code_span(content.expression)}."))
        )


class SegmentKind(RowExpressionKind[Segment]):
    name = "segment"
    label = "Segment"
    folder = "segments"
    schema = Segment
    icon = "filter_alt"
    field_groups = (
        field_group("What it is", "title body synonyms source"),
        field_group("Which rows are in it", "table expression"),
        field_group("Joins and time", "joins local_time", folded=True),
    )
    field_labels: Mapping[str, str] = {"expression": "Condition"}

    def render(self, content: Segment, lookup: Lookup) -> str:
        rows = f"The rows of {code_span(content.table)} where {code_span(content.expression)}."
        use = f"Put {code_span(content.key)} in `segments`, or use it in SQL as a true-or-false column."
        return "\n".join(filter(None, (content.body, f"{rows} {use}")))

    def _try_compiling(self, content: Segment, inspector: Inspector) -> None:
        super()._try_compiling(content, inspector)
        dialect = _dialect(content, inspector.lookup)
        tree, table = parse_entry(content, dialect).unnest(), inspector.table("table", content.table)
        column = table.column(tree.name) if table and isinstance(tree, exp.Column) else None
        is_other = with_types(tree, dialect).is_type(*exp.DataType.TEXT_TYPES, *exp.DataType.TEMPORAL_TYPES)
        if (
            is_other
            or isinstance(tree, exp.Add | exp.Sub | exp.Mul | exp.Div)
            or (column and not _may_be_flag(column))
        ):
            raise InvalidError(
                "A segment is a condition, such as plan = 'enterprise'. For a value, add a dimension."
            )


def _may_be_flag(column: Column) -> bool:
    return any(word in column.type.lower() for word in ("bool", "int", "bit")) or not column.type


def _dialect(content: RowExpression, lookup: Lookup) -> str:
    inspector = Inspector(content.source, lookup)
    inspector.table("table", content.table)
    return inspector.catalog.dialect if inspector.catalog else ""
