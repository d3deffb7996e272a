"""The figures that a request for metrics is made of, each as a query of its own."""

from collections.abc import Iterator, Mapping

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricRequest, TargetWarehouse, build_query
from knowledge.compiling import compile_in, definitions_in
from knowledge.content import Metric
from knowledge.formulas import PLACEHOLDER

_OF_EACH_FIGURE = {"group_by", "grain", "start", "end", "filters", "segments", "joins", "as_of"}


def figure_queries(
    lookup: Lookup,
    request: MetricRequest,
    known: Mapping[str, Metric] | None = None,
    warehouse: TargetWarehouse | None = None,
) -> list[str]:
    """Return the SQL of each metric alone. The terms of a sum are figures too, unlike those of a ratio."""
    definitions = known or definitions_in(lookup, request.metrics)
    shared = {name: getattr(request, name) for name in _OF_EACH_FIGURE}

    def compiled(key: str) -> str:
        alone = MetricRequest.model_construct(metrics=[key], **shared)
        if warehouse:
            return build_query(alone, definitions, warehouse, guard=False).sql
        return compile_in(lookup, alone, definitions, guard=False)[1].sql

    queries = []
    for key in request.metrics:
        try:
            queries += [compiled(term) for term in dict.fromkeys(_terms(key, definitions))]
        except InvalidError:  # a term can lack a group that the whole has
            queries.append(compiled(key))
    return queries


def _terms(key: str, definitions: Mapping[str, Metric]) -> Iterator[str]:
    metric = definitions[key]
    if not metric.formula or metric.filters or "/" in PLACEHOLDER.sub("", metric.formula):
        yield key
    else:
        yield from (term for part in metric.builds_on for term in _terms(part, definitions))
