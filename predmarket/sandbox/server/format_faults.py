"""A venue that has changed the format of its replies. Renamed fields look absent to a client."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from predmarket.sandbox.engine.listings import KALSHI, POLYMARKET
from predmarket.sandbox.protocol.faults import Faults
from predmarket.sandbox.protocol.wire import Row


class Renaming(NamedTuple):
    applies_to: Callable[[Row], bool]
    names: Mapping[str, str]


RENAMINGS = {
    POLYMARKET: {
        "changed_book": Renaming(lambda row: "bids" in row, {"bids": "buys", "asks": "sells"}),
        "changed_result": Renaming(
            lambda row: row.get("status") == "resolved" or row.get("resolved") is True,
            {"payouts": "payout_vector", "price": "settled_price", "final_price": "settled_price"},
        ),
        "changed_trade": Renaming(
            lambda row: "proxy_wallet" in row and "side" in row, {"price": "share_price", "size": "shares"}
        ),
    },
    KALSHI: {
        "changed_book": Renaming(lambda row: "orderbook_fp" in row, {"orderbook_fp": "depth"}),
        "changed_result": Renaming(
            lambda row: row.get("status") == "finalized",
            {"result": "outcome", "settlement_value_dollars": "payout_dollars"},
        ),
        "changed_trade": Renaming(
            lambda row: "taker_book_side" in row, {"yes_price_dollars": "price", "count_fp": "quantity"}
        ),
    },
}


def change_format(reply: object, venue: str, faults: Faults) -> None:
    """Rename, in place, the fields that the venue's faults strike."""
    for kind, (applies_to, names) in RENAMINGS.get(venue, {}).items():
        struck = list(filter(applies_to, rows_in(reply))) if faults.is_on(venue, kind) else []
        if struck and faults.take(venue, (kind,)):
            for row in struck:
                row.update({new: row.pop(old) for old, new in names.items() if old in row})


def rows_in(node: object) -> Iterator[Row]:
    """Every JSON object in a reply, at any depth."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from rows_in(item)
