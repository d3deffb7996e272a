import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from governance.rls import parent_visible, protect


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0011_approved_types"),
    ]

    operations = [
        migrations.CreateModel(
            name="RoutePins",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("routes", models.TextField(help_text="JSON; see knowledge.stored_routes.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="route_pins",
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
                "verbose_name_plural": "route pins",
            },
        ),
        protect(
            "knowledge_routepins", parent_visible("knowledge_routepins.revision_id", "governance_revision")
        ),
    ]
