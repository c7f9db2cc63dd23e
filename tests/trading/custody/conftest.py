import pytest

from tests.trading.custody.helpers import Desk


@pytest.fixture(params=["polymarket", "kalshi"])
def venue(request):
    return request.param


@pytest.fixture
def open_desk(venues, tenant, clock):
    return lambda venue, **options: Desk(venues, tenant, venue, **options)


@pytest.fixture
def desk(open_desk, venue):
    return open_desk(venue)
