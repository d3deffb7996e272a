"""dbt's metrics as Groundbook's. An input with its own filter or offset becomes a metric of its own."""

from typing import Any

from sqlglot import exp

from interchange.expressions import parse
from interchange.formats.dbt import schemas
from interchange.formats.dbt.dimensions import DbtDimensions
from interchange.formats.dbt.filters import SemanticModelRows
from interchange.formats.dbt.metric_filters import MetricFilters
from interchange.formats.dbt.project import Project, Semantics
from interchange.reading import InexpressibleError, MissingColumnError, Reading, Skip, to_content
from knowledge.periods import GRAINS, Span
from sql_analysis import spell_table
from sql_analysis.catalog import Catalog

MAX_DEPTH = 20
MAX_PARTS = 200

Fields = dict[str, Any]

_AGGREGATES = {
    "sum": "SUM({})",
    "min": "MIN({})",
    "max": "MAX({})",
    "average": "AVG({})",
    "count": "COUNT({})",
    "count_distinct": "COUNT(DISTINCT {})",
    "sum_boolean": "SUM(CASE WHEN {} THEN 1 ELSE 0 END)",
    "median": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {})",
}
_CALCULATIONS = {"conversion_rate": "rate", "conversions": "count"}
# dbt's weeks start on Monday and its years in January, whatever the workspace's do.
_CALENDAR = {"week": {"week_start": 1}, "quarter": {"fiscal_year_start": 1}, "year": {"fiscal_year_start": 1}}
_UNSUPPORTED = {
    "dbt_metrics": "it is in the form of the dbt_metrics package, which dbt 1.6 replaced",
}


