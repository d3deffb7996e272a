"""The figures that a request for metrics is made of, each as a query of its own."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping

from common.errors import InvalidError
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricRequest, TargetWarehouse, build_query
from knowledge.compiling import compile_in, definitions_in
from knowledge.content import Metric
from knowledge.formulas import PLACEHOLDER

_SPELLING = re.compile(r"""[^\W\d]\w*["`]?\.|[\s"`]""")  # qualifiers, spaces and quotes
_DIFFERENCE = "difference.of.figures"
_OF_EACH_FIGURE = {"group_by", "grain", "start", "end", "filters", "segments", "joins", "as_of"}


def figure_queries(
    lookup: Lookup,
    request: MetricRequest,
    known: Mapping[str, Metric] | None = None,
    warehouse: TargetWarehouse | None = None,
    compared: Collection[str] = (),
) -> list[str]:
    """Return the SQL of each metric alone. The terms of a sum are figures too, unlike those of a ratio.

    The query around the request subtracts or divides the `compared` metrics.
    """
    definitions = known or definitions_in(lookup, request.metrics)
    shared = {name: getattr(request, name) for name in _OF_EACH_FIGURE}

    def compiled(metric: Metric) -> str:
        alone = MetricRequest.model_construct(metrics=[metric.key], **shared)
        metrics = {**definitions, metric.key: metric}
        if warehouse:
            return build_query(alone, metrics, warehouse, guard=False).sql
        return compile_in(lookup, alone, metrics, guard=False)[1].sql

    wholes = [definitions[key] for key in request.metrics if key not in compared]
    if terms := {f"{_DIFFERENCE}.{i}": definitions[key] for i, key in enumerate(dict.fromkeys(compared))}:
        # A hand-written aggregate has its SQL for a key, which no formula can name.
        definitions = {**definitions, **{k: term.model_copy(update={"key": k}) for k, term in terms.items()}}
        wholes.append(Metric(key=_DIFFERENCE, title="Difference", formula=_difference(terms)))
    queries = []
    for whole in wholes:
        try:
            queries += [compiled(figure) for figure in _figures(whole, definitions)]
        except InvalidError:  # a term can lack a group that the whole has
            queries.append(compiled(whole))
    return queries


def _figures(metric: Metric, definitions: Mapping[str, Metric]) -> Iterator[Metric]:
    """Yield its terms. In a difference, those that differ only in their filters make one figure."""
    parts = {part.key: part for part in _parts(metric, definitions)}.values()
    subtracts = any("-" in _operators(part) for part in parts if _is_sum(part))
    alike = defaultdict[Hashable, list[Metric]](list)
    for term in (part for part in parts if not _is_sum(part)):
        alike[_aggregate(term) if subtracts else term.key].append(term)
    for terms in alike.values():
        difference = _difference([term.key for term in terms])
        yield metric.model_copy(update={"formula": difference}) if len(terms) > 1 else terms[0]


def _aggregate(metric: Metric) -> Hashable:
    """Return what is equal for two metrics that have the same aggregate of the same table."""
    if not (metric.table and metric.expression):
        return metric.key
    return tuple(_SPELLING.sub("", text).casefold() for text in (metric.table, metric.expression))


def _difference(keys: Collection[str]) -> str:
    return " - ".join(f"{{{key}}}" for key in keys)


def _parts(metric: Metric, definitions: Mapping[str, Metric]) -> Iterator[Metric]:
    yield metric
    for key in metric.builds_on if _is_sum(metric) else ():
        yield from _parts(definitions[key], definitions)


def _is_sum(metric: Metric) -> bool:
    return bool(metric.formula) and not metric.filters and "/" not in _operators(metric)


def _operators(metric: Metric) -> str:
    return PLACEHOLDER.sub("", metric.formula or "")
