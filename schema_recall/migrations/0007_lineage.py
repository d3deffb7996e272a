from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("schema_recall", "0006_environments")]

    operations = [
        migrations.AddField(
            "annotationset",
            "lineage",
            models.TextField(default="[]", help_text="JSON; see schema_recall.catalogs.lineage."),
        ),
        migrations.AddField(
            "sourcedetails",
            "left_behind",
            models.TextField(default="[]", help_text="JSON; see schema_recall.catalogs.left_behind."),
        ),
    ]
