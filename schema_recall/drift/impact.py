"""What a migration would do to the entries, asked before it runs."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone

from governance.access import Actor, seeing_all
from governance.models import Source
from governance.queries import source_named, unended
from schema_recall.actions.snapshots import with_tables_kept
from schema_recall.drift.affected_entries import ChangeImpact, built_on, find_drift
from schema_recall.queries.catalogs import standing_catalog
from sql_analysis.catalog import Catalog
from sql_analysis.ddl import migrate, read_ddl
from sql_analysis.normalization import normalize_catalog


@dataclass(frozen=True)
class AffectedEntry:
    key: str
    kind: str
    owner: str | None
    causes: list[str]


@dataclass(frozen=True)
class Impact:
    changes: list[str]
    broken: list[AffectedEntry]
    flagged: list[AffectedEntry]
    broken_hidden: int  # entries that would break, and that the asker may not see
    skipped: list[str]

    @property
    def ok(self) -> bool:
        return not self.broken and not self.broken_hidden


def impact_of_catalog(actor: Actor, name: str, proposed: Catalog) -> Impact:
    source = source_named(actor, name)
    return _impact(actor, source, standing_catalog(source), normalize_catalog(proposed), [])


def impact_of_ddl(actor: Actor, name: str, ddl: str, *, whole: bool = False) -> Impact:
    """The DDL is a migration of the current catalog or, with `whole`, all of the schema after one."""
    source = source_named(actor, name)
    current = standing_catalog(source)
    reading = read_ddl(ddl, source.dialect, name) if whole else migrate(current, ddl)
    proposed = with_tables_kept(reading.catalog, current, reading.unread) if whole else reading.catalog
    return _impact(actor, source, current, proposed, [str(each) for each in reading.skipped])


def _impact(actor: Actor, source: Source, old: Catalog, new: Catalog, skipped: list[str]) -> Impact:
    with seeing_all(actor):
        drift = find_drift(actor, source, old, new)
        causes = _causes(drift.hits, "withheld")
        broken = {use.entry_id: causes.get(use.entry_id, []) for use in (*drift.gone, *drift.retyped)}
        broken |= {id_: [f"it is built on {key}"] for id_, key in built_on(actor, broken).items()}
    flagged = {id_: why for id_, why in _causes(drift.hits, "flagged").items() if id_ not in broken}
    visible = _affected(actor, broken)
    changes = [hit.change.summary for hit in drift.hits]
    return Impact(changes, visible, _affected(actor, flagged), len(broken) - len(visible), skipped)


def _causes(hits: list[ChangeImpact], effect: str) -> dict[UUID, list[str]]:
    causes = defaultdict(list)
    for hit in hits:
        for entry_id in getattr(hit, effect):
            causes[entry_id].append(hit.change.summary)
    return causes


def _affected(actor: Actor, causes: dict[UUID, list[str]]) -> list[AffectedEntry]:
    entries = {each.entry for each in unended(actor, timezone.now()).filter(entry__in=causes)}
    ordered = sorted(entries, key=lambda entry: entry.key)
    return [AffectedEntry(entry.key, entry.kind, entry.owner_name, causes[entry.id]) for entry in ordered]
