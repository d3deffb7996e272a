from pydantic import Field

from governance.content import Name
from groundbook.api.adapter import Page
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from querying import running, severities
from querying.running import DryRunRequest, RunRequest, RunResult
from querying.schemas import CheckResult
from querying.severities import RuleSeverity


class ErrorRules(Input):
    errors: list[Name] = Field(max_length=100, description="The rules to report as errors. The rest warn.")


class SqlViewSet(WorkspaceViewSet):
    tag = "SQL"

    def check_sql(self, request: ApiRequest, body: DryRunRequest) -> CheckResult:
        """Check a query against the catalog and the approved rules. It is never run."""
        if body.dry_run or body.environment:
            self.end_transaction()
        return running.check_or_plan(request.actor, body)

    def run_sql(self, request: ApiRequest, body: RunRequest) -> RunResult:
        """Check a query, and run it if it has no error. Needs `agent_queries` on the source's connection."""
        self.end_transaction()
        return running.run_sql(request.actor, body)

    def list_sql_rules(self, request: ApiRequest) -> Page[RuleSeverity]:
        """The warnings that an admin can raise to errors."""
        return self.page(severities.rule_severities(request.actor))

    def set_error_rules(self, request: ApiRequest, body: ErrorRules) -> ErrorRules:
        severities.set_error_rules(request.actor, body.errors)
        return ErrorRules(errors=request.actor.workspace.error_rules)
