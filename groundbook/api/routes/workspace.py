from pydantic import BaseModel, Field

from governance import actions
from governance.actions import CalendarImpact, WorkspaceSettings
from governance.content import Name, Prose
from governance.entries.kinds import all_kinds
from governance.job_queue import pending_jobs
from governance.queries.entries import stranded
from governance.review.authority import policy_shortfalls
from governance.review.roster import Roster
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from retrieval.following import is_catching_up


class StatusOut(BaseModel):
    workspace: str
    pending_jobs: int = Field(description="Unfinished indexing, sync, drift and mining work.")


class Policy(Input):
    reserved_for: Name | None = Field(None, description="The only team that may approve this kind.")
    approvals: int = Field(1, ge=1, le=2)
    review_days: int | None = Field(None, ge=1, le=3650)


class SavedPolicy(Policy):
    shortfalls: list[str] = Field(description="Where today's members cannot meet it, and what happens then.")


class Access(Input):
    teams: list[Name] = Field(max_length=1000, description="With none, every member sees the source.")


class SavedAccess(Access):
    stranded: list[str] = Field(description="Keys of entries whose owners cannot see them. Transfer those.")


class WebhookIn(Input):
    url: Prose


class WebhookOut(BaseModel):
    secret: str = Field(description="Signs each message. It is given only now.")


class SettingsViewSet(WorkspaceViewSet):
    tag = "Workspace"

    def read_status(self, request: ApiRequest) -> StatusOut:
        pending = pending_jobs(request.actor).count() or int(is_catching_up(request.actor))
        return StatusOut(workspace=request.actor.workspace.name, pending_jobs=pending)

    def read_settings(self, request: ApiRequest) -> WorkspaceSettings:
        return WorkspaceSettings.model_validate(request.actor.workspace)

    def change_settings(self, request: ApiRequest, body: WorkspaceSettings) -> WorkspaceSettings:
        return WorkspaceSettings.model_validate(actions.configure_workspace(request.actor, body))

    def preview_settings(self, request: ApiRequest, body: WorkspaceSettings) -> CalendarImpact:
        """Which approved metrics these settings would change. Nothing is saved."""
        return actions.calendar_impact(request.actor, body)

    def list_policies(self, request: ApiRequest) -> dict[str, Policy]:
        """How each kind of entry is reviewed."""
        roster = Roster(request.actor.workspace)
        policies = [roster.policy(kind.name) for kind in all_kinds()]
        return {
            each.kind: Policy(
                reserved_for=each.reserved_for.name if each.reserved_for else None,
                approvals=each.approvals,
                review_days=each.review_days,
            )
            for each in policies
        }

    def save_policy(self, request: ApiRequest, kind: str, body: Policy) -> SavedPolicy:
        actions.set_kind_policy(request.actor, kind, **body.model_dump())
        return SavedPolicy(**dict(body), shortfalls=policy_shortfalls(Roster(request.actor.workspace), kind))

    def restrict_source(self, request: ApiRequest, name: str, body: Access) -> SavedAccess:
        """Hide the source, and every entry about it, from all but these teams and admins."""
        source = actions.restrict_source(request.actor, name, body.teams)
        keys = [each.entry.key for each in stranded(request.actor, source)]
        return SavedAccess(teams=body.teams, stranded=keys)

    def set_webhook(self, request: ApiRequest, body: WebhookIn) -> WebhookOut:
        """Post digests and review requests to a Slack-compatible URL."""
        return WebhookOut(secret=actions.set_webhook(request.actor, body.url))

    def remove_webhook(self, request: ApiRequest) -> None:
        actions.remove_webhook(request.actor)
