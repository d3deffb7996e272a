import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

from governance.rls import protect


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0012_rule_changed"),
        ("interchange", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="OriginChoices",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("origin", models.CharField(max_length=200)),
                (
                    "columns",
                    models.JSONField(default=dict, help_text="The field that each header stands for."),
                ),
                (
                    "excluded",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        help_text="Keys that are left out.",
                        size=None,
                    ),
                ),
                (
                    "accepted",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        help_text="Places of lost access filters.",
                        size=None,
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
                "verbose_name_plural": "origin choices",
                "constraints": [
                    models.UniqueConstraint(fields=("workspace", "origin"), name="one_choice_per_origin")
                ],
            },
        ),
        protect("interchange_originchoices"),
    ]
