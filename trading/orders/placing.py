"""Placing a paper order: once, inside its limits, and on the record."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.auth import callers
from accounts.auth.callers import Trader
from accounts.locks import tenant_lock
from core import clock
from core.db import rows
from core.db.prepared import prepared
from markets import feed
from markets.access import CURRENT, View
from markets.books.prices import SeenBook, check_readable, require_books
from markets.books.store import stored_books
from markets.models import Book, Market
from markets.pricing.book import OrderBook, Side
from markets.pricing.terms import Terms
from markets.venues.http import ORDER, VenueError
from trading.accounting import marking
from trading.accounting.portfolio import Portfolio, load_portfolio, refresh_held_books
from trading.models import Account, Fill, Order, Taken
from trading.orders import booking, venue_rules
from trading.orders import common as orders
from trading.orders.common import Placement
from trading.orders.requests import OrderRequest
from trading.orders.states import OrderStatus
from trading.paper import liquidity, matching, resting, tape
from trading.risk import gate
from trading.risk.exposure import Trade
from trading.risk.usage import Ceilings, ceilings_over
from trading.scorecard import clusters


@dataclass(frozen=True)
class RemainingLegs:
    """The legs of its basket that follow an order."""

    markets: tuple[Market, ...] = ()
    trades: tuple[Trade, ...] = ()


ALONE = RemainingLegs()


def place_paper_order(
    trader: Trader, request: OrderRequest, view: View, arrived: datetime, later: RemainingLegs = ALONE
) -> Placement:
    account = orders.paper_account(trader)
    if earlier := orders.earlier_order(account, request, arrived):
        return orders.as_placed(earlier)
    return orders.place_once(
        trader,
        account,
        request,
        view,
        arrived,
        consult=lambda: _consult_venue(account, request, arrived),
        admit=lambda terms: execute(trader, account, request, terms, later),
    )


def preview_paper_order(trader: Trader, request: OrderRequest, view: View) -> Placement:
    """What the order would get, on the prices that this caller may see. Nothing changes."""
    now, account, market = clock.now(), orders.paper_account(trader), request.market
    if request.idempotency_key and (earlier := orders.earlier_order(account, request, now)):
        return orders.as_placed(earlier)
    terms = feed.current_terms(market, now)
    venue_rules.check_market(request, terms, now)
    seen = require_books([market], view)[market.pk]
    if seen.stale:
        check_readable(market)
        raise feed.stale_book()
    refresh_held_books(account, now - orders.MARKS_FRESH_FOR)
    with tenant_lock(trader.tenant):
        portfolio = load_portfolio(account, view, now, also=[market])
        book = liquidity.available(seen.levels, liquidity.lock(account, market))
        matched, _ = _vet(request, terms, book, portfolio, ceilings_over(portfolio, view, also=[market]), ALONE)
    order, fills = _as_matched(account, request, matched, now)
    booking.add_up(order, fills)
    return Placement(order, fills, seen.as_of)


def _consult_venue(account: Account, request: OrderRequest, arrived: datetime) -> Terms:
    """Everything that needs the network, done before any lock is taken."""
    market = request.market
    clusters.relate_to_record(account, [market])
    # The daily loss limit is only as good as the other positions' prices.
    refresh_held_books(account, arrived - orders.MARKS_FRESH_FOR, besides=market)
    terms = feed.current_terms(market, matching.wait_out(market.delay_seconds, arrived))
    venue_rules.check_market(request, terms, arrived)
    matched_at = matching.wait_out(terms.delay_seconds, arrived)
    if request.may_rest:
        with suppress(VenueError):
            tape.read_since(market, matched_at, ORDER)
    feed.current_book(market, matched_at)
    # Its older orders come first to whatever the book now offers.
    if _working_in(account, market):
        resting.check(market.pk)
    return terms


@prepared
def _working_in(account: Account, market: Market) -> QuerySet[Order, int]:
    return Order.objects.filter(account=account, market=market, closed_at=None).values_list("pk", flat=True)


def execute(
    trader: Trader,
    account: Account,
    request: OrderRequest,
    terms: Terms,
    later: RemainingLegs,
    view: View = CURRENT,
    seen: SeenBook | None = None,
) -> Placement:
    """Under the tenant's lock, against the stored book. A rehearsal gives the one `seen` in its `view`."""
    now, market, markets = clock.now(), request.market, [request.market, *later.markets]
    # Locked before the book is read, so that no newer book can shrink it in between.
    taken = liquidity.lock(account, market)
    book = seen or stored_books([market.pk])[market.pk]
    portfolio = load_portfolio(account, view, now, also=markets)
    ceilings = ceilings_over(portfolio, view, also=markets)
    for ceiling in ceilings:
        marking.record_loss(ceiling)
    callers.confirm(trader)
    matched, bet = _vet(request, terms, liquidity.available(book.levels, taken), portfolio, ceilings, later)

    if bet:
        clusters.enter(portfolio, bet, market.event_id)
    placed = book_match(portfolio.account, request, matched, book, taken, trader.actor)
    portfolio = marking.mark(account, view)
    if bet and request.basket:
        clusters.note_overrun(portfolio, bet, request.basket)
    return placed


