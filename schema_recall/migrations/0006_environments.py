import uuid

import django.db.models.deletion
from django.db import migrations, models

from governance.rls import parent_visible, protect


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0012_rule_changed"),
        ("schema_recall", "0005_history_until"),
    ]

    operations = [
        migrations.CreateModel(
            name="Environment",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(max_length=100)),
                ("sealed_url", models.TextField()),
                ("shown_url", models.TextField(help_text="Without its secrets.")),
                (
                    "schemas",
                    models.JSONField(
                        default=dict, help_text="From the source's names to this environment's."
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="environments",
                        to="schema_recall.connection",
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
                        fields=("workspace", "connection", "name"), name="one_environment_per_name"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="EnvironmentSchema",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.TextField(help_text="In folded case.")),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="schema_recall.connection",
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
                        fields=("workspace", "connection", "name"), name="one_environment_schema"
                    )
                ],
            },
        ),
        protect(
            "schema_recall_environment",
            parent_visible("schema_recall_environment.connection_id", "schema_recall_connection"),
        ),
        protect(
            "schema_recall_environmentschema",
            parent_visible("schema_recall_environmentschema.connection_id", "schema_recall_connection"),
        ),
    ]
