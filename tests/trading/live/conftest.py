import pytest

from tests.trading.live.helpers import Fund
from trading.custody.brokers.kalshi import broker as kalshi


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
