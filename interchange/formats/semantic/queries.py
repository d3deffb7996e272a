"""A verified query over a model's datasets, as one over their tables."""

from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from interchange.expressions import stored_name, write
from interchange.formats.semantic.model import ModelDataset, ModelQuery
from interchange.formats.semantic.names import FieldName
from interchange.formats.semantic.rows import PlacedModel, RowWriter, stored_column
from interchange.reading import InexpressibleError
from sql_analysis import quote_name, spell_table
from sql_analysis.parsing import UnreadableError, parse_query


def query_sql(query: ModelQuery, placed: PlacedModel) -> str:
    """Return it with each dataset, called `orders` or `__orders`, replaced by a read of its table."""
    try:
        tree = parse_query(query.sql, query.dialect)
    except UnreadableError as error:
        raise InexpressibleError(f"its SQL cannot be read: {error}") from error
    if tree.find(exp.SemanticView):
        raise InexpressibleError("it queries SEMANTIC_VIEW(). Write it over the tables, or with MEASURE()")
    datasets = {each.name.casefold(): each for each in placed.model.datasets}
    names = {each.name.casefold() for each in tree.find_all(exp.Identifier)}
    takes_all = any(each.is_star for select in tree.find_all(exp.Select) for each in select.expressions)
    defined = {each.alias.casefold() for each in tree.find_all(exp.CTE)}
    tables = [table for scope in traverse_scope(tree) for table in scope.tables]
    for table in tables:
        called = table.name.casefold()
        dataset = datasets.get(called) or datasets.get(called.removeprefix("__"))
        if dataset and not table.db and called not in defined:
            read = _read_of(dataset, None if takes_all else names, placed)
            read.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            for clause in ("joins", "pivots", "sample"):
                read.set(clause, table.args.get(clause))
            table.replace(read)
    return write(tree, placed.catalog.dialect)


def _read_of(dataset: ModelDataset, names: set[str] | None, placed: PlacedModel) -> exp.Expr:
    """Return its table, or a subquery if any of these names is a field that the table lacks."""
    table, dialect = placed.table(dataset), placed.catalog.dialect
    writer = RowWriter(placed, dataset)
    fields = [each for each in dataset.fields if not each.is_segment]
    values = {
        each.name: writer.field(FieldName(dataset, each))
        for each in fields
        if names is None or each.name.casefold() in names
    }
    if writer.steps:
        raise InexpressibleError(f"it uses a field of {dataset.name} that needs a join")
    read = exp.to_table(spell_table(table, placed.catalog), dialect=dialect)
    conditions = [writer.value(each, dataset) for each in placed.own_rows.get(dataset, ())]
    is_same = all(
        stored_column(value, dataset) is table.column(name) is not None for name, value in values.items()
    )
    if is_same and names is not None and not conditions:
        return read
    columns = [
        value.as_(exp.parse_identifier(quote_name(stored_name(name, dialect), dialect), dialect))
        for name, value in values.items()
    ]
    further = (each.name for each in table.columns if each.name.casefold() in (names or ()))
    columns += [exp.column(name, quoted=True) for name in further if not dataset.field(name)]
    return exp.select(*columns or [exp.Star()]).from_(read).where(*conditions).subquery()
