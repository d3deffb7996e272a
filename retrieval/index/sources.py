"""The first layer: each source, as its job stored it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from governance.access import Actor
from governance.embedding import embedding_model
from governance.job_queue import enqueue
from retrieval.index import vectors
from retrieval.index.segments import builder_for, read_segment, stored_segments
from schema_recall.catalogs.source_data import SourceData
from schema_recall.joins.families import find_families, heads_of_members
from schema_recall.queries import load_source, source_versions
from schema_recall.queries.connections import protected_in_projects
from schema_recall.ranking import IndexSegment, SourceIndex
from sql_analysis.catalog import Catalog
from sql_analysis.join import Join

# A change of up to so many columns of a source is searchable at once. A larger one waits for its job.
SMALL_CHANGE = 2_000


@dataclass(frozen=True, eq=False)
class IndexedSource:
    data: SourceData
    index: SourceIndex
    made_from: object  # the version, the stored segment, the model and the protected columns
    joins_by_query: dict[str, tuple[Join, ...]] = field(default_factory=dict)  # filled as they are resolved

    @property
    def unindexed_tables(self) -> int:
        return len(self.data.catalog.by_name) - len(self.index.numbers)


def load_sources(
    system: Actor, past: datetime | None, earlier: Iterable[IndexedSource]
) -> dict[str, IndexedSource]:
    """Return every source by name, as it is or as it was. The `earlier` ones are kept where still right."""
    stored, model = stored_segments(system), embedding_model(system.workspace)
    loaded, sources = {source.made_from: source for source in earlier}, {}
    protected = protected_in_projects(system)
    for version in source_versions(system, past):
        closed = protected.get(version.id, frozenset())
        made_from = (version, version.id in stored and stored[version.id].stamp, model, closed)
        if (source := loaded.get(made_from)) is None:
            data = load_source(version)
            index = SourceIndex(data.catalog, _segments(system, data), data.usage, data.joins)
            source = IndexedSource(replace(data, protected=closed), index, made_from)
            if source.unindexed_tables and past is None:
                enqueue(system, "index-source", version.id)  # as after an upgrade, it may have no job yet
        sources[version.name] = source
    return sources


def _segments(system: Actor, data: SourceData) -> list[IndexSegment]:
    """The stored one, and one for a small change since."""
    stored = read_segment(system, data)
    kept, changed = ([stored], stored.lacking(data.catalog)) if stored else ([], data.catalog)
    if not changed.tables or _size(changed) > SMALL_CHANGE:
        return kept
    if _size(data.catalog) <= SMALL_CHANGE:
        kept, changed = [], data.catalog
    builder = builder_for(data, changed)
    new = builder.build(vectors.text_vectors(system, embedding_model(system.workspace), builder.texts))
    # Guesses among a few tables would join two that only refer to a third.
    return [*kept, new.without_inference()] if kept else [new]


def _size(catalog: Catalog) -> int:
    """A family of shards counts once."""
    others = heads_of_members(find_families(catalog))
    return sum(len(table.columns_and_fields) for table in catalog.tables if table.full_name not in others)
