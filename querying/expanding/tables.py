"""The FROM clause of a SELECT with MEASURE. It says what the names mean, and the compiler makes the joins."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler import TargetWarehouse
from knowledge.compiler.routes import chosen_steps, describe, leads_to, roles_of
from knowledge.row_expressions import Dimension
from schema_recall.joins import JoinStep
from sql_analysis import spell_table
from sql_analysis.catalog import Table, TableName
from sql_analysis.lookup import tables_written
from sql_analysis.resolution import conjuncts

_LEAVE_OUT = "Leave the join out and write its columns as table.column: Groundbook makes the joins."
_NEVER_TRUE_OF_NULL = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Like, exp.Between)
_PLAIN_TABLE = {"this", "db", "catalog", "alias"}


@dataclass
class NamedTable:
    alias: str  # case-folded
    table: Table
    words: list[exp.Identifier]  # what the compiler knows it by


@dataclass
class FromTables:
    warehouse: TargetWarehouse
    tables: list[NamedTable] = field(default_factory=list)
    steps: list[JoinStep] = field(default_factory=list)  # each leads from many rows to one

    @classmethod
    def of(cls, select: exp.Select, warehouse: TargetWarehouse) -> "FromTables":
        found = cls(warehouse)
        if select.args.get("laterals"):
            raise InvalidError("A SELECT with MEASURE cannot unnest. Name the array's field as a column.")
        if source := select.args.get("from_"):
            found.tables.append(found._named(source.this))
        for join in select.args.get("joins") or ():
            found._join(join, select)
        return found

    @property
    def joins(self) -> list[str]:
        """Return them as a request names them. A table that is joined twice is told apart by its roles."""
        ends = [step.end.table for step in self.steps]
        return [describe(step, self.warehouse) for step in self.steps if ends.count(step.end.table) == 1]

    @property
    def rows_of(self) -> Table | None:
        """Return the table that the joins start from, whose rows a hand-written aggregate counts."""
        ends = {step.end.table for step in self.steps}
        return next((each.table for each in self.tables if each.table.full_name not in ends), None)

    def called(self, alias: str) -> NamedTable | None:
        return next((each for each in self.tables if each.alias == alias.casefold()), None)

    def words_for(self, table: Table) -> list[exp.Identifier]:
        name = exp.to_table(spell_table(table, self.warehouse.catalog), dialect=self.warehouse.dialect)
        return [part for part in name.parts if isinstance(part, exp.Identifier)]

    def having(self, column: str) -> list[NamedTable]:
        return [each for each in self.tables if each.table.column(column)]

    def require_fit(self, key: str, own: Collection[TableName]) -> None:
        """Refuse a FROM clause that says that the metric is over other rows than its own."""
        for step in (step for step in self.steps if step.end.table in own and step.start.table not in own):
            raise InvalidError(
                f"{key} is over the rows of {step.end.table.name}, which the join to {step.start.table.name} "
                f"would repeat or drop. To keep those that have a match, write `… IN (SELECT …)` in WHERE."
            )

    def require_related(self, own: Collection[TableName]) -> None:
        table = self.rows_of
        names = sorted({name.name for name in own})
        if table and not any(
            name == table.full_name or leads_to(name, table.full_name, self.warehouse) for name in own
        ):
            raise InvalidError(
                f"These metrics are over {' and '.join(names)}, from where no many-to-one join leads to "
                f"{table.name}. Write FROM {names[0]}."
            )

    def _named(self, node: exp.Expr) -> NamedTable:
        is_plain = isinstance(node, exp.Table) and _PLAIN_TABLE.issuperset(
            k for k, v in node.args.items() if v
        )
        parts = (
            [part for part in node.parts if isinstance(part, exp.Identifier)]
            if isinstance(node, exp.Table)
            else []
        )
        if not (is_plain and parts) or node.alias_column_names or _is_cte(node, parts):
            raise InvalidError(
                "A SELECT with MEASURE reads a table of the catalog, and no subquery or CTE. Put the "
                "conditions in its WHERE, and use its result in a CTE."
            )
        catalog = self.warehouse.catalog
        found = tables_written(parts, catalog)
        table = found[0] if len(found) == 1 else self.warehouse.table(".".join(part.name for part in parts))
        return NamedTable(node.alias_or_name.casefold(), table, self.words_for(table))

    def _join(self, join: exp.Join, select: exp.Select) -> None:
        new, earlier = self._named(join.this), list(self.tables)
        self.tables.append(new)
        if join.kind not in ("", "INNER", "OUTER") or join.method or join.side == "FULL":
            raise InvalidError(f"That join to {new.table.name} could change the figures. {_LEAVE_OUT}")
        step, other = self._step_of(join, new, earlier)
        is_to_new = step.end.table == new.table.full_name and step.start.table == other.table.full_name
        many, one = (other, new) if is_to_new else (new, other)
        keeps_many = join.side == ("LEFT" if is_to_new else "RIGHT")
        if not (keeps_many or self._always_matches(step) or _needs_a_match(select, one, self)):
            raise InvalidError(
                f"That join drops the rows of {many.table.name} that have no row of {one.table.name}, and so "
                f"could change the figures. {_LEAVE_OUT} Or write {many.alias} LEFT JOIN {one.alias}."
            )
        if join.side and not keeps_many and (select.args.get("group") or select.find(exp.AggFunc)):
            raise InvalidError(
                f"MEASURE cannot keep the rows of {one.table.name} that have no row of {many.table.name}. "
                f"{_LEAVE_OUT} To list those too, put the SELECT in a CTE, and LEFT JOIN that."
            )
        if not is_to_new and (self.steps and other.table is not self.rows_of):
            raise InvalidError(
                f"The join to {new.table.name} would repeat the other tables' rows. {_LEAVE_OUT}"
            )
        self.steps.append(step)
        self._tell_apart(one, step)

    def _step_of(
        self, join: exp.Join, new: NamedTable, earlier: list[NamedTable]
    ) -> tuple[JoinStep, NamedTable]:
        """Return the known many-to-one join that the clause spells out, and the table on its other side."""
        tests = list(self._tests_of(join, new, earlier))
        condition = exp.and_(*tests) if tests else exp.true()
        others = []
        for column in list(condition.find_all(exp.Column)):
            owners = [self.called(column.table)] if column.table else self.having(column.name)
            if len(owners) != 1 or not owners[0]:
                raise InvalidError(f"It is not clear whose {column.sql()} the join means. {_LEAVE_OUT}")
            others += [owners[0]] if owners[0] is not new else []
            column.replace(column_named([*owners[0].words, column.this]))
        try:
            steps = chosen_steps([condition.sql(self.warehouse.dialect)], self.warehouse, reviewed=False)
        except InvalidError:
            steps = []
        step = next((each for each in steps if each.is_to_one and each.start.table != each.end.table), None)
        if not (step and others):
            raise InvalidError(
                f"The join to {new.table.name} is not a known many-to-one join, so it could change the "
                f"figures. {_LEAVE_OUT} Any further condition goes in WHERE."
            )
        return step, others[0]

    def _tests_of(self, join: exp.Join, new: NamedTable, earlier: list[NamedTable]) -> Iterator[exp.Expr]:
        yield from (test.copy() for test in conjuncts(join.args.get("on")))
        for name in join.args.get("using") or ():
            other = next((each for each in earlier if each.table.column(name.name)), earlier[0])
            yield exp.column(name.name, other.alias).eq(exp.column(name.name, new.alias))

    def _always_matches(self, step: JoinStep) -> bool:
        warehouse = self.warehouse
        table = warehouse.catalog.by_name[step.start.table]
        is_set = all((column := table.column(name)) and column.not_null for name in step.start.columns)
        is_declared = any(key.columns == step.start.columns for key in table.foreign_keys)
        is_enforced = is_declared and warehouse.rules.enforces_keys and warehouse.has_own_keys
        is_always_there = all(
            self._always_matches(each) for each in self.steps if each.end.table == step.start.table
        )
        return is_set and is_enforced and is_always_there and not step.join.filter

    def _tell_apart(self, named: NamedTable, step: JoinStep) -> None:
        """Name a table that is joined twice by the role of each join."""
        same = [each for each in self.tables if each.table is named.table]
        steps = [each for each in self.steps if each.end.table == step.end.table]
        if len(same) == 1:
            return
        if len(same) != len(steps) or not all(map(roles_of, steps)):
            raise InvalidError(f"{named.table.name} is read twice. Write each one's columns as role.column.")
        for each, way in zip(same, steps, strict=True):
            each.words = [exp.to_identifier(way.start.table.name), exp.to_identifier(roles_of(way)[0])]


def column_named(parts: list[exp.Expr] | list[exp.Identifier]) -> exp.Expr:
    """Return the dotted name as a column, with the parts past a column's four as its fields."""
    head, fields = [part.copy() for part in parts[:4]], [part.copy() for part in parts[4:]]
    column = exp.Column(**dict(zip(("this", "table", "db", "catalog"), reversed(head), strict=False)))
    return exp.Dot.build([column, *fields]) if fields else column


def _is_cte(node: exp.Expr, parts: list[exp.Identifier]) -> bool:
    ctes = (cte for cte in node.root().find_all(exp.CTE) if all(each is not node for each in cte.walk()))
    return len(parts) == 1 and any(cte.alias.casefold() == parts[0].name.casefold() for cte in ctes)


def _needs_a_match(select: exp.Select, named: NamedTable, tables: FromTables) -> bool:
    """Tell whether WHERE drops the rows with no match anyway, by comparing one of the table's columns."""
    where = select.args.get("where")
    tests = (test for test in conjuncts(where and where.this) if isinstance(test, _NEVER_TRUE_OF_NULL))
    columns = (test.this for test in tests if isinstance(test.this, exp.Column) and not test.find(exp.Query))
    return any(
        ([tables.called(c.table)] if c.table else tables.having(c.name)) == [named]
        # A segment is false for a row with no match, and not NULL.
        and (named.table.column(c.name) or isinstance(tables.warehouse.row_expression(c.name), Dimension))
        for c in columns
    )
