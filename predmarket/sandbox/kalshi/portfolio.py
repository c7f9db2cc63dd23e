"""Kalshi's routes that tell of an account: its key, orders, fills, positions, balance and settlements."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from predmarket.sandbox.engine.listings import Event, Market, digest
from predmarket.sandbox.engine.orders import Fill, Order
from predmarket.sandbox.engine.positions import Position
from predmarket.sandbox.kalshi import order_rows as rows
from predmarket.sandbox.kalshi.account import KalshiAccount
from predmarket.sandbox.kalshi.auth import authenticate
from predmarket.sandbox.kalshi.public import API, SHARDS
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row, found

LATEST = 10**10
MAX_ROWS = 1000
ORDERS_KEPT_SECONDS, FILLS_KEPT_SECONDS = 14 * 86_400, 90 * 86_400
SETTLED_BY_FILTER = {"unsettled": (False,), "settled": (True,), "all": (False, True)}


def api_keys(call: Call) -> Row:
    account = authenticate(call)
    expiry = account.region_expires_at
    return {
        "api_keys": [{"api_key_id": account.identity, "name": "Sandbox", "scopes": account.scopes}],
        "api_key_region_expiration_ts": expiry and int(expiry.timestamp()),
    }


def communications_id(call: Call) -> Row:
    return {"communications_id": digest("communications id", authenticate(call).user_id)}


def netting(call: Call) -> Row:
    enabled = authenticate(call).collateral_return
    return {"netting_configs": [{"subaccount_number": 0, "enabled": enabled, "exchange_index": 0}]}


def list_orders(call: Call, *, archived: bool = False) -> Row:
    def keep(order: Order) -> bool:
        asked = call.matches(status=rows.order_status(order)) and _is_archived(order) == archived
        return asked and _in_market(call, order.market) and _in_period(call, order.created_at)

    orders, cursor = _page(call, authenticate(call).shown_orders()[::-1], keep)
    return {"orders": [rows.order_row(order) for order in orders], "cursor": cursor}


def get_order(call: Call, order_id: str) -> Row:
    orders = (order for order in authenticate(call).shown_orders() if order.id == order_id and not _is_archived(order))
    return {"order": rows.order_row(found(next(orders, None), "order"))}


def list_fills(call: Call, *, archived: bool = False) -> Row:
    def keep(fill: Fill) -> bool:
        asked = call.matches(order_id=fill.order.id) and (fill.at < time.time() - FILLS_KEPT_SECONDS) == archived
        return asked and _in_market(call, fill.order.market) and _in_period(call, fill.at)

    fills, cursor = _page(call, authenticate(call).shown_fills()[::-1], keep)
    return {"fills": [rows.fill_row(fill) for fill in fills], "cursor": cursor}


def list_positions(call: Call) -> Row:
    account = authenticate(call)
    everything = list(account.shown_balances().positions.values())
    if not (settled := SETTLED_BY_FILTER.get(call.query.get("settlement_status", "unsettled"))):
        raise Refusal(400, f"settlement_status must be one of {', '.join(SETTLED_BY_FILTER)}")

    def keep(position: Position) -> bool:
        counted = call.query.get("count_filter") != "position" or bool(position.held(0) or position.held(1))
        return counted and position.settled in settled and _in_market(call, position.market)

    positions, cursor = _page(call, everything, keep)
    by_event: dict[Event, list[Position]] = {}
    for position in positions:
        by_event.setdefault(position.market.event, []).append(position)
    return {
        "market_positions": [account.spoiled("position", rows.position_row(each), "position_fp") for each in positions],
        "event_positions": [rows.event_position_row(group) for group in by_event.values()],
        "cursor": cursor,
    }


def balance(call: Call) -> Row:
    account = authenticate(call, "read::portfolio_balance")
    by_shard, positions = account.shown_balances()
    shards = [shard for shard in range(SHARDS) if call.matches(exchange_index=str(shard))]
    cash = sum(by_shard[shard] for shard in shards)
    counted = [position for market, position in positions.items() if market.shard in shards]
    value = sum(position.held(outcome) * position.bid(outcome) for position in counted for outcome in (0, 1))
    row: Row = {
        "balance": int(cash * 100),
        "balance_dollars": f"{cash:.4f}",
        "portfolio_value": int(value * 100),
        "updated_ts": int(time.time()),
    }
    if account.subaccount is None:
        row["balance_breakdown"] = _by_shard(account)
    return account.spoiled("balance", row, "balance_dollars")


def subaccount_balances(call: Call) -> Row:
    account = authenticate(call)
    about = {"subaccount_number": account.subaccount or 0, "updated_ts": int(time.time())}
    return {"subaccount_balances": [row | about for row in _by_shard(account)]}


def list_settlements(call: Call) -> Row:
    account = authenticate(call)
    paid = [
        (position, account.settled_at.setdefault(market, time.time()))
        for market, position in account.shown_balances().positions.items()
        if position.settled and any(position.shares)
    ]
    page, cursor = _page(call, paid[::-1], lambda pair: _in_market(call, pair[0].market) and _in_period(call, pair[1]))
    return {"settlements": [rows.settlement_row(*pair) for pair in page], "cursor": cursor}


def _page[T](call: Call, items: Sequence[T], keep: Callable[[T], bool]) -> tuple[list[T], str]:
    return call.page(items, keep, "cursor", call.integer("limit", 100, least=1, most=MAX_ROWS))


def _by_shard(account: KalshiAccount) -> list[Row]:
    cash = account.shown_balances().by_shard
    return [{"exchange_index": shard, "balance": f"{cash[shard]:.4f}"} for shard in range(SHARDS)]


def _is_archived(order: Order) -> bool:
    return order.ended_at is not None and order.ended_at < time.time() - ORDERS_KEPT_SECONDS


def _in_market(call: Call, market: Market) -> bool:
    return call.matches(ticker=market.id, event_ticker=market.event.id, exchange_index=str(market.shard))


def _in_period(call: Call, at: float) -> bool:
    return call.integer("min_ts", 0, most=LATEST) <= int(at) <= call.integer("max_ts", LATEST, most=LATEST)


ROUTES: Routes = {
    ("GET", API + "/api_keys"): api_keys,
    ("GET", API + "/communications/id"): communications_id,
    ("GET", API + "/portfolio/orders"): list_orders,
    ("GET", API + "/portfolio/orders/{order_id}"): get_order,
    ("GET", API + "/portfolio/fills"): list_fills,
    ("GET", API + "/portfolio/positions"): list_positions,
    ("GET", API + "/portfolio/balance"): balance,
    ("GET", API + "/portfolio/settlements"): list_settlements,
    ("GET", API + "/portfolio/subaccounts/balances"): subaccount_balances,
    ("GET", API + "/portfolio/subaccounts/netting"): netting,
    ("GET", API + "/historical/orders"): partial(list_orders, archived=True),
    ("GET", API + "/historical/fills"): partial(list_fills, archived=True),
}
