"""Cancels that are stored but not confirmed: sending them again, and telling people when they are overdue."""

from collections import defaultdict
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django_scopes import scope, scopes_disabled

from accounts.actors import SYSTEM
from accounts.alerts import dismiss, open_alerts, raise_alert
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

ROUND = timedelta(seconds=15)
OVERDUE_AFTER = timedelta(minutes=1)
OVERDUE = "cancels_overdue"


def send(venue: Venue) -> venue_cancels.Sending:
    """Send them again, in case the process that took them has died or given up."""
    with scopes_disabled():
        # That process sends the oldest first. Starting at the other end, the two waste none of the venue's allowance.
        return venue_cancels.send(_stored().filter(submission__venue_account__venue=venue), newest_first=True)


def watching() -> AbstractContextManager[None]:
    """Send them and alert from this process until the block ends, so that neither needs a worker."""
    started = clock.now()

    def watch() -> None:
        right_of_way.give_way()
        with scopes_disabled():
            # The newest are left to the process that took them, unless this one may have replaced it.
            waiting = _stored().exclude(_since(max(clock.now() - ROUND, started)))
            venue_cancels.send(waiting, newest_first=True, standby=True)
        alert_overdue()

    return repeating("stored cancels", watch, seconds=ROUND.total_seconds())


def alert_overdue() -> None:
    """Keep one alert open for each venue account with overdue cancels, and none for any other."""
    overdue = defaultdict[VenueAccount, list[Order]](list)
    with scopes_disabled():
        # An order in doubt has its own alert.
        orders = _stored().filter(submission__in_doubt=False).exclude(_since(clock.now() - OVERDUE_AFTER))
        for order in orders.select_related("submission__venue_account__tenant").order_by("cancel_requested_at", "pk"):
            overdue[order.submission.venue_account].append(order)
        standing = list(open_alerts().filter(kind=OVERDUE).select_related("tenant"))
    for account, its_own in overdue.items():
        with isolated(account.uid), scope(tenant=account.tenant):
            _alert(account, its_own)
    wanted = {(account.tenant, _title(account)) for account in overdue}
    for alert in standing:
        if (alert.tenant, alert.title) not in wanted:
            with isolated(alert.uid), scope(tenant=alert.tenant):
                dismiss(alert.tenant, Alert.objects.filter(pk=alert.pk), actor=SYSTEM)


def _stored() -> QuerySet[Order]:
    working = Order.objects.filter(closed_at=None, submission__check_at__isnull=False, submission__ended=False)
    return working.filter(cancel_requested_at__isnull=False)


def _since(moment: datetime) -> Q:
    """Cancels requested since then. One dated in the future is of unknown age, as the clock has been set back."""
    return Q(cancel_requested_at__range=(moment, clock.latest()))


def _title(account: VenueAccount) -> str:
    return f"Cancels on {account} are not confirmed"


def _alert(account: VenueAccount, overdue: list[Order]) -> None:
    """One that was dismissed comes again only for another order."""
    title, newest = _title(account), overdue[-1].uid
    told = Alert.objects.filter(Q(dismissed_at=None) | Q(awaits=newest), kind=OVERDUE, title=title)
    if told.exists():
        return
    detail = (
        f"Live orders still marked Cancelling after a minute: {len(overdue)}. If {account} is not taking their "
        "cancels, they may still fill: cancel them on its own site. Otherwise, ask the operator if a worker is running."
    )
    with tenant_lock(account.tenant):
        if not told.exists():
            raise_alert(account.tenant, OVERDUE, title, detail, awaits=newest)
