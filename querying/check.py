"""Checking an agent's SQL against the catalog and the approved knowledge, without running it."""

import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal
from uuid import UUID

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from common.errors import InvalidError, NotFoundError
from common.limits import MAX_SQL
from corrections.actions import count_hits
from corrections.content import Correction
from corrections.in_force import in_force_on
from corrections.rules import rule_of
from governance.access import Actor, acting
from governance.content import Content, Key, Name, Storable
from governance.models import Publication
from governance.queries import source_named
from governance.receipts.actions import attach_sql
from governance.receipts.models import CheckedSql
from knowledge.compiler.measures import Measure, expand, measures_in
from knowledge.content import DictionaryEntry, Metric
from knowledge.notes import SchemaNotes
from knowledge.queries import metric_definitions
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.joins import build_graph
from schema_recall.profiles.cautions import cautions_on
from schema_recall.queries import load_source, source_version, source_versions
from sql_analysis import Position, Resolution, find_table, nearest_names, resolve
from sql_analysis.catalog import Catalog
from sql_analysis.join import MEASURED, STATED, Join
from sql_analysis.lookup import did_you_mean
from sql_check.analysis.keys import Keys
from sql_check.findings import Finding
from sql_check.pipeline import Knowledge, analyse
from sql_check.severities import raised

MAX_FINDINGS = 50

_RULES_THAT_COUNT = {"required-filter", "use-table", "use-column", "use-join"}


class CheckRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    source: Name = Field(description="The warehouse that the query is for.")
    # Not stripped, so that positions are those of the caller's own text.
    sql: Annotated[str, StringConstraints(max_length=MAX_SQL), Storable]
    receipt: UUID | None = Field(
        None, description="The context it was written from. The SQL is kept with it."
    )
    metrics: list[Key] = Field([], max_length=20, description="The keys of the metrics it means to compute.")
    on_behalf_of: Name | None = Field(None, description="The member whom a shared agent is serving.")


class CitedEntry(BaseModel):
    key: str
    version: int
    title: str


class SqlFinding(BaseModel):
    rule: str
    severity: Literal["error", "warning"] = Field(
        description="An error stops a query from running; a warning may be a guess."
    )
    message: str
    position: Position | None
    nearest: list[str] = Field(description="What could be written there instead.")
    entry: CitedEntry | None = Field(description="The approved entry behind it.")
    certain: bool = Field(
        False, exclude_if=operator.not_, description="Given for a `fan-out` that an approved join causes."
    )


class CheckResult(BaseModel):
    ok: bool = Field(description="No finding is an error.")
    findings: list[SqlFinding] = Field(description="Errors first.")
    omitted: int = Field(description=f"How many findings there are past the first {MAX_FINDINGS}.")


Citations = dict[str, CitedEntry]


@dataclass
class Examination:
    """What the check found in one query, before anything is recorded."""

    source: SourceVersion
    error_rules: Collection[str]
    findings: list[Finding] = field(default_factory=list)
    cited: Citations = field(default_factory=dict)
    applied: list[str] = field(default_factory=list)  # the keys of the metrics and rules it was held to

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def add(self, findings: Iterable[Finding]) -> None:
        self.findings += (raised(finding, self.error_rules) for finding in findings)
        self.findings.sort(key=lambda finding: (finding.severity != "error", not finding.certain))

    def result(self) -> CheckResult:
        shown = [_presented(finding, self.cited) for finding in self.findings[:MAX_FINDINGS]]
        return CheckResult(ok=self.ok, findings=shown, omitted=len(self.findings) - len(shown))


def check_sql(actor: Actor, request: CheckRequest) -> CheckResult:
    """Counts a hit on each rule that the query breaks, and attaches it to its receipt if it names one."""
    with acting(actor.for_member(request.on_behalf_of)) as asker:
        examination = examine(asker, checked_source(asker, request.source), request)
        record_check(asker, request, examination)
    return examination.result()


