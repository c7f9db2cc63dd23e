"""Kalshi's broker: one member's orders, fills, cash and positions."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone

from core.amounts import CENT, ONE, ZERO
from core.errors import Refusal
from core.vocabulary import Venue
from markets.models import Market
from markets.pricing.book import NO, YES, Side
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Terms
from markets.pricing.time_in_force import TimeInForce
from markets.venues.broker import (
    MOST_LISTED,
    Accepted,
    Declined,
    Inspection,
    OutcomeUnknown,
    Sealed,
    SentOrder,
    Ticket,
    VenueFill,
    VenueOrder,
)
from markets.venues.kalshi.live import costs, inspection
from markets.venues.kalshi.live.credential import KalshiCredential
from markets.venues.kalshi.live.rows import BalanceRow, FillRow, OrderRow, PositionRow
from markets.venues.kalshi.settings import Settings
from markets.venues.kalshi.signing import kalshi_headers
from markets.venues.parsing.wire import identity
from markets.venues.transport.allowances import Allowance
from markets.venues.transport.http import Urgency, VenueError, segment
from markets.venues.transport.signed import Rejected, Reply, SignedHttp

ORDERS = "/portfolio/events/orders"
IMMEDIATE = {TimeInForce.IOC: "immediate_or_cancel", TimeInForce.FOK: "fill_or_kill"}
CLOCK_SKEW = timedelta(minutes=10)
PAGE_SIZE = 1000
# Half the two weeks after which an ended order is only in the archive. Its fills follow after three months.
MAY_BE_ARCHIVED_AFTER = timedelta(weeks=1)

DEFINITE = (400, 401, 403, 404, 409, 410)
PASSING = re.compile(r"_is_paused|header_timestamp_expired")
BARRED = re.compile(r"permission_denied|TRADING_BLOCKED")


class KalshiBroker:
    # Half of the lowest tier's allowance, since a batch that does not fit in what is left is refused whole.
    cancels_at_once = 25

    def __init__(self, credential: KalshiCredential, urgency: Urgency) -> None:
        self.credential = credential
        url, key = Settings.current().kalshi_api_url, credential.load()

        def sign(method: str, path: str, body: str, at: float) -> dict[str, str]:
            return kalshi_headers(credential.key_id, key, method, urlsplit(url).path + path, at)

        # By the whole key: with its id alone, a stranger could use up the allowance.
        allowance = Allowance(hash(credential), costs.cost)
        self._http = SignedHttp(Venue.KALSHI, urgency, allowance, url, sign, credential.key_id)

    def builder(self) -> None:
        return None

    def seal(self, ticket: Ticket, terms: Terms) -> Sealed:
        """Never `reduce_only`: the account nets all its agents' holdings, so one agent's sell may open a position."""
        yes_price = ticket.price if ticket.outcome == YES else ONE - ticket.price
        if terms.nearest_prices(yes_price) != [yes_price]:
            raise Refusal("invalid_price", "price: it is not on this market's tick.", field="price")
        if ticket.size < CENT or ticket.size % CENT:
            raise Refusal("invalid_size", "size: Kalshi counts contracts in steps of 0.01.", field="size")
        body = {
            "ticker": ticket.market.market_id,
            "client_order_id": ticket.uid,
            "side": "bid" if (ticket.side == Side.BUY) == (ticket.outcome == YES) else "ask",
            "count": f"{ticket.size:.2f}",
            "price": f"{yes_price:.4f}",
            "time_in_force": IMMEDIATE.get(ticket.time_in_force, "good_till_canceled"),
            # The newcomer gives way, so that one agent cannot cancel another's order.
            "self_trade_prevention_type": "taker_at_cross",
            **({"post_only": True} if ticket.post_only else {}),
            **({"expiration_time": int(ticket.expires_at.timestamp())} if ticket.expires_at else {}),
        }
        return Sealed(ticket.uid, body)

    def send(self, sealed: Sealed) -> Accepted:
        reply = self._http.send_once(ORDERS, sealed.body)
        return Accepted(accepted_id(reply, self._http.complaint(reply)), reply.amount("fill_count"))

    def look_up(self, ticket: Ticket, reference: str, venue_id: str) -> VenueOrder | None:
        reply = self._http.ask("GET", f"/portfolio/orders/{segment(venue_id)}") if venue_id else None
        row = identity(reply, "order") or reply
        if not (row := row or self._listed(ticket, reference)):
            return None
        order = self._http.parse(OrderRow, row)
        working = order.status == "resting"
        if working and not order.fill_count_fp:
            return VenueOrder(id=order.order_id, working=True, filled_size=ZERO, fills=())
        fills = self._fills(ticket, order.order_id)
        filled = max(order.fill_count_fp, sum((fill.size for fill in fills), ZERO))
        return VenueOrder(id=order.order_id, working=working, filled_size=filled, fills=fills)

    def resting(self) -> dict[str, Decimal]:
        rows = islice(self._rows("order", "/portfolio/orders", "orders", status="resting"), MOST_LISTED)
        orders = self._http.readable(OrderRow, rows)
        return {order.order_id: order.fill_count_fp for order in orders if order.status == "resting"}

    def cancel(self, orders: Sequence[SentOrder]) -> set[str]:
        by_id = {order_id: order for order in orders for order_id in self._ids_of(order)}
        # Without the ticker it would go to the first shard, and miss an order that lives on another.
        named = [{"order_id": order_id, "market_ticker": order.market_id} for order_id, order in by_id.items()]
        ended = self._cancel_together(named) if len(named) > 1 else None
        if ended is None:
            ended = [row["order_id"] for row in named if self._cancel_alone(**row)]
        return {order.reference for order_id, order in by_id.items() if order_id in ended}

    def cash(self, market: Market | None = None) -> Decimal:
        if market is None:
            return self._balance().balance_dollars
        return self._balance(exchange_index=market.shard).on_shard(market.shard)

    def holdings(self, markets: Sequence[Market], *, refresh: bool = False) -> dict[Contract, Decimal]:
        tickers = {market.market_id for market in markets}
        listing = self._rows("position", "/portfolio/positions", "market_positions", count_filter="position")
        rows = [row for row in listing if not _names_another(row, "ticker", tickers)] if markets else []
        net = {row.ticker: row.position_fp for row in (self._http.parse(PositionRow, row) for row in rows)}
        return {
            Contract(market.pk, outcome): max(ZERO, sign * net.get(market.market_id, ZERO))
            for market in markets
            for outcome, sign in ((YES, 1), (NO, -1))
        }

    def inspect(self, *, entering: bool = False) -> Inspection:
        return inspection.inspect(self._http, self.credential.key_id, self._balance, entering=entering)

    def _ids_of(self, order: SentOrder) -> list[str]:
        """Kalshi cancels only by its own id, so an order without one is first looked for."""
        if order.venue_id:
            return [order.venue_id]
        rows = self._rows("order", "/portfolio/orders", "orders", **_since(order.market_id, order.sent_at))
        return [str(identity(row, "order_id")) for row in rows if identity(row, "client_order_id") == order.reference]

    def _cancel_together(self, named: list[dict[str, str]]) -> list[str] | None:
        """Cancel a batch, and return the ids that no longer work. None if Kalshi does not take the batch."""
        try:
            rows = identity(self._http.ask("DELETE", f"{ORDERS}/batched", {"orders": named}), "orders")
        except Rejected as refusal:
            if refusal.status == 401:
                raise
            return None
        return [str(identity(row, "order_id")) for row in rows if _has_ended(row)] if isinstance(rows, list) else None

    def _cancel_alone(self, order_id: str, market_ticker: str) -> bool:
        """Cancel one order. False if Kalshi refuses, which must not keep the next from being cancelled."""
        try:
            self._http.ask("DELETE", f"{ORDERS}/{segment(order_id)}", market_ticker=market_ticker)
        except Rejected as refusal:
            if refusal.status == 401:
                raise
            return False
        return True

    def _listed(self, ticket: Ticket, reference: str) -> Any:
        """There is no filter for the client's id."""
        rows = [
            *self._rows("order", "/portfolio/orders", "orders", **_around(ticket)),
            *self._archived(ticket, "order"),
        ]
        ours = {str(identity(row, "order_id")): row for row in rows if identity(row, "client_order_id") == reference}
        if len(ours) > 1:
            raise VenueError(f"kalshi shows {len(ours)} orders for {reference}")
        # Any of these may be ours, so the order must not be reported absent.
        if not ours and (nameless := [row for row in rows if not isinstance(identity(row, "client_order_id"), str)]):
            raise self._http.unreadable("order", nameless[0], "has no readable client_order_id")
        return next(iter(ours.values()), None)

    def _fills(self, ticket: Ticket, order_id: str) -> tuple[VenueFill, ...]:
        rows = [*self._rows("fill", "/portfolio/fills", "fills", order_id=order_id), *self._archived(ticket, "fill")]
        parsed = (self._http.parse(FillRow, row) for row in rows if not _names_another(row, "order_id", {order_id}))
        found = {row.fill_id: row.fill(ticket.outcome, ticket.created_at) for row in parsed}
        return tuple(sorted(found.values(), key=lambda fill: (fill.at, fill.id)))

    def _archived(self, ticket: Ticket, kind: str) -> Iterator[Any]:
        """Read after the current listing, so that a record that moves meanwhile is seen in one or the other."""
        if ticket.created_at < timezone.now() - MAY_BE_ARCHIVED_AFTER:
            # Kalshi's sources differ on whether a locked key may read the archive.
            with inspection.unless_forbidden():
                yield from self._rows(kind, f"/historical/{kind}s", f"{kind}s", **_around(ticket))

    def _rows(self, kind: str, path: str, key: str, **filters: Any) -> Iterator[Any]:
        return self._http.rows(kind, path, key, "cursor", limit=PAGE_SIZE, **filters)

    def _balance(self, **filters: Any) -> BalanceRow:
        row = self._http.ask("GET", "/portfolio/balance", **filters)
        return self._http.parse(BalanceRow, row)


