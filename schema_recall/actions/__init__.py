from schema_recall.actions.catalogs import (
    annotate,
    forget_old_snapshots,
    forget_sensitive_values,
    put_catalog,
    put_catalog_json,
    put_ddl,
    remove_source,
)
from schema_recall.actions.connections import (
    SyncOptions,
    check_connection,
    confirm_loss,
    connect_source,
    disconnect_source,
    remove_team_credentials,
    request_due_syncs,
    request_sync,
    set_team_credentials,
)
from schema_recall.actions.logs import clear_query_log
from schema_recall.actions.snapshots import CatalogResult

__all__ = [
    "CatalogResult",
    "SyncOptions",
    "annotate",
    "check_connection",
    "clear_query_log",
    "confirm_loss",
    "connect_source",
    "disconnect_source",
    "forget_old_snapshots",
    "forget_sensitive_values",
    "put_catalog",
    "put_catalog_json",
    "put_ddl",
    "remove_source",
    "remove_team_credentials",
    "request_due_syncs",
    "request_sync",
    "set_team_credentials",
]
