"""One sync of a connected source. No transaction is open while the warehouse is being waited for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from common.errors import GroundbookError
from governance import audit
from governance.access import acting, lock_knowledge
from governance.job_queue import JobRun
from governance.models import Source
from schema_recall.actions.logs import record_history
from schema_recall.actions.profiling import store_profile, stored_profile
from schema_recall.actions.snapshots import announce_change, lock_state, store_snapshot, with_tables_kept
from schema_recall.catalogs import encoding
from schema_recall.catalogs.changes import suspect_losses
from schema_recall.catalogs.sampling import sample_values
from schema_recall.drift.missing_tables import warn_of_vanished
from schema_recall.drift.replacements import without
from schema_recall.environments.syncing import forget_dropped_schemas, schemas_to_scan, without_environments
from schema_recall.models import Connection, SourceDetails, SourceState
from schema_recall.profiles.candidates import unstated_joins
from schema_recall.profiles.facts import SourceProfile
from schema_recall.profiles.reading import profile_source
from schema_recall.queries import address_of, load_source, own_catalog, sensitive_columns, source_version
from schema_recall.queries.catalogs import left_behind
from schema_recall.signals import profiled, protection_widened, suggesting_from
from schema_recall.usage.mining import mine
from sql_analysis.catalog import Catalog, TableName
from warehouses import Address, Scan, SchemaFilter, WarehouseError, read_history, scan

SAMPLE_EVERY = timedelta(days=1)
_STAGES = ("Reading the catalog", "Comparing it", "Sampling values", "Profiling", "Reading the query history")


class _ReconfiguredError(Exception):
    """The connection was changed or removed meanwhile, so what was read is dropped."""


def sync_source(run: JobRun) -> None:
    with acting(run.actor):
        connection = Connection.objects.filter(source=UUID(run.subject)).select_related("source").first()
    if connection is None:
        return
    sync = _Sync(run, connection)
    try:
        sync.perform()
    except _ReconfiguredError:
        return
    except GroundbookError as error:
        sync.note(stage="", error=str(error))
        raise
    except Exception:
        sync.note(stage="", error="The sync failed. The worker's log has the details.")
        raise


@dataclass
class _Sync:
    run: JobRun
    connection: Connection
    warnings: list[str] = field(default_factory=list)

    def perform(self) -> None:
        connection, source = self.connection, self.connection.source
        schemas = SchemaFilter(tuple(connection.schemas), tuple(connection.exclude_schemas))
        self._enter(0)
        with acting(self.run.actor):
            address, scanned = address_of(source), schemas_to_scan(connection, schemas)
        found = scan(address, source.name, scanned, settings.SYNC_TIMEOUT_SECONDS)
        self._enter(1)
        with acting(self.run.actor):
            forget_dropped_schemas(connection, found)
            found = without_environments(connection, found)
        reshaped = self._store(found, schemas)
        stale = not connection.sampled_at or connection.sampled_at < timezone.now() - SAMPLE_EVERY
        if connection.sample_values and (reshaped or stale):
            self._enter(2)
            self._sample(address, found.catalog)
        if connection.profile and (reshaped or stale):
            self._enter(3)
            self._profile(address)
        if connection.read_history:
            self._enter(4)
            self._learn(address, found.catalog)
        self.run.report(len(_STAGES), len(_STAGES))
        self.note(stage="", error="", warnings=self.warnings, synced_at=timezone.now())

    def note(self, **values: Any) -> None:
        with acting(self.run.actor):
            self._row().update(**values)

    def _row(self) -> QuerySet[Connection]:
        return Connection.objects.filter(id=self.connection.id, configured_at=self.connection.configured_at)

    def _enter(self, stage: int) -> None:
        self.run.report(stage, len(_STAGES))
        self.note(stage=_STAGES[stage])

    @contextmanager
    def _writing(self) -> Iterator[SourceState]:
        with acting(self.run.actor):
            lock_knowledge(self.run.actor)
            if not self._row().exists():
                raise _ReconfiguredError
            yield lock_state(self.run.actor, self.connection.source)

    def _store(self, found: Scan, schemas: SchemaFilter) -> bool:
        actor, source = self.run.actor, self.connection.source
        if found.unread:
            self.warnings.append(f"The columns of {_listed(found.unread)} could not be read.")
        if not found.catalog.tables:
            self.warnings.append("No table was found. Check the schema filters and the role's grants.")
        parts = (encoding.encode_structure(found.catalog), encoding.encode_details(found.catalog))
        digest = encoding.digest(repr((found.catalog.dialect, schemas, sorted(found.unread), *parts)))
        with self._writing() as state:
            if state.input_digest == digest:
                return False
            found = without_environments(self.connection, found)  # one may have been added meanwhile
            former = own_catalog(source)
            catalog = with_tables_kept(found.catalog, former, found.unread)
            # Tables that an admin filtered out were given up on purpose.
            expected = replace(former, tables=tuple(t for t in former.tables if schemas.admits(t.full_name)))
            vanished = suspect_losses(expected, catalog)
            if self._row().exclude(vanished=vanished).update(vanished=vanished):
                warn_of_vanished(actor, source, set(vanished))
                audit.record(actor, "source.tables-vanished", source=source, tables=len(vanished))
                if vanished and sensitive_columns(actor, source):  # what resembles them is now suspect
                    protection_widened.send(Source, actor=actor, source=source)
            catalog = with_tables_kept(catalog, former, set(vanished))
            return store_snapshot(actor, source, catalog, "connection", digest).changes > 0

    def _sample(self, address: Address, catalog: Catalog) -> None:
        actor, source = self.run.actor, self.connection.source
        with acting(actor):
            protected = sensitive_columns(actor, source)
            catalog = without(catalog, {each.name for each in left_behind(source)})
        sampled = sample_values(address, catalog, protected, settings.SYNC_TIMEOUT_SECONDS)
        if sampled.missed:
            self.warnings.append(f"The values of {_listed(sampled.missed)} could not be sampled.")
        with self._writing() as state:
            details = SourceDetails.objects.filter(source=source)
            earlier = encoding.SAMPLES.validate_json(details.values_list("sampled", flat=True).get())
            samples = {name: sample for name, sample in earlier if name in sampled.missed} | sampled.tables
            text = encoding.encode_samples(samples, sensitive_columns(actor, source))
            self._row().update(sampled_at=timezone.now())
            if details.exclude(sampled=text).update(sampled=text):
                announce_change(actor, state)

    def _profile(self, address: Address) -> None:
        actor, source = self.run.actor, self.connection.source
        with acting(actor):
            if (version := source_version(actor, source.name)) is None:
                raise _ReconfiguredError
            data, protected, today = (
                load_source(version),
                sensitive_columns(actor, source),
                timezone.localdate(),
            )
        by_use = sorted(data.catalog.tables, key=lambda table: -data.usage.tables.get(table.full_name, 0))
        run = profile_source(
            address,
            replace(data.catalog, tables=tuple(by_use)),
            unstated_joins(data.catalog, data.joins),
            protected,
            seconds=settings.SYNC_TIMEOUT_SECONDS,
            today=today,
            max_cost=self.connection.max_query_cost,
        )
        self.warnings += run.notes[:5]
        if run.missed:
            self.warnings.append(f"{_listed(frozenset(run.missed))} could not be profiled.")
        with self._writing() as state:
            run.fill_in(*stored_profile(state))
            profile = SourceProfile(tuple(run.tables[name] for name in sorted(run.tables)), tuple(run.joins))
            store_profile(actor, state, profile, run.values, sensitive_columns(actor, source))
            profiled.send(Source, actor=actor, source=source)
            self._row().update(sampled_at=timezone.now())

    def _learn(self, address: Address, catalog: Catalog) -> None:
        since = self.connection.history_until
        try:
            history = read_history(address, since, settings.SYNC_TIMEOUT_SECONDS)
        except WarehouseError as error:
            self.warnings.append(f"The query history was not read. {error}")
            return
        actor, source, counted = self.run.actor, self.connection.source, history.queries
        mined, are_new = mine(counted, catalog), since is not None
        with self._writing():
            if not self._row().filter(history_until=since).update(history_until=history.until):
                return  # another sync has counted the same queries meanwhile
            record_history(actor, source, mined, are_new=are_new)
        if self.connection.suggest:
            log = {"catalog": catalog, "counted": counted, "are_new": are_new}
            suggesting_from.send(Source, actor=actor, source=source, **log)


def _listed(tables: frozenset[TableName]) -> str:
    names = ", ".join(map(str, sorted(tables)[:5]))
    return names if len(tables) <= 5 else f"{names} and {len(tables) - 5} more"