def _names_another(row: Any, field: str, wanted: set[str]) -> bool:
    """Whether a record is certainly about something else, so that it does not matter if the rest is unreadable."""
    name = identity(row, field)
    return isinstance(name, str) and name not in ("", *wanted)


def _has_ended(cancellation: Any) -> bool:
    """Whether a batch's entry was cancelled, or is not found: that is also the answer for one that had ended."""
    error = identity(cancellation, "error")
    return not error or identity(error, "code") == "not_found"


def _around(ticket: Ticket) -> dict[str, Any]:
    return _since(ticket.market.market_id, ticket.created_at)


def _since(ticker: str, moment: datetime) -> dict[str, Any]:
    return {"ticker": ticker, "min_ts": int((moment - CLOCK_SKEW).timestamp())}


def accepted_id(reply: Reply, complaint: str) -> str:
    status, order_id = reply.status, reply.fields.get("order_id")
    if status in (200, 201) and isinstance(order_id, str) and re.fullmatch(r"[!-~]{1,64}", order_id):
        return order_id
    if status == 429:
        raise Declined("Kalshi's limit on orders is used up for the moment.", retryable=True)
    # That one says that the order is there: something on the way has sent it twice.
    if status in DEFINITE and complaint and "order_already_exists" not in complaint:
        passing = bool(PASSING.search(complaint))
        barred = (status == 401 and not passing) or bool(BARRED.search(complaint))
        raise Declined(f"Kalshi refused it: {complaint}", retryable=passing, stops_account=barred)
    raise OutcomeUnknown(f"Kalshi answered HTTP {status}: {complaint or 'no order and no reason'}")
