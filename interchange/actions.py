"""Importing files. The command, the API and the console all come here."""

from functools import cache, partial
from typing import Any

from django.db import transaction

from common.errors import InvalidError, NotFoundError
from governance import audit
from governance.access import Actor, lock_knowledge
from governance.actions import import_reviewed, propose, propose_batch, withdraw_all
from governance.entries.lookup import Lookup
from governance.models import Batch, Proposal, Role
from governance.queries import source_named
from governance.review.roster import Roster
from interchange import registry
from interchange.bundle import Bundle
from interchange.models import ImportedEntry
from interchange.planning.choices import ImportChoices
from interchange.planning.entries import ImportPlan, Progress
from interchange.planning.keys import key_holders
from interchange.planning.planner import make_plan
from interchange.planning.sources import SourcesPlan
from interchange.planning.visibility import settle_sourceless
from interchange.reading import ImportTarget, Options, Reading, as_known, key_from, to_content
from interchange.remembering import changes_records, remember
from interchange.report import Report
from schema_recall.actions import annotate, put_catalog
from schema_recall.actions.lineage import store_lineage
from schema_recall.models import AnnotationSet
from schema_recall.queries import annotations_of, catalog_of
from sql_analysis import find_table, spell_table
from sql_analysis.catalog import Catalog, Table


@transaction.atomic
def import_files(
    actor: Actor,
    bundle: Bundle,
    options: Options,
    *,
    preview: bool = False,
    progress: Progress = lambda step, done, total: None,
) -> Report:
    """Read, plan, and apply all or nothing. A preview is the plan, and writes nothing."""
    actor.require_proposer()
    if options.approve or options.accept_lost_filters:
        actor.require_person(Role.ADMIN)
    if not preview:
        lock_knowledge(actor)  # or the same file, sent twice at once, would be proposed twice
    plan, report = plan_import(actor, bundle, options, progress=progress)
    if preview:
        return report
    if report.refusals:
        raise InvalidError("\n".join(report.refusals))
    if exposure := report.exposure:
        raise InvalidError(
            f"{exposure} Set sourceless to restrict, to hide them with {exposure.source}, or to share."
        )
    _store_sources(actor, plan.sources)
    commit = options.commit or next((each.commit for each in plan.readings if each.commit), bundle.commit)
    batch = _propose(actor, plan, f"Import of {options.name or bundle.name}", commit, options, progress)
    reasons = plan.withhold
    withheld = [each.record.entry for each in plan.failed if each.key in reasons]
    remember(actor, plan, batch, bundle, commit)
    audit.record_all(audit.event(actor, "entry.withheld", entry=entry) for entry in withheld)
    if report.changes_anything:
        accepted = sum(each.accepted for each in report.lost_filters)
        facts: dict[str, Any] = {
            "commit": commit,
            "moves_allowed": options.move,
            "lost_access_filters": accepted,
        }
        facts = {name: value for name, value in facts.items() if value}
        audit.record(actor, "files.imported", formats=report.formats, counts=report.counts, **facts)
    return report.model_copy(update={"applied": True, "batch": batch.id if batch else None})


def plan_import(
    actor: Actor,
    bundle: Bundle,
    options: Options,
    *,
    sources: SourcesPlan | None = None,
    progress: Progress = lambda step, done, total: None,
) -> tuple[ImportPlan, Report]:
    """Work out what an import would do, and write nothing."""
    if options.source:
        known = [source.name for source in Lookup(actor).sources()]
        options = options.model_copy(update={"source": as_known(options.source, known)})
    progress("Reading", 0, 0)
    sources, choices = sources or SourcesPlan(actor), ImportChoices(actor, options)
    readings = _read(actor, bundle, options, sources, choices)
    plan = make_plan(actor, readings, sources, choices, options, progress)
    exposure = settle_sourceless(actor, plan, options)
    return plan, Report(
        formats=list(dict.fromkeys(reading.label for reading in readings if reading.label)),
        applied=False,
        approved=options.approve,
        batch=None,
        withdrawn=len(plan.withdraw),
        sources=sources.reports,
        items=plan.items,
        notes=[*(note for reading in readings for note in reading.notes), *plan.notes],
        exposure=exposure,
        columns=list({each.header: each for reading in readings for each in reading.sheet_columns}.values()),
        lost_filters=plan.lost_filters,
        refusals=plan.refusals,
        updates_origins=changes_records(plan),
    )


