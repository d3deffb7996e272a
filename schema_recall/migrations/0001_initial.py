import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from governance.rls import protect, source_visible

TABLES = (
    "snapshot",
    "sourcestate",
    "sourcedetails",
    "annotationset",
    "queryshape",
    "connection",
    "schemachange",
    "repair",
)
IMMUTABLE = """
CREATE TRIGGER immutable BEFORE UPDATE ON schema_recall_snapshot
    FOR EACH ROW EXECUTE FUNCTION groundbook_refuse_change()
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0003_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("sealed_url", models.TextField()),
                ("shown_url", models.TextField(help_text="Without its secrets.")),
                (
                    "schemas",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                (
                    "exclude_schemas",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("sample_values", models.BooleanField(default=False)),
                ("read_history", models.BooleanField(default=False)),
                (
                    "sync_minutes",
                    models.PositiveIntegerField(help_text="Between syncs; 0 for only when asked."),
                ),
                ("configured_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("synced_at", models.DateTimeField(blank=True, null=True)),
                ("sampled_at", models.DateTimeField(blank=True, null=True)),
                (
                    "stage",
                    models.CharField(blank=True, help_text="What the running sync is doing.", max_length=100),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "warnings",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                (
                    "vanished",
                    models.JSONField(
                        default=list, help_text="Tables kept until a person confirms their loss."
                    ),
                ),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connection",
                        to="governance.source",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Repair",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="repair",
                        to="governance.proposal",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.source"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("number", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("digest", models.CharField(max_length=64)),
                ("table_count", models.PositiveIntegerField()),
                ("structure", models.TextField(help_text="JSON; see schema_recall.encoding.")),
                ("views", models.TextField(help_text="JSON: what each view reads and joins.")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="snapshots",
                        to="governance.source",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SchemaChange",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("table-added", "table-added"),
                            ("table-dropped", "table-dropped"),
                            ("table-renamed", "table-renamed"),
                            ("column-added", "column-added"),
                            ("column-dropped", "column-dropped"),
                            ("column-renamed", "column-renamed"),
                            ("type-changed", "type-changed"),
                            ("keys-changed", "keys-changed"),
                            ("view-changed", "view-changed"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "table",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(blank=True), size=3
                    ),
                ),
                ("column", models.TextField(blank=True)),
                (
                    "new_table",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(blank=True), size=3
                    ),
                ),
                ("new_column", models.TextField(blank=True)),
                ("summary", models.TextField()),
                (
                    "withheld",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Entries that it broke.",
                        size=None,
                    ),
                ),
                (
                    "flagged",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Entries that it made due for review.",
                        size=None,
                    ),
                ),
                (
                    "healed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="governance.source",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="schema_recall.snapshot",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SourceDetails",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "described",
                    models.TextField(default="[]", help_text="JSON: comments, estimates and given values."),
                ),
                (
                    "sampled",
                    models.TextField(default="[]", help_text="JSON: values read from the warehouse."),
                ),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.source"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SourceState",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "generation",
                    models.BigIntegerField(default=0, help_text="New whenever what sits beside it changes."),
                ),
                (
                    "origin",
                    models.CharField(blank=True, help_text="Where the catalog came from.", max_length=200),
                ),
                (
                    "input_digest",
                    models.CharField(blank=True, help_text="Of the last push or scan.", max_length=64),
                ),
                (
                    "snapshot",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="schema_recall.snapshot",
                    ),
                ),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="state",
                        to="governance.source",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AnnotationSet",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("origin", models.CharField(max_length=200)),
                ("annotations", models.TextField(help_text="JSON.")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.source"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "source", "origin"), name="one_set_per_origin"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="QueryShape",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("digest", models.CharField(max_length=64)),
                ("footprint", models.TextField(help_text="JSON.")),
                ("logged", models.BigIntegerField(default=0, help_text="Times sent in a log.")),
                (
                    "in_history",
                    models.BigIntegerField(default=0, help_text="Times by the warehouse's own count."),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.source"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="governance.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "source", "digest"), name="one_shape")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(
                fields=("workspace", "source", "number"), name="one_snapshot_per_number"
            ),
        ),
        *(protect(f"schema_recall_{table}", source_visible()) for table in TABLES),
        migrations.RunSQL([IMMUTABLE], "DROP TRIGGER immutable ON schema_recall_snapshot"),
    ]
