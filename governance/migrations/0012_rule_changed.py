from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0011_approved_types"),
    ]

    operations = [
        migrations.AlterField(
            model_name="alert",
            name="reason",
            field=models.CharField(
                choices=[
                    ("broken", "Broken"),
                    ("expired", "Expired"),
                    ("expiring", "Expiring"),
                    ("overdue", "Overdue"),
                    ("schema-changed", "Schema Changed"),
                    ("calendar-changed", "Calendar Changed"),
                    ("rule-changed", "Rule Changed"),
                    ("recheck", "Recheck"),
                    ("overridden", "Overridden"),
                    ("ownerless", "Ownerless"),
                    ("unused", "Unused"),
                ],
                max_length=20,
            ),
        ),
    ]
