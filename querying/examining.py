"""Governing a query, and checking it against the catalog and the approved knowledge."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

from django.utils import timezone

from common.errors import InvalidError, NotFoundError
from corrections.content import Correction
from corrections.in_force import in_force_on
from corrections.rules import rule_of
from governance.access import Actor
from governance.content import Content
from governance.entries.lookup import Lookup
from governance.models import Publication
from governance.queries import servable
from knowledge.compiler.guards import FaultCount
from knowledge.content import DictionaryEntry
from knowledge.notes import SchemaNotes
from knowledge.queries import Definition
from querying.comparing import MetricsMeant, aggregate_names
from querying.environments import OpenEnvironment, open_environment
from querying.environments.safeguards import relocated
from querying.expanding import Expansion, expand_query
from querying.governing import Governed, ReadQuery, RowRule, Rulebook, Views, govern, read_query
from querying.provenance import provenance_of
from querying.rule_building import written_rule
from querying.rulebooks import rulebook_for
from querying.schemas import (
    MAX_FINDINGS,
    CheckRequest,
    CheckResult,
    CitedEntry,
    ColumnOrigin,
    SqlFinding,
    governance_of,
)
from querying.sensitive_reads import protected_columns, sensitive_warnings
from querying.through_views import breaches_through_views
from schema_recall.catalogs.source_data import SourceVersion
from schema_recall.joins import build_graph
from schema_recall.profiles.cautions import cautions_on
from schema_recall.profiles.facts import SourceProfile
from schema_recall.queries import load_source
from schema_recall.queries.restrictions import visible_source
from sql_analysis import ColumnName, Resolution, find_table
from sql_analysis.catalog import Catalog
from sql_analysis.join import MEASURED, STATED, Join
from sql_check.analysis.keys import Keys
from sql_check.findings import Finding
from sql_check.pipeline import Knowledge, analyse
from sql_check.runnable.text import resolve_plain
from sql_check.severities import FAN_OUT, raised

Citations = dict[str, CitedEntry]
Permission = Literal["agent_queries", "profile"]  # the setting of a connection that lets a query run


@dataclass(frozen=True)
class Scrutiny:
    """Every query is governed. Compiled SQL is also checked against the knowledge, and a caller's in full."""

    level: Literal["safety", "knowledge", "all"] = "all"
    figures: Callable[[], Sequence[str]] | None = None  # of compiled SQL: a query for each figure in it
    faults: Sequence[FaultCount] = ()  # of compiled SQL: what its guards stop it for
    provenance: Sequence[ColumnOrigin] = ()  # of compiled SQL
    allowed_by: Permission = "agent_queries"
    draft: Content | None = None  # a rule to try, in place of the approved one with its key
    environment: OpenEnvironment | None = None
    is_compiled_there: bool = False  # for the environment's own types, and not for production's

    def entering(self, actor: Actor, request: CheckRequest) -> "Scrutiny":
        """Return it with the request's environment open. If there is one, call it outside any transaction."""
        if self.environment or not request.environment:
            return self
        asker = actor.for_member(request.on_behalf_of)
        return replace(self, environment=open_environment(asker, request.source, request.environment))


@dataclass
class Examination:
    """What was found in one query, before anything is recorded."""

    source: SourceVersion
    error_rules: Collection[str]
    environment: OpenEnvironment | None = None
    findings: list[Finding] = field(default_factory=list)
    cited: Citations = field(default_factory=dict)
    used: list[str] = field(default_factory=list)  # the keys of the entries that it was held to
    expansion: Expansion | None = None
    provenance: list[ColumnOrigin] = field(default_factory=list)
    own: Resolution | None = None  # the caller's part of it, if its names resolve
    governed: Governed = field(default_factory=Governed)

    @property
    def catalog(self) -> Catalog:
        return self.environment.tables.catalog if self.environment else load_source(self.source).catalog

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def add(self, findings: Iterable[Finding]) -> None:
        self.findings += (raised(finding, self.error_rules) for finding in findings)
        self.findings.sort(key=lambda finding: (finding.severity != "error", not finding.certain))

    def result(self, actor: Actor) -> CheckResult:
        keys = list(dict.fromkeys([*self.used, *(rule.key for rule in self.governed.applied)]))
        served = (
            {each.entry.key: each for each in servable(actor).filter(entry__key__in=keys)} if keys else {}
        )
        # Positions in expanded SQL would mean nothing in the caller's own.
        findings = (replace(each, position=None) if self.expansion else each for each in self.findings)
        shown = [_presented(finding, self.cited) for finding in islice(findings, MAX_FINDINGS)]
        omitted, sql = len(self.findings) - len(shown), self.governed.sql or None
        return CheckResult(
            ok=self.ok,
            environment=self.environment.name if self.environment else None,
            findings=shown,
            omitted=omitted,
            sql=sql,
            provenance=self.provenance,
            definitions=[Definition.of(served[key]) for key in keys if key in served],
            **governance_of(self.governed),
        )


