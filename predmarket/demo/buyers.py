"""Sample customers for `demo --paid`: a wallet with no account, and a team with prepaid credit."""

import asyncio
from contextlib import suppress
from decimal import Decimal
from itertools import cycle
from typing import Any

import httpx
from eth_account import Account
from x402 import x402Client
from x402.http.clients.httpx import x402AsyncTransport
from x402.mechanisms.evm.exact import register_exact_evm_client

from accounts.actors import SYSTEM
from accounts.models import Role, Tenant, User
from accounts.teams.team import add_member
from accounts.teams.tenants import create_tenant
from billing.credits import add_credit

PAUSE_SECONDS = 10
CALLS: list[tuple[str, dict[str, Any]]] = [
    ("find_mispricing", {"min_edge": "0.01"}),
    ("compare_across_venues", {"event": "recession"}),
    ("estimate_execution", {"legs": [{"market_id": "700018", "side": "yes"}], "size_usd": 50}),
]


def customer(owner: User) -> Tenant:
    tenant = Tenant.objects.filter(slug="customer").first() or create_tenant("customer", "Paying team", actor=SYSTEM)
    add_member(tenant, owner, Role.OWNER, actor=SYSTEM)
    add_credit(tenant, Decimal(25), reference="demo", note="Simulated", actor=SYSTEM)
    return tenant


async def buy(base_url: str, key: str | None) -> None:
    wallet = x402AsyncTransport(register_exact_evm_client(x402Client(), Account.create()))
    tools = {"base_url": f"{base_url}/api/v1/tools/", "timeout": 60, "trust_env": False}
    async with (
        httpx.AsyncClient(transport=wallet, **tools) as stranger,  # type: ignore[arg-type]
        httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, **tools) as member,  # type: ignore[arg-type]
    ):
        for tool, arguments in cycle(CALLS):
            for buyer in (stranger, member):
                # The server may be stopping.
                with suppress(Exception):
                    await buyer.post(tool, json=arguments)
            await asyncio.sleep(PAUSE_SECONDS)
