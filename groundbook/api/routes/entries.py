from django.utils import timezone
from pydantic import BaseModel, Field

from governance import actions, queries
from governance.content import Key, Moment, Name, Prose
from governance.queries import EntryState
from groundbook.api.adapter import Created, Page
from groundbook.api.knowledge_schemas import EntryOut, Input, ProposalOut, Version, VersionOut
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from interchange import following
from interchange.origins import EntryOrigin, origins_of


class EntryFilter(BaseModel):
    kind: str = ""
    owner: str = ""
    source: str = ""
    state: EntryState | None = None
    search: str = Field("", max_length=200)


class Renewal(Input):
    keys: list[Key] = Field(min_length=1, max_length=1000)
    expires_at: Moment | None = Field(None, description="By default, no earlier than the next review.")


class Retirement(Input):
    reason: Prose = ""


class Transfer(Input):
    owner: Name


class Reversion(Input):
    version: Version
    reason: Prose = ""


class Detachment(Input):
    origin: Name = Field("", description="Needed if the entry has several.")


class FileRestoration(Detachment):
    approve: bool = Field(False, description="Serve it at once, cited as imported. For admins.")


class ServedEntryOut(EntryOut):
    origins: list[EntryOrigin] = Field(description="The imported files that hold it now.")


class EntryViewSet(WorkspaceViewSet):
    tag = "Entries"

    def list_entries(self, request: ApiRequest, query: EntryFilter) -> Page[EntryOut]:
        """Approved entries. An agent gets only those that are served."""
        filters = query.model_dump(exclude_none=True)
        return [EntryOut.of(each) for each in self.page(queries.entries(request.actor, **filters))]

    def read_entry(self, request: ApiRequest, key: str, as_of: Moment | None = None) -> ServedEntryOut:
        """The served version. An expired or broken entry is a 404 that says so."""
        served = queries.live_version(request.actor, key, as_of)
        overdue = served.is_overdue(as_of or timezone.now())
        state = EntryState.OVERDUE if overdue else EntryState.LIVE
        return ServedEntryOut.of(served, state, origins=origins_of(request.actor, served.content))

    def erase_entry(self, request: ApiRequest, key: str) -> None:
        """Erase every version's text, for good. To stop serving an entry and keep its history, retire it."""
        actions.erase(request.actor, key)

    def list_versions(self, request: ApiRequest, key: str) -> Page[VersionOut]:
        return [VersionOut.of(each) for each in self.page(queries.history(request.actor, key))]

    def revert(self, request: ApiRequest, key: str, body: Reversion) -> Created[ProposalOut]:
        """Propose an earlier version's text again."""
        return ProposalOut.of(actions.revert(request.actor, key, body.version, reason=body.reason))

    def restore_entry(
        self,
        request: ApiRequest,
        key: str,
        body: FileRestoration = FileRestoration(),  # noqa: B008
    ) -> Created[ProposalOut]:
        """Propose the version in the file that the entry was imported from."""
        return ProposalOut.of(following.restore(request.actor, key, origin=body.origin, approve=body.approve))

    def detach_entry(self, request: ApiRequest, key: str, body: Detachment = Detachment()) -> None:  # noqa: B008
        """Stop following the file that the entry was imported from. Later imports leave it out."""
        following.detach(request.actor, key, origin=body.origin)

    def retire(self, request: ApiRequest, key: str, body: Retirement = Retirement()) -> None:  # noqa: B008
        actions.retire(request.actor, key, reason=body.reason)

    def transfer(self, request: ApiRequest, key: str, body: Transfer) -> EntryOut:
        actions.transfer(request.actor, key, body.owner)
        return EntryOut.of(queries.find_entry(request.actor, key))

    def renew(self, request: ApiRequest, body: Renewal) -> list[EntryOut]:
        """Confirm that these entries still hold, all or none."""
        actions.renew(request.actor, body.keys, expires_at=body.expires_at)
        return [EntryOut.of(each) for each in queries.entries(request.actor).filter(entry__key__in=body.keys)]
