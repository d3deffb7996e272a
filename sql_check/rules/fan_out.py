"""Sums, averages and counts whose rows a join repeats. Silent where no key says that it does."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_analysis import Resolution
from sql_analysis.resolution import Binding, Block, Relation
from sql_check.analysis.expressions import aggregates_in, excerpt, grouping_of, relations_in
from sql_check.analysis.grain import Grain
from sql_check.analysis.keys import Keys
from sql_check.analysis.repeats import Repeat, picks_rows, thins_rows, with_filter
from sql_check.findings import Finding
from sql_check.work_limit import spend


def fan_outs(found: Resolution, keys: Keys) -> Iterator[Finding]:
    """One finding for each cause, on the first aggregate that it inflates, and certainly if there is one."""
    for block in found.blocks:
        grain, findings = Grain(block, found, keys), dict[str, Finding]()
        for aggregate, measured in _totals(block, found):
            if not (cause := _cause(aggregate.key, measured, grain)):
                continue
            repeat = _repeat(measured, grain, per_group=True) if measured else None
            many = repeat.certainly_inflating(aggregate, grain) if repeat else None
            if repeat and many:
                cause = _taken_for_each(repeat.one, many)
            if cause not in findings or (many and not findings[cause].certain):
                message = f"{'Inflated: ' if many else ''}{excerpt(aggregate, found)} {cause}"
                position = found.position(aggregate)
                findings[cause] = Finding("fan-out", message, position, (), "warning", certain=bool(many))
        yield from findings.values()


def _totals(block: Block, found: Resolution) -> Iterator[tuple[exp.AggFunc, tuple[Binding, ...]]]:
    """Yield each sum, average and count with what it measures, but not those that read the same columns."""
    seen = set()
    for aggregate in aggregates_in(block):
        if isinstance(aggregate, exp.Sum | exp.Avg | exp.Count) and not aggregate.find(exp.Distinct):
            read = frozenset(relations_in(with_filter(aggregate), block, found))
            for measured in (_measured(aggregate, term, block, found) for term in _terms(aggregate)):
                if (aggregate.key, measured, read) not in seen:
                    seen.add((aggregate.key, measured, read))
                    yield aggregate, measured


def _terms(aggregate: exp.AggFunc) -> list[exp.Expr]:
    """SUM(a - b) is SUM(a) - SUM(b), and either can be inflated."""
    argument = aggregate.this or exp.Star()
    if not isinstance(aggregate, exp.Sum):
        return [argument]
    additive = (exp.Add, exp.Sub, exp.Paren)
    nodes = argument.walk(bfs=False, prune=lambda node: not isinstance(node, additive))
    return [node for node in nodes if not isinstance(node, additive)]


def _measured(aggregate: exp.AggFunc, term: exp.Expr, block: Block, found: Resolution) -> tuple[Binding, ...]:
    parts = list(_values(term))
    if isinstance(aggregate, exp.Count) and any(part.find(exp.Column) for part in parts):
        parts = [aggregate]  # with its conditions: they say whose rows are counted
    bindings = (found.binding(column) for part in parts for column in part.find_all(exp.Column))
    return tuple(binding for binding in bindings if binding and binding.relation in block.relations)


def _cause(function: str, measured: Sequence[Binding], grain: Grain) -> str | None:
    counts = function == "count"
    if not measured:
        return _multiplied_rows(grain)
    if function != "sum" and _is_same_in_a_group(measured, grain):
        # Counting what is grouped by is a way to count its matches, and an average of one value is safe.
        return _multiplied_rows(grain) if counts else None
    if not counts and (array := _unnested_beside(measured, grain)):
        return f"takes a row once for each element of {array}. Aggregate the array in a subquery instead."
    if not (repeat := _repeat(measured, grain, per_group=True)):
        return None
    one, many = repeat.one.label, repeat.many[0].label
    if counts and repeat.one in grain.fixed_by([], per_group=False):
        return None  # a key picks one row, so counting it can only mean counting its matches
    if counts:
        return (
            f"counts a row of {one} once for each matching row of {many}. "
            f"To count {one}, use COUNT(DISTINCT its key) or EXISTS; to count matches, write COUNT(*)."
        )
    return _taken_for_each(repeat.one, repeat.many[0])


def _taken_for_each(one: Relation, many: Relation) -> str:
    return (
        f"takes a row of {one.label} once for each matching row of {many.label}. "
        f"Aggregate {many.label} in a subquery before joining it, or test it with EXISTS."
    )


def _unnested_beside(measured: Sequence[Binding], grain: Grain) -> str | None:
    """An array that repeats the measured values. A condition on its elements may well pick just one."""
    block, origins = grain.block, [binding.output.origin for binding in measured]
    tested = {each for test in block.conditions() for each in relations_in(test, block, grain.found)}
    for relation in block.relations:
        array = relation.element.origin if relation.element else None
        if (
            array
            and relation not in tested
            and not any(each is None or array.holds(each) for each in origins)
        ):
            return array.column
    return None


def _repeat(measured: Sequence[Binding], grain: Grain, *, per_group: bool) -> Repeat | None:
    """Return what repeats the measured rows, here or in the subquery that they come from."""
    fixed = grain.fixed_by((binding.relation for binding in measured), per_group=per_group)
    if many := _many(fixed, grain):
        return Repeat(measured[0].relation, fixed, many, grain)
    blocks = measured[0].relation.blocks
    if len({binding.relation for binding in measured}) > 1 or len(blocks) != 1 or thins_rows(blocks[0]):
        return None
    if grain.grouping and not _groups_within(measured, grain):
        return None
    inner = [inside for binding in measured for inside in _inputs(binding, blocks[0], grain.found)]
    return _repeat(inner, Grain(blocks[0], grain.found, grain.keys), per_group=False) if inner else None


def _groups_within(measured: Sequence[Binding], grain: Grain) -> bool:
    """Whether no grouping column could be the key of what repeats the rows, further in."""
    tables = {binding.output.origin.table for binding in measured if binding.output.origin}
    origins = (grain.found.origin(node) for node in grain.grouping)
    return not any(
        origin
        and origin.table not in tables
        and (grain.keys.is_unique(origin) or origin in grain.keys.repeating)
        for origin in origins
    )


def _inputs(binding: Binding, inner: Block, found: Resolution) -> list[Binding]:
    if binding.output.via:
        return [binding.output.via]
    columns = binding.output.expression.find_all(exp.Column) if binding.output.expression else ()
    return [
        inside
        for column in columns
        if (inside := found.binding(column)) and inside.relation in inner.relations
    ]


def _many(fixed: set[Relation], grain: Grain) -> list[Relation]:
    """The relations joined to the fixed ones that are known to have several rows for each."""
    many = []
    spend(len(grain.block.links))
    for left, right, _ in grain.block.links:
        for one, other in ((left, right), (right, left)):
            if one.relation in fixed and other.relation not in fixed and _has_many(other, grain):
                many.append(other.relation)
    return list(dict.fromkeys(many))


def _has_many(side: Binding, grain: Grain) -> bool:
    relation, origin = side.relation, side.output.origin
    if relation not in grain.unique or relation in grain.narrowed:
        return False
    if relation.table:
        ends = (end for link in grain.block.links if side in link[:2] for end in (link.left, link.right))
        refers_to_a_key = any(end.output.origin and grain.keys.is_unique(end.output.origin) for end in ends)
        return origin in grain.keys.repeating or (refers_to_a_key and bool(grain.unique[relation]))
    if any(map(picks_rows, relation.blocks)):
        return False
    return origin in grain.keys.repeating or any(map(grouping_of, relation.blocks))


def _multiplied_rows(grain: Grain) -> str | None:
    """A count of rows is right for whichever relation is finest. In a chasm, none is."""
    if len(grain.block.relations) < 3:
        return None
    views = [(r, _many(grain.fixed_by([r], per_group=True), grain)) for r in grain.block.relations]
    chasm = next(((one, many) for one, many in views if len(many) > 1), None)
    if not chasm or not all(many for _, many in views):
        return None
    one, (first, second, *_) = chasm[0].label, (relation.label for relation in chasm[1])
    return (
        f"counts every pairing of {first} with {second}: each has many rows for a row of {one}. "
        "Aggregate them apart and then join, or use COUNT(DISTINCT a key)."
    )


def _is_same_in_a_group(measured: Sequence[Binding], grain: Grain) -> bool:
    if not grain.grouping:
        return False
    if set(measured) <= {grain.found.binding(node) for node in grain.grouping}:
        return True
    return {binding.relation for binding in measured} <= grain.fixed_by([], per_group=True)


def _values(node: exp.Expr) -> Iterator[exp.Expr]:
    """What is added up, leaving out the conditions that choose it."""
    if isinstance(node, exp.Case):
        branches = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        branches = [node.args.get("true"), node.args.get("false")]
    elif isinstance(node, exp.Paren | exp.Cast):
        branches = [node.this]
    else:
        branches = []
        if not isinstance(node, exp.Predicate):
            yield node
    for branch in filter(None, branches):
        yield from _values(branch)
