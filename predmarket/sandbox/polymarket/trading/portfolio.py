"""Polymarket's routes that tell of an account: its credentials, orders, trades, balances and region."""

import time
from datetime import date
from decimal import Decimal

from starlette.responses import Response

from predmarket.sandbox.engine.fees import MICRO, ZERO
from predmarket.sandbox.engine.listings import POLYMARKET
from predmarket.sandbox.engine.orders import Fill, Order
from predmarket.sandbox.polymarket.clob import CLOB, DATA, LATEST
from predmarket.sandbox.polymarket.data.public import conditions, paginated
from predmarket.sandbox.polymarket.trading import order_rows as rows
from predmarket.sandbox.polymarket.trading.auth import authenticate, create_api_key, derive_api_key
from predmarket.sandbox.polymarket.wallet.account import PolymarketAccount
from predmarket.sandbox.polymarket.wallet.polygon import PUSD
from predmarket.sandbox.polymarket.wallet.signatures import EXCHANGES
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row, found

GEOBLOCK = "/polymarket/api/geoblock"
PAGE_SIZE = 100
LAST_CURSOR = "LTE="
FINISHED_KEPT_SECONDS = 3600
MAX_POSITIONS = 1000
SMALLEST_POSITION = 0.1
UNLIMITED = str(2**256 - 1)
SHARE_ASSET_TYPES = {"v1": "CONDITIONAL", "v2": "CONDITIONAL-V2"}


def get_order(call: Call, order_id: str) -> Row | None:
    account = authenticate(call)
    return next((_order_row(each, account) for each in account.shown_orders() if each.id == order_id), None)


def list_orders(call: Call) -> Row:
    """Working orders. One asked for by its id also shows for an hour after it ends."""
    account = authenticate(call)
    if "asset_id" in call.query and "market" not in call.query:
        raise Refusal(400, "asset_id needs market")

    def keep(order: Order) -> bool:
        recent = order.ended_at is None or ("id" in call.query and time.time() < order.ended_at + FINISHED_KEPT_SECONDS)
        return order.visible and recent and call.matches(id=order.id) and _in_market(call, order)

    orders, cursor = call.page(account.accepted, keep, "next_cursor", PAGE_SIZE)
    return _listing([_order_row(order, account) for order in orders], cursor)


def list_trades(call: Call) -> Row:
    account = authenticate(call)
    after, before = call.integer("after", 0, most=LATEST), call.integer("before", LATEST, most=LATEST)
    ours = call.query.get("maker_address", account.funder).lower() == account.funder.lower()
    trades: dict[str, list[Fill]] = {}
    for fill in account.shown_fills():
        if ours and after <= int(fill.at) <= before and call.matches(id=fill.trade_id) and _in_market(call, fill.order):
            trades.setdefault(fill.trade_id, []).append(fill)
    page, cursor = call.page(list(trades.values())[::-1], bool, "next_cursor", PAGE_SIZE)
    return _listing([_trade_row(fills, account) for fills in page], cursor)


def balance_allowance(call: Call) -> Row:
    account = authenticate(call)
    token, balance = _asset(call, account)
    if token and account.stale_shares:
        balance = account.cached_shares.get(token, ZERO)
    known = _names_own_wallet(call, account) and not account.stale_balance
    allowances = {
        exchange.address: UNLIMITED if known and name not in account.missing_allowances else "0"
        for name, exchange in EXCHANGES.items()
    }
    row = {"balance": str(int(max(balance, ZERO) / MICRO) if known else 0), "allowances": allowances}
    return account.spoiled("position" if token else "balance", row, "balance")


def update_balance_allowance(call: Call) -> Response:
    account = authenticate(call)
    token, balance = _asset(call, account)
    if _names_own_wallet(call, account):
        if token:
            account.cached_shares[token] = balance
        else:
            account.stale_balance = False
    return Response()


def builder_fees(call: Call, code: str) -> Row:
    accounts = (each for each in call.world.accounts_on(POLYMARKET) if isinstance(each, PolymarketAccount))
    maker, taker = found(next(filter(None, (each.builders.get(code.lower()) for each in accounts)), None), "builder")
    return {"code": code, "builder_maker_fee_rate_bps": maker, "builder_taker_fee_rate_bps": taker, "enabled": True}