def examine(actor: Actor, source: SourceVersion, request: CheckRequest, scrutiny: Scrutiny) -> Examination:
    environment, production = scrutiny.environment, load_source(source).catalog
    assert request.environment == (environment.name if environment else None)
    examination = Examination(source, actor.workspace.error_rules, environment)
    catalog, found, figures = examination.catalog, resolve_plain(request.sql, production), scrutiny.figures
    lookup = Lookup(actor, in_environment=bool(environment))
    try:
        expansion = examination.expansion = expand_query(found, lookup, production)
    except (InvalidError, NotFoundError) as refusal:
        examination.add(
            [
                Finding(
                    "unknown-metric" if isinstance(refusal, NotFoundError) else "not-expanded", str(refusal)
                )
            ]
        )
        return examination
    if expansion or environment:
        found = resolve_plain(expansion.sql if expansion else request.sql, catalog)
    if expansion:
        figures = partial(expansion.figures, catalog.dialect) if expansion.selects else figures
        examination.used += (each.key for compiled in expansion.compiled for each in compiled.definitions)
    if found.errors:  # the rest would be guesses about a query that cannot run
        examination.add(map(Finding.of, found.problems))
        return examination
    rulebook = rulebook_for(actor, source, scrutiny.draft)
    if environment:
        rulebook = replace(rulebook, views=Views(catalog))
    query, waive = read_query(found, rulebook), [key for key in request.waive if key != FAN_OUT]
    examination.own, examination.governed = query.own, govern(query, rulebook, waive, figures=figures)
    if environment:
        compiled = _compiled_columns(request, scrutiny, expansion, production)
        examination.governed = relocated(found, examination.governed, environment.tables, rulebook, compiled)
    examination.provenance = list(scrutiny.provenance) or provenance_of(
        found, expansion.origins if expansion else {}
    )
    if scrutiny.level != "safety":
        findings = _checked(actor, query.own, rulebook, examination, is_compiled=scrutiny.level != "all")
        if expansion:
            examination.add(_about_the_callers_part(findings, expansion))
        else:
            examination.add(_with_missing_filters(findings, query, examination.governed))
    if scrutiny.level == "all":
        names = aggregate_names(query.own, examination.provenance if expansion else None)
        comparison = MetricsMeant(
            actor,
            source,
            catalog,
            query.own,
            examination.cited,
            has_measures=bool(expansion and expansion.selects),
        )
        meant = [key for key in request.metrics if key not in examination.used]
        examination.add(comparison.findings(meant, names))
        examination.used += meant
    examination.cited |= {rule.key: _citation(rule, rule.version) for rule in rulebook.binding}
    examination.add(examination.governed.refusals)
    return examination


def _compiled_columns(
    request: CheckRequest, scrutiny: Scrutiny, expansion: Expansion | None, production: Catalog
) -> set[ColumnName]:
    """Return the columns that the compiler has read as production has them."""
    queries = [each.sql for each in expansion.compiled] if expansion else []
    if scrutiny.level != "all" and not scrutiny.is_compiled_there:
        queries.append(request.sql)
    return {name for sql in queries for name in resolve_plain(sql, production).columns}


