"""Drafts the repair of each entry that a rename or a new type broke. A person still has to approve it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from common.errors import InvalidError
from governance.access import Actor, lock_knowledge
from governance.actions import mark_missing, propose, propose_batch, withdraw
from governance.content import RENEWED_DATES, Content
from governance.entries.kinds import SchemaTarget, kind_named
from governance.entries.lookup import Lookup
from governance.job_queue import enqueue
from governance.models import Proposal, Publication, Reference, Source
from governance.queries import unended
from schema_recall.drift.affected_entries import REPAIR_JOB
from schema_recall.drift.renames import Renames
from schema_recall.drift.safeguards import rename_reason, repaired_safeguard
from schema_recall.drift.types import alters_meaning
from schema_recall.models import Repair
from schema_recall.queries import catalog_of
from schema_recall.references.renaming import table_of
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog
from sql_analysis.nested import column_or_key


@transaction.atomic
def draft_repairs(actor: Actor, source_id: UUID | str) -> list[Proposal]:
    """Also withdraws the drafts that are no longer needed. Running it again changes nothing."""
    lock_knowledge(actor)
    source = Source.objects.filter(id=source_id).first()
    if source is None:
        return []
    history = Renames(source)
    lookup = Lookup(actor)
    # Repairing a version that its file has replaced would serve the outdated definition again.
    current = _broken(actor, source).filter(withheld_for="")
    broken = [each for each in current if not _is_being_imported(each, source)]
    wanted = {
        publication.revision_id: repair
        for publication in broken
        if (
            repair := repaired_safeguard(publication, source, lookup)
            or _repaired(publication, source, history, lookup)
        )
    }
    # What a table's rename breaks is approved together, so one repair there may rest on another.
    lost_tables = Reference.objects.filter(source=source, revision__in=wanted, missing=True, column="")
    together = set(lost_tables.values_list("revision", flat=True))
    _drop_unsound(actor, wanted, together)
    drafted = Repair.objects.filter(source=source).exclude(proposal__state=Proposal.State.WITHDRAWN)
    for earlier in drafted.select_related("proposal__head__entry", "proposal__head__source"):
        _settle(actor, earlier.proposal, wanted)
    batched = [wanted.pop(id_) for id_ in sorted(together & wanted.keys())]
    proposals = [propose(actor, content, reason=reason, rebased=True) for content, reason in wanted.values()]
    proposals += _propose_together(actor, source, batched)
    Repair.objects.bulk_create(
        Repair(workspace=actor.workspace, source=source, proposal=p) for p in proposals
    )
    return proposals


def _is_being_imported(publication: Publication, source: Source) -> bool:
    """Tell whether a batch that awaits review, such as a project's import, repairs or retires the entry."""
    place = ("database", "schema", "table", "column")
    names = set(publication.revision.references.filter(source=source, missing=True).values_list(*place))
    waiting = Proposal.objects.filter(
        entry=publication.entry_id, state__in=Proposal.OPEN, batch__isnull=False, repair__isnull=True
    )
    return bool(names) and any(
        each.retires or names.isdisjoint(each.head.references.values_list(*place)) for each in waiting
    )


def _drop_unsound(actor: Actor, wanted: dict[UUID, tuple[Content, str]], together: set[UUID]) -> None:
    """Leave out each repair that could not be approved, and then those that rest on it."""

    def has_errors(content: Content, batch: list[Content]) -> bool:
        return bool(kind_named(content.kind).inspect(content, Lookup(actor, batch=batch)).errors)

    unsound = [
        id_ for id_, (content, _) in wanted.items() if id_ not in together and has_errors(content, [content])
    ]
    while True:
        for id_ in unsound:
            del wanted[id_]
        together &= wanted.keys()
        batch = [wanted[id_][0] for id_ in together]
        if not (unsound := [id_ for id_ in together if has_errors(wanted[id_][0], batch)]):
            return


def _propose_together(actor: Actor, source: Source, repairs: Sequence[tuple[Content, str]]) -> list[Proposal]:
    if not repairs:
        return []
    contents, reasons = [content for content, _ in repairs], {content.key: why for content, why in repairs}
    batch = propose_batch(
        actor, contents, title=f"Repairs for the tables replaced in {source.name}", reasons=reasons
    )
    # A batch leaves out unchanged texts, but one that reads the table through another entry is broken too.
    edited = set(batch.proposals.values_list("entry__key", flat=True))
    others = [
        propose(actor, each, reason=why, rebased=True).id for each, why in repairs if each.key not in edited
    ]
    Proposal.objects.filter(id__in=others).update(batch=batch)
    return list(batch.proposals.all())


