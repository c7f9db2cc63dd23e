"""Polymarket's broker: one wallet's orders, fills, cash and shares."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

from core.amounts import MICRO, ZERO, round_down
from core.errors import Refusal
from core.vocabulary import Venue
from markets.models import Market
from markets.pricing.book import NO, YES
from markets.pricing.fees import Fee
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Terms
from markets.venues.broker import (
    MOST_LISTED,
    Accepted,
    Builder,
    Inspection,
    Sealed,
    SentOrder,
    Ticket,
    VenueFill,
    VenueOrder,
)
from markets.venues.parsing.wire import identity
from markets.venues.polymarket.fees import PolymarketFee
from markets.venues.polymarket.live import checks, costs, heartbeats, orders
from markets.venues.polymarket.live.chain import AUTO_REDEEMER, PUSD, SHARE_CONTRACTS, USDC_E, Chain
from markets.venues.polymarket.live.credential import PolymarketCredential, is_api_credential
from markets.venues.polymarket.live.rows import (
    ApiKeyRow,
    BalanceRow,
    BuilderRow,
    EarningRow,
    OrderRow,
    RegionRow,
    SharesRow,
    TradeRow,
    names_its_orders,
)
from markets.venues.polymarket.live.signing import EXCHANGES, Key, request_headers
from markets.venues.polymarket.rows import ClobMarket
from markets.venues.polymarket.settings import Settings
from markets.venues.transport import allowances
from markets.venues.transport.http import FormatChanged, Urgency, VenueError, segment
from markets.venues.transport.signed import Rejected, SignedHttp, unsigned

SHARE_TYPES = {"v1": "CONDITIONAL", "v2": "CONDITIONAL-V2"}
# How far the venue's clock, or its record of an order, may be behind.
LAG = timedelta(minutes=10)
# A share costs under a dollar, so a fill whose cash is this many times its order's shares is in other units.
IMPOSSIBLE_MULTIPLE = 2
ALREADY_ENDED = re.compile(r"found|already", re.IGNORECASE)


@dataclass(frozen=True)
class Allowance:
    markets: str
    spender: str
    # None is unlimited.
    usd: Decimal | None


@dataclass(frozen=True)
class Funds:
    wallet: str
    pusd: Decimal
    allowances: tuple[Allowance, ...]
    # It cannot be traded until it is wrapped. None where the chain cannot be read.
    unwrapped_usdc: Decimal | None


@dataclass(frozen=True)
class Earning:
    condition_id: str
    usd: Decimal


class PolymarketBroker:
    # Half of the lowest tier's allowance, since a batch that does not fit in what is left is refused whole.
    cancels_at_once = 60

    def __init__(self, credential: PolymarketCredential, urgency: Urgency) -> None:
        self._key = Key(credential)
        self._http = partial(SignedHttp, Venue.POLYMARKET, urgency, allowances.Allowance(self._key.address, costs.cost))
        self._public = self._http(Settings.current().polymarket_clob_url, unsigned)
        self._chain = Chain(self._key.wallet, self._http)
        self._use(credential)

    def builder(self) -> Builder | None:
        if not self.credential.builder_code:
            return None
        if builder := self._builder(self.credential.builder_code):
            return builder
        reason = (
            "Polymarket no longer accepts the team's builder code. A risk officer can replace the key under Venues."
        )
        raise Refusal("no_credential", reason)

    def seal(self, ticket: Ticket, terms: Terms) -> Sealed:
        return orders.seal(self._key, ticket, terms)

    def send(self, sealed: Sealed) -> Accepted:
        reply = self._clob.send_once("/order", sealed.body | {"owner": self.credential.api_key})
        return Accepted(orders.accepted_id(reply, self._clob.complaint(reply)), orders.matched(reply, sealed))

    def heartbeat(self) -> None:
        heartbeats.send(self._clob, self.credential.api_key)

    def look_up(self, ticket: Ticket, reference: str, venue_id: str) -> VenueOrder | None:
        order_id = venue_id or reference
        # The order first, so that an order seen as ended has no fill later than those read next.
        order = self._order(order_id)
        if order and order.works(may_rest=ticket.may_rest) and not order.size_matched:
            return VenueOrder(id=order_id, working=True, filled_size=ZERO, fills=())
        fills = self._fills(ticket, order_id)
        filled = sum((fill.size for fill in fills), ZERO)
        working: bool | None
        if order:
            working, filled = order.works(may_rest=ticket.may_rest), max(filled, order.size_matched)
        elif fills:
            # Trades are kept for good, and ended orders are not. But a read can also just miss the order.
            working = None if ticket.may_rest and filled < ticket.size else False
        else:
            return None
        return VenueOrder(id=order_id, working=working, filled_size=filled, fills=fills)

    def resting(self) -> dict[str, Decimal]:
        rows = islice(self._clob.rows("order", "/data/orders", "data", "next_cursor"), MOST_LISTED)
        orders = self._clob.readable(OrderRow, rows)
        return {order.id: order.size_matched for order in orders if order.works(may_rest=True)}

    def cancel(self, orders: Sequence[SentOrder]) -> set[str]:
        """Polymarket knows an order by its reference, so one that reads do not show yet can still be cancelled."""
        by_id = {order.venue_id or order.reference: order for order in orders}
        reply = self._clob.field(self._clob.ask("DELETE", "/orders", list(by_id)), None, dict)
        cancelled, refused = reply.get("canceled") or (), reply.get("not_canceled")
        return {
            order.reference
            for order_id, order in by_id.items()
            if order_id in cancelled or (order.venue_id and ALREADY_ENDED.search(str(identity(refused, order_id))))
        }

    def cash(self, market: Market | None = None) -> Decimal:
        """The whole balance is the one that gets reconciled, so the venue is first asked to bring it up to date."""
        return self._balance("COLLATERAL", refresh=market is None).amount

    def holdings(self, markets: Sequence[Market], *, refresh: bool = False) -> dict[Contract, Decimal]:
        """Not from the Data API, which lags and hides small holdings."""
        return {
            Contract(market.pk, outcome): self._shares(market, outcome, refresh=refresh)
            for market in markets
            for outcome in (YES, NO)
        }

    def unredeemed(self, market: Market, outcome: int) -> Decimal:
        """The wallet's shares in a resolved market, which the matching engine may no longer know."""
        try:
            return self._shares(market, outcome, refresh=True)
        except VenueError:
            if not Settings.current().polygon_rpc_url:
                raise
        return self._chain.shares(market.protocol, orders.token_of(market, outcome))

    def redeems_automatically(self, market: Market) -> bool | None:
        """None where that cannot be read."""
        return self._chain.approves(SHARE_CONTRACTS[market.protocol], AUTO_REDEEMER)

    def funds(self) -> Funds:
        row, unwrapped = self._balance("COLLATERAL", refresh=True), None
        with suppress(VenueError):
            unwrapped = self._chain.balance(USDC_E)
        allowed = ((exchange, row.allowances.get(exchange.address.lower(), 0)) for exchange in EXCHANGES)
        # An unlimited approval can count down as it is spent.
        granted = (Allowance(at.markets, at.address, None if units > 2**90 else units * MICRO) for at, units in allowed)
        return Funds(self._key.wallet, row.amount, tuple(granted), unwrapped)

    def earnings(self, day: date) -> list[Earning]:
        """Liquidity rewards for one day in UTC, by market."""
        query = {"date": day.isoformat(), "signature_type": int(self._key.signature_type)}
        rows = [
            self._clob.parse(EarningRow, row)
            for row in self._clob.rows("reward", "/rewards/user", "data", "next_cursor", **query)
        ]
        return [Earning(row.condition_id, round_down(row.earnings * row.asset_rate)) for row in rows]

    def inspect(self, *, entering: bool = False) -> Inspection:
        key = self._key
        result = partial(Inspection, key.wallet, not key.is_session_key)
        # A builder code looks like a private key, and is sent in the clear.
        if (code := self.credential.builder_code) and key.is_owners_key(code):
            return result((checks.OWNERS_KEY_AS_BUILDER,))
        try:
            funds = self._signed_in_funds(entering)
        except Rejected as refusal:
            return result((checks.refused(refusal.complaint),))
        unsellable = [at.markets for at in EXCHANGES if self._chain.approves(at.shares, at.address) is False]
        return result(
            (
                checks.accepted(key),
                checks.scope(key),
                *([checks.wallet(funds.pusd, self._chain.balance(PUSD), entering)] if key.is_session_key else []),
                checks.balance(funds.pusd),
                *([checks.unwrapped(funds.unwrapped_usdc)] if funds.unwrapped_usdc else []),
                checks.allowances([row.markets for row in funds.allowances if row.usd == 0]),
                *([checks.unsellable(unsellable)] if unsellable else []),
                checks.auto_redeem([self._chain.approves(at, AUTO_REDEEMER) for at in SHARE_CONTRACTS.values()]),
                *([checks.builder(self._builder(code))] if code else []),
                checks.region(self._region()),
            )
        )

    def _use(self, credential: PolymarketCredential) -> None:
        self.credential = credential
        signer = partial(request_headers, self._key.address, credential)
        self._clob = self._http(
            Settings.current().polymarket_clob_url, signer, credential.api_key, credential.api_passphrase
        )

    def _signed_in_funds(self, entering: bool) -> Funds:
        """A key that is being entered gets API credentials, unless the venue takes those that came with it."""
        if self.credential.api_key:
            try:
                return self.funds()
            except Rejected as refusal:
                if not entering or refusal.status != 401:
                    raise
        http = self._http(Settings.current().polymarket_clob_url, self._key.attest)
        reply = None
        with suppress(Rejected):
            reply = http.ask("GET", "/auth/derive-api-key")
        row = http.parse(ApiKeyRow, reply or http.ask("POST", "/auth/api-key"))
        if not is_api_credential(row.api_key, row.secret, row.passphrase):
            raise VenueError("polymarket is unavailable: it gave API credentials that cannot be used")
        self._use(replace(self.credential, api_key=row.api_key, api_secret=row.secret, api_passphrase=row.passphrase))
        return self.funds()

    def _order(self, order_id: str) -> OrderRow | None:
        row = self._clob.ask("GET", f"/data/order/{segment(order_id)}")
        rows = [row] if row else self._clob.rows("order", "/data/orders", "data", "next_cursor", id=order_id)
        return next((order for row in rows if (order := self._clob.parse(OrderRow, row)).id == order_id), None)

    def _fills(self, ticket: Ticket, order_id: str) -> tuple[VenueFill, ...]:
        query = {"market": ticket.market.condition_id, "after": int((ticket.created_at - LAG).timestamp())}
        rows = self._clob.rows("fill", "/data/trades", "data", "next_cursor", **query)
        # An odd record must not hold up this order if it is certainly another's.
        ours = (row for row in rows if order_id in str(row).lower() or not names_its_orders(row))
        trades = [self._clob.parse(TradeRow, row) for row in ours]
        took = any(trade.taker_order_id == order_id for trade in trades)
        made = any(trade.taker_order_id != order_id for trade in trades)
        fee, token = self._fee(ticket) if took else None, orders.token_of(ticket.market, ticket.outcome)
        builder = ticket.builder
        if builder and made:
            # Its rates can change while an order rests. If they cannot be read, the fill is booked at the old ones.
            with suppress(VenueError):
                builder = self._builder(builder.code) or builder
        fills = {fill.id: fill for trade in trades for fill in trade.fills(order_id, token, ticket.side, fee, builder)}
        if any(fill.cash_usd > IMPOSSIBLE_MULTIPLE * ticket.size for fill in fills.values()):
            raise self._clob.unreadable("fill", {"id": order_id}, "is far larger than its order")
        return tuple(sorted(fills.values(), key=lambda fill: (fill.at, fill.id)))

    def _fee(self, ticket: Ticket) -> Fee:
        """A trade does not state its fee. It follows from the matching engine's rate, which outranks the listing's."""
        market = ticket.market
        with suppress(FormatChanged):
            reply = self._public.ask("GET", f"/clob-markets/{segment(market.condition_id)}")
            stated = self._public.parse(ClobMarket, reply or {}).fee
            if fee := PolymarketFee(stated.rate, stated.exponent) if stated else market.fee(ticket.created_at):
                return fee
        raise self._clob.unreadable("fill", {"id": ticket.uid}, "is in a market whose fee is not known")

    def _builder(self, code: str) -> Builder | None:
        """None if the venue does not know the code, or has disabled it."""
        if (reply := self._public.ask("GET", f"/fees/builder-fees/{code}")) is None:
            return None
        row = self._public.parse(BuilderRow, reply)
        return Builder(code, row.maker_bps, row.taker_bps) if row.enabled else None

    def _shares(self, market: Market, outcome: int, *, refresh: bool) -> Decimal:
        token = orders.token_of(market, outcome)
        return self._balance(SHARE_TYPES[market.protocol], refresh=refresh, token_id=token).amount

    def _balance(self, asset_type: str, *, refresh: bool, **asset: Any) -> BalanceRow:
        """The venue answers from a cache, which `refresh` first fills from the chain."""
        query = {"asset_type": asset_type, "signature_type": int(self._key.signature_type), **asset}
        if refresh:
            self._clob.ask("GET", "/balance-allowance/update", any_body=True, **query)
        return self._clob.parse(
            SharesRow if asset else BalanceRow, self._clob.ask("GET", "/balance-allowance", **query)
        )

    def _region(self) -> RegionRow | None:
        if not Settings.current().polymarket_geoblock_url:
            return None
        http = self._http(Settings.current().polymarket_geoblock_url, unsigned)
        try:
            return http.parse(RegionRow, http.ask("GET", ""))
        except VenueError:
            return None
