from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("receipts", "0004_provenance"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkedsql",
            name="environment",
            field=models.CharField(
                blank=True, db_default="", help_text="Blank for production.", max_length=100
            ),
        ),
    ]
