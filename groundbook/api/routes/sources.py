from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from governance.content import Name
from governance.queries import source_named
from groundbook.api.adapter import Accepted, Page
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from schema_recall import actions, queries
from schema_recall.actions import CatalogResult, SyncOptions
from schema_recall.actions.lineage import restore_table
from schema_recall.catalogs.json_format import CatalogInput
from schema_recall.drift.history import ChangeReport, LineageReport, report_changes, report_lineage
from schema_recall.drift.impact import AffectedEntry, impact_of_catalog, impact_of_ddl
from schema_recall.profiles.facts import TableProfile
from schema_recall.queries.connections import team_credentials
from schema_recall.queries.restrictions import visible_source_named
from schema_recall.queries.values import StoredValue, ValueSearch, find_values
from schema_recall.usage.counts import Footprint
from sql_analysis.catalog import Table, TableName


class ConnectionIn(SyncOptions):
    url: SecretStr | None = Field(None, description="A SQLAlchemy URL. Left out, the stored one stays.")


class CredentialsIn(Input):
    url: SecretStr = Field(description="The connection's URL, with the team's own account.")


class CredentialsOut(BaseModel):
    team: str
    url: str = Field(description="Without its secrets.")


class DdlIn(Input):
    dialect: Name
    ddl: str = Field(description="The whole schema, such as the output of pg_dump --schema-only.")


class ImpactIn(Input):
    ddl: str | None = Field(None, description="A migration of the current catalog.")
    whole: bool = Field(False, description="The DDL is the whole schema as it would be, not a migration.")
    catalog: CatalogInput | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.ddl is None) == (self.catalog is None):
            raise ValueError("give either ddl or catalog")
        return self


class Confirmation(Input):
    tables: int = Field(description="How many vanished tables you were shown.")


class TableToRestore(Input):
    table: str = Field(max_length=1000)


class RestoredOut(BaseModel):
    covered_by: list[str] = Field(
        description="Keys of its successor's marks and rules, which now cover both."
    )


class SyncOut(SyncOptions):
    sync_minutes: int = Field(description="Between syncs; 0 for only when asked.")
    url: str | None = Field(description="Without its secrets, and only for admins.")
    syncing: bool
    stage: str
    synced_at: datetime | None
    error: str
    warnings: list[str]
    vanished: list[str] = Field(description="Tables that are kept until an admin confirms their loss.")


class SourceOut(BaseModel):
    name: str
    dialect: str
    origin: str = Field(description="Where its catalog comes from: connection, ddl, catalog or an import.")
    teams: list[str]
    snapshot: int | None
    tables: int
    changed_at: datetime | None
    connection: SyncOut | None


class ViewOut(BaseModel):
    name: str
    reads: list[str]
    joins: list[str]


class CatalogOut(BaseModel):
    name: str
    snapshot: int
    tables: int
    changed: bool
    changes: int = Field(description="Differences from the snapshot before.")
    skipped: list[str]


class ImpactOut(BaseModel):
    ok: bool = Field(description="No entry would break.")
    changes: list[str]
    broken: list[AffectedEntry]
    broken_hidden: int = Field(description="Further entries that would break, which you may not see.")
    flagged: list[AffectedEntry]
    skipped: list[str]