def book_match(
    account: Account, request: OrderRequest, matched: matching.Match, book: Book | SeenBook, taken: Taken, actor: Actor
) -> Placement:
    order, fills = _as_matched(account, request, matched, clock.now())
    if fills:
        liquidity.take(taken, book.levels, request.outcome, request.side, matched.fills)
        booking.book_fills(order, fills, actor, book_as_of=book.as_of)
    else:
        rows.save(order)
        booking.record(order, actor, "order.placed", book_as_of=book.as_of)
    if order.open_size:
        resting.enqueue(order, book.levels)
    return Placement(order, fills, book.as_of)


def _vet(
    request: OrderRequest, terms: Terms, book: OrderBook, portfolio: Portfolio, ceilings: Ceilings, later: RemainingLegs
) -> tuple[matching.Match, clusters.Bet | None]:
    orders.check_unresolved(request.market)
    if book.crossed:
        raise feed.stale_book()
    matched = matching.match(request, terms, book, ceilings.tightest("price_collar"))
    venue_rules.check_post_only(request, terms, book)
    sellable = portfolio.exposure.sellable(matched.trade.contract)
    if request.side == Side.SELL:
        venue_rules.check_holding(matched.size, sellable)
    if matched.size or not matched.shortfall or request.may_rest:
        venue_rules.check_size(request, terms, matched.size, matched.order_usd, sellable)
    bet = clusters.bet_for(portfolio, request.market.event_id, request.event_budget_usd, ceilings)
    proposal = gate.Proposal(
        market=request.market,
        trade=matched.trade,
        pending=matched.pending,
        rests=bool(matched.pending.size),
        order_usd=matched.order_usd,
        past_best_quote=matched.past_best_quote,
        portfolio=portfolio,
        ceilings=ceilings,
        bet=bet,
        later_legs=later.trades,
    )
    gate.check(proposal)
    matching.check_fillable(request, matched)
    orders.check_no_cross(request, matched.reach, portfolio.working)
    return matched, bet


def _as_matched(
    account: Account, request: OrderRequest, matched: matching.Match, now: datetime
) -> tuple[Order, list[Fill]]:
    order = booking.new_order(account, request, now)
    order.open_size, order.open_fee_usd = matched.pending.size, matched.pending.fee
    if matched.fills:
        order.move_to(OrderStatus.PARTIALLY_FILLED if matched.shortfall else OrderStatus.FILLED)
    if not order.open_size:
        order.closed_at, order.reason = now, matched.shortfall and f"The rest was cancelled: {matched.shortfall}."
    priced = zip(matched.fills, matched.cash, matched.fees, strict=True)
    return order, [Fill(**level._asdict(), cash_usd=cash, fee_usd=fee, at=now) for level, cash, fee in priced]