def earnings(call: Call) -> Row:
    account = authenticate(call)
    try:
        asked = date.fromisoformat(call.query.get("date", ""))
    except ValueError:
        raise Refusal(400, "Invalid date") from None
    everything = [
        {
            "date": f"{day}T00:00:00Z",
            "condition_id": market.condition_id,
            "asset_address": PUSD,
            "maker_address": account.funder,
            "earnings": Decimal(amount),
            "asset_rate": 1,
        }
        for (day, market), amount in account.rewards.items()
        if day == asked and _names_own_wallet(call, account)
    ]
    return _listing(*call.page(everything, bool, "next_cursor", PAGE_SIZE))


def positions(call: Call) -> Row:
    if not (user := call.query.get("user", "").lower()):
        raise Refusal(400, "user is required")
    asked = conditions(call)
    everything = [
        rows.position_row(position, outcome, account.funder)
        for account in call.world.accounts_on(POLYMARKET)
        if isinstance(account, PolymarketAccount) and account.funder.lower() == user
        for market, position in account.shown_balances().positions.items()
        for outcome in (0, 1)
        if position.bought[outcome] and (not asked or market.condition_id in asked)
    ]

    def keep(row: Row) -> bool:
        dust = 0 < float(row["current_size"]) < SMALLEST_POSITION
        return row["status"] == call.query.get("status", "OPEN") and not dust

    limit = min(call.integer("limit", PAGE_SIZE, least=1), MAX_POSITIONS)
    page, cursor = call.page(everything, keep, "cursor", limit)
    return paginated(page, cursor, limit, everything.index(page[0]) if page else 0)


def geoblock(call: Call) -> Row:
    """The region check. It goes by the sender's address, so one blocked account blocks them all."""
    accounts = [each for each in call.world.accounts_on(POLYMARKET) if isinstance(each, PolymarketAccount)]
    country, region = ("US", "NY") if any(each.region_blocked for each in accounts) else ("IE", "L")
    blocked = any(each.region_blocked or each.website_blocked for each in accounts)
    return {"blocked": blocked, "ip": "127.0.0.1", "country": country, "region": region}


def _order_row(order: Order, account: PolymarketAccount) -> Row:
    row = rows.order_row(order, account.funder)
    return account.spoiled("order", _prefixed(row, "ORDER_STATUS_", account), "size_matched")


def _trade_row(fills: list[Fill], account: PolymarketAccount) -> Row:
    row = rows.trade_row(fills, account.funder)
    row["maker_orders"] = [account.spoiled("fill", maker, "matched_amount") for maker in row["maker_orders"]]
    return _prefixed(row, "TRADE_STATUS_", account)


def _prefixed(row: Row, prefix: str, account: PolymarketAccount) -> Row:
    return row | {"status": prefix + row["status"]} if account.prefixed_statuses else row


def _asset(call: Call, account: PolymarketAccount) -> tuple[str, Decimal]:
    """The token that is asked about, empty for cash, and how much of it the chain shows."""
    token, balances = call.query.get("token_id", ""), account.shown_balances()
    if call.query.get("asset_type") == "COLLATERAL":
        return "", balances.cash
    market = call.world.by_token.get(token)
    if market and call.query.get("asset_type") == SHARE_ASSET_TYPES[market.version]:
        return token, balances.shares(market, market.token_ids.index(token))
    raise Refusal(400, "Invalid asset type")


def _names_own_wallet(call: Call, account: PolymarketAccount) -> bool:
    """Whether the request has the account's signature type. Another means another wallet, which is empty."""
    return call.integer("signature_type", 0, most=3) == account.signature_type


def _in_market(call: Call, order: Order) -> bool:
    return call.matches(market=order.market.condition_id, asset_id=order.market.token_ids[order.outcome])


def _listing(data: list[Row], cursor: str) -> Row:
    return {"data": data, "next_cursor": cursor or LAST_CURSOR, "limit": PAGE_SIZE, "count": len(data)}


ROUTES: Routes = {
    ("POST", CLOB + "/auth/api-key"): create_api_key,
    ("GET", CLOB + "/auth/derive-api-key"): derive_api_key,
    ("GET", CLOB + "/data/order/{order_id}"): get_order,
    ("GET", CLOB + "/data/orders"): list_orders,
    ("GET", CLOB + "/data/trades"): list_trades,
    ("GET", CLOB + "/balance-allowance"): balance_allowance,
    ("GET", CLOB + "/balance-allowance/update"): update_balance_allowance,
    ("GET", CLOB + "/fees/builder-fees/{code}"): builder_fees,
    ("GET", CLOB + "/rewards/user"): earnings,
    ("GET", DATA + "/v2/positions"): positions,
    ("GET", GEOBLOCK): geoblock,
}
