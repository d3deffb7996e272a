import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from governance.rls import parent_visible, protect, source_visible


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0012_rule_changed"),
        ("suggestions", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="loggedquery",
            name="by_log",
            field=models.JSONField(default=dict, help_text="The part of `logged` from each log, by its id."),
        ),
        migrations.CreateModel(
            name="QueryLog",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("suggest", models.BooleanField(default=False)),
                (
                    "is_read",
                    models.BooleanField(default=False, help_text="Nothing of it waits for a worker."),
                ),
                ("queries", models.PositiveIntegerField()),
                ("used", models.PositiveIntegerField(default=0)),
                (
                    "skips",
                    models.JSONField(
                        default=dict, help_text="By reason: how many queries, and where the first are."
                    ),
                ),
                (
                    "shapes",
                    models.JSONField(
                        default=dict, help_text="The calls that it added to each shape, by its digest."
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="governance.member",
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
            name="WaitingQueries",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("is_for_outlines", models.BooleanField(help_text="Otherwise it is still to be counted.")),
                ("sealed", models.TextField()),
                (
                    "log",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="waiting",
                        to="suggestions.querylog",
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
                "verbose_name_plural": "waiting queries",
            },
        ),
        protect("suggestions_querylog", source_visible()),
        protect(
            "suggestions_waitingqueries",
            parent_visible("suggestions_waitingqueries.log_id", "suggestions_querylog"),
        ),
    ]