class SourceViewSet(WorkspaceViewSet):
    tag = "Sources"

    def list_sources(self, request: ApiRequest) -> Page[SourceOut]:
        return [_source(request, source) for source in self.page(queries.sources(request.actor))]

    def read_source(self, request: ApiRequest, name: str) -> SourceOut:
        return _source(request, queries.source_overview(request.actor, name))

    def remove_source(self, request: ApiRequest, name: str) -> None:
        """Only while no entry or proposal is about it."""
        actions.remove_source(request.actor, name)

    def put_catalog(self, request: ApiRequest, name: str, body: Annotated[bytes, CatalogInput]) -> CatalogOut:
        """Creates the source if it is new, and a snapshot if the structure differs."""
        return _catalog(actions.put_catalog_json(request.actor, name, body))

    def put_ddl(self, request: ApiRequest, name: str, body: DdlIn) -> CatalogOut:
        return _catalog(actions.put_ddl(request.actor, name, body.dialect, body.ddl))

    def list_tables(self, request: ApiRequest, name: str) -> Page[Table]:
        return self.page(visible_source_named(request.actor, name).catalog.tables)

    def list_views(self, request: ApiRequest, name: str) -> Page[ViewOut]:
        """The tables that each view reads, and how it joins them."""
        return [_view(*view) for view in self.page(queries.views_of(source_named(request.actor, name)))]

    def list_profiles(self, request: ApiRequest, name: str) -> Page[TableProfile]:
        """What the last profile found in each table. Empty unless the connection has `profile`."""
        return self.page(visible_source_named(request.actor, name).profile.tables)

    def find_values(self, request: ApiRequest, name: str, query: ValueSearch) -> Page[StoredValue]:
        """Stored values, best first, forgiving case, accents and typos."""
        return self.page(find_values(request.actor, name, query.query))

    def connect_source(self, request: ApiRequest, name: str, body: ConnectionIn) -> Accepted[SourceOut]:
        """Creates the source if it is new, and starts a sync."""
        url = body.url.get_secret_value() if body.url is not None else None
        actions.connect_source(request.actor, name, url, SyncOptions(**body.model_dump(exclude={"url"})))
        return self.read_source(request, name)

    def disconnect_source(self, request: ApiRequest, name: str) -> None:
        actions.disconnect_source(request.actor, name)

    def list_team_credentials(self, request: ApiRequest, name: str) -> Page[CredentialsOut]:
        accounts = team_credentials(request.actor, source_named(request.actor, name))
        return [CredentialsOut(team=each.team.name, url=each.shown_url) for each in self.page(accounts)]

    def set_team_credentials(
        self, request: ApiRequest, name: str, team: str, body: CredentialsIn
    ) -> CredentialsOut:
        """Run this team's queries under its own account. Members of no such team can then run none."""
        saved = actions.set_team_credentials(request.actor, name, team, body.url.get_secret_value())
        return CredentialsOut(team=saved.team.name, url=saved.shown_url)

    def remove_team_credentials(self, request: ApiRequest, name: str, team: str) -> None:
        actions.remove_team_credentials(request.actor, name, team)

    def sync_source(self, request: ApiRequest, name: str) -> Accepted[SourceOut]:
        actions.request_sync(request.actor, name)
        return self.read_source(request, name)

    def confirm_loss(self, request: ApiRequest, name: str, body: Confirmation) -> CatalogOut:
        """Agree that the vanished tables were dropped. Entries that use them are then withheld."""
        return _catalog(actions.confirm_loss(request.actor, name, body.tables))

    def read_lineage(self, request: ApiRequest, name: str) -> LineageReport:
        """The tables that a project has left behind, and how far sensitive marks were followed."""
        return report_lineage(request.actor, source_named(request.actor, name))

    def restore_table(self, request: ApiRequest, name: str, body: TableToRestore) -> RestoredOut:
        """Serve a table again that was marked as left behind. For admins."""
        return RestoredOut(covered_by=restore_table(request.actor, name, body.table))

    def list_changes(self, request: ApiRequest, name: str) -> Page[ChangeReport]:
        """Newest first, each with the entries that it hit."""
        changes = self.page(queries.changes_of(source_named(request.actor, name)))
        return report_changes(request.actor, changes)

    def foresee_impact(self, request: ApiRequest, name: str, body: ImpactIn) -> ImpactOut:
        """The entries that a migration would break. It changes nothing, so a read-only token will do."""
        if body.catalog:
            impact = impact_of_catalog(request.actor, name, body.catalog.to_catalog(name))
        else:
            impact = impact_of_ddl(request.actor, name, body.ddl or "", whole=body.whole)
        return ImpactOut(ok=impact.ok, **asdict(impact))


def _catalog(result: CatalogResult) -> CatalogOut:
    return CatalogOut(
        name=result.source.name,
        snapshot=result.snapshot,
        tables=result.tables,
        changed=result.changed,
        changes=result.changes,
        skipped=list(result.skipped),
    )


def _view(name: TableName, read: Footprint) -> ViewOut:
    joins = [
        f"{join.left}({', '.join(join.left_columns)}) = {join.right}({', '.join(join.right_columns)})"
        for join in read.joins
    ]
    return ViewOut(name=str(name), reads=[str(table) for table in read.tables], joins=joins)


def _source(request: ApiRequest, source: Any) -> SourceOut:
    sync = None
    if connection := getattr(source, "connection", None):
        copied = (*SyncOptions.model_fields, "stage", "synced_at", "warnings")
        sync = SyncOut(
            **{name: getattr(connection, name) for name in copied},
            url=connection.shown_url if request.actor.is_admin else None,
            error=connection.error_for(request.actor),
            syncing=source.syncing,
            vanished=[str(table) for table in connection.vanished_tables],
        )
    return SourceOut(
        name=source.name,
        dialect=source.dialect,
        origin=queries.catalog_origin(source),
        teams=sorted(team.name for team in source.teams.all()),
        snapshot=source.snapshot_number,
        tables=source.table_count or 0,
        changed_at=source.changed_at,
        connection=sync,
    )