def follow_repaired_joins(actor: Actor, published: Sequence[Publication]) -> None:
    """Serve again the metrics that were broken only through these joins, and draft repairs for the rest.

    Such a metric names no renamed column itself, so its approved text stands. The caller holds the lock.
    """
    now = timezone.now()
    joins = [
        each.revision_id
        for each in published
        if each.covers(now) and kind_named(each.entry.kind).is_join(each.revision.content)
    ]
    named = Reference.objects.filter(revision__in=joins, source__isnull=False).select_related("source")
    approved = set(map(_target, named))
    lookup = Lookup(actor)
    for source in Source.objects.filter(workspace=actor.workspace, name__in={t.source for t in approved}):
        history, broken = Renames(source), list(_broken(actor, source))
        for publication in broken:
            _follow(actor, publication, approved, history, lookup)
        if broken:
            enqueue(actor, REPAIR_JOB, source.id)


def _follow(
    actor: Actor, publication: Publication, approved: set[SchemaTarget], history: Renames, lookup: Lookup
) -> None:
    references = list(publication.revision.references.exclude(source=None).select_related("source"))
    moved = {r: _followed(_target(r), history, publication.approved_at) for r in references if r.missing}
    if not (moved and approved.issuperset(moved.values())):
        return
    found = kind_named(publication.entry.kind).inspect(publication.content, lookup)
    # Reading anything else would mean another way to join, which could give another number.
    if found.errors or found.schema_targets != {moved.get(r) or _target(r) for r in references}:
        return
    for reference, new in moved.items():
        Reference.objects.filter(id=reference.id).update(
            database=new.database, schema=new.schema, table=new.table, column=new.column
        )
    mark_missing(actor, gone=[], back=[reference.id for reference in moved])


def _broken(actor: Actor, source: Source) -> QuerySet[Publication]:
    references = Reference.objects.filter(Q(missing=True) | ~Q(changed_type=""), source=source)
    return unended(actor, timezone.now()).filter(revision__in=references.values("revision"))


def _target(reference: Reference) -> SchemaTarget:
    assert reference.source is not None
    place = (reference.database, reference.schema, reference.table, reference.column)
    return SchemaTarget(reference.source.name, *place)


def _settle(actor: Actor, earlier: Proposal, wanted: dict[UUID, tuple[Content, str]]) -> None:
    """Leave alone a draft that is still right, was rejected, or was taken over by a person."""
    taken_over = earlier.is_open and earlier.head.author_id is not None
    if earlier.base_id in wanted and (taken_over or _alike(earlier.head.content, wanted[earlier.base_id][0])):
        del wanted[earlier.base_id]
    elif earlier.is_open and not taken_over:
        withdraw(actor, earlier.id)


def _alike(one: Content, other: Content) -> bool:
    """A renewal changes nothing that a reviewer of the repair has to judge."""
    undated = dict.fromkeys(RENEWED_DATES)
    return one.model_copy(update=undated) == other.model_copy(update=undated)


def _repaired(
    publication: Publication, source: Source, history: Renames, lookup: Lookup
) -> tuple[Content, str] | None:
    references = list(publication.revision.references.filter(source=source).select_related("source"))
    gone = (_target(each) for each in references if each.missing)
    renames = {target: _followed(target, history, publication.approved_at) for target in gone}
    if any(old == new for old, new in renames.items()):
        return None
    kind, content, reasons = kind_named(publication.entry.kind), publication.content, []
    if renames:
        content = kind.rewrite(content, lookup, renames)
        reasons.append(rename_reason(_listed(renames), map(table_of, renames), catalog_of(source)))
    approved = {renames.get(_target(each), _target(each)): each.approved_type for each in references}
    if retyped := _retyped(approved, catalog_of(source)):
        try:
            content = kind.with_former_types(
                content, lookup, {target: approved[target] for target in retyped}
            )
        except InvalidError:  # no edit is sure to keep its meaning
            return None
        changes = "; ".join(f"{target} from {approved[target]} to {now}" for target, now in retyped.items())
        reasons.append(f"The warehouse changed {changes}. Check that this gives the figures that it gave.")
    # Naming no owner keeps whoever owns it by the time of approval.
    content = content.model_copy(update={"owner": None})
    return content, " ".join(reasons)


def _retyped(approved: Mapping[SchemaTarget, str], catalog: Catalog) -> dict[SchemaTarget, str]:
    """Return today's type of each column whose approved type meant something else."""
    tables = {target: catalog.table(table_of(target)) for target in sorted(approved) if approved[target]}
    columns = {target: table and column_or_key(table, target.column) for target, table in tables.items()}
    return {
        target: column.type
        for target, column in columns.items()
        if column and alters_meaning(approved[target], column.type, catalog.dialect)
    }


def _followed(target: SchemaTarget, history: Renames, since: datetime) -> SchemaTarget:
    table, column = history.follow(ColumnName(table_of(target), target.column), since)
    return SchemaTarget(target.source, *table, column)


def _listed(renames: Mapping[SchemaTarget, SchemaTarget]) -> str:
    own = sorted((old, new) for old, new in renames.items() if not old.column or old.column != new.column)
    return "; ".join(f"{old} to {new}" for old, new in own)
