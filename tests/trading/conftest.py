import pytest

from trading.accounting.cross_check import departures_from_the_trail
from trading.accounting.verify import ledger_problems


@pytest.fixture
def balanced(tenant):
    """Whatever the test did, every ledger must agree with its fills and its audit trail afterwards."""
    yield
    assert ledger_problems(tenant) + list(departures_from_the_trail()) == []
