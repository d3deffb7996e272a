"""A measure as a metric: one aggregate, or a formula over other metrics and parts of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from interchange.expressions import write
from interchange.formats.semantic.model import FIELD_MARK, TABLE_MARK, ModelDataset, ModelMeasure
from interchange.formats.semantic.names import FieldName
from interchange.formats.semantic.routes import joined_rows
from interchange.formats.semantic.rows import (
    IS_WHOLE,
    MAX_DEPTH,
    PlacedModel,
    RowWriter,
    divides_whole_numbers,
    is_whole,
    stored_column,
)
from interchange.reading import InexpressibleError
from knowledge.compiler.arithmetic import with_zero_terms
from knowledge.formulas import MEASURE
from sql_analysis import quote_name

Fields = dict[str, Any]

_NEED_A_TIME = ("window", "to_date", "offset")
_TRUNCATES = (
    "it divides whole numbers, which its warehouse rounds down and Groundbook does not. "
    "Multiply by 1.0 to keep the fraction, or write FLOOR"
)


@dataclass
class TranslatedMeasure:
    fields: Fields
    datasets: set[ModelDataset]  # whose rows it counts
    is_whole: bool
    parts: list[Fields] = field(default_factory=list)
    scope: str = ""  # says which rows it counts, where those are not all of its dataset's


class MeasureTranslator:
    def __init__(self, placed: PlacedModel, keys: Mapping[ModelMeasure, str]) -> None:
        self._placed, self._keys = placed, keys
        self._dialect = placed.catalog.dialect
        self._is_as_written = placed.model.is_run_as_written
        self._done: dict[ModelMeasure, TranslatedMeasure] = {}
        self._open: list[ModelMeasure] = []
        self._times: dict[ModelDataset, dict[str, bool]] = {}
        self.undated: dict[str, None] = {}  # datasets with a choice of times

    def translate(self, measure: ModelMeasure) -> TranslatedMeasure:
        if measure.refusal:
            raise InexpressibleError(measure.refusal)
        if measure in self._open or len(self._open) > MAX_DEPTH:
            raise InexpressibleError("it is built on itself, or on too many measures")
        if measure not in self._done:
            self._open.append(measure)
            try:
                self._done[measure] = self._translated(measure)
            finally:
                self._open.pop()
        return self._done[measure]

    def _translated(self, measure: ModelMeasure) -> TranslatedMeasure:
        names = self._placed.names
        home = names.dataset(measure.dataset) if measure.dataset else None
        if home:
            self._placed.table(home)
        whole = exp.Paren(this=measure.sql.tree(self._dialect).transform(_without_measure_call))
        if whole.find(exp.Window, exp.Select):
            raise InexpressibleError("it holds a window function or a subquery")
        outside = list(whole.walk(bfs=False, prune=_is_aggregate))
        aggregates = list(filter(_is_aggregate, outside))
        named = [
            (each, names.measure(each, measure.sql, home)) for each in outside if isinstance(each, exp.Column)
        ]
        if loose := next((column for column, other in named if not other), None):
            name = (
                ".".join(part.name for part in loose.parts)
                .replace(FIELD_MARK, "")
                .replace(TABLE_MARK, "TABLE")
            )
            raise InexpressibleError(f"{name} is in no aggregate, and is no measure that it can be built on")
        if not (aggregates or named):
            raise InexpressibleError("it is not made of aggregates and other metrics alone")
        bases = [home or self._base(call, measure) for call in aggregates]
        if not named and len(known := set(bases) - {None} or {names.fact}) == 1 and (base := known.pop()):
            if not (self._is_as_written and _needs_empty_sums(whole.this)):
                return self._aggregate(whole.this, base, measure)
            bases = [base] * len(bases)
        if None in bases:
            raise InexpressibleError("it does not say which dataset's rows it counts")
        others = [(column, other) for column, other in named if other]
        return self._formula(whole, measure, others, list(zip(aggregates, filter(None, bases), strict=True)))

    def _formula(
        self,
        whole: exp.Paren,
        measure: ModelMeasure,
        others: list[tuple[exp.Column, ModelMeasure]],
        aggregates: list[tuple[exp.Expr, ModelDataset]],
    ) -> TranslatedMeasure:
        """`whole` is in brackets, so that its root can be replaced too."""
        home = self._placed.names.dataset(measure.dataset) if measure.dataset else None
        if measure.filters and others:
            raise InexpressibleError("it has filters, and is built on other measures")
        formula = TranslatedMeasure({}, set(), is_whole=False)

        def stand_in(node: exp.Expr, key: str, part: TranslatedMeasure) -> None:
            placeholder = exp.Var(this=f"{{{key}}}")
            placeholder.meta[IS_WHOLE] = part.is_whole
            node.replace(placeholder)
            formula.datasets |= part.datasets
            formula.scope = part.scope

        for column, other in others:
            stand_in(column, self._keys.get(other, ""), self._built_on(other, home))
        for number, (aggregate, base) in enumerate(aggregates, 1):
            part, key = self._aggregate(aggregate, base, measure), f"{self._keys[measure]}.part{number}"
            title = f"{measure.title or measure.name}, part {number}"
            formula.parts.append(part.fields | {"key": key, "title": title, "importance": 1})
            stand_in(aggregate, key, part)
        if self._is_as_written and divides_whole_numbers(whole):
            raise InexpressibleError(_TRUNCATES)
        formula.fields, formula.is_whole = {"formula": write(whole.this, self._dialect)}, is_whole(whole)
        return formula

    def _built_on(self, other: ModelMeasure, home: ModelDataset | None) -> TranslatedMeasure:
        if not other.is_listed:
            return TranslatedMeasure({}, set(), is_whole=False)
        try:
            built = self.translate(other)
        except InexpressibleError as error:
            raise InexpressibleError(f"it is built on {other.name}, which is skipped") from error
        if home and (others := built.datasets - {home}):
            raise InexpressibleError(
                f"its tool counts {other.name} over the rows of {min(each.name for each in others)} that are "
                f"joined to {home.name}, which may not be those that the metric counts"
            )
        return built

    def _base(self, aggregate: exp.Expr, measure: ModelMeasure) -> ModelDataset | None:
        """Return the dataset whose rows are aggregated: the one that leads to all others that it names."""
        columns = aggregate.find_all(exp.Column)
        named = {self._placed.names.row_value(column, measure.sql, None).dataset for column in columns}
        for base in sorted(named, key=lambda each: each.name):
            self._placed.table(base)
            if all(self._placed.path(base, other) is not None for other in named):
                return base
        if named:
            listed = " and ".join(sorted(each.name for each in named))
            raise InexpressibleError(f"no many-to-one relationship joins {listed}")
        return None

    def _aggregate(self, tree: exp.Expr, base: ModelDataset, measure: ModelMeasure) -> TranslatedMeasure:
        placed = self._placed
        writer = RowWriter(placed, base, uses_keys=True, chosen=tuple(map(str.casefold, measure.joins)))
        value = writer.value(measure.sql, base if measure.dataset else None, tree)
        if self._is_as_written and writer.divides_whole_numbers:
            raise InexpressibleError(_TRUNCATES)
        filters = [
            writer.condition(each, base) for each in (*placed.conditions.get(base, ()), *measure.filters)
        ]
        fields: Fields = {
            "table": placed.spelled(base),
            "expression": write(value, self._dialect),
        }
        scope = ""
        if base.routes:
            route, joined = joined_rows(base, placed)
            filters, scope = [*filters, *joined], f"It counts only the rows that {route.name} joins."
        times = self._times_of(base)
        if measure.time:
            times = {writer.text(measure.time, base): writer.is_local}
        if len(times) == 1 and writer.is_local > all(times.values()):
            raise InexpressibleError("it reads a local time, and is dated by one that is not")
        if len(times) == 1:
            [(fields["time_column"], writer.is_local)] = times.items()
        elif any(name in measure.settings for name in _NEED_A_TIME):
            raise InexpressibleError(
                f"it depends on time, and {base.name} has {len(times) or 'no'} time fields"
            )
        elif times:
            self.undated[base.name] = None
        fields |= {
            "filters": [*filters, *(step.matched for step in writer.steps if step.matched)],
            "joins": writer.joins,
            "local_time": writer.is_local,
        }
        if self._is_as_written:
            fields["when_unmatched"] = "null" if writer.steps else None
            sums = list(value.find_all(exp.Sum))
            if sums and not any(each.find_ancestor(exp.Coalesce, exp.Case, exp.If) for each in sums):
                fields["when_empty"] = "null"
        return TranslatedMeasure(fields, {base}, is_whole(value), scope=scope)

    def _times_of(self, dataset: ModelDataset) -> dict[str, bool]:
        """Return the SQL of each of its times, and whether that is local."""
        if dataset not in self._times:
            times = self._times[dataset] = {}
            for each in dataset.fields:
                if each.is_time is False:
                    continue
                writer = RowWriter(self._placed, dataset)
                try:
                    value = writer.field(FieldName(dataset, each))
                except InexpressibleError:
                    if each.is_time:  # it still is a choice, so no other time is the only one
                        times |= {each.name: False, "": False}
                    continue
                if each.is_time and not writer.steps:
                    times[write(value, self._dialect)] = writer.is_local
                elif each.is_time is None:
                    columns = filter(
                        None, (stored_column(node, dataset) for node in value.find_all(exp.Column))
                    )
                    dated = (one for one in columns if one.type.lower().startswith(("date", "timestamp")))
                    times |= {quote_name(one.name, self._dialect): False for one in dated}
        return self._times[dataset]


def _without_measure_call(node: exp.Expr) -> exp.Expr:
    is_call = isinstance(node, exp.Anonymous) and node.name.upper() == MEASURE and len(node.expressions) == 1
    return node.expressions[0] if is_call else node


def _needs_empty_sums(tree: exp.Expr) -> bool:
    """Return whether a sum in it can be NULL beside others, which one metric would count as 0."""
    whole = exp.Paren(this=tree.copy())
    for total in list(whole.find_all(exp.Sum)):
        if _is_never_null(total.this) and not isinstance(total.parent, exp.Filter):
            total.replace(exp.Count(this=exp.Star()))
    return with_zero_terms(whole.copy(), is_null_when_empty=False) != whole


def _is_never_null(value: exp.Expr | None) -> bool:
    if isinstance(value, exp.Case):
        results = [each.args["true"] for each in value.args["ifs"]]
        return all(map(_is_never_null, [*results, value.args.get("default")]))
    if isinstance(value, exp.If):
        return _is_never_null(value.args["true"]) and _is_never_null(value.args.get("false"))
    if isinstance(value, exp.Coalesce):
        return any(map(_is_never_null, value.expressions))
    return value is not None and value.is_number


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup | exp.IgnoreNulls)
