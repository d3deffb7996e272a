"""Whether each column of a result is an approved metric, is derived from some, or is hand-written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from querying.schemas import ColumnOrigin, Origin
from sql_analysis import Resolution
from sql_analysis.resolution import Binding, Output
from sql_check.analysis.liveness import outputs_behind


class _Trace(NamedTuple):
    origin: Origin
    metrics: frozenset[str] = frozenset()
    has_own_figure: bool = False  # an aggregate of the caller's own goes into it


def provenance_of(found: Resolution, compiled: Mapping[str, Sequence[ColumnOrigin]]) -> list[ColumnOrigin]:
    """Return each result column's origin. `compiled` has those of the compiler's subqueries, by alias."""
    if not compiled:
        return [ColumnOrigin(column=output.name, origin="hand-written") for output in found.outputs]
    tracer = _Tracer(found, compiled)
    origins = []
    for place, output in enumerate(found.outputs):
        trace = _either(tracer.of_output(each) for each in _at(place, found))
        origins.append(ColumnOrigin(column=output.name, origin=trace.origin, metrics=sorted(trace.metrics)))
    return origins


def _at(place: int, found: Resolution) -> Iterator[Output]:
    """Yield the column at this place in each branch of the query's result."""
    for block in found.blocks:
        node: exp.Expr = block.select
        while isinstance(node.parent, exp.Subquery | exp.SetOperation):
            node = node.parent
        if node is found.tree and place < len(block.outputs):
            yield block.outputs[place]


class _Tracer:
    def __init__(self, found: Resolution, compiled: Mapping[str, Sequence[ColumnOrigin]]) -> None:
        self._found, self._compiled = found, compiled
        self._known: dict[int, _Trace] = {}

    def of_output(self, output: Output) -> _Trace:
        if id(output) not in self._known:
            self._known[id(output)] = _Trace("hand-written")  # for a CTE that recurs
            if output.via:
                self._known[id(output)] = self._of_binding(output.via)
            elif output.expression:
                self._known[id(output)] = self._of_expression(output.expression)
        return self._known[id(output)]

    def _of_binding(self, binding: Binding) -> _Trace:
        relation, output = binding
        if (origins := self._compiled.get(relation.name.casefold())) and output in relation.outputs:
            known = origins[relation.outputs.index(output)]
            return _Trace(known.origin, frozenset(known.metrics), known.origin == "hand-written")
        return _either(self.of_output(inner) for _, inner in outputs_behind(binding))

    def _of_expression(self, node: exp.Expr) -> _Trace:
        parts = list(self._parts_of(node))
        metrics = frozenset().union(*(part.metrics for part in parts))
        has_own_figure = any(part.has_own_figure for part in parts) or (
            isinstance(node, exp.AggFunc) and not metrics and not _ranks(node)
        )
        if metrics and not has_own_figure:
            return _Trace("derived", metrics)
        is_group = parts and not has_own_figure and all(part.origin == "group" for part in parts)
        return _Trace("group" if is_group else "hand-written", metrics, has_own_figure)

    def _parts_of(self, node: exp.Expr) -> Iterator[_Trace]:
        if binding := self._found.binding(node):
            yield self._of_binding(binding)
        elif isinstance(node, exp.Select):
            blocks = (block for block in self._found.blocks if block.select is node)
            yield from (self.of_output(output) for block in blocks for output in block.outputs)
        else:
            inner = (child for child in node.iter_expressions() if child.find(exp.Column, exp.AggFunc))
            yield from map(self._of_expression, inner)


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
    return _Trace("hand-written", metrics, bool(metrics) or any(trace.has_own_figure for trace in traces))
