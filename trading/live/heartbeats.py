"""Holding off a venue's dead-man switch while orders are meant to rest there.

Every web process and urgent worker sends heartbeats for every account, with no lease, so any one of them is enough.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from datetime import timedelta

from django.db import DatabaseError, close_old_connections
from django.db.models import Case, F, QuerySet, When
from django_scopes import scopes_disabled

from core import clock
from core.background.isolation import isolated
from core.background.repeating import repeating
from core.concurrency import worker_pauses
from core.db.prepared import prepared
from core.db.transactions import LockTimeout, lock_wait, writing
from core.errors import Refusal
from core.vocabulary import Venue
from markets.registry import entry_of
from markets.venues.broker import HeartbeatBroker
from markets.venues.transport.http import VenueError
from trading.accounting.queries import resting_submissions
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for
from trading.models import Submission

logger = logging.getLogger(__name__)

# Two can be lost before the venue's time is up.
EVERY_SECONDS = 3
# Either side of when the switch is due, since a venue can be late to trip it.
TRIPS_SOON = timedelta(seconds=5)
THREADS = 64
RECORD_WAIT_SECONDS = 1


def sending() -> AbstractContextManager[None]:
    """Send heartbeats from this process until the block ends."""
    threads = ThreadPoolExecutor(THREADS, "heartbeat")

    def send_round() -> None:
        for account in accounts_due():
            threads.submit(_send_in_thread, account)

    return repeating("heartbeats", send_round, seconds=EVERY_SECONDS)


def accounts_due() -> list[VenueAccount]:
    """The accounts with resting orders. Those being cancelled do not count, so the switch backs up a failed cancel."""
    with scopes_disabled():
        return list(_accounts([venue for venue in Venue if _timeout(venue)]))


def send(account: VenueAccount) -> None:
    """Send one heartbeat, if the account's venue takes them."""
    if not (timeout := _timeout(account.venue)):
        return
    try:
        broker = broker_for(account)
        assert isinstance(broker, HeartbeatBroker)
        broker.heartbeat()
    except (VenueError, Refusal) as error:
        logger.warning("A heartbeat of %s failed: %s", account.uid, error)
        return
    now = clock.now()
    lapse = Case(When(heartbeat_due_at__lt=now, then=F("heartbeat_due_at")), default=F("heartbeat_missed_at"))
    # The record only explains a cancel, so a busy database must not hold up the next heartbeat.
    with suppress(LockTimeout, DatabaseError), lock_wait(RECORD_WAIT_SECONDS), writing(), scopes_disabled():
        VenueAccount.objects.filter(pk=account.pk).update(heartbeat_missed_at=lapse, heartbeat_due_at=now + timeout)


def send_if_about_to_trip(account: VenueAccount) -> None:
    """Call before sending an order: the switch stays armed after the account's last one has ended."""
    if account.heartbeat_due_at and abs(account.heartbeat_due_at - clock.now()) < TRIPS_SOON:
        send(account)


def one_was_missed(submission: Submission) -> bool:
    """Whether a heartbeat was missed while the order was at its venue."""
    account, sent_at = submission.venue_account, submission.sent_at
    moments = (account.heartbeat_missed_at, account.heartbeat_due_at)
    return any(at and sent_at and sent_at <= at < clock.now() for at in moments)


def _timeout(venue: str) -> timedelta | None:
    live = entry_of(venue).live
    return live.heartbeat_timeout if live else None


@prepared
def _accounts(venues: list[str]) -> QuerySet[VenueAccount]:
    in_use = VenueAccount.objects.filter(venue__in=venues, pk__in=resting_submissions().values("venue_account"))
    return in_use.select_related("tenant")


def _send_in_thread(account: VenueAccount) -> None:
    worker_pauses.give_way()
    with isolated(f"A heartbeat of {account.uid}"):
        send(account)
    close_old_connections()
