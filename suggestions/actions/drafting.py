"""Drafting one source's suggestions from all that is known of it."""

from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from itertools import islice
from uuid import UUID, uuid5

from django.conf import settings
from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from governance.access import Actor, acting, lock_knowledge
from governance.job_queue import enqueue
from governance.models import Role, Source
from governance.receipts.models import CheckedSql
from knowledge.content import Metric
from knowledge.queries import schema_notes
from schema_recall.catalogs.source_data import SourceData
from schema_recall.joins import build_graph
from schema_recall.queries import load_source, sensitive_columns, source_version
from schema_recall.usage.counts import Footprint
from schema_recall.usage.mining import oriented, still_in
from sql_analysis import ColumnName
from sql_analysis.catalog import Catalog
from sql_analysis.join import Evidence
from suggestions.actions.outlines import most_used
from suggestions.conflicts import ConflictFinder, approved_metrics
from suggestions.drafting.codes import draft_codes
from suggestions.drafting.dimensions import draft_dimensions
from suggestions.drafting.drafts import Material, Origin, SeenQuery, SuggestedEntry
from suggestions.drafting.joins import draft_joins
from suggestions.drafting.metrics import draft_metrics
from suggestions.drafting.old_tables import draft_old_tables
from suggestions.drafting.rules import draft_rules, without_contradicted_rules
from suggestions.drafting.segments import draft_segments
from suggestions.drafting.verified_queries import draft_verified_queries
from suggestions.fingerprints import conflict_fingerprint, fingerprints, is_said_by_rules
from suggestions.models import Suggestion
from suggestions.queries import DRAFT_JOB, known_fingerprints
from suggestions.reading.names import name_stems
from suggestions.reading.outlines import OUTLINE, Outline
from suggestions.reading.reader import outline_of
from suggestions.soundness import DraftChecker
from suggestions.wording import WORD_JOB

MAX_SUGGESTIONS = 200  # open for one source
MAX_DEFINITIONS = 2_000  # views and dbt models that are read
MAX_CHECKED = 2_000  # different checked queries, the most used
CHECKED_SINCE = timedelta(days=90)

# Of two drafts that govern equally many queries, that of the earlier one comes first.
_DRAFTERS = (
    *(draft_metrics, draft_rules, draft_old_tables, draft_codes, draft_joins),
    *(draft_dimensions, draft_segments, draft_verified_queries),
)


@transaction.atomic
def request_drafting(actor: Actor) -> None:
    actor.require(Role.EDITOR)
    for source_id in Source.objects.filter(workspace=actor.workspace).values_list("id", flat=True):
        enqueue(actor, DRAFT_JOB, source_id)


def draft_suggestions(actor: Actor, source_id: UUID) -> None:
    """Takes the workspace's lock only to store the result."""
    with acting(actor):
        source = Source.objects.filter(id=source_id, state__snapshot__isnull=False).first()
        if source is None or (version := source_version(actor, source.name)) is None:
            return
        data, protected = load_source(version), sensitive_columns(actor, source)
        queries = sorted(_seen_queries(source, data, protected), key=lambda query: -query.times)
        rows = list(islice(_new_and_sound(actor, source, data, queries), MAX_SUGGESTIONS))
    with acting(actor):
        lock_knowledge(actor)
        # Otherwise another drafting is on its way, and these may quote what was just forgotten.
        if source_version(actor, source.name) == version and sensitive_columns(actor, source) == protected:
            _store(actor, source, rows)


def _seen_queries(source: Source, data: SourceData, protected: Collection[ColumnName]) -> Iterator[SeenQuery]:
    catalog = data.catalog
    for text, logged, in_history in (
        most_used(source).values_list("outline", "logged", "in_history").iterator()
    ):
        if _still_fits(outline := OUTLINE.validate_json(text), catalog):
            yield SeenQuery(outline, logged + in_history, "query-log")
    for sql, times, origin, place in _other_queries(source, data):
        if found := outline_of(sql, catalog, protected):
            yield SeenQuery(found, times, origin, place)


