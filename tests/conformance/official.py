"""Polymarket's official client, pointed at the sandbox."""

from dataclasses import fields, replace

from polymarket import SecureClient
from polymarket._internal.environment import PRODUCTION_CONFIG, create_environment

from predmarket.sandbox.polymarket.wallet.relayer import RELAYER

SETTINGS = {
    "gamma_url": "POLYMARKET_GAMMA_URL",
    "clob_url": "POLYMARKET_CLOB_URL",
    "data_url": "POLYMARKET_DATA_URL",
    "clob_market_ws_url": "POLYMARKET_WS_URL",
    "rpc_url": "POLYGON_RPC_URL",
}


def environment(sandbox):
    """Every URL is the sandbox's, also those of services that it lacks."""
    urls = {
        field.name: f"{sandbox.url}/absent".replace("http", "ws" if "_ws_" in field.name else "http", 1)
        for field in fields(PRODUCTION_CONFIG)
        if "://" in str(getattr(PRODUCTION_CONFIG, field.name))
    }
    urls |= {name: sandbox.settings()[setting] for name, setting in SETTINGS.items()}
    urls["relayer_url"] = sandbox.url + RELAYER
    return create_environment(name="sandbox", config=replace(PRODUCTION_CONFIG, **urls))


def sign_in(sandbox, account):
    secrets = account.secrets
    return SecureClient.create(
        private_key=secrets["private_key"], wallet=secrets["funder"], environment=environment(sandbox)
    )