def _read(
    actor: Actor, bundle: Bundle, options: Options, sources: SourcesPlan, choices: ImportChoices
) -> list[Reading]:
    readings = []
    origins = {
        origin
        for model in (ImportedEntry, AnnotationSet)
        for origin in model.objects.filter(workspace=actor.workspace)
        .values_list("origin", flat=True)
        .distinct()
    }
    target = ImportTarget(
        options,
        held=sources.catalog,
        source_names=sources.names,
        annotations=sources.stored_annotations,
        origins=origins | choices.columns.keys(),
        key_holders=cache(partial(key_holders, actor)),
        remembered_columns=choices.columns,
        time_zone=actor.workspace.time_zone,
    )
    for reading in registry.read(bundle, target):
        if reading.errors:
            raise InvalidError("\n".join(reading.errors))
        readings.append(reading)
        for draft in reading.sources:
            if draft.catalog and any(
                each.name == draft.name and str(each.tables) for each in sources.reports
            ):
                reading.notes.append(f"Several files hold a catalog for {draft.name}. The first was taken.")
            else:
                sources.add(draft, reading.origin)
                if draft.lineage:
                    sources.follow(draft.name, draft.lineage, reading, move=options.move)
    if options.source:
        sources.require(options.source)
    return readings


def _store_sources(actor: Actor, sources: SourcesPlan) -> None:
    created = {report.name for report in sources.reports if report.created}
    for catalog, origin in (each for name, each in sources.catalogs.items() if name in created):
        put_catalog(actor, catalog, origin=origin)
    # Before a new catalog, which would lose these tables without naming their successors.
    for name, planned in sources.lineages.items():
        if planned.changed:
            store_lineage(actor, source_named(actor, name), planned.origin, planned.tables, planned.left)
    for catalog, origin in (each for name, each in sources.catalogs.items() if name not in created):
        put_catalog(actor, catalog, origin=origin)
    for (name, origin), annotations in sources.annotations.items():
        annotate(actor, source_named(actor, name), origin, annotations)


def _propose(
    actor: Actor, plan: ImportPlan, title: str, commit: str, options: Options, progress: Progress
) -> Batch | None:
    withdraw_all(actor, plan.withdraw)
    if not (plan.contents or plan.retire):
        return None
    count = len(plan.contents) + len(plan.retire)
    progress(f"Saving {count:,} {'entry' if count == 1 else 'entries'}", 0, 0)
    bring = import_reviewed if options.approve else propose_batch
    evidence = {step.draft.content.key: step.draft.evidence for step in plan.steps}
    return bring(
        actor,
        plan.contents,
        title=title,
        retire=plan.retire,
        reason=f"{title}, at commit {commit}." if commit else f"{title}.",
        evidence_by_key=evidence,
    )


def description_key(catalog: Catalog, table: Table, column: str = "") -> str:
    """The key of the entry that describes a table or column, which no other table's shares."""
    place = table.full_name if len(catalog.find(table.name)) > 1 else [table.name]
    return key_from(catalog.name, *filter(None, [*place, column]))


def promote_description(actor: Actor, source_name: str, table_name: str, column_name: str = "") -> Proposal:
    """Propose what dbt or Ossie says of a table or column as a dictionary entry, to be owned and reviewed."""
    source = source_named(actor, source_name)
    catalog = catalog_of(source)
    table = find_table(table_name, catalog)
    column = table.column(column_name) if table and column_name else None
    name = column.name if column else column_name
    said = (a for a in annotations_of(source) if table and a.table == table.full_name and a.describes(name))
    annotation = max(said, key=lambda each: each.origin, default=None)  # the one that the catalog shows
    if not (table and annotation):
        raise NotFoundError(f"No imported description is about {table_name} {column_name}".strip() + ".")
    spelled = spell_table(table, catalog)
    owner = Roster(actor.workspace).find(annotation.owner.removeprefix("@"))
    fields = {
        "kind": "dictionary",
        "key": description_key(catalog, table, name),
        "title": ".".join(filter(None, (table.name, name))),
        "body": annotation.columns[name] if name else annotation.description,
        "source": source.name,
        "owner": owner.name if owner else None,
        "topic": "column" if name else "table",
        "table": spelled,
        "column": name or None,
    }
    return propose(actor, to_content(fields, spelled), reason=f"Promoted from {annotation.origin}.")
