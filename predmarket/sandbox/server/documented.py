"""Replies as the venues' OpenAPI files describe them, where real replies have been seen to differ."""

from predmarket.sandbox.polymarket.clob import CLOB
from predmarket.sandbox.polymarket.trading.portfolio import balance_allowance
from predmarket.sandbox.protocol.wire import Call, Refusal
from predmarket.sandbox.server.format_faults import rows_in

BOOK_SIDES = ("bids", "asks", "yes_dollars", "no_dollars")


def as_documented(call: Call, reply: object) -> object:
    if call.path == CLOB + "/balance-allowance/update":
        return balance_allowance(call)
    if call.path.startswith(CLOB + "/data/order/") and reply is None:
        raise Refusal(404, "Order not found")
    for row in rows_in(reply):
        row.update({side: row[side][::-1] for side in BOOK_SIDES if side in row})
        if "size_matched" in row:
            row["status"] = "ORDER_STATUS_" + row["status"].removeprefix("ORDER_STATUS_")
        elif "maker_orders" in row:
            row["status"] = "TRADE_STATUS_" + row["status"].removeprefix("TRADE_STATUS_")
            if not row["transaction_hash"]:
                del row["transaction_hash"]
    return reply
