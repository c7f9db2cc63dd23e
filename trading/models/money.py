"""Accounts, what they hold, and their ledger."""

from datetime import datetime
from decimal import Decimal

from django.db import models
from django.db.models import F, Q

from accounts.models import Agent, Mode, TenantOwned
from core.amounts import ZERO
from core.db.fields import AmountField
from markets.models import Event, Market
from markets.pricing.outcomes import Contract

# The book in which paper repeats each live order. It is no mode that anyone can trade in.
TWIN = "twin"


class DailyLoss(TenantOwned):
    """The day's deepest loss stands until midnight UTC, even if prices recover."""

    deepest_loss_usd = AmountField[Decimal, Decimal](default=ZERO)
    deepest_loss_on = models.DateField(null=True)

    class Meta:
        abstract = True

    def recorded_loss(self, now: datetime) -> Decimal:
        return self.deepest_loss_usd if self.deepest_loss_on == now.date() else ZERO


class Account(DailyLoss):
    """An agent's money in one mode. The balances are running totals of its ledger."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    mode = models.CharField(max_length=8, choices=[*Mode.choices, (TWIN, "Paper twin")])
    funded_usd = AmountField[Decimal, Decimal](default=ZERO)
    cash_usd = AmountField[Decimal, Decimal](default=ZERO)
    owed_usd = AmountField[Decimal, Decimal](default=ZERO, help_text="Winnings that the venue has yet to pay.")
    fees_usd = AmountField[Decimal, Decimal](default=ZERO)
    realized_usd = AmountField[Decimal, Decimal](default=ZERO)
    peak_equity_usd = AmountField[Decimal, Decimal](default=ZERO)
    max_drawdown_usd = AmountField[Decimal, Decimal](default=ZERO)
    record_number = models.PositiveIntegerField(null=True, help_text="Which of its tenant's paper records this is.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "mode"], name="one_account_per_mode"),
            models.UniqueConstraint(fields=["tenant", "record_number"], name="one_record_per_number"),
            # What a venue really charged must be booked, whatever was set aside for it.
            models.CheckConstraint(condition=Q(cash_usd__gte=0) | ~Q(mode=Mode.PAPER), name="cash_is_never_negative"),
        ]

    def __str__(self) -> str:
        return f"{self.agent} ({self.mode})"


class InOutcome(TenantOwned):
    account = models.ForeignKey(Account, models.PROTECT, related_name="+")
    market = models.ForeignKey(Market, models.PROTECT, related_name="+")
    outcome = models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second.")

    class Meta:
        abstract = True

    @property
    def contract(self) -> Contract:
        return Contract(self.market_id, self.outcome)

    @property
    def outcome_name(self) -> str:
        return str(self.market.outcomes[self.outcome])


class Position(InOutcome):
    size = AmountField[Decimal, Decimal](default=ZERO)
    cost_usd = AmountField[Decimal, Decimal](default=ZERO, help_text="What the shares still held cost, with fees.")
    realized_usd = AmountField[Decimal, Decimal](default=ZERO)
    # Stands in when the book can no longer be read.
    last_value_usd = AmountField[Decimal, Decimal](default=ZERO)
    last_valued_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "market", "outcome"], name="one_position_per_outcome"),
            models.CheckConstraint(condition=Q(size__gte=0), name="no_short_positions"),
        ]
        indexes = [models.Index(fields=["account", "market"], condition=Q(size__gt=0), name="open_positions")]


class Settlement(InOutcome):
    size = AmountField[Decimal, Decimal]()
    payout = AmountField[Decimal, Decimal]()
    cash_usd = AmountField[Decimal, Decimal]()
    at = models.DateTimeField()


class LedgerEntry(TenantOwned):
    """An amount leaving one of an account's buckets and entering another."""

    class Bucket(models.TextChoices):
        FUNDING = "funding"
        CASH = "cash"
        OWED = "owed"
        POSITIONS = "positions"
        PROFIT = "profit"

    account = models.ForeignKey(Account, models.PROTECT, related_name="+")
    order = models.ForeignKey("trading.Order", models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=16)
    source = models.CharField(max_length=16, choices=Bucket)
    target = models.CharField(max_length=16, choices=Bucket)
    amount_usd = AmountField[Decimal, Decimal]()
    at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "ledger entries"
        constraints = [
            models.CheckConstraint(condition=Q(amount_usd__gt=0) & ~Q(source=F("target")), name="entry_moves_money")
        ]

    def __str__(self) -> str:
        return f"{self.kind}: {self.source} to {self.target}"


class EquityPoint(TenantOwned):
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    equity_usd = AmountField[Decimal, Decimal]()
    # A new grant changes a live account's equity, and not its profit.
    profit_usd = AmountField[Decimal, Decimal](default=ZERO)

    class Meta:
        indexes = [models.Index(fields=["account", "at"], name="equity_by_time")]


class Cluster(TenantOwned):
    """One bet in the skill test: a paper account's trading in linked events, from its first order until it is flat."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="+")
    events = models.ManyToManyField(Event, through="Entered", related_name="+")
    budget_usd = AmountField[Decimal, Decimal]()
    opened_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    realized_usd = AmountField[Decimal, Decimal](default=ZERO)
    peak_risk_usd = AmountField[Decimal, Decimal](default=ZERO)
    traded = models.BooleanField(default=False, help_text="An order of it has filled.")
    repeat = models.BooleanField(default=False, help_text="An earlier cluster traded one of its events.")
    overrun_by = models.ForeignKey(
        "trading.Basket", models.PROTECT, null=True, related_name="+", help_text="Its missed leg broke the budget."
    )

    class Meta:
        indexes = [models.Index(fields=["account"], condition=Q(ended_at=None), name="open_clusters")]

    @property
    def counts(self) -> bool:
        """Toward the number of events that a record needs."""
        return self.traded and not self.repeat

    def scored(self, result_usd: Decimal) -> Decimal:
        """A bet that ran past its budget is scored as lost, or missing a leg on purpose would be free leverage."""
        return min(result_usd, -self.budget_usd) if self.overrun_by_id else result_usd


class Entered(TenantOwned):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    event = models.ForeignKey(Event, models.PROTECT, related_name="+")
