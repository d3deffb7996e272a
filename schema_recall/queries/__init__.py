from schema_recall.queries.catalogs import (
    annotations_of,
    catalog_of,
    catalog_origin,
    has_own_keys,
    load_source,
    own_catalog,
    planned_source,
    source_version,
    source_versions,
    views_of,
)
from schema_recall.queries.connections import (
    address_of,
    changes_of,
    connection_of,
    sensitive_columns,
    source_overview,
    sources,
)

__all__ = [
    "address_of",
    "annotations_of",
    "catalog_of",
    "catalog_origin",
    "changes_of",
    "connection_of",
    "has_own_keys",
    "load_source",
    "own_catalog",
    "planned_source",
    "sensitive_columns",
    "source_overview",
    "source_version",
    "source_versions",
    "sources",
    "views_of",
]
