"""Kalshi's routes that place and cancel orders, and its rules for them."""

import time
from collections import defaultdict
from decimal import Decimal
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.responses import Response

from predmarket.sandbox.engine.book import valid_prices
from predmarket.sandbox.engine.fees import KalshiMeter
from predmarket.sandbox.engine.listings import Market
from predmarket.sandbox.engine.matching import Sweep
from predmarket.sandbox.engine.orders import Order
from predmarket.sandbox.kalshi import order_rows as rows
from predmarket.sandbox.kalshi.account import KalshiAccount
from predmarket.sandbox.kalshi.auth import authenticate, check_subaccount
from predmarket.sandbox.kalshi.public import API, SHARDS, find_market, first_events
from predmarket.sandbox.protocol.cancel_limits import spend_on_cancels
from predmarket.sandbox.protocol.order_faults import cancellation, placement
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row, json_response

TRADE = "write::trade"
ORDERS = API + "/portfolio/events/orders"
BY_TICKER = -1
SIZE_STEP = Decimal("0.01")
REGIONAL_CATEGORIES = ("sports", "politics", "culture")
RATE_LIMIT_HEADERS = {"X-RateLimit-Limit": "100", "X-RateLimit-Remaining": "0"}

type FixedPoint = Annotated[str, Field(pattern=r"^-?[0-9]{1,12}(\.[0-9]{1,6})?$")]


class Terms(BaseModel):
    model_config = ConfigDict(strict=True)

    ticker: str
    side: Literal["bid", "ask"]
    count: FixedPoint
    price: FixedPoint
    time_in_force: Literal["fill_or_kill", "good_till_canceled", "immediate_or_cancel"]
    self_trade_prevention_type: Literal["taker_at_cross", "maker"]
    client_order_id: str = Field(default="", pattern=r"^[A-Za-z0-9_:+=/-]{0,64}$")
    expiration_time: int | None = Field(default=None, lt=10**10)
    post_only: bool = False
    reduce_only: bool = False
    exchange_index: int = BY_TICKER
    subaccount: int | None = None


class Cancellation(BaseModel):
    model_config = ConfigDict(strict=True)

    order_id: str
    market_ticker: str = ""
    exchange_index: int = BY_TICKER
    subaccount: int | None = None


class Cancellations(BaseModel):
    orders: list[Cancellation] = Field(min_length=1)


def create_order(call: Call) -> Response:
    with placement(call, RATE_LIMIT_HEADERS) as faults:
        account, terms = authenticate(call, TRADE), _parse(call.body)
        check_subaccount(account, terms.subaccount)
        market = _tradable_market(call, account, terms)
        if terms.client_order_id and any(each.reference == terms.client_order_id for each in account.working_orders()):
            raise _refusal(409, "order_already_exists")
        order = _order(call, account, market, terms)
        sweep = call.world.matcher.sweep(order)
        _check_funds(account, order, sweep)
        if terms.post_only and sweep.crosses:
            raise _refusal(400, "invalid_order", "post only cross")
        if order.all_or_none and not sweep.complete:
            raise _refusal(409, "fill_or_kill_insufficient_resting_volume")
        order.hidden_until = faults.hidden_until
        call.world.matcher.accept(order)
        if faults.duplicate:
            raise _refusal(409, "order_already_exists")
        return json_response(rows.placement_row(order), 201)


def cancel_order(call: Call, order_id: str) -> Row:
    account = authenticate(call, TRADE)
    cancellation(call)
    shard = call.integer("exchange_index", BY_TICKER, least=BY_TICKER, most=SHARDS - 1)
    spend_on_cancels(account, 1)
    named = Cancellation(order_id=order_id, market_ticker=call.query.get("market_ticker", ""), exchange_index=shard)
    if row := _cancel(call, account, named):
        return row
    raise _refusal(404, "not_found")


def cancel_orders(call: Call) -> Row:
    account = authenticate(call, TRADE)
    cancellation(call)
    try:
        batch = Cancellations.model_validate_json(call.body).orders
    except ValidationError as error:
        raise _refusal(400, "invalid_parameters", error.errors()[0]["msg"]) from None
    for named in batch:
        check_subaccount(account, named.subaccount)
    spend_on_cancels(account, len(batch))
    missing = {"reduced_by": "0.00", "error": {"code": "not_found", "message": "not found"}}
    return {"orders": [_cancel(call, account, named) or {"order_id": named.order_id, **missing} for named in batch]}


def _cancel(call: Call, account: KalshiAccount, named: Cancellation) -> Row | None:
    if (shard := named.exchange_index) == BY_TICKER:
        market = find_market(call, named.market_ticker)
        shard = market.shard if market else 0
    for order in account.working_orders():
        if order.id == named.order_id and order.market.shard == shard:
            row = rows.cancellation_row(order)
            order.end("cancelled")
            return row
    return None


