import pytest

from tests.trading.live.helpers import Fund


@pytest.fixture
def venue():
    return "polymarket"


@pytest.fixture
def account_options():
    return {}


@pytest.fixture
def fund(clock, venues, tenant, config, venue, account_options, balanced):
    return Fund(venues, tenant, config, clock, venue, **account_options)
