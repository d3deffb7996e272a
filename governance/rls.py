"""Row-level security for migrations. `governance.access` sets what these policies read.

Released migrations call these functions, so the SQL that they return must never change.
"""

from django.db import migrations

# As sub-selects, they are evaluated once per statement instead of once per row.
WORKSPACE = "(SELECT nullif(current_setting('groundbook.workspace', true), '')::uuid)"
HIDDEN_SOURCES = "(SELECT groundbook_hidden_sources())::uuid[]"
IS_SYSTEM = "(SELECT current_setting('groundbook.system', true) = 'on')"
PERSON = "(SELECT nullif(current_setting('groundbook.person', true), '')::uuid)"
AGENT = "(SELECT nullif(current_setting('groundbook.agent', true), ''))"
WORKFLOW = "(SELECT nullif(current_setting('groundbook.workflow', true), ''))"


def protect(table: str, *conditions: str) -> migrations.RunSQL:
    """Confine a table to the acting workspace, and its readers to rows that meet the conditions."""
    own = f"workspace_id = {WORKSPACE}"
    readable = " AND ".join([own, *(f"({condition})" for condition in conditions)])
    return migrations.RunSQL(
        [
            f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            f"CREATE POLICY access ON {table} USING ({readable}) WITH CHECK ({own})",
        ],
        [
            f"DROP POLICY access ON {table}",
            f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY",
        ],
    )


def source_visible(column: str = "source_id") -> str:
    return f"{column} IS NULL OR {column} <> ALL ({HIDDEN_SOURCES})"


def sources_visible(column: str = "source_ids") -> str:
    return f"NOT ({column} && {HIDDEN_SOURCES})"


def parent_visible(column: str, parent: str, key: str = "id") -> str:
    """The row that `column` (written `table.column`) points at is not hidden by a restricted source."""
    return (
        f"{HIDDEN_SOURCES} = '{{}}' OR {column} IS NULL"
        f" OR EXISTS (SELECT FROM {parent} parent WHERE parent.{key} = {column})"
    )
