"""A Polygon node that knows each wallet's pUSD, USDC.e and shares, and who may move those."""

import json
import re

from predmarket.sandbox.engine.fees import MICRO, ZERO
from predmarket.sandbox.engine.listings import POLYMARKET
from predmarket.sandbox.polymarket.wallet.account import PolymarketAccount
from predmarket.sandbox.polymarket.wallet.signatures import EXCHANGES
from predmarket.sandbox.protocol.wire import Call, Routes, Row

RPC = "/polygon"
PUSD = "0xc011a7e12a19f7b1f670d46f03b03f3342e82dfb"
USDC_E = "0x2791bca1f2de4661ed88a30c99a7a9449aa84174"
BALANCE_OF = re.compile(r"0x70a082310{24}([0-9a-f]{40})")
SHARE_BALANCE_OF = re.compile(r"0x00fdd58e0{24}([0-9a-f]{40})([0-9a-f]{64})")
IS_APPROVED_FOR_ALL = re.compile(r"0xe985e9c50{24}([0-9a-f]{40})0{24}([0-9a-f]{40})")
CONDITIONAL_TOKENS = "0x4d97dcd97ec945f40cf65f87097ace5ea0476045"
POSITION_MANAGER = "0x006f54f7f9a22e0000cc2ab60031000000ae9fef"
AUTO_REDEEMER = "0xa1200000d0002264c9a1698e001292d00e1b00af"
SHARES = {"v1": CONDITIONAL_TOKENS, "neg_risk": CONDITIONAL_TOKENS, "v2": POSITION_MANAGER}


def call_contract(call: Call) -> Row:
    try:
        request = json.loads(call.body.lower())
    except ValueError:
        request = None
    match request:
        case {"id": number, "method": "eth_call", "params": [{"to": str(contract), "data": str(data)}, "latest"]}:
            if (result := _result(call, contract, data)) is not None:
                return {"jsonrpc": "2.0", "id": number, "result": f"0x{result:064x}"}
    message = "only balanceOf and isApprovedForAll can be called"
    return {"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": message}}


def _result(call: Call, contract: str, data: str) -> int | None:
    if contract in (PUSD, USDC_E) and (asked := BALANCE_OF.fullmatch(data)):
        accounts = accounts_with(call, asked[1])
        held = (account.shown_balances().cash if contract == PUSD else account.unwrapped_usdc for account in accounts)
        return int(max([ZERO, *held]) / MICRO)
    if contract in SHARES.values() and (asked := IS_APPROVED_FOR_ALL.fullmatch(data)):
        return share_approvals(call, asked[1]).get((contract, f"0x{asked[2]}"), False)
    if contract in SHARES.values() and (asked := SHARE_BALANCE_OF.fullmatch(data)):
        market = call.world.by_token.get(token := str(int(asked[2], 16)))
        if not market or SHARES[market.version] != contract:
            return 0
        outcome, accounts = market.token_ids.index(token), accounts_with(call, asked[1])
        return int(max([ZERO, *(account.shown_balances().shares(market, outcome) for account in accounts)]) / MICRO)
    return None


def share_approvals(call: Call, wallet: str) -> dict[tuple[str, str], bool]:
    """Whether each operator may move the wallet's shares, by share contract and operator."""
    accounts = accounts_with(call, wallet)
    return {
        (SHARES[name], exchange.address.lower()): any(name not in each.missing_share_approvals for each in accounts)
        for name, exchange in EXCHANGES.items()
    } | {(shares, AUTO_REDEEMER): any(each.auto_redeem for each in accounts) for shares in SHARES.values()}


def accounts_with(call: Call, wallet: str) -> list[PolymarketAccount]:
    accounts = call.world.accounts_on(POLYMARKET)
    return [each for each in accounts if isinstance(each, PolymarketAccount) and each.funder.lower()[2:] == wallet]


ROUTES: Routes = {("POST", RPC): call_contract}
