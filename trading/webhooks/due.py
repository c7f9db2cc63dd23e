"""Which webhooks have work, asked of all tenants at once."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django_scopes import scopes_disabled

from accounts.models import AuditEntry
from core import clock
from core.db.prepared import prepared
from trading.webhooks.models import Delivery, Webhook

LONGEST_REST = timedelta(hours=1)


def ready(now: datetime) -> QuerySet[Webhook]:
    return _ready(now, now + LONGEST_REST)


def with_work() -> list[int]:
    """Those that have a delivery due, or audit entries to look at."""
    with scopes_disabled():
        return list(_with_work(now := clock.now(), now + LONGEST_REST))


def _ready(now: datetime, horizon: datetime) -> QuerySet[Webhook]:
    # A rest that ends past the horizon is from before the clock was set back.
    return Webhook.objects.filter(
        Q(rests_until=None) | Q(rests_until__lte=now) | Q(rests_until__gt=horizon), paused=False
    )


@prepared
def _with_work(now: datetime, horizon: datetime) -> QuerySet[Webhook, int]:
    behind = Exists(AuditEntry.objects.filter(tenant=OuterRef("tenant"), seq__gt=OuterRef("seq")))
    due = Exists(Delivery.objects.filter(webhook=OuterRef("pk"), due_at__lte=now))
    return _ready(now, horizon).filter(behind | due).values_list("pk", flat=True)
