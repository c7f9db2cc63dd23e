import pytest

from markets.venues.kalshi.live import broker as kalshi
from tests.trading.live.helpers import Fund


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(kalshi, "BALANCE_PAUSE_SECONDS", 0)


@pytest.fixture
def venue():
    return "polymarket"


@pytest.fixture
def account_options():
    return {}


@pytest.fixture
def fund(clock, venues, tenant, config, venue, account_options, balanced):
    return Fund(venues, tenant, config, clock, venue, **account_options)
