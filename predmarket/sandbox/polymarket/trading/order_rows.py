"""Orders, trades and positions as Polymarket writes them."""

from decimal import Decimal
from uuid import UUID

from predmarket.sandbox.engine.fees import ZERO
from predmarket.sandbox.engine.listings import Market, digest
from predmarket.sandbox.engine.orders import Fill, Order
from predmarket.sandbox.engine.positions import Position
from predmarket.sandbox.polymarket.rows import text
from predmarket.sandbox.protocol.wire import Row

STRANGERS_SHARES = Decimal(7)


def placement_row(order: Order) -> Row:
    cash, shares = (text(sum((fill.amount for fill in order.fills), ZERO)), text(order.filled))
    making, taking = ("", "") if not order.fills else (cash, shares) if order.buys else (shares, cash)
    return {
        "success": True,
        "errorMsg": "",
        "orderID": order.id,
        "status": "matched" if order.fills else _status(order).lower(),
        "makingAmount": making,
        "takingAmount": taking,
        "tradeIDs": _trade_ids(order),
    }


def order_row(order: Order, funder: str) -> Row:
    return {
        "id": order.id,
        "status": _status(order),
        "market": order.market.condition_id,
        "maker_address": funder,
        "original_size": text(order.size),
        "size_matched": text(order.filled),
        "associate_trades": _trade_ids(order),
        "created_at": int(order.created_at),
        **_quote(order.market, order.outcome, order.buys, order.price),
        **order.echo,
    }


def trade_row(fills: list[Fill], funder: str) -> Row:
    """A trade, whose top level is the taker's. As maker, the account is in `maker_orders`, after a stranger."""
    first, order = fills[0], fills[0].order
    ours = {"order_id": order.id, "owner": order.echo["owner"], "maker_address": funder}
    ours |= _quote(order.market, order.outcome, order.buys, order.price)
    if first.taker:
        taker, makers = ours, [(_stranger(fill.id) | _counter_quote(fill), fill.size) for fill in fills]
    else:
        taker = _stranger(first.id) | _counter_quote(first)
        makers = [(ours | _stranger(first.trade_id), STRANGERS_SHARES), (ours, first.size)]
    status = first.status
    return {
        "id": first.trade_id,
        "taker_order_id": taker.pop("order_id"),
        **taker,
        "market": order.market.condition_id,
        "size": text(sum((size for _, size in makers), ZERO)),
        "status": status,
        "trader_side": "TAKER" if first.taker else "MAKER",
        "match_time": str(int(first.at)),
        "last_update": str(int(first.at)),
        "transaction_hash": f"0x{digest('transaction', first.trade_id)}" if status == "CONFIRMED" else "",
        "fee_rate_bps": "0",
        "bucket_index": 0,
        "maker_orders": [maker | {"matched_amount": text(size), "fee_rate_bps": ""} for maker, size in makers],
    }


def position_row(position: Position, outcome: int, funder: str) -> Row:
    """A position. Fees and realized profit are the market's, and go with the outcome that was bought most."""
    market, size = position.market, position.held(outcome)
    cost, value = position.cost[outcome] if size else ZERO, size * position.bid(outcome)
    redeemable = bool(size) and market.result is not None
    main = outcome == position.bought.index(max(position.bought))
    fees, realized = (position.fees, position.realized) if main else (ZERO, ZERO)
    return {
        "proxy_wallet": funder.lower(),
        "token_id": market.token_ids[outcome],
        "opposite_token_id": market.token_ids[1 - outcome],
        "condition_id": market.condition_id,
        "title": market.title,
        "outcome": market.outcomes[outcome],
        "outcome_index": outcome,
        "status": "REDEEMABLE" if redeemable else "OPEN" if size else "CLOSED",
        "current_size": size,
        "total_size": position.bought[outcome],
        "avg_price": cost / size if size else ZERO,
        "current_price": position.bid(outcome),
        "current_value": value,
        "entry_cost_usdc": cost,
        "entry_fees_usdc": fees,
        "total_cost_usdc": cost + fees,
        "realized_pnl": realized,
        "unrealized_pnl": value - cost,
        "total_pnl": realized + value - cost,
        "percent_pnl": 100 * (value - cost) / cost if cost else ZERO,
        "percent_realized_pnl": 100 * realized / cost if cost else ZERO,
        "archived": False,
        "verified": False,
        "redeemable": redeemable,
        "mergeable": bool(size and position.held(1 - outcome)),
        "negative_risk": market.event.exclusive,
    }


def _status(order: Order) -> str:
    if order.working:
        return "LIVE" if order.delayed_until is None else "DELAYED"
    if order.ending == "filled" or (order.fills and not order.rests):
        return "MATCHED"
    return "CANCELED_MARKET_RESOLVED" if order.ending == "market_closed" else "CANCELED"


def _trade_ids(order: Order) -> list[str]:
    return list(dict.fromkeys(fill.trade_id for fill in order.fills))


def _counter_quote(fill: Fill) -> Row:
    """The other party's side of a fill. Every second one is an order on the other outcome."""
    order = fill.order
    if fill.number % 2:
        return _quote(order.market, 1 - order.outcome, order.buys, 1 - fill.price)
    return _quote(order.market, order.outcome, not order.buys, fill.price)


def _quote(market: Market, outcome: int, buys: bool, price: Decimal) -> Row:
    return {
        "asset_id": market.token_ids[outcome],
        "outcome": market.outcomes[outcome],
        "side": "BUY" if buys else "SELL",
        "price": text(price),
    }


def _stranger(key: str) -> Row:
    digits = digest("stranger", key)
    return {"order_id": f"0x{digits}", "owner": str(UUID(digits[:32])), "maker_address": f"0x{digits[:40]}"}
