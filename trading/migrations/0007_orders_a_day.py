from typing import Any

from django.db import migrations, models


def give_grants_the_defaults(apps: Any, _: object) -> None:
    """Add the new caps to the grants that are in force or proposed. An ended one keeps the terms that it had."""
    for grant in apps.get_model("trading", "Grant")._base_manager.filter(ended_at=None):
        if grant.limits:
            grant.limits = {"max_orders_per_day": 5000, "max_order_hours": "24"} | grant.limits
            grant.save(update_fields=["limits"])


class Migration(migrations.Migration):
    dependencies = [("trading", "0006_count_risk_totals")]

    operations = [
        migrations.AddField(
            "account",
            "day_orders",
            models.PositiveIntegerField(default=0, help_text="Orders accepted on the day of its last one."),
        ),
        migrations.AddField("account", "last_order_on", models.DateField(null=True)),
        migrations.RunPython(give_grants_the_defaults, elidable=True),
    ]
