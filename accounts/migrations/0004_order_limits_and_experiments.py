from decimal import Decimal
from typing import Any

from django.db import migrations, models

import core.db.fields


def give_agents_the_defaults(apps: Any, _: object) -> None:
    agents_own = apps.get_model("accounts", "Policy")._base_manager.filter(agent__isnull=False)
    agents_own.update(max_orders_per_day=5000, max_order_hours=Decimal(24))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_leases")]

    operations = [
        migrations.AddField(
            "agent", "experiment", models.BooleanField(default=False, help_text="It can never be proven.")
        ),
        migrations.AddField("policy", "max_orders_per_day", models.PositiveIntegerField(blank=True, null=True)),
        migrations.AddField("policy", "max_order_hours", core.db.fields.AmountField(blank=True, null=True)),
        migrations.RunPython(give_agents_the_defaults, elidable=True),
    ]
