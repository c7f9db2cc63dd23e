"""Permission to trade real money, and what has been said to and heard from the venues."""

from decimal import Decimal
from functools import partial

from django.conf import settings
from django.db import models
from django.db.models import Q

from accounts.models import Agent, TenantOwned
from core import clock
from core.amounts import ZERO
from core.db.fields import AmountField
from core.ids import new_id
from trading.custody.models import VenueAccount
from trading.models.money import Settlement
from trading.models.orders import Order


class Grant(TenantOwned):
    """A request for live trading, and what became of it."""

    class State(models.TextChoices):
        REQUESTED = "requested"
        PROPOSED = "awaiting_second_officer"
        ACTIVE = "active"
        DECLINED = "declined"
        REVOKED = "revoked"
        EXPIRED = "expired"
        SUPERSEDED = "superseded"

    class Tier(models.TextChoices):
        PROBATION = "probation"
        PROVEN = "proven"
        OVERRIDE = "override"

    UNDECIDED = (State.REQUESTED, State.PROPOSED)

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "grt"), editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    state = models.CharField(max_length=24, choices=State, default=State.REQUESTED)
    note = models.TextField(blank=True, help_text="From whoever asked.")
    requested_by = models.CharField(max_length=254)
    requested_at = models.DateTimeField(default=clock.now)
    scorecard = models.JSONField(help_text="As it stood when the request was made.")

    tier = models.CharField(max_length=16, choices=Tier, blank=True)
    limits = models.JSONField(null=True)
    approval_above_usd = AmountField[Decimal | None, Decimal | None](null=True)
    expires_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    officer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    second_officer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    simulated = models.BooleanField(default=False, help_text="Granted while the venues were the sandbox.")
    granted_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    end_reason = models.TextField(blank=True)

    class Meta:
        verbose_name = "live grant"
        constraints = [
            models.UniqueConstraint(fields=["agent"], condition=Q(state="active"), name="one_active_grant"),
            models.UniqueConstraint(
                fields=["agent"], condition=Q(granted_at=None, ended_at=None), name="one_undecided_grant"
            ),
        ]

    def __str__(self) -> str:
        return f"Live trading for {self.agent}"

    @property
    def current_state(self) -> str:
        """Its state, counting an expiry that the worker has yet to record."""
        lapsed = self.state == self.State.ACTIVE and self.expires_at and self.expires_at <= clock.now()
        return self.State.EXPIRED if lapsed else self.state


class Submission(TenantOwned):
    """A live order's dealings with its venue."""

    order = models.OneToOneField(Order, models.PROTECT, primary_key=True, related_name="submission")
    venue_account = models.ForeignKey(VenueAccount, models.PROTECT, related_name="+")
    grant = models.ForeignKey(Grant, models.PROTECT, null=True, related_name="+")
    approval_expires_at = models.DateTimeField(null=True)

    # Committed before anything is sent, and never made a second time.
    reference = models.CharField(max_length=100, blank=True)
    body = models.JSONField(null=True)
    size = AmountField[Decimal, Decimal]()
    fee_bound_usd = AmountField[Decimal, Decimal]()
    budget_usd = AmountField[Decimal | None, Decimal | None](null=True)
    builder = models.JSONField(null=True, help_text="The builder code that it carries, with its rates then.")
    sent_at = models.DateTimeField(null=True)

    venue_id = models.CharField(max_length=100, blank=True)
    in_doubt = models.BooleanField(default=False, help_text="It was sent, and the venue has not said what came of it.")
    ended = models.BooleanField(default=False, help_text="The venue has shown that it can match no further.")
    unreadable = models.BooleanField(default=False, help_text="The venue's last record of it could not be read.")
    finality = models.JSONField(default=dict, help_text="Of each fill, by the venue's id.")
    matched_size = AmountField[Decimal, Decimal](default=ZERO, help_text="The most that the venue has counted.")
    unconfirmed_size = AmountField[Decimal, Decimal](default=ZERO)
    unconfirmed_basis_usd = AmountField[Decimal, Decimal](
        default=ZERO, help_text="What those shares had cost, if sold."
    )
    failed_at = models.DateTimeField(null=True)
    absent_since = models.DateTimeField(null=True)
    absent_reads = models.PositiveIntegerField(default=0)
    read_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(default=clock.now)
    check_at = models.DateTimeField(null=True, help_text="Empty once nothing more can come of it.")

    class Meta:
        verbose_name = "live order"
        indexes = [models.Index(fields=["check_at"], condition=Q(check_at__isnull=False), name="submissions_due")]

    def __str__(self) -> str:
        return self.order.uid


class Baseline(TenantOwned):
    """The cash that a venue account should show, and the shares that it holds beyond what our ledgers explain."""

    venue_account = models.OneToOneField(VenueAccount, models.CASCADE, primary_key=True, related_name="+")
    cash_usd = AmountField[Decimal, Decimal]()
    shares = models.JSONField(default=dict, help_text="Of both outcomes, by market.")
    used_at = models.JSONField(default=dict, help_text="When an order last came, by market.")
    agreed_at = models.DateTimeField(null=True)
    difference = models.TextField(blank=True)
    differs_since = models.DateTimeField(null=True)
    faulty_since = models.DateTimeField(null=True, help_text="However the difference has changed meanwhile.")


class Receivable(TenantOwned):
    """A live settlement whose shares have yet to be redeemed. The row goes when they are."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "rcv"), editable=False)
    settlement = models.OneToOneField(Settlement, models.PROTECT, related_name="receivable")
    alerted = models.BooleanField(default=False)
    check_at = models.DateTimeField(default=clock.now)


class WithdrawalState(models.TextChoices):
    EXPECTED = "expected"
    SEEN = "seen"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class Withdrawal(TenantOwned):
    """An officer's notice that cash is about to leave a venue account. It explains one fall in the cash."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "wdr"), editable=False)
    venue_account = models.ForeignKey(VenueAccount, models.PROTECT, related_name="+")
    amount_usd = AmountField[Decimal, Decimal]()
    seen_usd = AmountField[Decimal | None, Decimal | None](null=True, help_text="The fall that it explained.")
    reason = models.TextField(blank=True)
    declared_by = models.CharField(max_length=254)
    declared_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(amount_usd__gt=0), name="withdrawal_is_positive")]

    @property
    def state(self) -> WithdrawalState:
        if self.ended_at:
            return WithdrawalState.SEEN if self.seen_usd else WithdrawalState.CANCELLED
        return WithdrawalState.EXPECTED if clock.now() < self.expires_at else WithdrawalState.EXPIRED
