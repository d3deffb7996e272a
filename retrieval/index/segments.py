"""Each source's stored segment: built by a job, and read by every process."""

from uuid import UUID, uuid4

from governance.access import Actor, acting
from governance.embedding import embedding_model
from retrieval.index.versions import renew_stamp
from retrieval.models import StoredSegment
from schema_recall.catalogs.source_data import SourceData, SourceVersion
from schema_recall.queries import source_version
from schema_recall.ranking import IndexSegment, SegmentBuilder
from schema_recall.ranking.segment_files import FORMAT, dump_segment, load_segment
from sql_analysis.catalog import Catalog


def stored_segments(actor: Actor) -> dict[UUID, StoredSegment]:
    """By source, without their arrays."""
    rows = StoredSegment.objects.filter(workspace=actor.workspace, format=FORMAT).defer("arrays")
    return {row.source_id: row for row in rows}


def is_built_from(row: StoredSegment, version: SourceVersion) -> bool:
    return (row.snapshot, row.generation) == (version.snapshot_id, version.generation)


def read_segment(actor: Actor, data: SourceData) -> IndexSegment | None:
    """For this version of the source: without what has changed since, and another model's vectors."""
    rows = StoredSegment.objects.filter(workspace=actor.workspace, source=data.version.id, format=FORMAT)
    if (row := rows.first()) is None:
        return None
    segment = load_segment(bytes(row.arrays))
    if row.model != embedding_model(actor.workspace):
        segment = segment.without_vectors()
    return segment if is_built_from(row, data.version) else segment.checked_against(data.catalog)


def builder_for(data: SourceData, part: Catalog | None = None) -> SegmentBuilder:
    lineage = {annotation.table: annotation.built_from for annotation in data.annotations}
    return SegmentBuilder(part or data.catalog, data.usage, data.joins, lineage)


def save_segment(
    actor: Actor, version: SourceVersion, segment: IndexSegment, model: str, *, is_whole: bool
) -> None:
    """Unless the model or the source has changed meanwhile, as by purging values. That has its own job."""
    arrays = dump_segment(segment)
    with acting(actor):
        actor.workspace.refresh_from_db()
        if source_version(actor, version.name) != version or embedding_model(actor.workspace) != model:
            return
        StoredSegment.objects.update_or_create(
            workspace=actor.workspace,
            source_id=version.id,
            defaults={
                "snapshot": version.snapshot_id,
                "generation": version.generation,
                "format": FORMAT,
                "model": model,
                "has_all_vectors": is_whole,
                "stamp": uuid4(),
                "arrays": arrays,
            },
        )
        renew_stamp(actor)
