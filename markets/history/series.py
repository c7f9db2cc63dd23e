"""A market's prices over a range, as a given caller may see them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from core.vocabulary import Venue
from markets.access import View
from markets.history.backfill import Backfill
from markets.history.models import PricePoint
from markets.history.recording import SLOT
from markets.history.thinning import horizon
from markets.models import Book, Market
from markets.pricing.points import DAY, MINUTE, Point, Span, floor, grain_for

# A quiet book and an unwatched one look alike, so any longer silence is checked with the venue.
LONGEST_SILENCE = 5 * MINUTE


@dataclass(frozen=True)
class History:
    points: list[Point]
    # Why part of it may be missing.
    trouble: str | None = None


def visible(asked: Span, view: View, now: datetime) -> Span:
    """The part of a range that is still kept and old enough for this view. It is reversed where there is none."""
    return Span(max(asked.start, horizon(now)), min(asked.end, view.cutoff(now) or now))


def history_of(
    market: Market, asked: Span, view: View, now: datetime, *, ask_every: timedelta | None = None
) -> History:
    """Oldest first. With `ask_every`, calls in between make do without the venue."""
    view.narrowed(Venue(market.venue))
    span = visible(asked, view, now)
    if span.start > span.end:
        return History([])
    grain = grain_for(span)
    reach = Span(max(span.start - grain.lookback, horizon(now)), span.end)
    points, trouble = _seen(market, reach), None
    if gaps := _gaps(points, reach, span.start, max(LONGEST_SILENCE, grain.bar)):
        backfill = Backfill(market, gaps, grain, now)
        trouble = backfill.fetch(ask_every)
        points = [*backfill.points(), *points]
    # The price in force at the start is the last one up to it.
    by_time = {max(point.at, span.start): point for point in sorted(points, key=lambda point: point.at)}
    return History([point._replace(at=at) for at, point in by_time.items()], trouble)


def _seen(market: Market, span: Span) -> list[Point]:
    recorded = PricePoint.objects.filter(market=market, slot__range=(floor(span.start, DAY), span.end), at__range=span)
    tops = list(recorded.order_by("at").values_list("at", "bid", "ask"))
    # The stored book adds what no change tells: its first sighting, and that it still stood when last read.
    if book := Book.objects.filter(market=market, since__lte=span.end).first():
        for at in (book.as_of,) if tops else (book.since, book.as_of):
            if span.holds(at) and (not tops or at > tops[-1][0] + SLOT):
                tops.append((at, book.best_bid, book.best_ask))
    return [point for top in tops if (point := Point.quoted(*top))]


def _gaps(points: list[Point], reach: Span, start: datetime, silence: timedelta) -> list[Span]:
    edges = [reach.start, *(point.at for point in points), reach.end]
    return [Span(begin, end) for begin, end in pairwise(edges) if end - begin > silence and end >= start]