def cancel_all(call: Call) -> Response:
    account = authenticate(call, TRADE)
    cancellation(call)
    for order in account.working_orders():
        order.end("cancelled")
    return Response(status_code=204)


def gone(call: Call, rest: str = "") -> Row:
    raise Refusal(410, "use /portfolio/events/orders", code="deprecated_v1_order_endpoint")


def _parse(body: bytes) -> Terms:
    try:
        return Terms.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
    field = ".".join(map(str, first["loc"]))
    if first["type"] == "json_invalid" or first["type"].endswith("_type"):
        code = "bad_request"
    elif field in ("side", "count", "price", "expiration_time"):
        code = "invalid_order"
    else:
        code = "missing_parameters" if first["type"] == "missing" else "invalid_parameters"
    raise _refusal(400, code, f"{field}: {first['msg']}")


def _tradable_market(call: Call, account: KalshiAccount, terms: Terms) -> Market:
    market = find_market(call, terms.ticker)
    if market is None or terms.exchange_index not in (BY_TICKER, market.shard):
        raise _refusal(404, "market_not_found")
    lapsed = account.region_expires_at is not None and account.region_expires_at.timestamp() <= time.time()
    barred = account.region_blocked or (lapsed and market.event.category in REGIONAL_CATEGORIES)
    if barred and not terms.reduce_only:
        raise _refusal(403, "Trading_in_this_market_is_not_available_in_your_location")
    if not call.world.kalshi_trading:
        raise _refusal(409, "trading_is_paused")
    if market.state != "open":
        raise _refusal(409, "market_inactive")
    return market


def _order(call: Call, account: KalshiAccount, market: Market, terms: Terms) -> Order:
    outcome, yes_price, size = int(terms.side == "ask"), Decimal(terms.price), Decimal(terms.count)
    rests = terms.time_in_force == "good_till_canceled"
    if yes_price not in valid_prices(market.price_ranges):
        raise _refusal(400, "invalid_price")
    if size <= 0 or size % SIZE_STEP:
        raise _refusal(400, "invalid_order_size")
    if not rests and terms.post_only:
        raise _refusal(400, "Post_only_but_execution_type_can't_rest")
    if not rests and terms.expiration_time is not None:
        raise _refusal(400, "Cannot_specify_both_IoC_and_expiration_timestamp")
    if terms.expiration_time is not None and terms.expiration_time <= time.time():
        raise _refusal(400, "EXPIRED_TIMESTAMP")
    if terms.reduce_only:
        size = min(size, account.shares(market, 1 - outcome))
        if terms.time_in_force != "immediate_or_cancel" or size <= 0:
            raise _refusal(400, "invalid_order", "reduce_only needs immediate_or_cancel and a position to reduce")
    return Order(
        id=str(uuid4()),
        reference=terms.client_order_id,
        account=account,
        market=market,
        outcome=outcome,
        buys=True,
        price=1 - yes_price if outcome else yes_price,
        size=size,
        rests=rests,
        all_or_none=terms.time_in_force == "fill_or_kill",
        displaces_own=terms.self_trade_prevention_type == "maker",
        expires_at=terms.expiration_time,
        meter=KalshiMeter.of(market.event, first_events(call)[market.event.series_ticker]),
        echo={"user_id": account.user_id, "self_trade_prevention_type": terms.self_trade_prevention_type},
    )


def _check_funds(account: KalshiAccount, order: Order, sweep: Sweep) -> None:
    """Refuse an order that the account cannot pay for.

    Contracts that close a position need no cash. The rest need their limit price, as do those already resting.
    """
    balances, shard = account.balances(), order.market.shard
    needed: defaultdict[int, Decimal] = defaultdict(Decimal)
    claimed: defaultdict[tuple[Market, int], Decimal] = defaultdict(Decimal)
    for each in (*account.working_orders(), order):
        opposite = each.market, 1 - each.outcome
        closing = min(each.remaining, balances.shares(*opposite) - claimed[opposite])
        claimed[opposite] += closing
        opening = each.remaining - closing
        needed[each.market.shard] += opening * each.price
    if opening and needed[shard] + sweep.fee > balances.by_shard[shard]:
        if not account.was_funded_on(shard):
            raise _refusal(404, "insufficient_shard_balance")
        raise _refusal(400, "insufficient_balance")


def _refusal(status: int, code: str, details: str = "") -> Refusal:
    return Refusal(status, code.replace("_", " "), code=code, details=details)


ROUTES: Routes = {
    ("POST", ORDERS): create_order,
    ("DELETE", ORDERS): cancel_all,
    ("DELETE", ORDERS + "/batched"): cancel_orders,
    ("DELETE", ORDERS + "/{order_id}"): cancel_order,
    ("POST", API + "/portfolio/orders"): gone,
    ("POST", API + "/portfolio/orders/{rest:path}"): gone,
    ("DELETE", API + "/portfolio/orders/{rest:path}"): gone,
}
