from typing import Any

from django.db import migrations, models
from django.utils import timezone

import core.db.fields


def add_up_today(apps: Any, _: object) -> None:
    usage, spend = apps.get_model("billing", "UsageRecord"), apps.get_model("billing", "DailySpend")
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    today = usage.objects.filter(at__gte=midnight, agent__isnull=False).values("tenant_id", "agent_id")
    spend.objects.bulk_create(
        spend(midnight=midnight, **row) for row in today.annotate(spent_usd=models.Sum("price_usd"))
    )


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_append_only")]

    operations = [
        migrations.CreateModel(
            name="DailySpend",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("midnight", models.DateTimeField(help_text="When that day began.")),
                ("spent_usd", core.db.fields.AmountField()),
                ("agent", models.OneToOneField(on_delete=models.PROTECT, related_name="+", to="accounts.agent")),
                ("tenant", models.ForeignKey(on_delete=models.PROTECT, related_name="+", to="accounts.tenant")),
            ],
            options={"abstract": False},
        ),
        migrations.RunPython(add_up_today, migrations.RunPython.noop, elidable=True),
    ]
