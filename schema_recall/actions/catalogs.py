"""Giving a source its catalog without a connection, and laying annotations over one."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, ProtectedError
from django.utils import timezone

from common.errors import ConflictError
from governance import audit
from governance.access import Actor, lock_knowledge, seeing_all
from governance.actions import add_source
from governance.models import Role, Source
from governance.queries import source_named, unended
from schema_recall.actions.profiling import store_profile, stored_profile
from schema_recall.actions.snapshots import (
    CatalogResult,
    announce_change,
    lock_state,
    store_snapshot,
    with_tables_kept,
)
from schema_recall.catalogs import encoding
from schema_recall.catalogs.annotations import Annotation
from schema_recall.catalogs.json_format import parse_catalog
from schema_recall.models import AnnotationSet, Connection, SchemaChange, Snapshot, SourceDetails
from schema_recall.queries import own_catalog, sensitive_columns
from sql_analysis.catalog import Catalog
from sql_analysis.ddl import read_ddl
from sql_analysis.normalization import known_dialect


@transaction.atomic
def put_catalog(actor: Actor, catalog: Catalog, *, origin: str = "catalog") -> CatalogResult:
    """Creates the source if it is new."""
    return store_snapshot(actor, _unconnected(actor, catalog.name, catalog.dialect), catalog, origin)


@transaction.atomic
def put_catalog_json(actor: Actor, name: str, document: bytes) -> CatalogResult:
    """The same text as last time is not even parsed."""
    digest = encoding.digest(document)
    if unchanged := _pushed_before(actor, name, digest):
        return unchanged
    catalog = parse_catalog(document, name)
    return store_snapshot(actor, _unconnected(actor, name, catalog.dialect), catalog, "catalog", digest)


@transaction.atomic
def put_ddl(actor: Actor, name: str, dialect: str, text: str) -> CatalogResult:
    """The DDL is the whole schema: a table that it does not create is dropped."""
    digest = encoding.digest(f"{dialect}\n{text}")
    if unchanged := _pushed_before(actor, name, digest):
        return unchanged
    reading = read_ddl(text, dialect, name)
    source = _unconnected(actor, name, dialect)
    catalog = (
        with_tables_kept(reading.catalog, own_catalog(source), reading.unread)
        if reading.unread
        else reading.catalog
    )
    # With something skipped, the text is read again next time, so that it is reported again.
    result = store_snapshot(actor, source, catalog, "ddl", "" if reading.skipped else digest)
    return replace(result, skipped=tuple(map(str, reading.skipped)))


@transaction.atomic
def annotate(actor: Actor, source: Source, origin: str, annotations: Iterable[Annotation]) -> bool:
    """Replace all that this origin says about the source. Gives whether anything differs."""
    actor.require(Role.EDITOR)
    labelled = sorted((replace(each, origin=origin) for each in annotations), key=lambda each: each.table)
    text = encoding.ANNOTATIONS.dump_json(tuple(labelled)).decode()
    state = lock_state(actor, source)
    stored, _ = AnnotationSet.objects.get_or_create(
        workspace=actor.workspace, source=source, origin=origin, defaults={"annotations": "[]"}
    )
    if stored.annotations == text:
        return False
    stored.annotations = text
    stored.save()
    audit.record(actor, "source.annotated", source=source, origin=origin, tables=len(labelled))
    announce_change(actor, state)
    return True


@transaction.atomic
def forget_sensitive_values(actor: Actor, source: Source) -> None:
    """For when a column is marked sensitive after its values were stored."""
    state = lock_state(actor, source)
    protected = sensitive_columns(actor, source)
    details = SourceDetails.objects.get(source=source)
    described = encoding.encode_details(encoding.without_values(own_catalog(source), protected))
    sampled = encoding.encode_samples(dict(encoding.SAMPLES.validate_json(details.sampled)), protected)
    if (described, sampled) != (details.described, details.sampled):
        details.described, details.sampled = described, sampled
        details.save()
        announce_change(actor, state)
    store_profile(actor, state, *stored_profile(state), protected)


@transaction.atomic
def remove_source(actor: Actor, name: str) -> None:
    actor.require(Role.ADMIN)
    lock_knowledge(actor)
    source = source_named(actor, name)
    audit.record(actor, "source.removed", source=source)
    try:
        with seeing_all(actor):  # memories about it go too, and no admin sees other people's
            source.delete()
    except ProtectedError as error:
        raise ConflictError(
            f"Entries or proposals are about {name}, so it is kept for their history."
        ) from error


def forget_old_snapshots(actor: Actor) -> None:
    """Delete those that were replaced before the oldest receipt that is still kept.

    From just before a change that broke an entry, they stay until that entry is dealt with: they tell what
    may have replaced its table or column. The one that a row policy was approved on tells what it reached.
    """
    horizon = timezone.now() - timedelta(days=actor.workspace.receipt_days)
    replaced = Snapshot.objects.filter(
        source=OuterRef("source"), number__gt=OuterRef("number"), created_at__lt=horizon
    )
    broken = unended(actor, timezone.now()).filter(revision__references__missing=True)
    unsettled = SchemaChange.objects.filter(
        source=OuterRef("source"),
        snapshot__number__lte=OuterRef("number") + 1,
        withheld__overlap=list(set(broken.values_list("entry", flat=True))),
    )
    old = Snapshot.objects.filter(Exists(replaced), ~Exists(unsettled), workspace=actor.workspace)
    policies = unended(actor, timezone.now()).filter(revision__payload__topic="row-policy")
    for approved_at, source_ids in policies.values_list("approved_at", "revision__source_ids"):
        then = Snapshot.objects.filter(source__in=source_ids, created_at__lte=approved_at).order_by("-number")
        old = old.exclude(id__in=then.values("id")[:1])
    old.only("id").delete()


def refuse_if_connected(source: Source) -> None:
    if Connection.objects.filter(source=source.id).exists():
        raise ConflictError(f"{source.name} gets its catalog from its connection. Disconnect it first.")


def _unconnected(actor: Actor, name: str, dialect: str) -> Source:
    source = add_source(actor, name, known_dialect(dialect))
    refuse_if_connected(source)
    return source


def _pushed_before(actor: Actor, name: str, digest: str) -> CatalogResult | None:
    actor.require(Role.ADMIN)
    same = Source.objects.filter(
        workspace=actor.workspace, name=name, state__input_digest=digest, connection=None
    )
    source = (
        same.select_related("state__snapshot")
        .defer("state__snapshot__structure", "state__snapshot__views")
        .first()
    )
    snapshot = source.state.snapshot if source else None
    return (
        CatalogResult(source, snapshot.number, snapshot.table_count, changed=False)
        if source and snapshot
        else None
    )
