"""A metric's `Dimension()`, `TimeDimension()`, `Entity()` and `Metric()` filters as SQL, with their joins."""

from typing import Any

from sqlglot import exp

from interchange.dimensions import key_sql
from interchange.expressions import column_named, operand, over_table, parse
from interchange.formats.dbt.entity_joins import GRAINS, ModelTable, entity_join
from interchange.formats.dbt.jinja import Call, expand
from interchange.formats.dbt.metric_filters import MetricFilters, is_comparison
from interchange.formats.dbt.project import Node, Project, Semantics
from interchange.formats.dbt.schemas import Element
from interchange.reading import InexpressibleError
from knowledge.compiler.local_days import takes_time_apart
from sql_analysis.catalog import Catalog, Table


class SemanticModelRows:
    """The rows of one semantic model, and of those that its entities lead to."""

    def __init__(
        self, base: Semantics, time: str, project: Project, catalog: Catalog, metrics: MetricFilters
    ) -> None:
        self._base = base
        self._time = time
        self._project = project
        self._catalog = catalog
        self._metrics = metrics
        self.table = self._table(base)
        self.joins: dict[Node, str] = {}

    def sql(self, text: str) -> str:
        return over_table(text, self.table, self._catalog)

    def dated_at_own_grain(self, dimension: Element) -> dict[str, Any]:
        """Return the fields that date a row as MetricFlow does, which knows no time zones."""
        own = self._model_table(self._base)
        is_cut = dimension.granularity and not own.plain_column(dimension)
        return {"time_column": own.at_own_grain(dimension)} | ({"local_time": True} if is_cut else {})

    def condition(self, template: str) -> str:
        # A segment holds the comparison too, so only the call is left to answer.
        text = template.rpartition("}}")[0] + "}}" if is_comparison(template) else template
        return expand(text, lambda call: self._answer(call, template)).strip()

    def _table(self, semantics: Semantics) -> Table:
        return self._metrics.dimensions.table_of(semantics)

    def _metric(self, call: Call, template: str) -> str:
        entity, home, key = self._metrics.entry_for(call, self._base, template)
        if is_joined := home is not self._base:
            self._join(self._base, entity, home)
        return key_sql(key, self._table(home), self._catalog, qualified=is_joined)

    def _answer(self, call: Call, template: str) -> str:
        if call.name == "Metric":
            return self._metric(call, template)
        if call.name not in ("Dimension", "TimeDimension", "Entity") or not call.arguments:
            raise InexpressibleError(f"its filter calls {call.name}(), which has no equivalent")
        is_time = call.name == "TimeDimension"
        if is_time and call.argument(4, "date_part_name"):
            raise InexpressibleError("its filter takes a part of a date")
        path = call.argument(2 if is_time else 1, "entity_path") or []
        *links, name = [
            *map(str, path if isinstance(path, list) else [path]),
            *str(call.arguments[0]).split("__"),
        ]
        grain = str(call.argument(1, "time_granularity_name") or "").lower() if is_time else ""
        if name in GRAINS and links and (len(links) > 1 or links[0] == "metric_time"):
            grain, name = name, links.pop()
        if name == "metric_time":
            links, name = [], self._time
        routes = self._routes(self._base, links, name, is_entity=call.name == "Entity")
        if len(routes) != 1:
            problem = (
                "can be reached in several ways" if routes else "is not defined, or has no join to one row"
            )
            raise InexpressibleError(f"{call.arguments[0]} in its filter {problem}")
        return self._follow(*routes[0], grain)

    def _routes(
        self, start: Semantics, links: list[str], name: str, *, is_entity: bool
    ) -> list[tuple[list[tuple[str, Semantics]], Element]]:
        """As MetricFlow does, a model's own dimension wins over a joined one."""
        if len(links) > 3:
            return []
        element = start.model.entity(name) if is_entity else start.model.dimension(name)
        entity = start.model.entity(links[0]) if links else None
        is_own = not links or (len(links) == 1 and (links[0] == start.model.primary_entity or entity))
        if element and is_own and (entity is None or entity.type != "foreign"):
            return [([], element)]
        indexes = (self._project.identified_by, self._project.with_history_of) if entity else ()
        others = [other for index in indexes for other in index.get(links[0], [])]
        found = [
            ([(links[0], other), *hops], reached)
            for other in others
            if other is not start
            for hops, reached in self._routes(other, links[1:], name, is_entity=is_entity)
        ]
        return found or ([([], element)] if element and is_own else [])

    def _follow(self, hops: list[tuple[str, Semantics]], element: Element, grain: str) -> str:
        here, key = self._base, ""
        for link, there in hops:
            key = self._join(here, link, there)
            here = there
        dialect = self._catalog.dialect
        text = over_table(element.sql, self._table(here), self._catalog, qualified=bool(hops))
        is_computed = not column_named(element.sql, dialect)
        entry = self._metrics.dimensions.key_of(here, element) if element in here.model.dimensions else None
        # A metric may keep times on another clock than the dimension does, so those are spelled out.
        needs_clock = element.granularity or takes_time_apart(parse(text, dialect), dialect)
        if entry and is_computed and not needs_clock:
            text = key_sql(entry, self._table(here), self._catalog, qualified=bool(hops))
        elif hops and is_computed:
            # MetricFlow computes it before the outer join, so even a constant is NULL where no row matches.
            text = f"CASE WHEN {key} IS NOT NULL THEN {text} END"
        tree = parse(text, dialect)
        if grain := grain or element.granularity:
            if grain not in GRAINS:
                raise InexpressibleError(f"its filter uses the custom granularity {grain}")
            tree = (
                exp.cast(tree, "date")
                if grain == "day"
                else exp.TimestampTrunc(this=tree, unit=exp.var(grain.upper()))
            )
        return operand(tree).sql(dialect)

    def _join(self, here: Semantics, link: str, there: Semantics) -> str:
        """Records the join, and gives the joined table's key."""
        time = here.model.dimension(self._time) if here is self._base else None
        join = entity_join(self._model_table(here), link, self._model_table(there), time)
        table = join.there.table
        if table is self.table or self.joins.setdefault(there.node, join.sql) != join.sql:
            raise InexpressibleError(f"its filters need {table.full_name} twice, in different roles")
        return over_table(join.references[0], table, self._catalog, qualified=True)

    def _model_table(self, semantics: Semantics) -> ModelTable:
        return ModelTable(semantics.model, self._table(semantics), self._catalog)
