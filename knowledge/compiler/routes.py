"""The joins that lead from a metric's table to another, and the refusal when there is no sound way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from common.errors import InvalidError
from knowledge.compiler.fragments import parse_row_value, shortened
from knowledge.compiler.pins import Route, step_id
from knowledge.compiler.warehouse import TargetWarehouse, column_of
from schema_recall.joins import Ambiguous, JoinPath, JoinStep, RowEffect, Unsound, find_path
from schema_recall.joins.building import fit_side, is_unique
from sql_analysis import quote_name, spell_table
from sql_analysis.catalog import Table, TableName, queried_name
from sql_analysis.join import QUALIFIER, STATED, Cardinality, Evidence, Join, JoinSide
from sql_analysis.lookup import tables_called
from sql_analysis.resolution import conjuncts

_KEY_SUFFIX = re.compile(r"(?i:_(id|key|sk|fk|code))$|(?<=[a-z])(Id|ID|Key)$")


def route(
    warehouse: TargetWarehouse,
    start: TableName,
    end: TableName,
    chosen: Sequence[JoinStep],
    *,
    may_repeat: bool,
) -> Route:
    """`may_repeat`: the figures stay right if the route repeats rows of `start`."""
    found = find_path(warehouse.graph, start, end, chosen)
    match found:
        case JoinPath() if may_repeat or found.effect is RowEffect.MANY_TO_ONE:
            return found.steps
        case Ambiguous(paths) if may_repeat or any(path.effect is RowEffect.MANY_TO_ONE for path in paths):
            raise InvalidError(_ask_to_choose(paths, warehouse))
        case Unsound(path) if may_repeat and all(step.is_to_one or step in chosen for step in path.steps):
            return path.steps
        case Ambiguous(paths):
            path = min(paths, key=lambda each: len(each.steps))
            raise InvalidError(why_it_repeats(path, warehouse, may_repeat=may_repeat))
        case (JoinPath() as path) | Unsound(path):
            raise InvalidError(why_it_repeats(path, warehouse, may_repeat=may_repeat))
    raise InvalidError(
        f"No join is known from {start.name} to {end.name}. "
        "Approve one in the dictionary, or add it to the metric's `joins`."
    )


def steps_in_role(
    name: str, warehouse: TargetWarehouse, start: TableName, chosen: Sequence[JoinStep]
) -> list[JoinStep]:
    """The joins that go by this name, from the nearest tables that have one."""
    level, seen = [start], {start}
    while level:
        steps = {
            (step.start, step.end, step.join.filter): step
            for table in level
            for step in (*warehouse.graph.steps_from(table), *chosen)
            if step.start.table == table and step.is_to_one
        }.values()
        named = [step for step in steps if name.casefold() in map(str.casefold, roles_of(step))]
        if named:
            return [step for step in named if step.join.role.casefold() == name.casefold()] or named
        level = sorted({step.end.table for step in steps} - seen)
        seen.update(level)
    return []


def roles_of(step: JoinStep) -> list[str]:
    """The dictionary's name for a join, then its key's: `billing` and `billing_id`."""
    if not (step.is_forward and step.is_to_one):
        return []
    columns = step.start.columns if len(step.start.columns) == 1 and not step.join.filter else ()
    return list(filter(None, (step.join.role, *(_KEY_SUFFIX.sub("", name) for name in columns), *columns)))


def describe(step: JoinStep, warehouse: TargetWarehouse) -> str:
    """In the form that `joins` takes."""
    catalog = warehouse.catalog
    join = step.join if step.join.filter else replace(step.join, left=step.start, right=step.end)
    left, right = (spell_table(catalog.by_name[side.table], catalog) for side in (join.left, join.right))
    join = replace(join, left=_by_paths(join.left, warehouse), right=_by_paths(join.right, warehouse))
    return warehouse.on_sql(join, left, right)


def describe_route(steps: Route, warehouse: TargetWarehouse) -> str:
    return " then ".join(f"`{describe(step, warehouse)}`" for step in steps)


def doubt_about(step: JoinStep, warehouse: TargetWarehouse) -> str | None:
    if step.join.evidence is Evidence.INFERRED:
        doubt = "is guessed from names and types. Approve it in the dictionary if it is right"
    elif step.is_to_one and step.join.evidence not in STATED and not is_unique(step.end, warehouse.catalog):
        shown = {Evidence.DATA: "was many-to-one in the data", Evidence.SAMPLE: "was many-to-one in a sample"}
        doubt = f"{shown.get(step.join.evidence, 'is taken to be many-to-one')}, though no key says so"
    else:
        return None
    return f"The join {describe(step, warehouse)} {doubt}."


def chosen_steps(conditions: Iterable[str], warehouse: TargetWarehouse, *, reviewed: bool) -> list[JoinStep]:
    """Each join in both directions. Only a reviewed definition may vouch for one that no key shows."""
    steps = []
    for condition in conditions:
        written = _parsed(condition, warehouse)
        alike = list(_on_same_columns(written, warehouse))
        join = next((each for each in alike if _same_filter(each, written, warehouse)), None)
        has_own_filter = reviewed and written.filter
        is_kept = reviewed and not join and _was_approved(written, warehouse)
        if not (join or has_own_filter or is_kept) and (
            whole := next((each for each in alike if each.filter), None)
        ):
            raise InvalidError(
                f"{shortened(condition)} is approved only as "
                f"`{describe(JoinStep(whole, whole.left, whole.right), warehouse)}`."
            )
        if reviewed:
            is_known = join and join.cardinality is not Cardinality.UNKNOWN
            join = replace(join, evidence=Evidence.APPROVED) if join and is_known else written
        if not join:
            raise InvalidError(f"{shortened(condition)} is not a known many-to-one join.")
        steps += [JoinStep(join, join.left, join.right), JoinStep(join, join.right, join.left)]
    return steps


def require_compatible(
    asked: Iterable[JoinStep], settled: Sequence[JoinStep], start: TableName, warehouse: TargetWarehouse
) -> None:
    """Refuse a join to a table that the definition already reaches another way."""
    for step in asked:
        taken = [other for other in settled if other.is_to_one and other.end.table == step.end.table]
        is_settled = any(
            ({step.start, step.end}, step.join.filter) == ({other.start, other.end}, other.join.filter)
            for other in settled
        )
        if step.is_to_one and taken and not is_settled and leads_to(start, step.start.table, warehouse):
            fix = f" To read it both ways, write {roles[0]}.column." if (roles := roles_of(step)) else ""
            raise InvalidError(
                f"It is defined through {describe(taken[0], warehouse)}, which a request cannot replace.{fix}"
            )


def _was_approved(join: Join, warehouse: TargetWarehouse) -> bool:
    wanted = step_id(JoinStep(join, join.left, join.right))
    return any(wanted in key.chosen for pins in warehouse.pinned for key in pins.stored)


def _by_paths(side: JoinSide, warehouse: TargetWarehouse) -> JoinSide:
    """With its fields as a definition names them, whatever the dialect."""
    if not side.reads:
        return side
    paths = ([quote_name(part, warehouse.dialect) for part in name.split(".")] for name in side.columns)
    return replace(side, reads=tuple(".".join((QUALIFIER, *path)) for path in paths))


def leads_to(start: TableName, end: TableName, warehouse: TargetWarehouse) -> bool:
    found = find_path(warehouse.graph, start, end)
    paths = found.paths if isinstance(found, Ambiguous) else [found]
    return any(isinstance(path, JoinPath) and path.effect is RowEffect.MANY_TO_ONE for path in paths)


def _ask_to_choose(paths: Sequence[JoinPath], warehouse: TargetWarehouse) -> str:
    def choice(path: JoinPath) -> str:
        joins = describe_route(path.steps, warehouse)
        if path.effect is RowEffect.UNKNOWN:
            return f"{joins}, once the dictionary approves it as many-to-one"
        return joins if path.effect is RowEffect.MANY_TO_ONE else f"{joins}, which repeats rows"

    start, end = paths[0].steps[0].start.table.name, paths[0].steps[-1].end.table.name
    message = (
        f"There is more than one way from {start} to {end}. "
        f"Name one in `joins`: {'; or '.join(map(choice, paths))}."
    )
    roles = [roles[0] for path in paths if (roles := roles_of(path.steps[-1]))]
    if len(set(roles)) == len(paths):
        message += f" Or write {' or '.join(f'{role}.column' for role in roles)}."
    return message


def why_it_repeats(path: JoinPath, warehouse: TargetWarehouse, *, may_repeat: bool) -> str:
    start, end = path.steps[0].start.table, path.steps[-1].end.table
    step = next(step for step in path.steps if not step.is_to_one)
    if step.join.cardinality is Cardinality.UNKNOWN:
        return (
            f"No key says that {describe(step, warehouse)} is many-to-one, so it could fan out. "
            "If it is, approve it in the dictionary, or add it to the metric's `joins`."
        )
    if may_repeat:
        joins = describe_route(path.steps, warehouse)
        return (
            f"Rows of {start.name} and {end.name} are related only many-to-many, by values that they share. "
            f"If that is what you mean, name the joins in `joins`: {joins}."
        )
    return (
        f"Joining {end.name} would fan out {start.name}: through {describe(step, warehouse)}, "
        f"one row of {step.start.table.name} can meet many of {step.end.table.name}. "
        f"It has no figure by {end.name}. That takes a metric that is defined on {step.end.table.name}: "
        "if there is none, say so, and do not group by something else. "
        "Only a distinct count, a minimum or a maximum can be grouped or filtered this way."
    )


def _parsed(condition: str, warehouse: TargetWarehouse) -> Join:
    """The first equality's left side is the many side."""
    malformed = InvalidError(
        f"{shortened(condition)} must set two tables' columns equal, as in orders.customer_id = customers.id."
    )

    def table_of(column: exp.Expr) -> TableName:
        if not (isinstance(column, exp.Column) and column.table):
            raise malformed
        return _table_and_name(column, warehouse)[0].full_name

    tree = parse_row_value(condition, warehouse.dialect)
    pairs, rest = [], []
    for test in conjuncts(tree):
        if isinstance(test, exp.EQ) and all(isinstance(side, exp.Column) for side in (test.left, test.right)):
            pairs.append((test.left, test.right))
        else:
            rest.append(test)
    if not pairs or tree.find(exp.Query):
        raise malformed
    tables = tuple(map(table_of, pairs[0]))
    pairs = [pair if table_of(pair[0]) == tables[0] else (pair[1], pair[0]) for pair in pairs]
    others = {table_of(column) for column in tree.find_all(exp.Column) if column.table} - set(tables)
    if others or any(tuple(map(table_of, pair)) != tables for pair in pairs):
        raise malformed
    left, right = (_side(columns, warehouse) for columns in zip(*pairs, strict=True))
    if not (left and right) or left == right:
        raise malformed
    join_filter = exp.and_(*rest).sql(warehouse.dialect) if rest else ""
    return Join(left, right, Cardinality.MANY_TO_ONE, Evidence.APPROVED_SQL, join_filter)


