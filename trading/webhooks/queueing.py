"""Turning new activity into deliveries. An order does nothing for this: the worker follows the audit trail."""

from accounts.audit import trail
from core import clock
from core.db.transactions import write_transaction
from trading.activity import stream
from trading.activity.entries import entries_of
from trading.webhooks.messages import team_audience
from trading.webhooks.models import Delivery, Webhook

# While a webhook has this many to send, the rest wait in the audit trail.
BACKLOG = 500


def queue_activity(webhook: Webhook) -> None:
    """Add the deliveries and move the webhook's place in one transaction, so that a crash skips and doubles none."""
    now, (newest, _) = clock.now(), trail.newest()
    if newest <= webhook.seq or Delivery.objects.filter(webhook=webhook, due_at__lte=now)[BACKLOG - 1 :].exists():
        return
    entries = list(entries_of(webhook.types).filter(seq__gt=webhook.seq, seq__lte=newest).order_by("seq")[:BACKLOG])
    common = {"tenant": webhook.tenant, "webhook": webhook, "created_at": now, "due_at": now}
    deliveries = [
        Delivery(message_id=row.id, type=row.type, seq=place.seq, **common)
        for row, place in (stream.shown(team_audience(webhook.tenant), entries) if entries else ())
        if row.type in webhook.types
    ]
    reached = entries[-1].seq if len(entries) == BACKLOG else newest
    with write_transaction():
        if Webhook.objects.filter(pk=webhook.pk, seq=webhook.seq).update(seq=reached):
            Delivery.objects.bulk_create(deliveries)
