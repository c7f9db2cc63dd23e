"""A wallet's approvals in Polymarket's Data API v2."""

from predmarket.sandbox.polymarket.clob import DATA
from predmarket.sandbox.polymarket.wallet.polygon import (
    CONDITIONAL_TOKENS,
    POSITION_MANAGER,
    PUSD,
    accounts_with,
    share_approvals,
)
from predmarket.sandbox.polymarket.wallet.signatures import CHAIN_ID, EXCHANGES
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row

COLLATERAL_ADAPTERS = ("0xada100db00ca00073811820692005400218fce1f", "0xada2005600dec949baf300f4c6120000bdb6eaab")
MODULES = ("0x1000008dd9001b968442c1000017eae6e0da00ba", "0x200000900045e3b6259600682756002200028933")
ROUTER = "0x12121212006e4cd160d18e3f00711da5c3372600"
PERPS_DEPOSITS = "0xdca4af75705dbb50f62437045aff9921947917d2"
# By token, the contracts that the official client expects to be listed and that the sandbox does not simulate.
OTHER_SPENDERS = {
    PUSD: (*COLLATERAL_ADAPTERS, ROUTER, PERPS_DEPOSITS),
    CONDITIONAL_TOKENS: (*COLLATERAL_ADAPTERS, *MODULES),
    POSITION_MANAGER: (ROUTER,),
}


def approvals(call: Call) -> Row:
    if not (user := call.query.get("user", "").lower()):
        raise Refusal(400, "user is required")
    wallet = user.removeprefix("0x")
    accounts = accounts_with(call, wallet)
    approved = share_approvals(call, wallet)
    for name, exchange in EXCHANGES.items():
        approved[PUSD, exchange.address.lower()] = any(name not in each.missing_allowances for each in accounts)
    approved |= {(token, spender): bool(accounts) for token, spenders in OTHER_SPENDERS.items() for spender in spenders}
    contracts = [
        {"token": token, "spender": spender, "approved": is_approved}
        | ({"standard": "ERC20", "amount": "max"} if token == PUSD else {"standard": "ERC1155"})
        for (token, spender), is_approved in approved.items()
    ]
    return {"data": {"address": user, "chain_id": CHAIN_ID, "contracts": contracts}}


ROUTES: Routes = {("GET", DATA + "/v2/approvals"): approvals}
