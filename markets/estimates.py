"""What buying some legs for a sum of money would really get."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import partial

from core import clock
from core.amounts import CENT
from core.errors import Refusal, invalid
from markets.access import View
from markets.books.prices import require_books
from markets.catalogue.passes import refresh_events
from markets.models import Market, Match
from markets.pricing.baskets import Basket, Offer, buy, equal_size
from markets.pricing.book import OrderBook, Side, up_to, walk
from markets.pricing.optimizer import best_basket
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Status
from markets.pricing.worlds import World, worst_payout
from markets.relations.graph import RelationGraph
from markets.venues.http import REQUEST, VenueError


@dataclass(frozen=True)
class WantedLeg:
    market: Market
    outcome: int
    max_size: Decimal | None = None
    limit_price: Decimal | None = None


@dataclass(frozen=True)
class Estimate:
    basket: Basket
    markets: dict[int, Market]
    matches: list[Match]
    worlds: list[World]
    as_of: datetime
    stale: bool


type Left = Callable[[int, OrderBook], OrderBook]
"""The part of a market's book that this buyer can still take."""


def estimate(legs: Sequence[WantedLeg], cash: Decimal, view: View, left: Left = lambda _, book: book) -> Estimate:
    """`cash` is before fees, as an order's `size_usd` is."""
    if len({(leg.market.pk, leg.outcome) for leg in legs}) < len(legs):
        raise invalid("legs", "the same market and side is given twice")
    result = _price(legs, cash, view, left)
    if (result.basket.profit or 0) <= 0:
        return result
    # A profit is claimed only on events that the venue has just confirmed, as in the scan.
    with suppress(VenueError):
        refresh_events(_with_kin(list(result.markets.values())), REQUEST)
        return _price(legs, cash, view, left)
    return replace(result, stale=True)


def _with_kin(markets: list[Market]) -> list[Market]:
    """Legs can be related by way of other markets. Never another venue's: a guarantee must not rest on a match."""
    kin = Market.objects.filter(groups__markets__in=markets, venue__in={market.venue for market in markets})
    others = kin.exclude(pk__in=[market.pk for market in markets]).distinct() if len(markets) > 1 else kin.none()
    return [*markets, *others.select_related("event").defer("rules", "search_text")]


def worlds_of(markets: list[Market]) -> tuple[list[World], list[Match]]:
    """How these markets can turn out together, and the matches that this rests on."""
    related = _with_kin(markets)
    web = RelationGraph.about(related)
    return web.worlds(related), web.matches_among(related)


def _price(legs: Sequence[WantedLeg], cash: Decimal, view: View, left: Left) -> Estimate:
    markets = Market.objects.select_related("event").in_bulk([leg.market.pk for leg in legs])
    for market in markets.values():
        if market.status != Status.OPEN:
            raise Refusal("market_closed", f"{market.market_id} is {market.status} and cannot be traded.")
    seen, now = require_books(list(markets.values()), view), clock.now()
    offers = []
    for leg in legs:
        book = left(leg.market.pk, seen[leg.market.pk].levels).view(leg.outcome)
        asks = up_to(book.asks, Side.BUY, leg.limit_price)
        asks = walk(asks, leg.max_size) if leg.max_size else asks
        offers.append(Offer(Contract(leg.market.pk, leg.outcome), asks, markets[leg.market.pk].terms(now)))
    worlds, matches = worlds_of(list(markets.values()))
    basket = buy(offers, [equal_size(offers, cash)] * len(offers), partial(worst_payout, worlds))
    stale = any(book.stale or book.levels.crossed for book in seen.values())
    as_of = min(book.as_of for book in seen.values())
    best = _most_profitable(offers, worlds, cash)
    # Sized legs are an opportunity's, whose hedge equal sizes could break. Others get the same money put to better use.
    if best and (
        all(leg.max_size for leg in legs)
        or (len(best.purchases) == len(legs) and best.notional >= basket.notional - CENT)
    ):
        basket = best
    return Estimate(basket, markets, matches, worlds, as_of, stale)


def _most_profitable(offers: list[Offer], worlds: list[World], cash: Decimal) -> Basket | None:
    legs = {offer.contract.market for offer in offers}
    world = next((world for world in worlds if legs <= world.markets), None)
    return best_basket(offers, world.among(legs), cash=cash) if world else None
