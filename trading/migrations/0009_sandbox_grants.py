from typing import Any

from django.db import migrations, models


def mark_sandbox_grants(apps: Any, _: object) -> None:
    venues = apps.get_model("markets", "VenueState").objects.filter(answered_at__isnull=False)
    if set(venues.values_list("simulated", flat=True)) == {True}:
        apps.get_model("trading", "Grant")._base_manager.filter(state="active").update(simulated=True)


class Migration(migrations.Migration):
    dependencies = [("trading", "0008_venue_expiry")]

    operations = [
        migrations.AddField(
            "grant",
            "simulated",
            models.BooleanField(default=False, help_text="Granted while the venues were the sandbox."),
        ),
        migrations.RunPython(mark_sandbox_grants, elidable=True),
    ]
