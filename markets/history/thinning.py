"""Keeping less of history as it ages, and none past the retention setting."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import QuerySet

from core import clock
from core.db.retention import forget
from core.db.transactions import write_transaction
from markets.history.models import FetchedWindow, PricePoint
from markets.history.recording import SLOT
from markets.pricing.points import DAY, HOUR, MINUTE

BATCH = 900
# Minute bars are bulky, and seldom asked for twice.
MINUTE_BARS_KEPT = 7 * DAY


class Tier(NamedTuple):
    from_age: timedelta
    slot: timedelta

    def older_than(self, moment: datetime) -> QuerySet[PricePoint]:
        return PricePoint.objects.filter(slot_seconds=int(self.slot.total_seconds()), slot__lte=moment - self.slot)


TIERS = (Tier(timedelta(), SLOT), Tier(2 * HOUR, MINUTE), Tier(2 * DAY, HOUR), Tier(90 * DAY, DAY))


def horizon(now: datetime) -> datetime:
    """Nothing older is served."""
    return now - timedelta(days=settings.CONFIG.history_retention_days)


def thin_history() -> None:
    """A thinned point moves to the next tier, so no pass looks at it again until it is due there."""
    now = clock.now()
    expired: list[QuerySet[Any]] = [
        *(tier.older_than(horizon(now)) for tier in TIERS),
        # With a day's grace, or a window that the horizon cuts would be dropped as soon as it was fetched.
        FetchedWindow.objects.filter(since__lt=horizon(now) - DAY),
        FetchedWindow.objects.filter(bar_seconds=MINUTE.seconds, fetched_at__lt=now - MINUTE_BARS_KEPT),
    ]
    for rows in expired:
        forget(rows)
    for finer, coarser in pairwise(TIERS):
        while _coarsen_some(finer.older_than(now - coarser.from_age), coarser.slot):
            pass


def _coarsen_some(due: QuerySet[PricePoint], slot: timedelta) -> bool:
    points = list(due.order_by("slot")[:BATCH])
    if points:
        with write_transaction():
            PricePoint.keep_last([PricePoint.of(row.market_id, row.at, row.bid, row.ask, slot) for row in points])
            PricePoint.objects.filter(pk__in=[row.pk for row in points]).delete()
    return bool(points)
