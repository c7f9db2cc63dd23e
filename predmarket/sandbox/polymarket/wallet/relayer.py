"""The one route of Polymarket's relayer that its official client needs in order to sign in."""

from predmarket.sandbox.engine.listings import POLYMARKET
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row

RELAYER = "/relayer"


def deployed(call: Call) -> Row:
    if "address" not in call.query:
        raise Refusal(400, "invalid address")
    wallets = {account.secrets["funder"].lower() for account in call.world.accounts_on(POLYMARKET)}
    return {"deployed": call.query["address"].lower() in wallets}


ROUTES: Routes = {("GET", RELAYER + "/deployed"): deployed}
