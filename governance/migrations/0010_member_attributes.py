from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0009_links_and_webhook_errors"),
    ]

    operations = [
        migrations.AddField(
            model_name="member",
            name="attributes",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="What row policies filter by: a list of values for each name.",
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="claimed_names",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The attributes that single sign-on decides, present or not.",
            ),
        ),
    ]
