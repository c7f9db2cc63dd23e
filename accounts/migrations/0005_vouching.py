from typing import Any

from django.db import migrations, models
from django.utils import timezone


def keep_present_factors(apps: Any, _: object) -> None:
    apps.get_model("accounts", "Membership")._base_manager.update(vouched_until=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_order_limits_and_experiments")]

    operations = [
        migrations.AddField(
            "membership",
            "vouched_until",
            models.DateTimeField(help_text="A second factor that was added by then counts in this team.", null=True),
        ),
        migrations.RunPython(keep_present_factors, elidable=True),
    ]
