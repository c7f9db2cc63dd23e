"""The log of calls, and remembered REST requests."""

from decimal import Decimal

from django.db import models

from accounts.models import Agent, TenantOwned, User
from core.db.fields import AmountField


class Call(TenantOwned):
    """One of an agent's tool calls, for its developer to watch. Unlike the audit trail, these expire."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    tool = models.CharField(max_length=64)
    transport = models.CharField(max_length=16)
    at = models.DateTimeField(db_index=True)
    duration_ms = models.PositiveIntegerField()
    price_usd = AmountField[Decimal, Decimal]()
    error = models.CharField(max_length=40, blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["agent", "at"], name="call_by_time")]


class RememberedRequest(TenantOwned):
    """The answer to a managing request that came with an Idempotency-Key."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    body = models.JSONField()
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user", "key"], name="one_request_per_key")]
