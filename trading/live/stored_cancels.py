"""Cancels that are stored but not confirmed: sending them again, and telling people when they are overdue."""

from contextlib import AbstractContextManager
from datetime import timedelta

from django.db.models import Count, Min, QuerySet
from django_scopes import scope, scopes_disabled

from accounts.alerts import raise_alert
from accounts.locks import tenant_lock
from accounts.models import Alert
from core import clock
from core.background.isolation import isolated
from core.background.repeating import repeating
from core.concurrency import right_of_way
from core.vocabulary import Venue
from trading import venue_cancels
from trading.custody.models import VenueAccount
from trading.models import Order

RESEND_EVERY_SECONDS = 15
OVERDUE_AFTER = timedelta(minutes=1)


def send(venue: Venue) -> venue_cancels.Sending:
    """Send them again, in case the process that took them has died or given up."""
    with scopes_disabled():
        # That process sends the oldest first. Starting at the other end, the two waste none of the venue's allowance.
        return venue_cancels.send(_stored().filter(submission__venue_account__venue=venue), newest_first=True)


def resending() -> AbstractContextManager[None]:
    """Send them from this process until the block ends, in case no worker does."""
    return repeating("stored cancels", _send_stale, seconds=RESEND_EVERY_SECONDS)


def alert_overdue() -> None:
    """Alert each account's team once, for as long as any of its cancels stays overdue."""
    with scopes_disabled():
        # An order in doubt has its own alert.
        overdue = _stored().filter(cancel_requested_at__lt=clock.now() - OVERDUE_AFTER, submission__in_doubt=False)
        rows = overdue.order_by().values_list("submission__venue_account")
        counts = list(rows.annotate(Count("pk"), Min("cancel_requested_at")))
        accounts = VenueAccount.objects.select_related("tenant").in_bulk([pk for pk, *_ in counts])
    for pk, count, since in counts:
        account = accounts[pk]
        title = f"Cancels on {account} are not confirmed"
        with isolated(account.uid), scope(tenant=account.tenant), tenant_lock(account.tenant):
            if not Alert.objects.filter(title=title, at__gte=since).exists():
                detail = (
                    f"Live orders whose cancel has waited over a minute: {count}. They may still fill. "
                    "The cancels keep being sent; to be sure, cancel the orders on the venue's own site."
                )
                raise_alert(account.tenant, "reconciliation", title, detail)


def _stored() -> QuerySet[Order]:
    return Order.objects.filter(cancel_requested_at__isnull=False, closed_at=None, submission__check_at__isnull=False)


def _send_stale() -> None:
    """Newer ones are left to the process that took them, or every web process would spend the account's allowance."""
    right_of_way.give_way()
    now = clock.now()
    with scopes_disabled():
        stale = _stored().exclude(cancel_requested_at__range=(now - timedelta(seconds=RESEND_EVERY_SECONDS), now))
        venue_cancels.send(stale, newest_first=True)
