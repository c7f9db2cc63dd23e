"""Polymarket's routes that place and cancel orders, and its rules for them."""

import time
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from predmarket.sandbox.engine.book import valid_prices
from predmarket.sandbox.engine.fees import MICRO, ZERO, PolymarketMeter, floor
from predmarket.sandbox.engine.listings import Market
from predmarket.sandbox.engine.matching import Sweep
from predmarket.sandbox.engine.orders import Order
from predmarket.sandbox.polymarket.clob import CLOB
from predmarket.sandbox.polymarket.trading.auth import authenticate
from predmarket.sandbox.polymarket.trading.order_rows import placement_row
from predmarket.sandbox.polymarket.wallet.account import PolymarketAccount
from predmarket.sandbox.polymarket.wallet.signatures import DEPOSIT_WALLET, PLAIN_KEY, SignedOrder, exchange_of
from predmarket.sandbox.protocol.cancel_limits import spend_on_cancels
from predmarket.sandbox.protocol.order_faults import cancellation, placement
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row

CENT = Decimal("0.01")
BUY_PRICE_SLACK = Decimal("0.0001")
MIN_LIFE_SECONDS = 180
EARLY_EXPIRY_SECONDS = 60
MAX_CANCELS = 1000
RATE_LIMIT_HEADERS = {"Retry-After": "1", "Poly-RateLimit-Remaining": "0", "Poly-RateLimit-Tier": "standard"}

type Address = Annotated[str, Field(pattern=r"^0x[0-9a-fA-F]{40}$"), AfterValidator(str.lower)]
type Word = Annotated[str, Field(pattern=r"^0x[0-9a-fA-F]{64}$")]
type Amount = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,17}$")]
type Moment = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, alias_generator=to_camel)


class Terms(Body):
    salt: int = Field(ge=0, lt=2**53)
    maker: Address
    signer: Address
    token_id: str
    maker_amount: Amount
    taker_amount: Amount
    side: Literal["BUY", "SELL"]
    signature_type: int = Field(ge=0, le=3)
    timestamp: Moment
    metadata: Word
    builder: Word
    expiration: Moment
    signature: str = Field(pattern=r"^0x([0-9a-fA-F]{2})+$")

    def signed_fields(self) -> Row:
        fields = self.model_dump(by_alias=True, exclude={"expiration", "signature"})
        numbers = {name: int(fields[name]) for name in ("tokenId", "makerAmount", "takerAmount", "timestamp")}
        return fields | numbers | {"side": int(self.side == "SELL")}


class Posting(Body):
    order: Terms
    owner: str
    order_type: Literal["GTC", "GTD", "FAK", "FOK"]
    post_only: bool = False


class OneOrder(Body):
    id: str = Field(alias="orderID")


class MarketOrders(BaseModel):
    market: str = ""
    asset_id: str = ""


POSTING, ONE_ORDER, MARKET_ORDERS = TypeAdapter(Posting), TypeAdapter(OneOrder), TypeAdapter(MarketOrders)
ORDER_IDS: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[str], Field(max_length=MAX_CANCELS)])


def post_order(call: Call) -> Row:
    with placement(call, RATE_LIMIT_HEADERS) as faults:
        account, posting = authenticate(call), _parse(call, POSTING)
        if account.region_blocked:
            raise Refusal(403, "Trading restricted in your region, please refer to available regions")
        if posting.owner != call.headers["POLY_API_KEY"]:
            raise Refusal(400, "the order owner has to be the owner of the API KEY")
        market = call.world.by_token.get(posting.order.token_id)
        if market is None:
            raise _no_book(posting.order)
        if int(posting.order.builder, 16) and posting.order.builder.lower() not in account.builders:
            raise Refusal(400, "invalid builder code")
        order_id = _verified_id(account, market, posting.order)
        if order_id in account.seen:
            raise _duplicated(order_id)
        account.seen.add(order_id)
        order = _order(order_id, account, market, posting)
        sweep = call.world.matcher.sweep(order)
        _check_funds(account, order, sweep)
        if posting.post_only and (sweep.crosses or not order.rests):
            reason = "order crosses book" if order.rests else "only GTC and GTD orders can be post-only"
            raise Refusal(400, f"invalid post-only order: {reason}")
        if market.seconds_delay and (sweep.crosses or not order.rests):
            order.delayed_until = order.created_at + market.seconds_delay
        elif order.all_or_none and not sweep.complete:
            raise Refusal(400, "order couldn't be fully filled. FOK orders are fully filled or killed.")
        elif not order.rests and not sweep.crosses and not account.prefixed_statuses:
            raise Refusal(400, "no orders found to match with FAK order. FAK orders are partially filled or killed.")
        order.hidden_until, order.failure_seconds = faults.hidden_until, faults.failure_seconds
        call.world.matcher.accept(order)
        if faults.duplicate:
            raise _duplicated(order_id)
        return placement_row(order)


def cancel_order(call: Call) -> Row:
    account, order_id = authenticate(call), _parse(call, ONE_ORDER).id
    spend_on_cancels(account, 1)
    return _cancel(call, account, [order_id])


def cancel_orders(call: Call) -> Row:
    account, ids = authenticate(call), _parse(call, ORDER_IDS)
    spend_on_cancels(account, len(ids))
    return _cancel(call, account, ids)


def cancel_market_orders(call: Call) -> Row:
    account, asked = authenticate(call), _parse(call, MARKET_ORDERS)
    if not (asked.market or asked.asset_id):
        raise Refusal(400, "Invalid order payload: give market or asset_id")
    ids = [
        order.id
        for order in account.working_orders()
        if asked.market in ("", order.market.condition_id)
        and asked.asset_id in ("", order.market.token_ids[order.outcome])
    ]
    return _cancel(call, account, ids)