class DbtMetricTranslator:
    def __init__(
        self, project: Project, catalog: Catalog, dimensions: DbtDimensions, reading: Reading
    ) -> None:
        self._project = project
        self._catalog = catalog
        self._reading = reading
        self._semantics = {item.model.name: item for item in project.semantics}
        self._measures = {m.name: (m, item) for item in project.semantics for m in item.model.measures}
        self._metrics: dict[str, tuple[schemas.DbtMetric, str]] = {}
        self._parts: dict[str, Fields] = {}
        self._twins: set[str] = set()
        self._repeated: dict[str, str] = {}  # by name, where else it is defined
        for metric, file in project.metrics:
            where = f"{file}, metric {metric.name}"
            if metric.name in self._metrics:
                self._repeated[metric.name] = self._metrics[metric.name][1]
            self._metrics[metric.name] = (metric, where)
        for measure, item in self._measures.values():
            if measure.create_metric:
                made = measure.model_dump(include={"name", "label", "description", "config"})
                metric = schemas.DbtMetric.model_validate({**made, "measure": measure.name})
                self._metrics.setdefault(measure.name, (metric, f"{item.where}, measure {measure.name}"))
        by_name = {name: metric for name, (metric, _) in self._metrics.items()}
        self._filters = MetricFilters(
            project, catalog.dialect, dimensions, by_name, self._measure, self._unfilled
        )

    def add_all(self) -> None:
        for metric, where in self._metrics.values():
            self._parts = {}
            try:
                fields = self._definition(metric, metric.name, (), depth=0)
            except InexpressibleError as error:
                invalid = isinstance(error, MissingColumnError)
                self._reading.skips.append(Skip(where, str(error), metric.name, "metric", invalid=invalid))
                continue
            fields |= {"key": metric.name, "title": metric.label or metric.name}
            fields |= {"body": metric.description} if metric.description else {}
            fields |= {"importance": 1} if metric.hidden else {}
            self._add(metric, [*self._parts.values(), fields])
        inputs = ((m.measure, m.base_measure, m.conversion_measure) for m, _ in self._metrics.values())
        used = {measure.name for each in inputs for measure in each if measure}
        self._reading.skips += [
            Skip(f"{item.where}, measure {name}", "no metric is made of it")
            for name, (_, item) in self._measures.items()
            if name not in used
        ]

    def _add(self, metric: schemas.DbtMetric, parts: list[Fields]) -> None:
        where, owners = self._metrics[metric.name][1], self._owners(metric)
        shared = {"kind": "metric", "source": self._catalog.name} | ({"owner": owners[0]} if owners else {})
        with self._project.skipping([metric.name]):
            for part in parts:  # all of them, or none
                to_content(shared | part, where)
            for part in parts:
                self._reading.add(shared | part, where, owners[1:], file=metric.original_file_path)

    def _unfilled(self, metric: schemas.DbtMetric) -> str:
        """Add a simple metric's twin that fills only where it has rows, and return its key."""
        if (key := f"{metric.name}.unfilled") not in self._twins:
            self._twins.add(key)
            fields = self._aggregate(metric, metric.filter)
            fields |= {"expression": f"COALESCE({fields['expression']}, 0)", "when_empty": "null"}
            title = f"{metric.label or metric.name}, where it has rows"
            self._add(metric, [fields | {"key": key, "title": title, "importance": 1}])
        return key

    def _owners(self, metric: schemas.DbtMetric) -> tuple[str, ...]:
        if owners := self._project.owners_of(metric):
            return owners
        if not (metric.measure or metric.agg):
            return ()
        semantics = self._measure(metric)[1]
        return self._project.owners_of(semantics.model) or semantics.node.owners

    def _definition(self, metric: schemas.DbtMetric, key: str, outer: tuple[str, ...], depth: int) -> Fields:
        """`outer` holds the filters of the metrics above, which each table resolves for itself."""
        if depth > MAX_DEPTH or len(self._parts) > MAX_PARTS:
            raise InexpressibleError("it is built on itself, or on too many filtered metrics")
        if metric.name in self._repeated:
            raise InexpressibleError(f"{metric.name} is also defined in {self._repeated[metric.name]}")
        filters = (*metric.filter, *outer)
        match metric.type:
            case "simple":
                return self._aggregate(metric, filters)
            case "cumulative":
                return self._cumulative(metric, key, filters, depth)
            case "conversion":
                return self._conversion(metric, key, filters)
            case "ratio" if metric.numerator and metric.denominator:
                above = self._input(metric.numerator, f"{key}.numerator", filters, depth)
                below = self._input(metric.denominator, f"{key}.denominator", filters, depth)
                return {"formula": f"{above} / {below}"}
            case "derived" if metric.expr and metric.inputs:
                return {"formula": self._formula(metric, key, filters, depth)}
            case "ratio" | "derived":
                raise InexpressibleError(f"this {metric.type} metric does not name its inputs")
        raise InexpressibleError(_UNSUPPORTED.get(metric.type, f"{metric.type} is no known type of metric"))

    def _measure(self, metric: schemas.DbtMetric) -> tuple[schemas.DbtMeasure, Semantics]:
        if metric.agg and metric.semantic_model in self._semantics:
            return metric, self._semantics[metric.semantic_model]
        if metric.measure and metric.measure.name in self._measures:
            return self._measures[metric.measure.name]
        raise InexpressibleError(f"its measure {(metric.measure or metric).name} is not among the files")

    def _rows(self, metric: schemas.DbtMetric) -> tuple[SemanticModelRows, schemas.Element | None]:
        """What a simple metric aggregates, and its time dimension."""
        measure, semantics = self._measure(metric)
        time = measure.agg_time_dimension or semantics.model.defaults.agg_time_dimension
        rows = SemanticModelRows(semantics, time, self._project, self._catalog, self._filters)
        return rows, semantics.model.dimension(time)

    def _aggregate(self, metric: schemas.DbtMetric, filters: tuple[str, ...]) -> Fields:
        measure, semantics = self._measure(metric)
        rows, dimension = self._rows(metric)
        given = metric.measure or schemas.MetricInput(name=metric.name)
        if fill := metric.fill:
            raise InexpressibleError(f"it fills empty periods with {fill}; only zero and null are possible")
        fields: Fields = {
            "table": spell_table(rows.table, self._catalog),
            "expression": _aggregation(measure).format(rows.sql(measure.expr or measure.name)),
            "filters": [rows.condition(template) for template in dict.fromkeys((*given.filter, *filters))],
            "joins": list(rows.joins.values()),
            "when_empty": "null" if fill is None else "zero",
        }
        if rows.joins:  # dbt leaves out a row whose filter finds no match, where Groundbook would refuse
            fields["when_unmatched"] = "null"
        if dimension:
            fields["time_column"] = rows.sql(dimension.sql)
        if balance := measure.non_additive_dimension:
            entities = [semantics.model.entity(name) for name in balance.groups]
            if not dimension or balance.name != dimension.name or not all(entities):
                raise InexpressibleError(
                    f"it is non-additive over {balance.name}, which is not its time dimension"
                )
            fields |= rows.dated_at_own_grain(dimension)
            fields["balance"] = "last" if balance.window_choice == "max" else "first"
            fields["balance_per"] = [rows.sql(entity.sql) for entity in entities if entity]
            fields["carry_forward"] = False
        return fields

    def _cumulative(
        self, metric: schemas.DbtMetric, key: str, filters: tuple[str, ...], depth: int
    ) -> Fields:
        counted = metric
        if metric.input_metric and not metric.measure:
            fields: Fields = {"formula": self._input(metric.input_metric, f"{key}.input", filters, depth)}
            counted = self._metrics[metric.input_metric.name][0]
            if counted.type != "simple":
                raise InexpressibleError(f"it accumulates {counted.name}, which is not a simple metric")
        else:
            fields = self._aggregate(metric, filters)
            if "balance" in fields or "time_column" not in fields:
                raise InexpressibleError("it accumulates a balance, or a measure with no time dimension")
        if metric.window:
            fields["window"] = _span(metric.window)
        elif metric.grain_to_date in ("", *GRAINS):
            fields |= {"to_date": metric.grain_to_date or "all"} | _CALENDAR.get(metric.grain_to_date, {})
        else:
            raise InexpressibleError(f"it accumulates within each {metric.grain_to_date}")
        return fields | self._by_daily_values(metric.period_agg, counted)

    def _by_daily_values(self, period_agg: str, counted: schemas.DbtMetric) -> Fields:
        """MetricFlow gives a longer period the first, last or average value of the days that have one."""
        time = self._rows(counted)[1]
        grain = (time and time.granularity) or "day"
        is_finer = grain not in GRAINS
        if period_agg not in ("first", "last", "average"):
            raise InexpressibleError(f"it takes the {period_agg} of a period's daily values")
        if grain != "day" and (period_agg == "average" or (period_agg == "first" and is_finer)):
            raise InexpressibleError(f"it takes the {period_agg} of a period's values by {grain}, not by day")
        given = counted.measure or schemas.MetricInput(name=counted.name)
        # The time spine gives every day a value, but not every group.
        has_spine = given.join_to_timespine or counted.join_to_timespine
        return {"period_value": period_agg, "skip_empty_days": "in-groups" if has_spine else "always"}

    def _conversion(self, metric: schemas.DbtMetric, key: str, filters: tuple[str, ...]) -> Fields:
        """As in MetricFlow, filters choose the base events, and times are compared at their grain."""
        if metric.calculation not in _CALCULATIONS:
            raise InexpressibleError(f"{metric.calculation} is no known calculation")
        base = self._event(metric.base_measure, metric.base_metric)
        later = self._event(metric.conversion_measure, metric.conversion_metric)
        if later.filter or (later.measure and later.measure.filter):
            raise InexpressibleError(
                "it filters the conversion event, which MetricFlow does not fully support"
            )
        fields: Fields = {"calculation": _CALCULATIONS[metric.calculation]}
        for role, field, event, conditions in (
            ("base", "entity", base, (*base.filter, *filters)),
            ("conversion", "conversion_entity", later, ()),
        ):
            rows, time = self._rows(event)
            model = self._measure(event)[1].model
            names = [
                metric.entity,
                *(getattr(each, f"{role}_property") for each in metric.constant_properties),
            ]
            shared = [model.entity(name) or model.dimension(name) for name in names]
            if not (time and all(shared)):
                raise InexpressibleError(f"{model.name} needs a time dimension, and {' and '.join(names)}")
            part = {
                "key": f"{key}.{role}",
                "title": f"{event.name}, as {role} event in {key}",
                "importance": 1,
            }
            self._parts[f"{key}.{role}"] = (
                self._aggregate(event, conditions) | part | rows.dated_at_own_grain(time)
            )
            fields |= {f"{role}_metric": part["key"], field: [rows.sql(each.sql) for each in shared if each]}
        return fields | ({"conversion_window": _span(metric.window)} if metric.window else {})

    def _event(
        self, measure: schemas.MetricInput | None, given: schemas.MetricInput | None
    ) -> schemas.DbtMetric:
        """One side of a conversion, as a simple metric."""
        if measure:
            return schemas.DbtMetric(name=measure.name, measure=measure)
        if not given or given.name not in self._metrics:
            raise InexpressibleError("its base or conversion metric is not among the files")
        metric = self._metrics[given.name][0]
        if metric.type != "simple" or given.offset_window or given.offset_to_grain:
            raise InexpressibleError(f"its event {given.name} is not a simple metric")
        return metric.model_copy(update={"filter": (*metric.filter, *given.filter)})

    def _formula(self, metric: schemas.DbtMetric, key: str, filters: tuple[str, ...], depth: int) -> str:
        inputs = {}
        for given in metric.inputs:
            name = given.alias or given.name
            inputs[name.casefold()] = self._input(given, f"{key}.{name}", filters, depth)

        def placeholder(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            if node.name.casefold() not in inputs:
                raise InexpressibleError(f"its expression names {node.name}, which is not among its metrics")
            return exp.Var(this=inputs[node.name.casefold()])

        return parse(metric.expr, self._catalog.dialect).transform(placeholder).sql(self._catalog.dialect)

    def _input(self, given: schemas.MetricInput, key: str, outer: tuple[str, ...], depth: int) -> str:
        """The placeholder by which a formula names this input."""
        if given.name not in self._metrics:
            raise InexpressibleError(f"it is built on {given.name}, which is not among the files")
        if given.offset_to_grain not in ("", *GRAINS):
            raise InexpressibleError(f"it offsets {given.name} to the start of each {given.offset_to_grain}")
        filters = (*given.filter, *outer)
        if not (filters or given.offset_window or given.offset_to_grain):
            return f"{{{given.name}}}"
        metric = self._metrics[given.name][0]
        fields = (
            self._definition(metric, key, filters, depth + 1) if filters else {"formula": f"{{{given.name}}}"}
        )
        if given.offset_window:
            fields["offset"] = _span(given.offset_window)
        elif given.offset_to_grain:
            fields |= {"offset_to": given.offset_to_grain} | _CALENDAR.get(given.offset_to_grain, {})
        whole, _, role = key.rpartition(".")
        title = f"{metric.label or metric.name}, as {role} in {whole}"
        self._parts[key] = fields | {"key": key, "title": title, "importance": 1}
        return f"{{{key}}}"


def _aggregation(measure: schemas.DbtMeasure) -> str:
    if measure.agg == "percentile" and measure.agg_params.percentile is not None:
        function = "PERCENTILE_DISC" if measure.agg_params.use_discrete_percentile else "PERCENTILE_CONT"
        return f"{function}({measure.agg_params.percentile}) WITHIN GROUP (ORDER BY {{}})"
    if measure.agg not in _AGGREGATES:
        raise InexpressibleError(f"{measure.agg!r} is no known aggregation")
    return _AGGREGATES[measure.agg]


def _span(text: str) -> str:
    try:
        return str(Span.parse(text))
    except ValueError as error:
        raise InexpressibleError(f"a window of {text} is not possible: {error}") from error
