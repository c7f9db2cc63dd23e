"""Usage, credit, payments and the outbox."""

import uuid
from decimal import Decimal
from functools import partial
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django_scopes import ScopedManager

from accounts.models import Agent, Tenant, TenantOwned
from core.amounts import ZERO
from core.db.fields import AmountField
from core.ids import new_id


class Rail(models.TextChoices):
    """How a call was paid for."""

    FREE = "free", "Not charged"
    WAIVED = "waived", "Waived: stale data"
    CREDIT = "credit", "Prepaid credit"
    POSTPAID = "postpaid", "Postpaid"
    X402 = "x402", "x402"


CHARGING_RAILS = (Rail.CREDIT, Rail.POSTPAID, Rail.X402)


class Payment(models.Model):
    """An x402 authorization, claimed for one request. Its payer has no tenant."""

    class State(models.TextChoices):
        RUNNING = "running"
        # From just before the facilitator is asked to settle, so that a crash leaves it here too.
        UNKNOWN = "unknown"
        SETTLED = "settled"
        FAILED = "failed"

    uid = models.CharField(max_length=24, unique=True, default=partial(new_id, "pay"))
    network = models.CharField(max_length=32)
    payer = models.CharField(max_length=42)
    nonce = models.CharField(max_length=66)
    fingerprint = models.CharField(max_length=64, help_text="Of the signed authorization and the request it bought.")
    sent_from = models.CharField(max_length=45, blank=True, help_text="Kept with a result that no ticket guards.")
    tool = models.CharField(max_length=64)
    price_usd = AmountField[Decimal, Decimal]()
    payload = models.JSONField()
    requirements = models.JSONField()
    result = models.TextField(blank=True)
    state = models.CharField(max_length=8, choices=State, default=State.RUNNING)
    reason = models.CharField(max_length=100, blank=True)
    transaction = models.CharField(max_length=100, blank=True, help_text="Not unique: facilitators settle in batches.")
    decided_by = models.CharField(max_length=254, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    attempted_at = models.DateTimeField(null=True)
    busy_until = models.DateTimeField(help_text="Until then, one process is working on it.")
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["network", "payer", "nonce"], name="one_claim_per_payment")]
        indexes = [
            models.Index(fields=["state", "busy_until"], name="payment_by_state"),
            models.Index(fields=["ended_at"], condition=~Q(result=""), name="payment_with_result"),
        ]


class UsageRecord(models.Model):
    """One call of a priced tool that was served. A caller without a key has no tenant. Append-only."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    tenant = models.ForeignKey(Tenant, models.PROTECT, null=True, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    tool = models.CharField(max_length=64)
    price_usd = AmountField[Decimal, Decimal](help_text="The list price at the time; 0 if it was waived.")
    rail = models.CharField(max_length=8, choices=Rail)
    payment = models.OneToOneField(Payment, models.PROTECT, null=True, related_name="usage")
    at = models.DateTimeField(default=timezone.now, db_index=True)

    objects: ClassVar[models.Manager[Self]] = ScopedManager(tenant="tenant")

    class Meta:
        indexes = [
            models.Index(fields=["agent", "at"], name="usage_by_time"),
            models.Index(fields=["tenant", "at"], name="usage_by_tenant"),
        ]

    @property
    def charged_usd(self) -> Decimal:
        return self.price_usd if self.rail in CHARGING_RAILS else ZERO


class DailySpend(TenantOwned):
    """The sum of an agent's usage on the last day that it had any, so that no limit adds up a day's records."""

    agent = models.OneToOneField(Agent, models.PROTECT, related_name="+")
    midnight = models.DateTimeField(help_text="When that day began.")
    spent_usd = AmountField[Decimal, Decimal]()


class CreditEntry(TenantOwned):
    """A change to a tenant's prepaid credit. Append-only."""

    class Kind(models.TextChoices):
        TOP_UP = "top_up", "Card payment"
        ADJUSTMENT = "adjustment", "By the operator"
        CHARGE = "charge", "Call"

    seq = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    amount_usd = AmountField[Decimal, Decimal]()
    balance_usd = AmountField[Decimal, Decimal]()
    reference = models.CharField(max_length=255, help_text="What makes a repeat of this entry recognisable.")
    usage = models.OneToOneField(UsageRecord, models.PROTECT, null=True, related_name="charge")
    note = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "seq"], name="one_credit_entry_per_seq"),
            models.UniqueConstraint(fields=["tenant", "kind", "reference"], name="one_credit_entry_per_reference"),
            models.CheckConstraint(condition=Q(balance_usd__gte=0), name="credit_is_never_overdrawn"),
        ]


class Terms(TenantOwned):
    """How a tenant pays once its credit is spent. Without a row, it does not."""

    postpaid = models.BooleanField(default=False)
    stripe_customer = models.CharField(max_length=255, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="one_set_of_terms")]


class Checkout(TenantOwned):
    """A Stripe Checkout session that this server opened. No other earns credit."""

    session_id = models.CharField(max_length=255, unique=True)
    amount_usd = AmountField[Decimal, Decimal]()
    started_by = models.CharField(max_length=254)
    created_at = models.DateTimeField(default=timezone.now)


class Delivery(models.Model):
    """The outbox: a usage record on its way to a metering service."""

    usage = models.OneToOneField(UsageRecord, models.PROTECT, related_name="delivery")
    backend = models.CharField(max_length=8)
    due_at = models.DateTimeField(default=timezone.now)
    unsure_since = models.DateTimeField(null=True, help_text="The first attempt that may have arrived.")
    error = models.CharField(max_length=300, blank=True)
    delivered_at = models.DateTimeField(null=True)
    decided_by = models.CharField(max_length=254, blank=True)

    class Meta:
        indexes = [models.Index(fields=["backend", "id"], condition=Q(delivered_at=None), name="undelivered")]
