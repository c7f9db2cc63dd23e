"""A price at a time, and arithmetic on series of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple, Self

from markets.pricing.book import midpoint

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
EPOCH = datetime.fromtimestamp(0, UTC)


class Point(NamedTuple):
    at: datetime
    price: Decimal
    spread: Decimal | None = None

    @classmethod
    def quoted(cls, at: datetime, bid: Decimal | None, ask: Decimal | None) -> Self | None:
        middle = midpoint(bid, ask)
        return None if middle is None else cls(at, middle, ask - bid if bid and ask else None)


class Span(NamedTuple):
    """After `start`, up to and including `end`."""

    start: datetime
    end: datetime

    def holds(self, moment: datetime) -> bool:
        return self.start < moment <= self.end

    def overlaps(self, other: "Span") -> bool:
        return max(self.start, other.start) < min(self.end, other.end)


@dataclass(frozen=True)
class Grain:
    bar: timedelta
    # Windows are aligned, so that callers whose ranges differ share them.
    window: timedelta
    # How long before a range a price may be seen and still count as in force at its start.
    lookback: timedelta


def grain_for(span: Span) -> Grain:
    length = span.end - span.start
    if length <= 36 * HOUR:
        return Grain(MINUTE, 12 * HOUR, 6 * HOUR)
    # 15 days is the longest range that Polymarket answers.
    return Grain(HOUR, 15 * DAY, 2 * DAY) if length <= 45 * DAY else Grain(DAY, 180 * DAY, 7 * DAY)


def floor(moment: datetime, step: timedelta) -> datetime:
    return moment - (moment - EPOCH) % step


def thinned(points: Sequence[Point], most: int) -> list[Point]:
    """The first point, then the last of each equal stretch of time. An average would be a price that never was."""
    if len(points) <= most:
        return list(points)
    first, *rest = points
    length, stretches = rest[-1].at - first.at, most - 1
    return [
        first,
        *{min(int((point.at - first.at) / length * stretches), stretches - 1): point for point in rest}.values(),
    ]