def _checked(
    actor: Actor,
    found: Resolution,
    rulebook: Rulebook,
    examination: Examination,
    *,
    is_compiled: bool,
) -> Iterator[Finding]:
    source, cited, views = examination.source, examination.cited, rulebook.views
    data = visible_source(actor, source)
    if environment := examination.environment:  # production's values and profile say nothing of it
        data = replace(data, catalog=examination.catalog, profile=SourceProfile())
    behind = (read.table for each in found.relations if each.table for read in views.behind(each.table))
    in_force = in_force_on(
        actor, source.id, {*found.tables, *found.shards, *(t.full_name for t in behind if t)}
    )
    notes = in_force.notes.read_by(source.name, found)
    rules = [rule for content, _ in in_force.corrections if (rule := rule_of(content, data.catalog))]
    examination.used += (rule.key for rule in rules if not rule.is_applied)
    cited |= {note.entry.key: _citation(note.entry, note.version) for note in notes}
    cited |= {content.key: _citation(content, version) for content, version in in_force.corrections}

    keys, protected = _keys(source, in_force.notes), protected_columns(actor, source.name, environment)
    known = Knowledge(data.catalog, keys, notes, rules, data.profile.has_nulls, protected)
    yield from (findings := analyse(found, known, compiled=is_compiled))
    if all(finding.rule != "sensitive-column" for finding in findings):
        yield from sensitive_warnings(found, data.catalog, protected)
    flagged = {finding.key for finding in findings}
    yield from breaches_through_views(found, [rule for rule in rules if rule.key not in flagged], views)
    if not is_compiled:  # the compiler gives the same warnings
        yield from map(Finding.of, cautions_on(found, data.profile, timezone.localdate()))
    yield from _withheld_rules(in_force.withheld, found, data.catalog, cited)


def _with_missing_filters(
    findings: Iterable[Finding], query: ReadQuery, governed: Governed
) -> Iterator[Finding]:
    """Yield the findings, with a `required-filter` for each rule that the query as written breaks."""
    applied, flagged = {rule.key: rule for rule in governed.applied}, set()
    refused = {finding.key for finding in governed.refusals}
    for finding in findings:
        if finding.rule != "required-filter" or finding.key in refused:
            yield finding
        elif (rule := applied.get(finding.key or "")) and not (
            finding.position and query.has(rule, finding.position.start)
        ):
            flagged.add(rule.key)
            yield finding
    for rule in governed.lacking:
        if rule.key not in flagged and rule.condition:
            message = (
                f"It reads rows that the filter {rule.condition.sql} leaves out, through a view, a partition "
                "or a table that belongs to another. Run the governed sql in its place."
            )
            yield Finding("required-filter", message, severity=rule.severity, key=rule.key)


def _about_the_callers_part(findings: Iterable[Finding], expansion: Expansion) -> Iterator[Finding]:
    """Yield the compiler's own warnings, and the findings that are not second opinions on what it wrote."""
    for finding in findings:
        is_compiled = finding.position and expansion.is_compiled(finding.position.start)
        if finding.rule != "required-filter" and (finding.key or not is_compiled):
            yield finding
    for compiled in expansion.compiled:
        partial_periods = (
            f"The period of {each.period} has only {each.days}." for each in compiled.partial_periods
        )
        for warning in (*compiled.warnings, *partial_periods):
            yield Finding("metric-warning", warning, severity="warning")


def _withheld_rules(
    held: list[Publication], found: Resolution, catalog: Catalog, cited: Citations
) -> Iterator[Finding]:
    for publication in held:
        content = publication.revision.content
        named = content.table if isinstance(content, Correction | DictionaryEntry) else None
        if written_rule(content, 0):  # governing refuses for it
            continue
        if (table := find_table(named or "", catalog)) and table.full_name in found.tables:
            cited[content.key] = _citation(content, publication.revision.number)
            why = getattr(publication, "broken_reason", None) or "It has expired."
            message = (
                f"A rule on {table.name} is withheld, so this query was not checked against it. {why} "
                f"Ask {publication.entry.owner_name or 'a reviewer'} before relying on the result."
            )
            position = found.position(next(r.node for r in found.relations if r.table is table))
            yield Finding(
                "withheld-rule", message, position, (), getattr(content, "severity", "warning"), content.key
            )


def _keys(source: SourceVersion, notes: SchemaNotes) -> Keys:
    return _keys_with(source, tuple(join for join in notes.joins if join.left.source == source.name))


@lru_cache(maxsize=32)
def _keys_with(source: SourceVersion, approved: tuple[Join, ...]) -> Keys:
    data = load_source(source)
    known = [*approved, *(join for join in data.joins if join.evidence in (*STATED, *MEASURED))]
    return Keys.of(data.catalog, build_graph(data.catalog, known, infer=False).joins)


def _citation(content: Content | RowRule, version: int) -> CitedEntry:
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
