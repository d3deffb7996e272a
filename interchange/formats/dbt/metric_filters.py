"""`Metric('revenue', group_by=['customer'])` in a filter, as a segment or dimension of the entity's model.

MetricFlow joins the metric's own query to the rows, so a customer without orders has no value, even where
the metric fills empty periods with zero. In Groundbook such a metric is zero for that customer.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from interchange.expressions import column_named, is_null_with, parse
from interchange.formats.dbt.dimensions import DbtDimensions
from interchange.formats.dbt.jinja import Call
from interchange.formats.dbt.project import Project, Semantics, named_after
from interchange.formats.dbt.schemas import DbtMeasure, DbtMetric, MetricInput
from interchange.reading import InexpressibleError

MAX_INPUTS = 200

_COMPARISONS = {
    ">": ("over", operator.gt),
    ">=": ("at least", operator.ge),
    "<": ("under", operator.lt),
    "<=": ("at most", operator.le),
    "=": ("of", operator.eq),
    "<>": ("other than", operator.ne),
    "!=": ("other than", operator.ne),
}
_COMPARED = re.compile(r"\s*\{\{\s*Metric\s*\([^{}]*\}\}\s*([<>]=?|=|<>|!=)\s*(-?\d{1,30}(?:\.\d{1,30})?)\s*")


@dataclass(frozen=True)
class MetricFilters:
    project: Project
    dialect: str
    dimensions: DbtDimensions
    metrics: Mapping[str, DbtMetric]
    measure_of: Callable[[DbtMetric], tuple[DbtMeasure, Semantics]]
    unfilled: Callable[[DbtMetric], str]  # adds a simple metric's twin that is NULL without rows

    def entry_for(self, call: Call, base: Semantics, template: str) -> tuple[str, Semantics, str]:
        """Return the call's entity, the model that has a row for each, and the key of an entry about it.

        That is a segment if the template `is_comparison`, and else a dimension with the metric's value.
        """
        name, groups = str(call.argument(0, "metric_name")), call.argument(1, "group_by")
        if not (isinstance(groups, list) and len(groups) == 1 and "__" not in str(groups[0])):
            raise InexpressibleError(f"its filter must group {name} by one entity of that metric's own model")
        entity, metric = str(groups[0]).lower(), self._named(name)
        models = [self.measure_of(each)[1] for each in self._simple_inputs(metric)]
        home = self._home(entity, base, models)
        title = f"{metric.label or name} per {entity}"
        if not (compared := _COMPARED.fullmatch(template)):
            value = f"{{{self._null_without_rows(metric)}}}"
            key = self.dimensions.for_filter(home, f"{name} per {entity}", title=title, expression=value)
            return entity, home, key
        sign, number = compared.groups()
        words, holds = _COMPARISONS[sign]
        is_zero_harmless = metric.type == "simple" and not holds(0, Decimal(number))
        key = self.dimensions.for_filter(
            home,
            f"{entity} {name} {words} {number.replace('-', 'minus ')}",
            kind="segment",
            title=f"{title} {words} {number}",
            expression=f"{{{name if is_zero_harmless else self._null_without_rows(metric)}}} {sign} {number}",
        )
        return entity, home, key

    def _named(self, name: str) -> DbtMetric:
        if name not in self.metrics:
            raise InexpressibleError(f"its filter uses the metric {name}, which is not among the files")
        return self.metrics[name]

    def _simple_inputs(self, metric: DbtMetric) -> Iterator[DbtMetric]:
        waiting = [metric]
        for _ in range(MAX_INPUTS):
            if not waiting:
                return
            each = waiting.pop()
            if each.type == "simple" and not self.measure_of(each)[0].non_additive_dimension:
                yield each
            elif each.type in ("ratio", "derived") and not any(map(_is_offset, _inputs(each))):
                waiting += [self._named(given.name) for given in _inputs(each)]
            else:
                raise InexpressibleError(f"its filter uses {each.name}, which has its own rule for time")
        raise InexpressibleError(f"its filter uses {metric.name}, which is built on itself or on too much")

    def _home(self, entity: str, base: Semantics, models: list[Semantics]) -> Semantics:
        """Return the model whose rows are the entity's. `models` must lead to it in no other way."""
        if lacking := [each.model.name for each in (base, *models) if not each.model.entity(entity)]:
            raise InexpressibleError(f"its filter groups by {entity}, which is no entity of {lacking[0]}")
        holders = [each for each in self.project.identified_by.get(entity, []) if self._has_key(each, entity)]
        if not holders:
            raise InexpressibleError(f"its filter groups by {entity}, and no model has one row for each")
        home = base if {base} == {*models} and base in holders else named_after(entity, holders) or holders[0]
        for model in (each.model for each in models if each.node is not home.node):
            roles = [each.name for each in home.model.entities if each.is_unique and model.entity(each.name)]
            if len({each.sql for name in roles if (each := model.entity(name))}) > 1:
                raise InexpressibleError(
                    f"in its filter, {model.name} joins {home.model.name} in several ways"
                )
        return home

    def _has_key(self, semantics: Semantics, entity: str) -> bool:
        element = semantics.model.entity(entity)
        column = column_named(element.sql, self.dialect) if element else None
        primary = [name.casefold() for name in self.dimensions.table_of(semantics).primary_key]
        is_partitioned = any(each.is_partition for each in semantics.model.dimensions)
        return bool(column) and not (is_partitioned or (primary[1:] and str(column).casefold() in primary))

    def _null_without_rows(self, metric: DbtMetric) -> str:
        """Return the key of the metric, or of one that differs only in being NULL where it has no rows."""
        if self._is_null_without_rows(metric):
            return metric.name
        if metric.type != "simple":
            raise InexpressibleError(f"its filter uses {metric.name}, which has a value where dbt's has none")
        return self.unfilled(metric)

    def _is_null_without_rows(self, metric: DbtMetric) -> bool:
        if metric.type == "simple":
            return metric.fill is None
        inputs = {(each.alias or each.name).casefold(): self.metrics[each.name] for each in _inputs(metric)}
        if metric.type == "ratio":  # a simple denominator is zero or NULL
            below = metric.denominator and self.metrics[metric.denominator.name]
            return bool(below and below.type == "simple") or any(
                map(self._is_null_without_rows, inputs.values())
            )
        nulls = {name for name, each in inputs.items() if self._is_null_without_rows(each)}
        return is_null_with(parse(metric.expr, self.dialect), lambda column: column.name.casefold() in nulls)


def is_comparison(template: str) -> bool:
    """Return whether the filter is one `Metric()` compared with a number, and nothing more."""
    return _COMPARED.fullmatch(template) is not None


def _inputs(metric: DbtMetric) -> list[MetricInput]:
    given = (metric.numerator, metric.denominator) if metric.type == "ratio" else metric.inputs
    return [each for each in given if each]


def _is_offset(given: MetricInput) -> bool:
    return bool(given.offset_window or given.offset_to_grain)
