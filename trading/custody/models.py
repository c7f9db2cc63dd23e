"""A team's venue accounts and X token, with their encrypted secrets."""

from functools import partial

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import TenantOwned
from core.ids import new_id
from markets.access import view_for


class VenueAccount(TenantOwned):
    """A team's way into one venue. The row outlives each secret, and their removal, because orders point to it."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "ven"), editable=False)
    venue = models.CharField(max_length=16)
    identity = models.CharField(max_length=200, blank=True, help_text="The account at the venue. Not secret.")
    ciphertext = models.TextField(blank=True, editable=False)
    can_withdraw = models.BooleanField(default=False)
    checks = models.JSONField(default=list)
    passed = models.BooleanField(default=False, help_text="Whether its last test found nothing that stops trading.")
    entered_at = models.DateTimeField(default=timezone.now)
    tested_at = models.DateTimeField(default=timezone.now)
    heartbeat_due_at = models.DateTimeField(null=True, help_text="When the venue's dead-man switch would trip.")
    heartbeat_missed_at = models.DateTimeField(null=True, help_text="The last such time that passed.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "venue"], name="one_account_per_venue"),
            models.UniqueConstraint(fields=["venue", "identity"], condition=~Q(identity=""), name="one_tenant_each"),
        ]

    def __str__(self) -> str:
        return self.venue.title()

    @property
    def has_credential(self) -> bool:
        return bool(self.ciphertext)

    @property
    def obstacle(self) -> str:
        """Why it cannot take new orders; empty if it can."""
        if not self.has_credential:
            return f"This team has no {self} credential."
        if not self.passed:
            return f"The {self} credential failed its last test."
        if self.venue not in view_for(self.tenant).venues:
            return f"{self} is not available to this team."
        if self.can_withdraw and not self.tenant.in_house:
            return f"The {self} key can withdraw, and this team is no longer one of the operator's own."
        return ""

    @property
    def usable(self) -> bool:
        return not self.obstacle


class XToken(TenantOwned):
    """A team's bearer token for the X API."""

    ciphertext = models.TextField(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="one_x_token")]
