import time

import httpx
import pytest
import time_machine

from predmarket.sandbox import Sandbox, World
from tests.predmarket.sandbox.traders import BOOK, KalshiTrader, PolymarketTrader


@pytest.fixture(scope="package")
def running():
    with Sandbox(World()) as sandbox, httpx.Client(base_url=sandbox.url, trust_env=False) as client:
        yield sandbox, client


@pytest.fixture
def sandbox(running):
    sandbox, _ = running
    sandbox.world.clear()
    sandbox.faults.clear()
    sandbox.requests.clear()
    return sandbox


@pytest.fixture
def world(sandbox):
    return sandbox.world


@pytest.fixture
def http(running, sandbox):
    return running[1]


@pytest.fixture
def clock():
    with time_machine.travel(int(time.time()), tick=False) as traveller:
        yield traveller


@pytest.fixture
def open_trader(world, http):
    """A new account, on the venue's one market unless it is given another."""

    def open_trader(venue, market=None, **options):
        market = market or world.markets.get(venue)
        if market is None:
            event = world.add_event(venue, venue, "Rain", fee_rate="0.05", fee_multiplier=1)
            market = world.add_market(event, venue, "Rain", **BOOK)
        kind = KalshiTrader if venue == "kalshi" else PolymarketTrader
        return kind(http, world.open_account(venue, **options), market)

    return open_trader


@pytest.fixture(params=["polymarket", "kalshi"])
def trader(request, open_trader):
    return open_trader(request.param)
