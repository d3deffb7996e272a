"""Whether each column of a result is an approved metric, is derived from some, or is hand-written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from querying.schemas import ColumnOrigin, Origin
from sql_analysis import Resolution
from sql_analysis.resolution import Binding, Output


class _Trace(NamedTuple):
    origin: Origin
    metrics: frozenset[str] = frozenset()
    has_own_figure: bool = False  # an aggregate of the caller's own goes into it
    has_stored_value: bool = False  # a table's own column does, other than by choosing or sorting rows


def provenance_of(found: Resolution, compiled: Mapping[str, Sequence[ColumnOrigin]]) -> list[ColumnOrigin]:
    """Return each result column's origin. `compiled` has those of the compiler's subqueries, by alias."""
    if not (compiled and found.tree):
        return [ColumnOrigin(column=output.name, origin="hand-written") for output in found.outputs]
    tracer = _Tracer(found, compiled)
    origins = []
    for place, output in enumerate(found.outputs):
        trace = tracer.of_place(found.tree, place)
        origins.append(ColumnOrigin(column=output.name, origin=trace.origin, metrics=sorted(trace.metrics)))
    return origins


class _Tracer:
    def __init__(self, found: Resolution, compiled: Mapping[str, Sequence[ColumnOrigin]]) -> None:
        self._found, self._compiled = found, compiled
        self._known: dict[int, _Trace] = {}
        self._outputs = {id(block.select): block.outputs for block in found.blocks}

    def of_place(self, query: exp.Expr, place: int) -> _Trace:
        """Return the origin of the column at this place, in all branches of the query."""
        branches = (self._outputs.get(id(each), ()) for each in _branches(query))
        return _either(
            self._of_output(outputs[place]) if place < len(outputs) else _Trace("hand-written")
            for outputs in branches
        )

    def _of_output(self, output: Output) -> _Trace:
        if id(output) not in self._known:
            self._known[id(output)] = _Trace("hand-written")  # for a CTE that recurs
            if output.via:
                self._known[id(output)] = self._of_binding(output.via)
            elif output.expression:
                self._known[id(output)] = self._of_expression(output.expression)
        return self._known[id(output)]

    def _of_binding(self, binding: Binding) -> _Trace:
        """After a RIGHT or FULL join with USING, a column also has the values of the other side's."""
        links = (link for block in self._found.blocks for link in block.links if link.left == binding)
        others = [
            link.right
            for link in links
            if (join := link.right.relation.join)
            and join.side in ("RIGHT", "FULL")
            and not join.args.get("on")
        ]
        return _either(map(self._of_column, (binding, *others)))

    def _of_column(self, binding: Binding) -> _Trace:
        relation, output = binding
        if (origins := self._compiled.get(relation.name.casefold())) and output in relation.outputs:
            known = origins[relation.outputs.index(output)]
            return _Trace(known.origin, frozenset(known.metrics), known.origin == "hand-written")
        if not (relation.blocks and output in relation.outputs):
            return _Trace("hand-written", has_stored_value=True)
        query: exp.Expr = relation.blocks[0].select
        while isinstance(query.parent, exp.Subquery | exp.SetOperation):
            query = query.parent
        return self.of_place(query, relation.outputs.index(output))

    def _of_expression(self, node: exp.Expr) -> _Trace:
        parts = list(self._parts_of(node))
        metrics = frozenset().union(*(part.metrics for part in parts))
        has_own_figure = any(part.has_own_figure for part in parts) or (
            isinstance(node, exp.AggFunc) and not metrics and not _ranks(node)
        )
        has_stored_value = any(part.has_stored_value for part in parts) and not _only_chooses(node)
        has_own_figure |= bool(metrics) and has_stored_value
        if metrics and not has_own_figure:
            return _Trace("derived", metrics)
        is_group = parts and not has_own_figure and all(part.origin == "group" for part in parts)
        return _Trace("group" if is_group else "hand-written", metrics, has_own_figure, has_stored_value)

    def _parts_of(self, node: exp.Expr) -> Iterator[_Trace]:
        if binding := self._found.binding(node):
            yield self._of_binding(binding)
        elif isinstance(node, exp.Select):
            blocks = (block for block in self._found.blocks if block.select is node)
            yield from (self._of_output(output) for block in blocks for output in block.outputs)
        else:
            inner = (child for child in node.iter_expressions() if child.find(exp.Column, exp.AggFunc))
            yield from map(self._of_expression, inner)


def _branches(query: exp.Expr) -> Iterator[exp.Expr]:
    nodes = query.walk(prune=lambda node: not isinstance(node, exp.Subquery | exp.SetOperation))
    return (
        node
        for node in nodes
        if (node is query or node.arg_key in ("this", "expression"))
        and not isinstance(node, exp.Subquery | exp.SetOperation)
    )


def _only_chooses(node: exp.Expr) -> bool:
    """Tell whether it is a CASE's test, or a window's partition or order."""
    if isinstance(node.parent, exp.Window):
        return node.arg_key != "this"
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


def _ranks(call: exp.AggFunc) -> bool:
    """Tell whether it is a window function that has no value of its own, as RANK has none."""
    return (
        isinstance(call.parent, exp.Window) and not isinstance(call, exp.Count) and not call.find(exp.Column)
    )


def _either(branches: Iterable[_Trace]) -> _Trace:
    """Return the origin of a column that a UNION fills from these. Only one metric is approved."""
    traces = set(branches)
    if len(traces) <= 1:
        return traces.pop() if traces else _Trace("hand-written")
    metrics = frozenset().union(*(trace.metrics for trace in traces))
    if all(trace.origin in ("approved", "derived") for trace in traces):
        return _Trace("derived", metrics)
    has_own_figure = bool(metrics) or any(trace.has_own_figure for trace in traces)
    return _Trace("hand-written", metrics, has_own_figure, any(trace.has_stored_value for trace in traces))
