"""Matches both venues' orders against the markets' books and public trades."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from decimal import Decimal
from math import inf
from typing import NamedTuple

from predmarket.sandbox.engine.book import Book, Level
from predmarket.sandbox.engine.fees import MICRO, ZERO, floor
from predmarket.sandbox.engine.listings import Market, PublicTrade
from predmarket.sandbox.engine.orders import Order

HEARTBEAT_SECONDS = 10.0


class Heartbeat(NamedTuple):
    """An API key's last heartbeat. Its orders are cancelled if the next is not in time."""

    id: str
    next_by: float


class Sweep(NamedTuple):
    """What an order would do on arriving now."""

    levels: list[Level]  # of the first outcome's book
    complete: bool
    own_orders: list[Order]  # its account's resting orders that it would run into
    fee: Decimal

    @property
    def crosses(self) -> bool:
        return bool(self.levels or self.own_orders)


class Matcher:
    """The matching engine. Its other methods are called inside `current`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._working: list[Order] = []
        self.heartbeats: dict[str, Heartbeat] = {}  # by API key
        self.heartbeat_seconds = HEARTBEAT_SECONDS

    @contextmanager
    def current(self) -> Iterator[None]:
        """Keeps other threads out, with everything that the clock has brought about already done."""
        with self._lock:
            now = time.time()
            for order in self._working:
                if order.working:
                    self._catch_up(order, now)
            self.heartbeats = {key: last for key, last in self.heartbeats.items() if now < last.next_by}
            self._working = [order for order in self._working if order.working]
            yield

    def note_heartbeat(self, api_key: str, heartbeat_id: str) -> None:
        self.heartbeats[api_key] = Heartbeat(heartbeat_id, time.time() + self.heartbeat_seconds)

    def sweep(self, order: Order) -> Sweep:
        opposing = self._resting(order.market, bids=not order.bids)
        own = [other for other in opposing if other.account is order.account and order.reaches(other.book_price)]
        levels, complete = _walk(order, None if order.displaces_own or not own else own[0])
        if complete:
            own = [other for other in own if other.book_price != levels[-1].price and other.reaches(levels[-1].price)]
        meter = copy(order.meter)
        fee = sum((meter.charge(order.convert(price), size, taker=True) for price, size in levels), ZERO)
        return Sweep(levels, complete, own, fee)

    def accept(self, order: Order) -> None:
        order.account.accepted.append(order)
        self._working.append(order)
        if order.delayed_until is None:
            self._take(order, order.created_at)

    def fill_from_book(self, market: Market) -> None:
        """Fill the orders that a new book crosses, at their own price, and use up what crossed them."""
        for order in self._resting(market, bids=True) + self._resting(market, bids=False):
            if levels := _walk(order)[0]:
                size = sum((level.size for level in levels), ZERO)
                _make(order, size)
                _deplete(order, levels)
                market.trades.append(PublicTrade(order.book_price, size, taker_buys=not order.bids))

    def fill_from_trade(self, market: Market, trade: PublicTrade) -> None:
        for bids in (True, False):
            left = trade.size
            for order in self._resting(market, bids=bids):
                if left > 0 and order.reaches(trade.price):
                    size = min(left, order.remaining)
                    _make(order, size)
                    left -= size

    def _resting(self, market: Market, *, bids: bool) -> list[Order]:
        """One side's resting orders, best price first, then oldest. None in a market that is not open."""
        orders = [
            order
            for order in self._working
            if order.market is market and order.bids == bids and order.working and order.delayed_until is None
        ]
        return sorted(orders, key=lambda order: order.book_price, reverse=bids) if market.state == "open" else []

    def _catch_up(self, order: Order, now: float) -> None:
        if order.market.closed:
            order.end("market_closed")
        elif order.delayed_until is not None and now >= order.delayed_until and order.market.state == "open":
            self._take(order, order.delayed_until)
        last = self.heartbeats.get(order.echo.get("owner", "")) if order.delayed_until is None else None
        ends_at = min(order.expires_at or inf, last.next_by if last else inf)
        if order.working and now >= ends_at:
            order.end("expired" if ends_at == order.expires_at else "no_heartbeat", ends_at)

    def _take(self, order: Order, at: float) -> None:
        sweep = self.sweep(order)
        order.delayed_until = None
        if order.all_or_none and not sweep.complete:
            order.end("killed", at)
            return
        for price, size in sweep.levels:
            order.fill(order.convert(price), size, taker=True, at=at)
            order.market.trades.append(PublicTrade(price, size, taker_buys=order.bids, at=at))
        if sweep.levels:
            _deplete(order, sweep.levels)
        if order.displaces_own:
            for other in sweep.own_orders:
                other.end("self_trade", at)
        if sweep.complete:
            order.end("filled", at)
        elif sweep.own_orders and not order.displaces_own:
            order.end("self_trade", at)
        elif not order.rests:
            order.end("killed", at)


def _walk(order: Order, barrier: Order | None = None) -> tuple[list[Level], bool]:
    """What the order can take before it meets `barrier`, and whether that is all that it wants."""
    book, taken = order.market.book, []
    left = order.remaining if order.budget is None else order.budget
    for price, offered in book.asks if order.bids else book.bids:
        if not order.reaches(price) or (barrier and price != barrier.book_price and barrier.reaches(price)):
            break
        unit = 1 if order.budget is None else order.convert(price)
        wanted = floor(left / unit, MICRO)
        if size := min(wanted, offered):
            taken.append(Level(price, size))
        if wanted <= offered:
            return taken, True
        left -= size * unit
    return taken, False


def _make(order: Order, size: Decimal) -> None:
    order.fill(order.price, size, taker=False, at=time.time())
    if not order.remaining:
        order.end("filled")


def _deplete(order: Order, levels: list[Level]) -> None:
    book, taken = order.market.book, dict(levels)
    side = book.asks if order.bids else book.bids
    left = [(price, rest) for price, size in side if (rest := size - taken.get(price, ZERO)) > 0]
    order.market.publish(Book.of(book.bids, left) if order.bids else Book.of(left, book.asks))
