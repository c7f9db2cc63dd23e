from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("custody", "0002_x_token"),
    ]

    operations = [
        migrations.AddField(
            model_name="venueaccount",
            name="heartbeat_due_at",
            field=models.DateTimeField(help_text="When the venue's dead-man switch would trip.", null=True),
        ),
        migrations.AddField(
            model_name="venueaccount",
            name="heartbeat_missed_at",
            field=models.DateTimeField(help_text="The last such time that passed.", null=True),
        ),
    ]
