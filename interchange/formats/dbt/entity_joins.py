"""How MetricFlow joins semantic models: on an entity, on shared partitions, and in a validity window."""

from dataclasses import dataclass

from sqlglot import exp

from interchange.expressions import column_named, join_sql, operand, over_table, parse
from interchange.formats.dbt.schemas import Element, SemanticModel
from interchange.reading import InexpressibleError
from sql_analysis.catalog import Catalog, Table

GRAINS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")


@dataclass(frozen=True)
class ModelTable:
    model: SemanticModel
    table: Table
    catalog: Catalog

    def at_own_grain(self, dimension: Element, *, qualified: bool = False) -> str:
        """MetricFlow truncates a time dimension to its granularity before it compares times."""
        grain, dialect = dimension.granularity, self.catalog.dialect
        text = over_table(dimension.sql, self.table, self.catalog, qualified=qualified)
        if self.plain_column(dimension):
            return text
        if grain and grain not in GRAINS:
            raise InexpressibleError(f"it compares times at the custom granularity {grain}")
        tree = parse(text, dialect)
        if grain not in ("", "day"):
            tree = exp.TimestampTrunc(this=tree, unit=exp.var(grain.upper()))
        is_date = grain in GRAINS[GRAINS.index("day") :]
        return (exp.cast(tree, "date") if is_date else operand(tree)).sql(dialect)

    def plain_column(self, element: Element) -> str | None:
        """Return the column that holds just the element's values, if there is one."""
        name = column_named(element.sql, self.catalog.dialect)
        column = self.table.column(name or "")
        is_day = element.granularity == "day" and column and column.type.casefold() == "date"
        return name if is_day or not element.granularity else None


@dataclass(frozen=True)
class EntityJoin:
    here: ModelTable
    there: ModelTable
    columns: tuple[str, ...]  # the entity's comes first
    references: tuple[str, ...]
    filter: str

    @property
    def sql(self) -> str:
        equal = join_sql(
            (self.here.table, self.columns), (self.there.table, self.references), self.here.catalog
        )
        return " AND ".join(filter(None, (equal, self.filter)))


def entity_join(here: ModelTable, link: str, there: ModelTable, time: Element | None) -> EntityJoin:
    """`time` is the dimension of `here` that says which of the other model's versions a row meets."""
    entities = here.model.entity(link), there.model.entity(link)
    ours, theirs = (each and column_named(each.sql, here.catalog.dialect) for each in entities)
    if not (isinstance(ours, str) and isinstance(theirs, str)):
        raise InexpressibleError(f"it joins on {link}, which is computed and no column")
    pairs, tests = [(ours, theirs)], []
    for partition in (each for each in there.model.dimensions if each.is_partition):
        if (own := here.model.dimension(partition.name)) and own.is_partition:
            one, other = here.plain_column(own), there.plain_column(partition)
            if one and other:
                pairs.append((one, other))
            else:
                sides = here.at_own_grain(own, qualified=True), there.at_own_grain(partition, qualified=True)
                tests.append(" = ".join(sides))
    if validity := there.model.validity:
        if not time:
            raise InexpressibleError(
                f"it joins {there.model.name}, which keeps history, from {here.model.name}, "
                "which does not hold the metric's time"
            )
        moment = here.at_own_grain(time, qualified=True)
        start, end = (there.at_own_grain(each, qualified=True) for each in validity)
        tests += [f"{moment} >= {start}", f"({moment} < {end} OR {end} IS NULL)"]
    columns, references = zip(*pairs, strict=True)
    return EntityJoin(here, there, columns, references, " AND ".join(tests))
