"""Geometry for the chart of a market's price, alone or beside its match on another venue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from core.amounts import CENT, ONE, ZERO, round_down, round_up
from dashboard.charts.geometry import MOST_POINTS, scale, stepped
from markets.access import View
from markets.history.series import history_of, visible
from markets.models import Market
from markets.pricing.book import YES
from markets.pricing.points import Point, Span, thinned

# The page polls every few seconds. In between, the chart grows from the books that we record.
ASK_VENUE_EVERY = timedelta(minutes=5)
STROKES = ("solid", "dashed")


class Series(NamedTuple):
    label: str
    market: Market
    outcome: int = YES


@dataclass(frozen=True)
class Line:
    label: str
    stroke: str
    path: str
    first: Decimal
    last: Decimal


@dataclass(frozen=True)
class PriceChart:
    lines: list[Line]
    # Why a line is absent or incomplete.
    notes: list[str]
    low: Decimal
    high: Decimal
    since: datetime
    until: datetime
    delayed: bool


def price_chart(series: Sequence[tuple[str, Market, int]], view: View, since: datetime, now: datetime) -> PriceChart:
    """Chart one or two markets' prices. One on a venue that the viewer may not see is left out."""
    span, drawn, notes = visible(Span(since, now), view, now), [], []
    shown = [one for one in map(Series._make, series) if one.market.venue in view.venues]
    for (label, market, outcome), stroke in zip(shown, STROKES[: len(shown)], strict=True):
        history = history_of(market, span, view, now, ask_every=ASK_VENUE_EVERY)
        if history.trouble:
            notes.append(f"{label}: prices may be missing, because {history.trouble}.")
        elif not history.points:
            notes.append(f"{label}: no price is known for this period.")
        if points := thinned(history.points, MOST_POINTS):
            drawn.append((label, stroke, points if outcome == YES else [Point(at, ONE - p) for at, p, _ in points]))
    prices = [point.price for *_, points in drawn for point in points]
    low = max(round_down(min(prices, default=ZERO) - CENT, CENT), ZERO)
    high = min(round_up(max(prices, default=ONE) + CENT, CENT), ONE)

    def path(points: list[Point]) -> str:
        start, end = span.start.timestamp(), span.end.timestamp()
        corners = [(scale(at.timestamp(), start, end), scale(price, high, low)) for at, price, _ in points]
        # The empty last step makes a lone point show as a dot.
        return f"{stepped(corners)}h0"

    lines = [Line(label, stroke, path(points), points[0].price, points[-1].price) for label, stroke, points in drawn]
    return PriceChart(lines, notes, low, high, span.start, span.end, bool(view.delay))