def examine(
    actor: Actor, source: SourceVersion, request: CheckRequest, *, compiled: bool = False
) -> Examination:
    """`compiled` is for the compiler's SQL, whose joins and aggregates need no second opinion."""
    examination, catalog = Examination(source, actor.workspace.error_rules), load_source(source).catalog
    found, cited = resolve(request.sql, catalog), examination.cited
    if found.errors:  # the rest would be guesses about a query that cannot run
        examination.add(map(Finding.of, found.problems))
        return examination

    in_force = in_force_on(actor, source.id, found.tables | found.shards)
    notes = in_force.notes.read_by(source.name, found)
    rules = [rule for content, _ in in_force.corrections if (rule := rule_of(content, catalog))]
    measures: list[Measure] = []
    for key in request.metrics:
        try:
            measures += _measures(actor, key, source, cited)
        except (NotFoundError, InvalidError) as refusal:
            examination.add([Finding("unknown-metric", str(refusal))])
    filters = [note.entry.key for note in notes if note.entry.required_filter]
    examination.applied = [*cited, *filters, *(rule.key for rule in rules)]
    cited |= {note.entry.key: _citation(note.entry, note.version) for note in notes}
    cited |= {content.key: _citation(content, version) for content, version in in_force.corrections}

    known = Knowledge(catalog, _keys(source, in_force.notes), notes, rules, measures)
    examination.add(analyse(found, known, compiled=compiled))
    if not compiled:  # the compiler gives the same warnings
        examination.add(
            map(Finding.of, cautions_on(found, load_source(source).profile, timezone.localdate()))
        )
    examination.add(_withheld_rules(in_force.withheld, found, catalog, cited))
    return examination


def record_check(actor: Actor, request: CheckRequest, examination: Examination) -> CheckedSql | None:
    findings, kept = examination.findings, None
    if request.receipt:
        rules, source = sorted({each.rule for each in findings}), source_named(actor, examination.source.name)
        kept = attach_sql(
            actor, request.receipt, source=source, sql=request.sql, ok=examination.ok, rules=rules
        )
    count_hits(actor, {each.key for each in findings if each.key and each.rule in _RULES_THAT_COUNT})
    return kept


def _measures(actor: Actor, key: str, source: SourceVersion, cited: Citations) -> list[Measure]:
    revisions = [publication.revision for publication in metric_definitions(actor, [key]).values()]
    metrics = {each.content.key: each.content for each in revisions if isinstance(each.content, Metric)}
    if elsewhere := {metric.source for metric in metrics.values()} - {source.name, None}:
        raise InvalidError(f"{key} is a metric of {elsewhere.pop()}, not of {source.name}.")
    cited |= {each.content.key: _citation(each.content, each.number) for each in revisions}
    return measures_in(expand(key, metrics))


def _withheld_rules(
    held: list[Publication], found: Resolution, catalog: Catalog, cited: Citations
) -> Iterator[Finding]:
    for publication in held:
        content = publication.revision.content
        named = content.table if isinstance(content, Correction | DictionaryEntry) else None
        if (table := find_table(named or "", catalog)) and table.full_name in found.tables:
            cited[content.key] = _citation(content, publication.revision.number)
            why = getattr(publication, "broken_reason", None) or "It has expired."
            message = (
                f"A rule on {table.name} is withheld, so this query was not checked against it. {why} "
                f"Ask {publication.entry.owner_name or 'a reviewer'} before relying on the result."
            )
            position = found.position(next(r.node for r in found.relations if r.table is table))
            stops = getattr(content, "severity", None) == "error"
            yield Finding("withheld-rule", message, position, (), "warning", content.key, stops_run=stops)


def checked_source(actor: Actor, name: str) -> SourceVersion:
    if source := source_version(actor, name):
        return source
    nearest = nearest_names(name, [other.name for other in source_versions(actor)])
    raise NotFoundError(f"There is no source named {name!r}.{did_you_mean(nearest)}")


def _keys(source: SourceVersion, notes: SchemaNotes) -> Keys:
    return _keys_with(source, tuple(join for join in notes.joins if join.left.source == source.name))


@lru_cache(maxsize=32)
def _keys_with(source: SourceVersion, approved: tuple[Join, ...]) -> Keys:
    data = load_source(source)
    known = [*approved, *(join for join in data.joins if join.evidence in (*STATED, *MEASURED))]
    return Keys.of(data.catalog, build_graph(data.catalog, known, infer=False).joins)


def _citation(content: Content, version: int) -> CitedEntry:
    return CitedEntry(key=content.key, version=version, title=content.title)


def _presented(finding: Finding, cited: Mapping[str, CitedEntry]) -> SqlFinding:
    entry = cited[finding.key] if finding.key else None
    citation = f" See {entry.key} v{entry.version}: {entry.title}" if entry else ""
    return SqlFinding(
        rule=finding.rule,
        severity=finding.severity,
        message=finding.message + citation,
        position=finding.position,
        nearest=list(finding.nearest),
        entry=entry,
        certain=finding.certain,
    )
