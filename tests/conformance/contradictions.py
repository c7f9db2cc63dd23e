"""Where a venue's specification is older than the venue, or wrong about it.

Each row has the problems that it explains, as shell patterns, and the source that outranks the specification. "SDK" is
a module of `polymarket-client`, and "recorded" means seen in the venue's real replies.
"""

from typing import NamedTuple


class Contradiction(NamedTuple):
    patterns: tuple[str, ...]
    source: str
    # The venue may do either, so the sandbox's `as_documented` follows the specification.
    both_served: bool = False


def unknown(place, *names):
    return tuple(f"{place}.{name} is unknown" for name in names)


POLYMARKET = [
    Contradiction(unknown("gamma GET /*/keyset: query", "version"), "SDK: _internal.actions.gamma"),
    Contradiction(
        unknown("gamma *: reply*", "version", "positionIds", "resolutionStatus"),
        "Protocol V2 is newer. SDK: models.gamma.market and models.gamma.event",
    ),
    Contradiction(
        unknown("gamma *: reply*", "feeType", "negRisk", "negRiskMarketID", "negRiskAugmented"),
        "Recorded in June 2026",
    ),
    Contradiction(
        (
            *unknown("clob * /book*: reply", "version"),
            *unknown("polymarket socket book: message", "version", "tick_size"),
        ),
        "Recorded in October 2026",
    ),
    Contradiction(unknown("clob GET /clob-markets/*: reply", "ao", "c", "v"), "Recorded in October 2026"),
    Contradiction(unknown("clob GET /clob-markets/*: reply", "nr"), "SDK: _internal.actions.orders.market_data"),
    Contradiction(
        unknown("polymarket socket *: message*", "epoch", "seq"),
        "The engine of December 2026 is newer: docs.polymarket.com/nex/market-feed-sequencing",
    ),
    Contradiction(
        ("clob GET *: query.signature_type breaks enum with 3", "clob POST /order: *.signatureType breaks enum with 3"),
        "Deposit Wallets. SDK: _internal.wallet",
    ),
    Contradiction(
        ("clob GET /balance-allowance*: query.asset_type breaks enum with 'CONDITIONAL-V2'",),
        "SDK: clients.secure, get_balance_allowance",
    ),
    Contradiction(
        ("clob GET /fees/builder-fees/*: the route is unknown",), "SDK: _internal.actions.orders.market_data"
    ),
    Contradiction(
        ("clob POST /order: reply.status breaks enum with 'canceled'",), "The SDK's changelog, at version 0.22.0"
    ),
    Contradiction(("clob GET /data/trades: query.maker_address is missing",), "SDK: _internal.actions.account"),
    Contradiction(
        ("clob DELETE /cancel-market-orders: body.asset_id is missing",), "SDK: _internal.actions.orders.cancel"
    ),
    Contradiction(
        tuple(f"clob GET /data/order*: *.status breaks enum with '{each}'" for each in ("LIVE", "MATCHED", "CANCELED")),
        "Statuses were recorded without their prefix in January 2026",
        both_served=True,
    ),
    Contradiction(
        tuple(f"clob GET /data/trades: *.status breaks enum with '{each}'" for each in ("MATCHED", "CONFIRMED")),
        "SDK: models.clob.account takes statuses with and without their prefix",
        both_served=True,
    ),
    Contradiction(
        ("clob GET /data/trades: reply.data.transaction_hash breaks pattern",),
        "SDK: models.clob.account takes an empty hash for none",
        both_served=True,
    ),
    Contradiction(
        ("clob GET /data/order/*: reply breaks type",),
        "An order that is not found gets an empty reply: Polymarket/py-clob-client, issue 217",
        both_served=True,
    ),
    Contradiction(
        ("clob GET /balance-allowance/update: reply breaks type",),
        "SDK: _internal.actions.orders.place does not expect a body",
        both_served=True,
    ),
    Contradiction(
        ("polymarket GET /polymarket/api/geoblock: the route is unknown",),
        "It has no specification: docs.polymarket.com/api-reference/geoblock",
    ),
    Contradiction(("polygon POST /polygon: the route is unknown",), "Ethereum's JSON-RPC, and no route of the venue's"),
]
KALSHI = [
    Contradiction(
        ("kalshi GET /api_keys: status 403 is unknown", "kalshi GET /communications/id: status 403 is unknown"),
        "Keys that are locked to a subaccount: docs.kalshi.com/getting_started/subaccounts",
    ),
    Contradiction(
        ("kalshi *: reply 4??.error is unknown",),
        "Errors were recorded both inside `error` and bare, on the demo exchange in June 2026",
        both_served=True,
    ),
    Contradiction(
        (
            "kalshi POST /portfolio/orders*: the route is unknown",
            "kalshi DELETE /portfolio/orders/*: the route is unknown",
        ),
        "Removed routes answer 410: docs.kalshi.com/getting_started/order_errors",
    ),
]
CONTRADICTIONS = {"polymarket": POLYMARKET, "kalshi": KALSHI}
