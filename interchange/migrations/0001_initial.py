import uuid

import django.db.models.deletion
from django.db import migrations, models

from governance.rls import parent_visible, protect


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("governance", "0003_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="ImportedEntry",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("origin", models.CharField(max_length=200)),
                (
                    "said",
                    models.JSONField(
                        help_text="The fields that the file stated: the base of the next merge."
                    ),
                ),
                (
                    "based_on",
                    models.TextField(blank=True, help_text="The exported version that the file named."),
                ),
                ("dropped", models.BooleanField(default=False, help_text="The file no longer holds it.")),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="governance.entry"
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        blank=True,
                        help_text="The latest it led to.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="governance.proposal",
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
                "verbose_name_plural": "imported entries",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "origin", "entry"), name="one_import_per_origin"
                    )
                ],
            },
        ),
        protect(
            "interchange_importedentry",
            parent_visible("interchange_importedentry.entry_id", "governance_entry"),
        ),
    ]
