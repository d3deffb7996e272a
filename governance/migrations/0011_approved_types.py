from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0010_member_attributes"),
    ]

    operations = [
        migrations.AddField(
            model_name="reference",
            name="approved_type",
            field=models.TextField(
                blank=True,
                help_text="The column's type when a computed entry was approved. Set by the next snapshot.",
            ),
        ),
        migrations.AddField(
            model_name="reference",
            name="changed_type",
            field=models.TextField(blank=True, help_text="Its type now, if that alters the entry's meaning."),
        ),
    ]