def cancel_all(call: Call) -> Row:
    account = authenticate(call)
    return _cancel(call, account, [order.id for order in account.working_orders()])


def _cancel(call: Call, account: PolymarketAccount, ids: Iterable[str]) -> Row:
    cancellation(call)
    working, canceled, not_canceled = {order.id: order for order in account.working_orders()}, [], {}
    for order_id in dict.fromkeys(ids):
        if order_id not in working:
            not_canceled[order_id] = "order can't be found - already canceled or matched"
        elif working[order_id].delayed_until is not None:
            not_canceled[order_id] = "order is delayed and can't be canceled"
        else:
            working[order_id].end("cancelled")
            canceled.append(order_id)
    return {"canceled": canceled, "not_canceled": not_canceled}


def _parse[T](call: Call, shape: TypeAdapter[T]) -> T:
    try:
        return shape.validate_json(call.body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"Invalid order payload: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _verified_id(account: PolymarketAccount, market: Market, terms: Terms) -> str:
    if terms.signature_type == PLAIN_KEY and not account.allow_listed:
        raise Refusal(400, "maker address not allowed, please use the deposit wallet flow")
    signer = account.funder if account.signature_type == DEPOSIT_WALLET else account.address
    if terms.signer != signer.lower():
        raise Refusal(400, "the order signer address has to be the address of the API KEY")
    signed = SignedOrder(market, terms.signed_fields())
    if (terms.maker, terms.signature_type) != (account.funder.lower(), account.signature_type) or not (
        signed.is_signed_by(account.address, bytes.fromhex(terms.signature[2:]), session_key=account.session_key)
    ):
        raise Refusal(400, "invalid signature")
    return signed.id


def _order(order_id: str, account: PolymarketAccount, market: Market, posting: Posting) -> Order:
    terms, rests = posting.order, posting.order_type in ("GTC", "GTD")
    if not market.has_book:
        raise _no_book(terms)
    if market.state != "open":
        raise Refusal(400, "the market is not yet ready to process new orders")
    buys, given, wanted = terms.side == "BUY", int(terms.maker_amount) * MICRO, int(terms.taker_amount) * MICRO
    cash, shares = (given, wanted) if buys else (wanted, given)
    budgeted = buys and not rests
    # A hundredth of the tick's last decimal place.
    fine = Decimal(1).scaleb(int(market.tick.normalize().as_tuple().exponent) - 2)
    if (cash % CENT or shares % fine) if budgeted else (shares % CENT or cash % fine):
        raise Refusal(400, f"invalid amounts, {'cash' if budgeted else 'size'} supports a max accuracy of 2 decimals")
    price = floor(cash / shares, market.tick)
    on_tick = cash / shares < price + BUY_PRICE_SLACK if budgeted else cash == shares * price
    if not on_tick or price not in valid_prices(market.price_ranges):
        raise _invalid(order_id, f"Price ({cash / shares:.6f}) breaks minimum tick size rule: {market.tick}")
    if rests and shares < market.min_size:
        raise _invalid(order_id, f"Size ({shares:.2f}) lower than the minimum: {market.min_size}")
    if budgeted and cash < 1:
        raise Refusal(400, f"invalid amount for a marketable BUY order (${cash:.2f}), min size: $1")
    return Order(
        id=order_id,
        reference=order_id,
        account=account,
        market=market,
        outcome=market.token_ids.index(terms.token_id),
        buys=buys,
        price=price,
        size=shares,
        budget=cash if budgeted else None,
        rests=rests,
        all_or_none=posting.order_type == "FOK",
        expires_at=_expiry(posting),
        meter=PolymarketMeter.of(market.event, lambda: account.builders.get(terms.builder.lower(), (0, 0))),
        echo={"owner": posting.owner, "order_type": posting.order_type, "expiration": terms.expiration},
        builder=terms.builder,
    )


def _expiry(posting: Posting) -> int | None:
    expiration = int(posting.order.expiration)
    if posting.order_type != "GTD":
        if expiration:
            raise Refusal(400, "invalid expiration: only a GTD order may have one")
        return None
    if expiration < int(time.time()) + MIN_LIFE_SECONDS:
        raise Refusal(400, f"invalid expiration: it must be at least {MIN_LIFE_SECONDS} seconds ahead")
    return expiration - EARLY_EXPIRY_SECONDS


def _check_funds(account: PolymarketAccount, order: Order, sweep: Sweep) -> None:
    balances = account.balances()
    alike = [other for other in (*account.working_orders(), order) if other.buys == order.buys]
    if order.buys:
        needed = sum((other.budget or other.remaining * other.price for other in alike), sweep.fee)
        held = balances.cash
    else:
        asset = order.market, order.outcome
        needed = sum((other.remaining for other in alike if (other.market, other.outcome) == asset), ZERO)
        held = balances.shares(*asset)
    unapproved = account.missing_allowances if order.buys else account.missing_share_approvals
    if needed > held or account.stale_balance or exchange_of(order.market) in unapproved:
        raise Refusal(400, "not enough balance / allowance")


def _no_book(terms: Terms) -> Refusal:
    return Refusal(400, f"the orderbook {terms.token_id} does not exist")


def _duplicated(order_id: str) -> Refusal:
    return _invalid(order_id, "Duplicated.")


def _invalid(order_id: str, reason: str) -> Refusal:
    return Refusal(400, f"order {order_id} is invalid. {reason}")


ROUTES: Routes = {
    ("POST", CLOB + "/order"): post_order,
    ("DELETE", CLOB + "/order"): cancel_order,
    ("DELETE", CLOB + "/orders"): cancel_orders,
    ("DELETE", CLOB + "/cancel-market-orders"): cancel_market_orders,
    ("DELETE", CLOB + "/cancel-all"): cancel_all,
}
