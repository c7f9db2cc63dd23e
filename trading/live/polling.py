"""The worker's pass over the live orders that are due: which of them to check, and in what order."""

import logging
import time
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django_scopes import scopes_disabled

from accounts.locks import tenant_lock
from core import clock
from core.background.isolation import isolated
from core.concurrency.caches import Cache
from core.db.prepared import prepared
from core.errors import Refusal
from core.vocabulary import Venue
from markets.venues.transport.http import VenueError
from trading.accounting.queries import resting_submissions
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for
from trading.live import tracking
from trading.models import Baseline, Submission

logger = logging.getLogger(__name__)

PER_PASS = 200
# No order's turn starts later into a pass.
PASS_SECONDS = 5
# No working order waits this long for its next check.
LONGEST_PAUSE = timedelta(seconds=15)
# Or orders that were placed moments apart would fall due one by one, and never share a listing.
LISTED_EARLY_BY = timedelta(seconds=1)
# Whatever the listing shows, in case it is stale.
READ_ALONE_EVERY = timedelta(minutes=2)
# Balances that differ for this long may mean that the listing hides a fill. After a minute, they halt the account.
DOUBT_LISTING_AFTER = timedelta(seconds=25)
SLOW_LISTING_SECONDS = 2

_poorly_listed = Cache[int, bool](10_000, seconds=60)


def is_due(now: datetime, horizon: datetime) -> Q:
    """Match the submissions that are due, and those whose times show that the clock has been put back since.

    `horizon` is `now` plus `LONGEST_PAUSE`.
    """
    put_back = Q(read_at__gt=horizon) | Q(check_at__gt=horizon, sent_at__isnull=False, order__closed_at=None)
    return Q(check_at__isnull=False) & (Q(check_at__lte=now) | put_back)


def check_due(venue: Venue) -> None:
    """Check the orders that are due, one of each venue account in turn, so that none waits for all of another's."""
    until, tried, failing = time.monotonic() + PASS_SECONDS, list[int](), list[int]()
    listed_at: dict[int, datetime] = {}
    while len(tried) < PER_PASS and (turn := _next_of_each_account(venue, tried, failing)):
        for submission in turn:
            if time.monotonic() > until:
                return
            account, unchanged = submission.venue_account, list[int]()
            if _may_share_a_listing(submission, listed_at.get(account.pk)):
                listed_at[account.pk] = clock.now()
                with isolated(f"The listing of {account.uid}"):
                    unchanged = _put_off_unchanged(account)
            if submission.pk in unchanged:
                continue
            tried.append(submission.pk)
            answered = False
            with isolated(submission.order.uid):
                answered = tracking.check(submission.order)
                failing += [] if answered else [account.pk]
            if not answered:
                _requeue(submission)


def _requeue(submission: Submission) -> None:
    """Put it at the back of the queue, so that one order in trouble holds up no other."""
    with tenant_lock(submission.order.tenant):
        Submission.objects.filter(pk=submission.pk, check_at=submission.check_at).update(check_at=clock.now())


def _may_share_a_listing(submission: Submission, listed_at: datetime | None) -> bool:
    """Not if it was due at its account's last listing, which left it to be read. Nor does a cancel wait for one."""
    assert submission.check_at
    if submission.order.closed_at or submission.order.cancelling or _poorly_listed.get(submission.venue_account_id):
        return False
    return listed_at is None or listed_at < submission.check_at


def _put_off_unchanged(account: VenueAccount) -> list[int]:
    """Put off the checks of the orders that the venue's listing shows just as they are booked, and return those.

    One request then stands for a read of each. Nothing is booked from it, so an order that it leaves out loses nothing.
    """
    asked_at = clock.now()
    times = asked_at, asked_at + LISTED_EARLY_BY, asked_at - READ_ALONE_EVERY, asked_at - DOUBT_LISTING_AFTER
    with scopes_disabled():
        if len(_listable(account, *times)) < 2:
            return []
    shown = _listing(account)
    with tenant_lock(account.tenant):
        now, by_pause = clock.now(), defaultdict[timedelta, list[int]](list)
        for pk, venue_id, matched_size, changed_at in _listable(account, *times):
            if shown.get(venue_id) == matched_size:
                by_pause[tracking.pause_while_resting(now - changed_at)].append(pk)
        for pause, pks in by_pause.items():
            Submission.objects.filter(pk__in=pks).update(check_at=now + pause)
    return [pk for pks in by_pause.values() for pk in pks]


def _listing(account: VenueAccount) -> dict[str, Decimal]:
    """What the venue shows as resting. Every account waits for it, so one that fails or is slow is left for a while."""
    began, shown = time.monotonic(), None
    try:
        shown = broker_for(account).resting()
    except (VenueError, Refusal) as error:
        logger.warning("The orders of %s could not be listed: %s", account.uid, error)
    if shown is None or time.monotonic() - began > SLOW_LISTING_SECONDS:
        _poorly_listed.put(account.pk, True)
    return shown or {}


@prepared
def _listable(
    account: VenueAccount, now: datetime, due_by: datetime, read_since: datetime, doubt_before: datetime
) -> QuerySet[Submission, tuple[int, str, Decimal, datetime]]:
    """The account's resting orders that are due, and of which nothing is in doubt, unbooked or yet to be confirmed."""
    due = resting_submissions().filter(venue_account=account, check_at__lte=due_by)
    recent = due.filter(read_at__gte=read_since, read_at__lte=now, changed_at__lte=now)
    sound = recent.filter(in_doubt=False, unreadable=False, absent_since=None, failed_at=None)
    booked = sound.filter(matched_size=F("order__filled_size"), unconfirmed_size=0)
    differing = Baseline.objects.filter(faulty_since__lte=doubt_before).values("pk")
    return booked.exclude(venue_account__in=differing).values_list("pk", "venue_id", "matched_size", "changed_at")


def _next_of_each_account(venue: Venue, tried: list[int], failing: list[int]) -> list[Submission]:
    with scopes_disabled():
        return _first_due(venue, now := clock.now(), now + LONGEST_PAUSE, tried, failing)


@prepared
def _first_due(
    venue: str, now: datetime, horizon: datetime, tried: list[int], failing: list[int]
) -> QuerySet[Submission]:
    place = Window(RowNumber(), partition_by="venue_account", order_by=("check_at", "pk"))
    due = Submission.objects.filter(is_due(now, horizon), venue_account__venue=venue)
    due = due.exclude(pk__in=tried).exclude(venue_account__in=failing).annotate(place=place).filter(place=1)
    return due.select_related("order__tenant", "venue_account__tenant").order_by("check_at")