def _other_queries(source: Source, data: SourceData) -> Iterator[tuple[str, int, Origin, str]]:
    views = {table.full_name: table.definition for table in data.catalog.tables if table.definition}
    models = {each.table: each.sql for each in data.annotations if each.sql and each.table not in views}
    for name, sql in islice((views | models).items(), MAX_DEFINITIONS):
        yield sql, 1, "view" if name in views else "dbt", str(name)
    recent = CheckedSql.objects.filter(source=source, created_at__gte=timezone.now() - CHECKED_SINCE)
    clean = recent.filter(ok=True, rules=[]).exclude(sql="").values_list("sql").annotate(times=Count("id"))
    for sql, times in clean.order_by("-times", "sql")[:MAX_CHECKED]:
        yield sql, times, "checked-query", ""


def _still_fits(outline: Outline, catalog: Catalog) -> bool:
    dated = (name for use in outline.aggregates for name in use.time_columns)
    columns = (*outline.compared, *dated)
    named = Footprint(tuple(read.table for read in outline.reads), columns, outline.joins)
    return still_in(catalog, named) == named


def _material(actor: Actor, data: SourceData, queries: list[SeenQuery]) -> Material:
    catalog = data.catalog
    used = dict.fromkeys(join for query in queries for join in query.outline.joins)
    seen = (oriented(catalog, join, Evidence.QUERY_LOG) for join in used)
    approved = (join for join in schema_notes(actor).joins if join.left.source == catalog.name)
    return Material(catalog, build_graph(catalog, (*approved, *data.joins, *seen)), queries, data.profile)


def _new_and_sound(
    actor: Actor, source: Source, data: SourceData, queries: list[SeenQuery]
) -> Iterator[Suggestion]:
    if not (queries or data.profile.tables):
        return
    material, known = _material(actor, data, queries), known_fingerprints(actor, [source])
    approved = approved_metrics(actor, source.id) if queries else []
    by_name = {name_stems(name): each for each in approved for name in each.synonyms}
    by_name |= {name_stems(name): each for each in approved for name in (each.title, each.key)}
    drafts = [each for drafter in _DRAFTERS for each in drafter(material)]
    drafts = [
        *ConflictFinder(actor, data, known).drafts(material, by_name),
        *without_contradicted_rules(drafts, approved, data.catalog),
    ]
    checker = DraftChecker(actor, data, drafts, by_name)
    drafts.sort(key=lambda each: (each.evidence.lacks_filter, -each.governs))
    for position, draft in enumerate(drafts):
        own = _fingerprints_of(draft, data.catalog)
        if not own or not known.isdisjoint(own) or is_said_by_rules(draft.content, data.catalog, known):
            continue
        if (warnings := checker.warnings_on(draft)) is None:
            continue
        known |= own
        draft.evidence.cautions += warnings
        yield Suggestion(
            id=uuid5(source.id, min(own)),
            workspace=actor.workspace,
            source=source,
            type=draft.type,
            fingerprints=sorted(own),
            entry=draft.content.model_dump(mode="json", exclude_unset=True),
            stated_evidence=draft.evidence.model_dump(mode="json"),
            governs=draft.governs,
            position=position,
        )


def _fingerprints_of(draft: SuggestedEntry, catalog: Catalog) -> frozenset[str]:
    if key := draft.evidence.approved:
        ways = (Metric.model_validate(each.entry) for each in draft.evidence.alternatives)
        return frozenset(conflict_fingerprint(key, way, catalog) for way in ways)
    return fingerprints(draft.content, catalog)


def _store(actor: Actor, source: Source, rows: Iterable[Suggestion]) -> None:
    earlier = Suggestion.objects.filter(source=source)
    worded = {row.id: row for row in earlier.exclude(wording={})}
    for row in rows:
        if row.id in worded and worded[row.id].entry == row.entry:
            row.wording = worded[row.id].wording
    earlier.delete()
    if Suggestion.objects.bulk_create(rows) and settings.LLM_URL:
        enqueue(actor, WORD_JOB, source.id)
