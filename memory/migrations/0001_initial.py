import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import pgvector.django.vector
from django.db import migrations, models

from governance.rls import AGENT, IS_SYSTEM, PERSON, WORKFLOW, protect, source_visible

IS_ADMIN = "(SELECT current_setting('groundbook.limited_by', true) = '')"

# A person also reads what their agents keep, and an admin what workflows share. Nobody reads another's own.
READABLE = f"""
    {IS_SYSTEM} OR CASE scope
        WHEN 'workspace' THEN true
        WHEN 'workflow' THEN workflow = {WORKFLOW}
            OR ({AGENT} IS NULL AND (person_id = {PERSON} OR {IS_ADMIN}))
        WHEN 'user' THEN person_id = {PERSON}
        ELSE person_id = {PERSON} AND ({AGENT} IS NULL OR agent = {AGENT})
    END
"""
WRITABLE = f"{IS_SYSTEM} OR (({READABLE}) AND (scope <> 'workspace' OR {AGENT} IS NULL))"


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0003_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("preference", "Preference"),
                            ("event", "Event"),
                            ("entity", "Entity"),
                            ("relation", "Relation"),
                            ("note", "Note"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("session", "Session"),
                            ("agent", "Agent"),
                            ("user", "User"),
                            ("workflow", "Workflow"),
                            ("workspace", "Workspace"),
                        ],
                        max_length=10,
                    ),
                ),
                ("agent", models.CharField(blank=True, max_length=100)),
                ("workflow", models.CharField(blank=True, max_length=100)),
                ("session", models.CharField(blank=True, max_length=500)),
                (
                    "slot",
                    models.UUIDField(
                        help_text="Equal for two writes that are about the same thing in the same scope."
                    ),
                ),
                ("text", models.TextField(help_text="The whole memory as one statement.")),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="Or an entity's name, a relation's subject.", max_length=200
                    ),
                ),
                ("value", models.JSONField(blank=True, null=True)),
                ("hard", models.BooleanField(default=False)),
                ("predicate", models.CharField(blank=True, max_length=200)),
                ("target", models.CharField(blank=True, max_length=200)),
                ("outcome", models.CharField(blank=True, max_length=10)),
                ("table", models.TextField(blank=True)),
                ("origin", models.CharField(blank=True, max_length=200)),
                ("confidence", models.FloatField()),
                ("importance", models.PositiveSmallIntegerField()),
                ("schema_version", models.PositiveSmallIntegerField(default=1)),
                ("created_at", models.DateTimeField()),
                (
                    "occurred_at",
                    models.DateTimeField(
                        help_text="When an event happened, or anything else was last written."
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "cadence",
                    models.CharField(
                        choices=[
                            ("daily", "daily"),
                            ("weekly", "weekly"),
                            ("monthly", "monthly"),
                            ("quarterly", "quarterly"),
                            ("yearly", "yearly"),
                        ],
                        default="weekly",
                        max_length=10,
                    ),
                ),
                ("uses", models.PositiveIntegerField(default=0)),
                ("used_at", models.DateTimeField()),
                ("archived_at", models.DateTimeField(blank=True, null=True)),
                ("consolidated", models.BooleanField(default=False, help_text="It sums up its `episodes`.")),
                (
                    "compared",
                    models.BooleanField(default=False, help_text="Consolidation has looked at this text."),
                ),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("vector", pgvector.django.vector.VectorField(blank=True, null=True)),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="The embedder that made the vector.", max_length=300
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="episodes",
                        to="memory.memory",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        blank=True,
                        help_text="For whom it was noted.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="governance.member",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        blank=True,
                        help_text="It is evidence for it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="governance.proposal",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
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
                "verbose_name_plural": "memories",
                "indexes": [
                    models.Index(
                        fields=["workspace", "scope", "person"], name="memory_memo_workspa_6ad3ab_idx"
                    ),
                    models.Index(
                        fields=["workspace", "scope", "workflow"], name="memory_memo_workspa_67b91c_idx"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "slot"), name="one_memory_per_slot"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("person", None), ("scope__in", ("session", "agent", "user")), _negated=True
                            ),
                            models.Q(("agent", ""), ("scope", "agent"), _negated=True),
                            models.Q(("scope", "workflow"), ("workflow", ""), _negated=True),
                            models.Q(("scope", "session"), ("session", ""), _negated=True),
                        ),
                        name="memory_has_its_holder",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="WorkflowCadence",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("workflow", models.CharField(max_length=100)),
                (
                    "cadence",
                    models.CharField(
                        choices=[
                            ("daily", "daily"),
                            ("weekly", "weekly"),
                            ("monthly", "monthly"),
                            ("quarterly", "quarterly"),
                            ("yearly", "yearly"),
                        ],
                        max_length=10,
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
                    models.UniqueConstraint(fields=("workspace", "workflow"), name="one_cadence")
                ],
            },
        ),
        protect("memory_workflowcadence"),
        protect("memory_memory", READABLE, source_visible()),
        migrations.RunSQL(
            [
                f"CREATE POLICY adding ON memory_memory AS RESTRICTIVE FOR INSERT WITH CHECK ({WRITABLE})",
                f"CREATE POLICY deleting ON memory_memory AS RESTRICTIVE FOR DELETE USING ({WRITABLE})",
            ],
            ["DROP POLICY adding ON memory_memory", "DROP POLICY deleting ON memory_memory"],
        ),
    ]
