from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0012_rule_changed"),
    ]

    operations = [
        migrations.AddField(
            model_name="publication",
            name="divergence",
            field=models.TextField(blank=True, help_text="How it departs from the file that it comes from."),
        ),
        migrations.AddField(
            model_name="publication",
            name="withheld_for",
            field=models.TextField(blank=True, help_text="Why an import withholds it, if one does."),
        ),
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
                    ("diverged", "Diverged"),
                    ("recheck", "Recheck"),
                    ("overridden", "Overridden"),
                    ("ownerless", "Ownerless"),
                    ("unused", "Unused"),
                ],
                max_length=20,
            ),
        ),
    ]
