import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from governance.rls import parent_visible, protect


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0003_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                (
                    "receipt_id",
                    models.UUIDField(
                        blank=True, help_text="Receipts are deleted before reports are.", null=True
                    ),
                ),
                ("agent", models.CharField(blank=True, max_length=100)),
                ("question", models.TextField(blank=True)),
                ("wrong_sql", models.TextField(blank=True)),
                ("sql", models.TextField(blank=True)),
                ("rule", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reporter",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="governance.member",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reports",
                        to="governance.revision",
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
            name="Hits",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("count", models.PositiveBigIntegerField(default=0)),
                ("last_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.entry"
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
                "verbose_name_plural": "hits",
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "entry"), name="one_count_per_entry")
                ],
            },
        ),
        protect(
            "corrections_report", parent_visible("corrections_report.revision_id", "governance_revision")
        ),
        protect("corrections_hits", parent_visible("corrections_hits.entry_id", "governance_entry")),
    ]
