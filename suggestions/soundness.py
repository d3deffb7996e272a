"""Whether a draft could be approved as it stands, and means what its queries meant."""

from collections.abc import Mapping, Sequence

from governance.access import Actor
from governance.content import Content
from governance.entries.inspection import ContentInspector
from governance.entries.kinds import Problem, kind_named
from governance.entries.lookup import Lookup
from knowledge.compiler import MetricRequest
from knowledge.compiling import compile_in, count_by
from knowledge.content import Metric
from knowledge.row_expressions import RowExpression
from querying.examining import Scrutiny, examine
from querying.schemas import CheckRequest
from schema_recall.catalogs.source_data import SourceData
from sql_analysis import resolve
from suggestions.drafting.drafts import SuggestedEntry
from suggestions.reading.names import name_stems


class DraftChecker:
    """Checks one source's drafts. `approved` has its served metrics, by the stems of each of their names."""

    def __init__(
        self, actor: Actor, data: SourceData, drafts: Sequence[SuggestedEntry], approved: Mapping[str, Metric]
    ) -> None:
        self._actor, self._data = actor, data
        self._metric_keys = {name: metric.key for name, metric in approved.items()}
        self._disputed = {name_stems(each.content.title) for each in drafts if each.evidence.alternatives}

    def warnings_on(self, draft: SuggestedEntry) -> list[str] | None:
        """None if it must not be suggested. An alternative that must not is taken out of its evidence."""
        problems = self._problems(draft, draft.content)
        if any(problem.severity == "error" for problem in problems):
            return None
        warnings = [problem.message for problem in problems]
        for other in draft.evidence.alternatives[1:]:
            found = self._problems(draft, Metric.model_validate(other.entry))
            if error := next((problem for problem in found if problem.severity == "error"), None):
                draft.evidence.alternatives.remove(other)
                warnings.append(
                    f"A way that {other.queries:,} queries take cannot be a metric. {error.message}"
                )
        return warnings

    def _problems(self, draft: SuggestedEntry, content: Content) -> list[Problem]:
        inspector = ContentInspector(self._actor, [content])
        inspection = inspector.inspect(content.key)
        problems = list(inspection.problems)
        if sql := kind_named(content.kind).approved_sql(content):
            problems += self._problems_of_query(sql, draft.measures)
        compiled = "" if inspection.errors else compiled_sql(content, inspector.lookup)
        if compiled and not draft.joins.issuperset(resolve(compiled, self._data.catalog).joins):
            problems.append(Problem("joins", "It would join its tables in another way than they do."))
        return problems

    def _problems_of_query(self, sql: str, measures: frozenset[str]) -> list[Problem]:
        """A query that calls something revenue must compute it as the approved metric does."""
        if any(name in self._disputed and name not in self._metric_keys for name in measures):
            return [Problem("sql", "People disagree on how to compute what it shows.")]
        keys = sorted({self._metric_keys[name] for name in measures if name in self._metric_keys})
        request = CheckRequest(source=self._data.catalog.name, sql=sql, metrics=keys[:20])
        return [
            Problem("sql", each.message)
            for each in examine(self._actor, self._data.version, request, Scrutiny()).findings
        ]


def compiled_sql(content: Content, lookup: Lookup) -> str:
    """Return the plainest query of a metric, dimension or segment. Other kinds have none."""
    if isinstance(content, Metric):
        request = MetricRequest(metrics=[content.key])
        return compile_in(lookup, request, {content.key: content}, guard=False)[1].sql
    return count_by(lookup, content, guard=False)[1].sql if isinstance(content, RowExpression) else ""
