from uuid import UUID

from governance.content import Key
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from querying.impact import RuleImpact, impact_of
from querying.join_trial import JoinTrial, try_join
from querying.metrics import MetricAnswer, MetricRunRequest, query_metrics
from querying.preview import Comparison, PreviewRequest, preview_metric
from querying.rule_preview import compare_metric
from querying.value_counts import ValueComparison, ValueCountRequest, count_values


class MetricViewSet(WorkspaceViewSet):
    tag = "Metrics"

    def query_metrics(self, request: ApiRequest, body: MetricRunRequest) -> MetricAnswer:
        """SQL for approved metrics, in their source's dialect. With `run`, its rows too."""
        if body.run or body.environment:
            self.end_transaction()
        return query_metrics(request.actor, body)

    def show_the_number(self, request: ApiRequest, body: PreviewRequest) -> Comparison:
        """Run a draft and the live definition against the warehouse. For people only; nothing is stored."""
        self.end_transaction()
        return preview_metric(request.actor, body)

    def count_values(self, request: ApiRequest, body: ValueCountRequest) -> ValueComparison:
        """The rows for each value of a drafted dimension or segment, and of the live one. For people only."""
        self.end_transaction()
        return count_values(request.actor, body)

    def show_impact(self, request: ApiRequest, proposal_id: UUID) -> RuleImpact:
        """The tables and metrics that a proposed rule or row policy reaches."""
        return impact_of(request.actor, proposal_id)

    def compare_metric(self, request: ApiRequest, proposal_id: UUID, key: Key) -> Comparison:
        """Run a metric under today's rules, and under a proposed one. For people only; nothing is stored."""
        self.end_transaction()
        return compare_metric(request.actor, proposal_id, key)

    def try_join(self, request: ApiRequest, proposal_id: UUID) -> JoinTrial:
        """Test on the data whether a proposed join matches at most one row. For people only."""
        self.end_transaction()
        return try_join(request.actor, proposal_id)
