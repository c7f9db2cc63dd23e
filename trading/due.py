"""Whether a task has any work, asked of all tenants at once. Each may say yes in vain, but never no wrongly."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django_scopes import scopes_disabled

from accounts.models import Alert
from core import clock
from core.db.prepared import prepared
from core.db.sql import unindexed_equal
from trading.accounting.queries import resting_submissions
from trading.graduation import grants
from trading.live import polling
from trading.models import Baseline, Cluster, Grant, Position, Receivable, Recheck, Resting, Submission, Tape
from trading.scorecard import rechecks


def live_cancels(venue: str) -> bool:
    with scopes_disabled():
        return bool(_cancelling(venue))


def live_orders(venue: str) -> bool:
    with scopes_disabled():
        return bool(_submission(venue, now := clock.now(), now + polling.LONGEST_PAUSE))


def resting_live_orders() -> bool:
    with scopes_disabled():
        return bool(_resting_at_venue())


def live_balances(venue: str) -> bool:
    with scopes_disabled():
        return bool(_baseline(venue) or _receivable(clock.now()))


def resting_orders(venue: str) -> bool:
    with scopes_disabled():
        return bool(_resting_or_unchecked(venue))


def holdings() -> bool:
    with scopes_disabled():
        return bool(_position())


def settlements() -> bool:
    with scopes_disabled():
        return holdings() or bool(_unpaid_alert()) or bets_awaiting_payouts()


def bets_awaiting_payouts() -> bool:
    with scopes_disabled():
        return bool(_awaiting_payouts() or _awaiting_results())


def rechecks_due() -> bool:
    with scopes_disabled():
        return bool(_recheck(clock.now()))


def lapsed_grants() -> bool:
    with scopes_disabled():
        return bool(_lapsed_grant(clock.now()))


def _any(rows: QuerySet[Any]) -> QuerySet[Any, Any]:
    return rows.order_by().values_list("pk")[:1]


@prepared
def _cancelling(venue: str) -> QuerySet[Submission, Any]:
    followed = Submission.objects.filter(check_at__isnull=False, venue_account__venue=venue)
    return _any(followed.filter(order__cancel_requested_at__isnull=False, order__closed_at=None))


@prepared
def _submission(venue: str, now: datetime, horizon: datetime) -> QuerySet[Submission, Any]:
    return _any(Submission.objects.filter(polling.is_due(now, horizon), venue_account__venue=venue))


@prepared
def _resting_at_venue() -> QuerySet[Submission, Any]:
    return _any(resting_submissions())


@prepared
def _baseline(venue: str) -> QuerySet[Baseline, Any]:
    return _any(Baseline.objects.filter(venue_account__venue=venue))


@prepared
def _receivable(now: datetime) -> QuerySet[Receivable, Any]:
    return _any(Receivable.objects.filter(check_at__lte=now))


@prepared
def _unpaid_alert() -> QuerySet[Alert, Any]:
    return _any(Alert.objects.filter(kind="unpaid", dismissed_at=None))


@prepared
def _resting_or_unchecked(venue: str) -> QuerySet[Resting, Any]:
    at_venue = unindexed_equal("market__venue", venue)
    unchecked = Tape.objects.filter(at_venue, due=True).values_list("pk")
    return Resting.objects.filter(at_venue).order_by().values_list("pk").union(unchecked, all=True)[:1]


@prepared
def _position() -> QuerySet[Position, Any]:
    return _any(Position.objects.filter(in_play=True))


@prepared
def _awaiting_payouts() -> QuerySet[Cluster, Any]:
    return _any(Cluster.objects.filter(held__isnull=False, ended_at__isnull=False))


@prepared
def _awaiting_results() -> QuerySet[Recheck, Any]:
    return _any(rechecks.awaiting_results())


@prepared
def _lapsed_grant(now: datetime) -> QuerySet[Grant, Any]:
    return _any(grants.lapsed(now))


@prepared
def _recheck(now: datetime) -> QuerySet[Recheck, Any]:
    return _any(rechecks.due(now))
