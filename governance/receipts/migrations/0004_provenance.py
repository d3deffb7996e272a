from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("receipts", "0003_one_row"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkedsql",
            name="provenance",
            field=models.JSONField(default=list, help_text="The origin of each column of its result."),
        ),
    ]
