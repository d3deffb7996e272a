"""What an import would make worse. A fault that is there already is not one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from governance.access import Actor
from governance.content import Content
from governance.entries.inspection import ContentInspector
from governance.entries.kinds import Inspection, kind_named
from governance.entries.lookup import PlannedSource
from governance.models import Publication
from governance.queries import servable
from interchange.checking.result import Regression
from interchange.planning.entries import ImportPlan
from interchange.report import Report
from retrieval.models import TestQuestion
from schema_recall.drift.impact import Impact, impact_of_catalog
from schema_recall.queries import catalog_of
from sql_analysis import find_table, resolve
from sql_analysis.catalog import Catalog, TableName


@dataclass(frozen=True)
class PlanReview:
    actor: Actor
    plan: ImportPlan
    report: Report

    def regressions(self) -> Iterator[Regression]:
        refusals = [*self.report.refusals, *map(str, filter(None, [self.report.exposure]))]
        yield from (Regression(harm="refused", reason=each) for each in refusals)
        for harm, reasons in (("definition", self._uncompiled), ("entry", self.broken)):
            for key, reason in sorted(reasons.items()):
                yield Regression(harm=harm, name=key, owner=self.owner_of(key), reason=reason)
        if hidden := sum(impact.broken_hidden for impact in self._impacts):
            yield Regression(harm="entry", reason=f"{hidden:,} more, which this token may not see.")
        yield from self._test_questions()
        for item in (each for each in self.report.items if each.new_conflicts):
            reason = f"{', '.join(item.new_conflicts)} was also edited in Groundbook, and would stay so."
            yield Regression(harm="conflict", name=item.key, owner=self.owner_of(item.key), reason=reason)
        yield from self._lost_marks()

    def owner_of(self, key: str) -> str | None:
        served = self.served.get(key)
        return (served.entry.owner_name if served else None) or self._stated_owners.get(key)

    @cached_property
    def served(self) -> dict[str, Publication]:
        return {each.entry.key: each for each in servable(self.actor)}

    @cached_property
    def proposed(self) -> dict[str, Content]:
        return {content.key: content for content in self.plan.contents}

    @cached_property
    def planned(self) -> list[PlannedSource]:
        return self.plan.sources.planned()

    @cached_property
    def computed(self) -> dict[str, Inspection]:
        """Inspect each entry that is compiled to SQL, as it would be after the import."""
        contents = {key: each.content for key, each in self.served.items()} | self.proposed
        inspector = ContentInspector(self.actor, contents.values(), self.planned)
        staying = (key for key, each in contents.items() if kind_named(each.kind).is_computed)
        return {key: inspector.inspect(key) for key in staying if key not in self._leaving}

    @cached_property
    def broken(self) -> dict[str, str]:
        """Map each entry that would stop being served, though the files do not drop it, to the reason."""
        kept = self.served.keys() - self._leaving
        hit = (
            each
            for impact in self._impacts
            for each in impact.broken
            if each.key in kept and each.key not in self.proposed and not self._is_replaced_mark(each.key)
        )
        # What is built on an entry is judged below, since the import may mend that entry.
        found = {
            each.key: "; ".join(each.causes)
            for each in hit
            if not any(cause.startswith("it is built on") for cause in each.causes)
        }
        for key, after in self.computed.items():
            if after.errors and key in kept and not self._inspected_now(key).errors:
                found.setdefault(key, " ".join(error.message for error in after.errors[:3]))
        bases = {key: built_on(each) for key, each in self.computed.items()}
        while above := {
            key: f"it is built on {min(lost)}, which would no longer be served"
            for key in bases.keys() - found.keys()
            if (lost := bases[key] & {*found, *self._leaving})
        }:
            found |= above
        return found

    @cached_property
    def _stated_owners(self) -> dict[str, str | None]:
        return {step.draft.content.key: step.draft.content.owner for step in self.plan.steps}

    @cached_property
    def _uncompiled(self) -> dict[str, str]:
        failed = {
            each.key
            for each in self.plan.failed
            if each.is_withheld or (each.needs_authority and each.record.failure != each.reason)
        }
        return {
            item.key: item.reason
            for item in self.report.items
            if item.outcome == "skipped"
            and (item.key in failed & self.served.keys() or (item.invalid and not item.was_skipped))
        }

    @cached_property
    def _leaving(self) -> set[str]:
        return {*self.plan.retire, *self._uncompiled}

    @cached_property
    def _stored(self) -> list[PlannedSource]:
        return [each for each in self.planned if not each.source._state.adding]

    @cached_property
    def _impacts(self) -> list[Impact]:
        return [impact_of_catalog(self.actor, each.source.name, each.catalog) for each in self._stored]

    def _is_replaced_mark(self, key: str) -> bool:
        """Tell whether it is the files' own mark, whose column they rename and mark again."""
        mark = self.served[key].content
        holds = (skip.holds for reading in self.plan.readings for skip in reading.skips)
        planned = next((each for each in self._stored if each.source.name == mark.source), None)
        if not (_is_mark(mark) and planned and any(key in each for each in holds)):
            return False
        name = getattr(mark, "table", "")
        before, after = find_table(name, catalog_of(planned.source)), find_table(name, planned.catalog)
        if not (before and after) or after.column(getattr(mark, "column", None) or ""):
            return False
        added = {each.name.casefold() for each in after.columns if not before.column(each.name)}
        marked = (getattr(each, "column", None) or "" for each in self.proposed.values() if _is_mark(each))
        return not added.isdisjoint(map(str.casefold, marked))

    def _inspected_now(self, key: str) -> Inspection:
        return ContentInspector(self.actor, [self.served[key].content]).inspect(key)

    def _test_questions(self) -> Iterator[Regression]:
        catalogs = {each.source.name: (catalog_of(each.source), each.catalog) for each in self._stored}
        gone = {*self._leaving, *self.broken} & self.served.keys()
        questions = TestQuestion.objects.filter(workspace=self.actor.workspace).order_by("created_at")
        for each in questions.select_related("source", "author__user"):
            reasons = [
                f"it expects {key}, which would no longer be served"
                for key in each.expected_entries
                if key in gone
            ]
            for source, *parts in (names for names in each.expected_tables if names[0] in catalogs):
                before, after = (catalog.table(TableName(*parts)) for catalog in catalogs[source])
                reasons += (
                    [f"it expects the table {before.name}, which would be gone"]
                    if before and not after
                    else []
                )
            if each.sql and each.source and each.source.name in catalogs:
                reasons += _new_errors(each.sql, *catalogs[each.source.name])
            if reasons:
                owner = each.author.name if each.author else None
                yield Regression(
                    harm="test-question", name=each.question, owner=owner, reason="; ".join(reasons)
                )

    def _lost_marks(self) -> Iterator[Regression]:
        marks = {key: each.content for key, each in self.served.items() if _is_mark(each.content)}
        ended = [
            key
            for key in marks
            if key in self.plan.retire or not _is_mark(self.proposed.get(key, marks[key]))
        ]
        for source in self.report.sources:
            for name in source.lost_marks:
                # A mark that was followed here has no entry of its own.
                about = (key for key in ended if name.endswith(f".{getattr(marks[key], 'column', '')}"))
                owner = next(map(self.owner_of, about), None)
                yield Regression(harm="mark", name=name, owner=owner, reason="queries could read it")
        for key in (each for each in ended if marks[each].source not in self.plan.sources.lineages):
            yield Regression(
                harm="mark", name=key, owner=self.owner_of(key), reason="the files no longer mark it"
            )


def built_on(inspection: Inspection) -> set[str]:
    return {target.key for target in inspection.entry_targets if target.relation == "builds_on"}


def _is_mark(content: Content) -> bool:
    return getattr(content, "sensitive", False)


def _new_errors(sql: str, before: Catalog, after: Catalog) -> list[str]:
    known = {(each.rule, each.position) for each in resolve(sql, before).errors}
    return [each.message for each in resolve(sql, after).errors if (each.rule, each.position) not in known][
        :3
    ]
