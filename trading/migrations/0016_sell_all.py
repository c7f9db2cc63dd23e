from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("trading", "0015_rechecks")]

    operations = [
        migrations.AddField(
            "order", "sell_all", models.BooleanField(default=False, help_text="Its size is what the agent then held.")
        ),
    ]