def _table_and_name(column: exp.Expr, warehouse: TargetWarehouse) -> tuple[Table, str]:
    """Of `orders.customer_id`, or of `orders.customer.id`."""
    assert isinstance(column, exp.Column)
    names = [part.name for part in column.parts]
    cuts = (n for n in range(len(names) - 1, 0, -1) if tables_called(".".join(names[:n]), warehouse.catalog))
    cut = next(cuts, len(names) - 1)
    return warehouse.table(".".join(names[:cut])), ".".join(names[cut:])


def _side(columns: Iterable[exp.Expr], warehouse: TargetWarehouse) -> JoinSide | None:
    written = [_table_and_name(column, warehouse) for column in columns]
    names = tuple(column_of(table, name).name for table, name in written)
    return fit_side(JoinSide(warehouse.catalog.name, queried_name(written[0][0]), names), warehouse.catalog)


def _on_same_columns(written: Join, warehouse: TargetWarehouse) -> Iterator[Join]:
    wanted = written.left.table, written.right.table, JoinStep(written, written.left, written.right).pairs
    for join in warehouse.graph.joins_of(written.left.table):
        for step in (JoinStep(join, join.left, join.right), JoinStep(join, join.right, join.left)):
            is_alike = (step.start.table, step.end.table, step.pairs) == wanted
            if is_alike and not join.crosses_sources:
                yield join


def _same_filter(known: Join, written: Join, warehouse: TargetWarehouse) -> bool:
    if not (known.filter and written.filter):
        return known.filter == written.filter

    def tests(join: Join) -> set[exp.Expr]:
        sql = warehouse.on_sql(replace(known, filter=join.filter), "one", "other")
        return set(conjuncts(parse_row_value(sql, warehouse.dialect)))

    return tests(known) == tests(written)
