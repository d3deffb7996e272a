"""What the catalogs and annotations in the files would do to the workspace's sources."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from common.errors import ForbiddenError, InvalidError
from governance.access import Actor
from governance.entries.lookup import Lookup, PlannedSource
from governance.models import Role, Source
from governance.queries import servable, source_named
from governance.security.names import require_plain_name
from interchange.lineage import PlannedLineage, plan_lineage
from interchange.reading import ParsedSource, Reading
from interchange.report import ImportCounts, SourceReport
from schema_recall.actions.catalogs import refuse_if_connected
from schema_recall.catalogs import encoding
from schema_recall.catalogs.annotations import Annotation
from schema_recall.catalogs.lineage import ProjectLineage
from schema_recall.drift.impact import impact_of_catalog
from schema_recall.queries import (
    annotations_of,
    catalog_origin,
    own_catalog,
    planned_source,
    sensitive_columns,
)
from schema_recall.queries.catalogs import standing_catalog
from sql_analysis.catalog import Catalog
from sql_analysis.normalization import normalize_catalog


class SourcesPlan:
    """It grows as the files are read, so that a later file can be about an earlier one's source."""

    def __init__(self, actor: Actor, *, checking: bool = False) -> None:
        self.checking = checking  # nothing will be stored, so the actor's role does not matter
        self.catalogs: dict[str, tuple[Catalog, str]] = {}  # to store, each with its origin
        self.annotations: dict[tuple[str, str], tuple[Annotation, ...]] = {}  # by source and origin
        self.lineages: dict[str, PlannedLineage] = {}  # by source
        self.reports: list[SourceReport] = []
        self._actor = actor
        self._stored = {source.name: source for source in Lookup(actor).sources()}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._stored, *self.catalogs]))

    def catalog(self, name: str) -> tuple[Catalog, str] | None:
        """With its origin."""
        if name in self.catalogs:
            return self.catalogs[name]
        source = self._stored.get(name)
        return (standing_catalog(source), catalog_origin(source)) if source else None

    def stored_annotations(self, name: str) -> Sequence[Annotation]:
        return annotations_of(self._stored[name]) if name in self._stored else ()

    def require(self, name: str) -> None:
        if name not in self.names():
            source_named(self._actor, name)

    def add(self, draft: ParsedSource, origin: str) -> None:
        name, source = draft.name, self._stored.get(draft.name)
        created = name not in self.names()
        tables, changed, broken = ImportCounts(), False, []
        if draft.catalog:
            before = own_catalog(source) if source else None
            tables = _tally(before.by_name if before else {}, draft.catalog.by_name)
            if draft.catalog != before:
                self._check_may_change(name)
                after = normalize_catalog(draft.catalog)
                self.catalogs[name] = (after, origin)
                changed = not (source and before) or self._differs(source, before, after)
                broken = self._broken_by(after) if source else []
        self.require(name)
        old = new = self.annotations.get((name, origin), annotations_of(source, origin) if source else ())
        if draft.annotations is not None:
            labelled = (replace(each, origin=origin) for each in draft.annotations)
            new = tuple(sorted(labelled, key=lambda each: each.table))
        if new != old:
            if not self.checking:
                self._actor.require(Role.EDITOR)
            self.annotations[name, origin] = new
        self.reports.append(
            SourceReport(
                name=name,
                created=created,
                changed=changed or new != old,
                tables=tables,
                descriptions=_tally(_descriptions(old), _descriptions(new)),
                keys=_tally(*({(a.table, k): 1 for a in each for k in a.unique_keys} for each in (old, new))),
                joins=_tally(
                    *({(a.table, k): 1 for a in each for k in a.foreign_keys} for each in (old, new))
                ),
                broken=tuple(broken),
            )
        )

    def follow(self, name: str, lineage: ProjectLineage, reading: Reading, *, move: bool) -> None:
        """Add what the project builds to the source that was added last."""
        stored, held, report = self._stored.get(name), self.catalog(name), self.reports[-1]
        assert held is not None
        source = stored or Source(workspace=self._actor.workspace, name=name)
        planned = self.lineages[name] = plan_lineage(
            self._actor, source, reading, lineage, held[0], move=move
        )
        if planned.is_of_another_target and not self.checking:
            raise InvalidError(
                f"These files seem to be of another target: their models are not in the schemas that {name} "
                "has them in. Import the production manifest, or allow a move if they have really moved."
            )
        if planned.changed and not self.checking:
            self._actor.require(Role.EDITOR)
            if planned.opens_approved and not self._actor.is_admin:
                raise ForbiddenError(
                    f"An approved sensitive mark would no longer reach {', '.join(planned.lost_marks[:10])}. "
                    "Only an admin can import that."
                )
        broken = self._broken_by(planned.catalog) if planned.left_behind else ()
        self.reports[-1] = report.model_copy(
            update={
                "changed": report.changed or planned.changed,
                "broken": tuple(sorted({*report.broken, *broken})),
                "left_behind": planned.left_behind,
                "lost_marks": planned.lost_marks,
                "unfollowed": planned.unfollowed,
            }
        )

    def planned(self) -> list[PlannedSource]:
        changed = {*self.catalogs, *self.lineages, *(name for name, _ in self.annotations)}
        return [self._planned(name) for name in sorted(changed)]

    def _planned(self, name: str) -> PlannedSource:
        source = self._stored.get(name) or Source(workspace=self._actor.workspace, name=name)
        catalog = self.catalogs[name][0] if name in self.catalogs else own_catalog(source)
        catalog = self.lineages[name].catalog if name in self.lineages else catalog
        kept = [each for each in annotations_of(source) if (name, each.origin) not in self.annotations]
        added = [each for (about, _), said in self.annotations.items() if about == name for each in said]
        return planned_source(source, catalog, sorted(kept + added, key=lambda each: each.origin))

    def _check_may_change(self, name: str) -> None:
        source = self._stored.get(name)
        if not (self._actor.is_admin or self.checking):
            raise ForbiddenError(
                f"These files would {'change the catalog of' if source else 'create'} the source "
                f"{name}, which only an admin can do. Ask one, or name a source with a catalog."
            )
        require_plain_name("A source", name)
        if source:
            refuse_if_connected(source)

    def _differs(self, source: Source, before: Catalog, after: Catalog) -> bool:
        """In what would be stored, which leaves out the values of sensitive columns."""
        return before != encoding.without_values(after, sensitive_columns(self._actor, source))

    def _broken_by(self, catalog: Catalog) -> list[str]:
        keys = [entry.key for entry in impact_of_catalog(self._actor, catalog.name, catalog).broken]
        return sorted(servable(self._actor).filter(entry__key__in=keys).values_list("entry__key", flat=True))


def _descriptions(annotations: Sequence[Annotation]) -> dict[Hashable, str]:
    return {
        (annotation.table, column): text
        for annotation in annotations
        for column, text in (("", annotation.description), *annotation.columns.items())
        if text
    }


def _tally(old: Mapping[Any, object], new: Mapping[Any, object]) -> ImportCounts:
    both = old.keys() & new.keys()
    same = sum(old[name] == new[name] for name in both)
    return ImportCounts(
        new=len(new) - len(both), changed=len(both) - same, unchanged=same, removed=len(old) - len(both)
    )
