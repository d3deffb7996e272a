import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0013_divergence"),
        ("interchange", "0002_origin_choices"),
    ]

    operations = [
        migrations.AddField(
            model_name="importedentry",
            name="commit",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="contested",
            field=models.JSONField(
                default=dict, help_text="The file's values where a conflict kept the base."
            ),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="failure",
            field=models.TextField(
                blank=True, help_text="Why the file's latest version could not be imported."
            ),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="file",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="importedentry",
            name="withholds",
            field=models.ForeignKey(
                blank=True,
                help_text="What that outdated.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="governance.revision",
            ),
        ),
        migrations.AddField(
            model_name="originchoices",
            name="skipped",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                default=list,
                help_text="Keys that the last import did without.",
                size=None,
            ),
        ),
    ]
