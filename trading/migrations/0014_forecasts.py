import functools

import django.db.models.deletion
from django.db import migrations, models

import core.db.fields
import core.ids
from core.db.append_only import append_only


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_clock_steps"),
        ("markets", "0007_outlines_of_claims"),
        ("trading", "0013_ledger_markets"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="note",
            field=models.TextField(blank=True, help_text="The agent's own words, unchecked."),
        ),
        migrations.AddField(
            model_name="order",
            name="probability",
            field=core.db.fields.AmountField(help_text="The agent's own, of the outcome.", null=True),
        ),
        migrations.CreateModel(
            name="Forecast",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "fct"), max_length=24, unique=True, verbose_name="id"
                    ),
                ),
                (
                    "outcome",
                    models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second."),
                ),
                ("probability", core.db.fields.AmountField()),
                ("market_probability", core.db.fields.AmountField(help_text="The outcome's midpoint.", null=True)),
                ("note", models.TextField(blank=True)),
                (
                    "unscored",
                    models.CharField(blank=True, help_text="Why it does not count, if it does not.", max_length=16),
                ),
                ("simulated", models.BooleanField(help_text="Made against the sandbox's data, not a venue's.")),
                ("at", models.DateTimeField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.event"
                    ),
                ),
                (
                    "market",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"
                    ),
                ),
                (
                    "order",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.order"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["agent", "at"], name="forecast_by_time")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("unscored", "")),
                        fields=("agent", "event"),
                        name="one_scored_forecast_per_event",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("probability__gte", 0), ("probability__lte", 1)),
                        name="probability_in_range",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("unscored", ""), _negated=True),
                            ("market_probability__isnull", False),
                            _connector="OR",
                        ),
                        name="scored_forecast_has_a_price",
                    ),
                ],
            },
        ),
        append_only("trading_forecast"),
    ]
