import functools
from decimal import Decimal

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import core.clock
import core.db.fields
import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_append_only"),
        ("custody", "0001_initial"),
        ("markets", "0002_search_index"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="DeploymentHalt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "hlt"),
                        editable=False,
                        max_length=24,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("full", "Full halt"), ("reduce_only", "Reduce only")], max_length=16),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[("paper", "Paper"), ("live", "Live")],
                        help_text="Empty is both.",
                        max_length=8,
                    ),
                ),
                ("venue", models.CharField(blank=True, help_text="Empty is all.", max_length=16)),
                ("reason", models.TextField(blank=True)),
                ("made_by", models.CharField(max_length=254)),
                ("made_at", models.DateTimeField(default=core.clock.now)),
                ("lifted_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second."),
                ),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "ord"),
                        max_length=24,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("side", models.CharField(max_length=4)),
                ("size", core.db.fields.AmountField(null=True)),
                ("size_usd", core.db.fields.AmountField(null=True)),
                ("price", core.db.fields.AmountField(null=True)),
                (
                    "time_in_force",
                    models.CharField(
                        choices=[("gtc", "Gtc"), ("gtd", "Gtd"), ("ioc", "Ioc"), ("fok", "Fok")], max_length=3
                    ),
                ),
                ("post_only", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                ("event_budget_usd", core.db.fields.AmountField(null=True)),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("partially_filled", "Partially Filled"),
                            ("filled", "Filled"),
                            ("cancelled", "Cancelled"),
                            ("expired", "Expired"),
                            ("rejected", "Rejected"),
                            ("pending_approval", "Pending Approval"),
                            ("unknown", "Unknown"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("refusal", models.JSONField(null=True)),
                ("filled_size", core.db.fields.AmountField(default=Decimal("0"))),
                ("filled_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("fees_usd", core.db.fields.AmountField(default=Decimal("0"))),
                (
                    "open_size",
                    core.db.fields.AmountField(default=Decimal("0"), help_text="The shares that can still fill."),
                ),
                (
                    "open_fee_usd",
                    core.db.fields.AmountField(default=Decimal("0"), help_text="The fee set aside for them."),
                ),
                ("simulated", models.BooleanField(help_text="Placed against the sandbox's data, not a venue's.")),
                ("created_at", models.DateTimeField()),
                ("cancel_requested_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(help_text="Empty while the order can still fill.", null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("deepest_loss_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("deepest_loss_on", models.DateField(null=True)),
                (
                    "mode",
                    models.CharField(
                        choices=[("paper", "Paper"), ("live", "Live"), ("twin", "Paper twin")], max_length=8
                    ),
                ),
                ("funded_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("cash_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("fees_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("realized_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("peak_equity_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("max_drawdown_usd", core.db.fields.AmountField(default=Decimal("0"))),
                (
                    "record_number",
                    models.PositiveIntegerField(help_text="Which of its tenant's paper records this is.", null=True),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.agent"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Baseline",
            fields=[
                (
                    "venue_account",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="custody.venueaccount",
                    ),
                ),
                ("cash_usd", core.db.fields.AmountField()),
                ("shares", models.JSONField(default=dict, help_text="Of both outcomes, by market.")),
                ("used_at", models.JSONField(default=dict, help_text="When an order last came, by market.")),
                ("agreed_at", models.DateTimeField(null=True)),
                ("difference", models.TextField(blank=True)),
                ("differs_since", models.DateTimeField(null=True)),
                (
                    "faulty_since",
                    models.DateTimeField(help_text="However the difference has changed meanwhile.", null=True),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Basket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "bsk"),
                        max_length=24,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                ("contents", models.CharField(help_text="A digest of what was asked for.", max_length=64)),
                ("plan", models.JSONField()),
                ("created_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="trading.account",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("budget_usd", core.db.fields.AmountField()),
                ("opened_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("realized_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("peak_risk_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("traded", models.BooleanField(default=False, help_text="An order of it has filled.")),
                (
                    "repeat",
                    models.BooleanField(default=False, help_text="An earlier cluster traded one of its events."),
                ),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
                    ),
                ),
                (
                    "overrun_by",
                    models.ForeignKey(
                        help_text="Its missed leg broke the budget.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="trading.basket",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entered",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="trading.cluster"
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.event"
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
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="cluster",
            name="events",
            field=models.ManyToManyField(related_name="+", through="trading.Entered", to="markets.event"),
        ),
        migrations.CreateModel(
            name="EquityPoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("equity_usd", core.db.fields.AmountField()),
                ("profit_usd", core.db.fields.AmountField(default=Decimal("0"))),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="trading.account",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "grt"),
                        editable=False,
                        max_length=24,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("requested", "Requested"),
                            ("awaiting_second_officer", "Proposed"),
                            ("active", "Active"),
                            ("declined", "Declined"),
                            ("revoked", "Revoked"),
                            ("expired", "Expired"),
                            ("superseded", "Superseded"),
                        ],
                        default="requested",
                        max_length=24,
                    ),
                ),
                ("note", models.TextField(blank=True, help_text="From whoever asked.")),
                ("requested_by", models.CharField(max_length=254)),
                ("requested_at", models.DateTimeField(default=core.clock.now)),
                ("scorecard", models.JSONField(help_text="As it stood when the request was made.")),
                (
                    "tier",
                    models.CharField(
                        blank=True,
                        choices=[("probation", "Probation"), ("proven", "Proven"), ("override", "Override")],
                        max_length=16,
                    ),
                ),
                ("limits", models.JSONField(null=True)),
                ("approval_above_usd", core.db.fields.AmountField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("granted_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("end_reason", models.TextField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.agent"
                    ),
                ),
                (
                    "officer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "second_officer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
                "verbose_name": "live grant",
            },
        ),
        migrations.CreateModel(
            name="Halt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "uid",
                    models.CharField(
                        default=functools.partial(core.ids.new_id, "hlt"),
                        editable=False,
                        max_length=24,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("full", "Full halt"), ("reduce_only", "Reduce only")], max_length=16),
                ),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[("paper", "Paper"), ("live", "Live")],
                        help_text="Empty is both.",
                        max_length=8,
                    ),
                ),
                ("venue", models.CharField(blank=True, help_text="Empty is all.", max_length=16)),
                ("reason", models.TextField(blank=True)),
                ("made_by", models.CharField(max_length=254)),
                ("made_at", models.DateTimeField(default=core.clock.now)),
                ("lifted_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.agent"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Resting",
            fields=[
                (
                    "order",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="trading.order",
                    ),
                ),
                ("is_bid", models.BooleanField()),
                ("price", core.db.fields.AmountField()),
                ("queue_ahead", core.db.fields.AmountField()),
                ("last_print", models.BigIntegerField(help_text="The last of the market's trades that it has met.")),
                (
                    "ends_at",
                    models.DateTimeField(
                        db_index=True, help_text="When it expires, is wiped or was cancelled.", null=True
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "order",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="submission",
                        serialize=False,
                        to="trading.order",
                    ),
                ),
                ("approval_expires_at", models.DateTimeField(null=True)),
                ("reference", models.CharField(blank=True, max_length=100)),
                ("body", models.JSONField(null=True)),
                ("size", core.db.fields.AmountField()),
                ("fee_bound_usd", core.db.fields.AmountField()),
                ("budget_usd", core.db.fields.AmountField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("venue_id", models.CharField(blank=True, max_length=100)),
                (
                    "in_doubt",
                    models.BooleanField(
                        default=False, help_text="It was sent, and the venue has not said what came of it."
                    ),
                ),
                (
                    "ended",
                    models.BooleanField(default=False, help_text="The venue has shown that it can match no further."),
                ),
                ("finality", models.JSONField(default=dict, help_text="Of each fill, by the venue's id.")),
                (
                    "matched_size",
                    core.db.fields.AmountField(default=Decimal("0"), help_text="The most that the venue has counted."),
                ),
                ("unconfirmed_size", core.db.fields.AmountField(default=Decimal("0"))),
                (
                    "unconfirmed_basis_usd",
                    core.db.fields.AmountField(default=Decimal("0"), help_text="What those shares had cost, if sold."),
                ),
                ("failed_at", models.DateTimeField(null=True)),
                ("absent_since", models.DateTimeField(null=True)),
                ("absent_reads", models.PositiveIntegerField(default=0)),
                ("read_at", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField(default=core.clock.now)),
                ("check_at", models.DateTimeField(help_text="Empty once nothing more can come of it.", null=True)),
            ],
            options={
                "verbose_name": "live order",
            },
        ),
        migrations.AddField(
            model_name="order",
            name="account",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="basket",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.basket"
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="market",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"),
        ),
        migrations.AddField(
            model_name="order",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
            ),
        ),
        migrations.AddField(
            model_name="order",
            name="twin_of",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.order"
            ),
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("funding", "Funding"),
                            ("cash", "Cash"),
                            ("positions", "Positions"),
                            ("profit", "Profit"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "target",
                    models.CharField(
                        choices=[
                            ("funding", "Funding"),
                            ("cash", "Cash"),
                            ("positions", "Positions"),
                            ("profit", "Profit"),
                        ],
                        max_length=16,
                    ),
                ),
                ("amount_usd", core.db.fields.AmountField()),
                ("at", models.DateTimeField()),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.order"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "ledger entries",
            },
        ),
        migrations.CreateModel(
            name="Fill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("price", core.db.fields.AmountField()),
                ("size", core.db.fields.AmountField()),
                ("cash_usd", core.db.fields.AmountField(help_text="Size times price, before the fee.")),
                ("fee_usd", core.db.fields.AmountField()),
                ("maker", models.BooleanField(default=False)),
                ("venue_fill_id", models.CharField(blank=True, max_length=300)),
                ("at", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="fills", to="trading.order"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Position",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second."),
                ),
                ("size", core.db.fields.AmountField(default=Decimal("0"))),
                (
                    "cost_usd",
                    core.db.fields.AmountField(
                        default=Decimal("0"), help_text="What the shares still held cost, with fees."
                    ),
                ),
                ("realized_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("last_value_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("last_valued_at", models.DateTimeField()),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
                    ),
                ),
                (
                    "market",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Print",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=200)),
                ("price", core.db.fields.AmountField()),
                ("size", core.db.fields.AmountField()),
                ("taker_buys", models.BooleanField()),
                ("at", models.DateTimeField(db_index=True)),
                (
                    "market",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="markets.market",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Settlement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second."),
                ),
                ("size", core.db.fields.AmountField()),
                ("payout", core.db.fields.AmountField()),
                ("cash_usd", core.db.fields.AmountField()),
                ("at", models.DateTimeField()),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
                    ),
                ),
                (
                    "market",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SharedLoss",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("deepest_loss_usd", core.db.fields.AmountField(default=Decimal("0"))),
                ("deepest_loss_on", models.DateField(null=True)),
                ("mode", models.CharField(choices=[("paper", "Paper"), ("live", "Live")], max_length=8)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Taken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("bids", models.JSONField(default=dict)),
                ("asks", models.JSONField(default=dict)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.account"
                    ),
                ),
                (
                    "market",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tape",
            fields=[
                (
                    "market",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="markets.market",
                    ),
                ),
                ("read_at", models.DateTimeField(db_index=True)),
                (
                    "behind",
                    models.BooleanField(
                        default=False, help_text="The book has changed since, so there may be new trades."
                    ),
                ),
                (
                    "due",
                    models.BooleanField(default=False, help_text="There is news that its resting orders have not met."),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("behind", True)), fields=["read_at"], name="tapes_behind"),
                    models.Index(condition=models.Q(("due", True)), fields=["market"], name="tapes_due"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(fields=("agent", "mode"), name="one_account_per_mode"),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(fields=("tenant", "record_number"), name="one_record_per_number"),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.CheckConstraint(
                condition=models.Q(("cash_usd__gte", 0), models.Q(("mode", "paper"), _negated=True), _connector="OR"),
                name="cash_is_never_negative",
            ),
        ),
        migrations.AddIndex(
            model_name="basket",
            index=models.Index(fields=["account", "created_at"], name="basket_by_time"),
        ),
        migrations.AddConstraint(
            model_name="basket",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("account", "idempotency_key"),
                name="one_basket_per_key",
            ),
        ),
        migrations.AddIndex(
            model_name="cluster",
            index=models.Index(condition=models.Q(("ended_at", None)), fields=["account"], name="open_clusters"),
        ),
        migrations.AddIndex(
            model_name="equitypoint",
            index=models.Index(fields=["account", "at"], name="equity_by_time"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "active")), fields=("agent",), name="one_active_grant"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None), ("granted_at", None)),
                fields=("agent",),
                name="one_undecided_grant",
            ),
        ),
        migrations.AddIndex(
            model_name="halt",
            index=models.Index(condition=models.Q(("lifted_at", None)), fields=["tenant"], name="standing_halts"),
        ),
        migrations.AddField(
            model_name="resting",
            name="market",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="markets.market"),
        ),
        migrations.AddField(
            model_name="resting",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="grant",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="trading.grant"
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="accounts.tenant"
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="venue_account",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="custody.venueaccount"
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["account", "created_at"], name="order_by_time"),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["account", "market"], name="working_orders"
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("account", "idempotency_key"),
                name="one_order_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(("price__gt", 0), ("price__lt", 1)), name="order_price_in_range"
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(("size__gt", 0), ("size_usd__gt", 0)), name="order_size_is_positive"
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("open_size", 0), models.Q(("closed_at", None), ("open_size__gt", 0)), _connector="OR"
                ),
                name="only_working_orders_reserve",
            ),
        ),
        migrations.AddConstraint(
            model_name="ledgerentry",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount_usd__gt", 0), models.Q(("source", models.F("target")), _negated=True)),
                name="entry_moves_money",
            ),
        ),
        migrations.AddConstraint(
            model_name="fill",
            constraint=models.CheckConstraint(
                condition=models.Q(models.Q(("size", 0), _negated=True), ("price__gt", 0), ("price__lt", 1)),
                name="fill_in_range",
            ),
        ),
        migrations.AddIndex(
            model_name="position",
            index=models.Index(
                condition=models.Q(("size__gt", 0)), fields=["account", "market"], name="open_positions"
            ),
        ),
        migrations.AddConstraint(
            model_name="position",
            constraint=models.UniqueConstraint(
                fields=("account", "market", "outcome"), name="one_position_per_outcome"
            ),
        ),
        migrations.AddConstraint(
            model_name="position",
            constraint=models.CheckConstraint(condition=models.Q(("size__gte", 0)), name="no_short_positions"),
        ),
        migrations.AddIndex(
            model_name="print",
            index=models.Index(fields=["market", "id"], name="prints_in_order"),
        ),
        migrations.AddConstraint(
            model_name="print",
            constraint=models.UniqueConstraint(fields=("market", "key"), name="one_print_per_key"),
        ),
        migrations.AddConstraint(
            model_name="sharedloss",
            constraint=models.UniqueConstraint(fields=("tenant", "mode"), name="one_shared_loss"),
        ),
        migrations.AddConstraint(
            model_name="taken",
            constraint=models.UniqueConstraint(fields=("account", "market"), name="one_taken_per_market"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(
                condition=models.Q(("check_at__isnull", False)), fields=["check_at"], name="submissions_due"
            ),
        ),
    ]
