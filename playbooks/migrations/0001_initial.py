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
            name="Outcome",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("success", models.BooleanField()),
                ("circumstances", models.TextField(blank=True)),
                ("receipt", models.UUIDField(blank=True, null=True)),
                ("agent", models.CharField(blank=True, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "entry",
                    models.ForeignKey(
                        help_text="Whose record it is in.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="governance.entry",
                    ),
                ),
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
                        help_text="What was followed.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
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
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "revision", "receipt"), name="one_outcome_per_answer"
                    )
                ],
            },
        ),
        protect("playbooks_outcome", parent_visible("playbooks_outcome.revision_id", "governance_revision")),
    ]
