"""A team's webhooks, and the log of what is sent to each."""

from functools import partial

from django.db import models
from django.db.models import Q

from accounts.models import Membership, TenantOwned
from core.ids import new_id

TEST = "test"


class WebhookFormat(models.TextChoices):
    STANDARD = "standard", "Signed JSON"
    SLACK = "slack", "Slack message"


class Webhook(TenantOwned):
    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "whk"), editable=False)
    name = models.CharField(max_length=100)
    format = models.CharField(max_length=16, choices=WebhookFormat)
    types = models.JSONField()
    origin = models.CharField(max_length=300, help_text="Its URL's scheme, host and port. The rest can be a secret.")
    ciphertext = models.TextField(editable=False)
    url_entered_by = models.ForeignKey(Membership, models.SET_NULL, null=True, related_name="+")
    created_by = models.CharField(max_length=254)
    created_at = models.DateTimeField()
    paused = models.BooleanField(default=False)
    seq = models.PositiveBigIntegerField(help_text="The last audit entry whose activity has been queued.")
    rests_until = models.DateTimeField(null=True, help_text="Nothing is sent before this, to spare its endpoint.")
    failing_since = models.DateTimeField(null=True, help_text="The first failure since its last success.")
    alerted = models.BooleanField(default=False, help_text="Whether people have been told of this run of failures.")

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        return "paused" if self.paused else "failing" if self.failing_since else "active"

    @property
    def lease_name(self) -> str:
        return f"webhook:{self.uid}"

    def locked(self) -> "Webhook | None":
        """Its row as it now is, unless it has been removed. Whoever writes its deliveries takes this lock first."""
        return Webhook.objects.select_for_update(of=["self"]).filter(pk=self.pk).first()


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(TenantOwned):
    """One row of activity, for one webhook. It holds no payload: each attempt shows what the team may see by then."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "dlv"), editable=False)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="+")
    message_id = models.CharField(max_length=40, help_text="Sent as webhook-id.")
    type = models.CharField(max_length=16)
    seq = models.PositiveBigIntegerField(null=True, help_text="Its audit entry. Null for a test.")
    created_at = models.DateTimeField()
    state = models.CharField(max_length=16, choices=DeliveryState, default=DeliveryState.PENDING)
    failures = models.PositiveSmallIntegerField(default=0, help_text="How far it is through the schedule of retries.")
    attempts = models.JSONField(default=list, help_text="The latest, oldest first.")
    due_at = models.DateTimeField(null=True, help_text="Null unless it is pending.")
    ended_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "due_at", "id"], condition=Q(due_at__isnull=False), name="deliveries_due")
        ]
