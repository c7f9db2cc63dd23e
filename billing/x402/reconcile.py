"""Finding out what became of settlements that gave no answer.

This only looks. It never settles, because the payer may have gone and would be charged for nothing.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from billing.models import Payment
from billing.x402 import facilitator, payments

SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=10)
# Of an expired payment, a facilitator says only that it has expired.
LAST_LOOK_BEFORE_EXPIRY = timedelta(seconds=45)
ASK_FOR = timedelta(days=1)


def reconcile() -> None:
    now = timezone.now()
    for payment in payments.undecided().filter(expires_at__gt=now, attempted_at__gt=now - ASK_FOR):
        asked_at, answer = timezone.now(), facilitator.verify(payment)
        if answer.says_spent:
            payments.mark_settled(payment)
        # One with a transaction is known to have been sent, and may land until the moment it expires.
        elif answer.ok and not payment.transaction and asked_at >= _give_up_at(payment):
            payments.mark_failed(payment, "not_collected")
        elif answer.reason == facilitator.NO_ANSWER:
            return


def _give_up_at(payment: Payment) -> datetime:
    """When to stop asking about a payment: as late as possible, since a transfer that was sent may still land."""
    assert payment.attempted_at
    latest = min(payment.expires_at - LAST_LOOK_BEFORE_EXPIRY, payment.attempted_at + LONGEST_WAIT)
    return max(latest, payment.attempted_at + SHORTEST_WAIT)
