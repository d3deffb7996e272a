"""What the database enforces by itself: who sees which rows, and that history is not rewritten."""

from django.db import migrations

from governance.rls import parent_visible, protect, source_visible, sources_visible

HIDDEN_SOURCES = """
CREATE FUNCTION groundbook_hidden_sources() RETURNS uuid[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    readers uuid[] := string_to_array(nullif(current_setting('groundbook.limited_by', true), ''), ',');
BEGIN
    IF readers IS NULL THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT granted.source_id
        FROM governance_sourcegrant granted
        CROSS JOIN unnest(readers) reader
        LEFT JOIN governance_teamseat seat ON seat.team_id = granted.team_id AND seat.member_id = reader
        GROUP BY granted.source_id, reader
        HAVING count(seat.id) = 0
    );
END $$
"""

HISTORY = """
CREATE FUNCTION groundbook_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% rows are history, and cannot be changed', TG_TABLE_NAME
        USING ERRCODE = 'integrity_constraint_violation';
END $$;

CREATE TRIGGER insert_only BEFORE UPDATE OR DELETE ON governance_auditevent
    FOR EACH ROW EXECUTE FUNCTION groundbook_refuse_change();
CREATE TRIGGER insert_only BEFORE UPDATE OR DELETE ON governance_decision
    FOR EACH ROW EXECUTE FUNCTION groundbook_refuse_change();
CREATE TRIGGER only_erased_or_hidden_further BEFORE UPDATE ON governance_revision FOR EACH ROW
    WHEN (NOT (
        NEW.source_ids @> OLD.source_ids AND (
            to_jsonb(NEW) - 'source_ids' = to_jsonb(OLD) - 'source_ids'
            OR (NEW.erased AND NEW.title = '' AND NEW.body = '' AND NEW.payload = '{}')
        )
    ))
    EXECUTE FUNCTION groundbook_refuse_change();
"""


def through(table: str, **parents: str) -> migrations.RunSQL:
    """Protect a table whose rows are visible where the rows that they point at are."""
    name = f"governance_{table}"
    return protect(
        name, *(parent_visible(f"{name}.{key}", f"governance_{to}") for key, to in parents.items())
    )


class Migration(migrations.Migration):
    dependencies = [("governance", "0002_tables")]

    operations = [
        migrations.RunSQL([HIDDEN_SOURCES], "DROP FUNCTION groundbook_hidden_sources"),
        migrations.RunSQL([HISTORY], "DROP FUNCTION groundbook_refuse_change CASCADE"),
        *(
            protect(f"governance_{table}")
            for table in (
                "team",
                "teamseat",
                "sourcegrant",
                "kindpolicy",
                "batch",
                "job",
                "delivery",
                "webhook",
            )
        ),
        protect("governance_source", source_visible("id")),
        protect("governance_revision", sources_visible()),
        protect("governance_entry", parent_visible("governance_entry.id", "governance_revision", "entry_id")),
        through("publication", revision_id="revision"),
        through("outage", publication_id="publication"),
        through("reference", revision_id="revision"),
        through("proposal", head_id="revision", base_id="revision"),
        through("decision", proposal_id="proposal", revision_id="revision"),
        through("comment", proposal_id="proposal"),
        through("auditdetail", event_id="auditevent"),
        protect(
            "governance_alert",
            parent_visible("governance_alert.entry_id", "governance_publication", "entry_id"),
            sources_visible(),
        ),
        protect(
            "governance_auditevent",
            source_visible(),
            parent_visible("governance_auditevent.entry_id", "governance_entry"),
            parent_visible("governance_auditevent.revision_id", "governance_revision"),
        ),
    ]
