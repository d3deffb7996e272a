"""The rows of a dataset that a tool's queries come to only through joins."""

from itertools import pairwise

from sqlglot import exp

from interchange.expressions import operand, write
from interchange.formats.semantic.model import ModelDataset, ModelRoute, ModelSql
from interchange.formats.semantic.rows import PlacedModel, RowWriter
from interchange.reading import InexpressibleError
from sql_analysis.resolution import conjuncts


def joined_rows(dataset: ModelDataset, placed: PlacedModel) -> tuple[ModelRoute, list[str]]:
    """Return its first route that can be written, and the filters that keep the rows at the end of it."""
    causes = []
    for route in dataset.routes:
        try:
            return route, _filters(route, placed)
        except InexpressibleError as error:
            causes.append(f"it counts only the rows that {route.name} joins, and there {error}")
    raise InexpressibleError(f"{causes[0]}. To count all rows, give {dataset.name} an Explore of its own")


def _filters(route: ModelRoute, placed: PlacedModel) -> list[str]:
    if route.refusal:
        raise InexpressibleError(route.refusal)
    chain, dialect = [placed.names.dataset(name) for name in route.datasets], placed.catalog.dialect

    def written(sql: ModelSql, part: exp.Expr) -> tuple[tuple[ModelDataset, ...], exp.Expr]:
        writer = RowWriter(placed, None)
        value = writer.value(sql, chain[0], part)
        return tuple(writer.datasets) or (chain[0],), value

    tests: dict[tuple[ModelDataset, ...], list[exp.Expr]] = {(each,): [] for each in chain}
    for each in chain[:-1]:
        tests[each,] += [RowWriter(placed, None).value(sql, each) for sql in placed.own_rows.get(each, ())]
    links = []
    for sql in route.conditions:
        for test in conjuncts(sql.tree(dialect)):
            read, value = written(sql, test)
            if read in tests:
                tests[read].append(value)
            else:
                sides = (test.left, test.right) if isinstance(test, exp.EQ) else ()
                if (link := dict(written(sql, side) for side in sides)) not in links:
                    links.append(link)
    steps = list(pairwise(tests))
    if len(tests) < len(chain) or [set(link) for link in links] != [set(step) for step in steps]:
        raise InexpressibleError("a join or filter compares its tables by more than one equal value")
    for link, (start, end) in zip(links, steps, strict=True):
        table = exp.to_table(placed.spelled(start[0]), dialect=dialect)
        values = exp.select(link[start]).from_(table).where(*tests[start])
        tests[end].append(operand(link[end]).isin(query=values))
    return [write(test, dialect) for test in tests[chain[-1],]]
