"""Everything that is known about one source at one moment, as plain values."""

from dataclasses import dataclass
from uuid import UUID

from schema_recall.annotations import Annotation
from schema_recall.catalog import Catalog
from schema_recall.join import Join
from schema_recall.usage import Usage


@dataclass(frozen=True, slots=True)
class SourceVersion:
    """Two equal versions hold the same data, so a version is a safe cache key."""

    id: UUID
    name: str
    dialect: str
    snapshot_id: UUID | None  # None while the source has no catalog
    generation: int  # of what sits beside the snapshot: descriptions, values, usage, annotations


@dataclass(frozen=True)
class SourceData:
    version: SourceVersion
    catalog: Catalog
    usage: Usage
    annotations: tuple[Annotation, ...]
    joins: tuple[Join, ...]  # from dbt, views and the query log; declared keys are in the catalog
