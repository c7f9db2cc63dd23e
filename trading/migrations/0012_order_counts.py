from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("trading", "0011_stakes_of_earlier_bets")]

    operations = [
        migrations.RemoveField("account", "last_order_on"),
        migrations.AddField("account", "day_began_at", models.DateTimeField(null=True)),
        migrations.AddField("position", "partial_exit_at", models.DateTimeField(null=True)),
        migrations.AddField("position", "whole_exit_at", models.DateTimeField(null=True)),
    ]
