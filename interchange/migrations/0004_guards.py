import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0013_divergence"),
        ("interchange", "0003_file_and_commit"),
    ]

    operations = [
        migrations.AddField(
            model_name="importedentry",
            name="has_had_commit",
            field=models.BooleanField(default=False, help_text="The file is kept in version control."),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="guards",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                default=list,
                help_text="Of a rule: the metrics that need it.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="withheld_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="governance.member",
            ),
        ),
    ]
