from decimal import Decimal

from django.db import migrations, models

import core.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("trading", "0009_sandbox_grants"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="ceiling_usd",
            field=core.db.fields.AmountField(help_text="Its result had it stopped then.", null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="doubt",
            field=models.CharField(blank=True, help_text="Of its first fill that was not trusted.", max_length=16),
        ),
        migrations.AddField(
            model_name="cluster",
            name="held",
            field=models.JSONField(
                help_text="What it held then. Until that pays, the ceiling is its worst case.", null=True
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="stake_usd",
            field=core.db.fields.AmountField(
                default=Decimal("0"), help_text="Its deepest worst case by trusted fills."
            ),
        ),
        migrations.AddField(
            model_name="cluster",
            name="unchecked",
            field=models.BooleanField(default=False, help_text="It was traded before fills were checked for doubts."),
        ),
        migrations.AddField(
            model_name="resting",
            name="doubt",
            field=models.CharField(
                blank=True, help_text="Why its fills are no evidence, as it was placed.", max_length=16
            ),
        ),
        migrations.AddIndex(
            model_name="cluster",
            index=models.Index(
                condition=models.Q(("held__isnull", False)), fields=["ended_at"], name="clusters_awaiting_payouts"
            ),
        ),
    ]
