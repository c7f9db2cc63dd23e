from collections import deque
from datetime import UTC, datetime, timedelta
from math import inf

import pytest
import time_machine
from django.core.cache import cache
from django.db import connection
from django.db.models.signals import post_migrate
from django_scopes import scope
from hypothesis import settings as hypothesis_settings

from accounts.actors import COMMAND_LINE
from accounts.teams.tenants import create_tenant
from core.concurrency import caches, right_of_way
from markets import health
from markets.relations import pairing
from markets.venues.kalshi import adapter as kalshi
from markets.venues.polymarket import adapter as polymarket
from markets.venues.transport import http
from predmarket.sandbox import Sandbox, World
from tests.helpers import Bot, Venues, guards_off, load_replay, point_at, until_sent
from tests.live import serving
from trading import venue_cancels

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")

# They start the product's own processes, replay recordings, or sweep every route or many seeds.
SLOW = (
    *("tests/system/", "tests/mcp_gateway/hosts/test_bridge.py", "tests/mcp_gateway/hosts/test_doctor.py"),
    *("tests/trading/paper/test_state_machine.py", "tests/web/test_query_counts.py"),
    *("tests/trading/live/test_faults.py", "tests/trading/baskets/test_faults.py"),
    *("tests/markets/history/test_recordings.py", "tests/markets/test_recordings.py"),
    *("tests/test_prepared_queries.py", "tests/web/test_access.py", "tests/mcp_gateway/rest/test_openapi.py"),
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def config(settings, tmp_path, monkeypatch):
    """The operator's settings, to change freely."""
    settings.CONFIG = settings.CONFIG.model_copy(update={"predmarket_home": tmp_path})
    monkeypatch.setattr(http, "FIRST_BACKOFF_SECONDS", 0.001)
    # Or a cancel that one test left failing would be sent again during the next.
    monkeypatch.setattr(venue_cancels, "RETRY_FOR_SECONDS", 0)
    caches.clear_all()
    health._answer_noted.clear()
    http._breakers.clear()
    kalshi._fee_change_cache.clear()
    polymarket._engine_cache.clear()
    return settings.CONFIG


@pytest.fixture
def long_holds(monkeypatch):
    """A claim to the right of way is granted, and does not run out."""
    count = right_of_way.HOLDS_A_SECOND
    monkeypatch.setattr(right_of_way, "HOLD_SECONDS", 60)
    monkeypatch.setattr(right_of_way, "_last_began", deque([-inf] * count, count))


@pytest.fixture(scope="session", autouse=True)
def _flush_everything():
    flush = type(connection.ops).execute_sql_flush

    def flush_unguarded(self, statements):
        with guards_off():
            flush(self, statements)
        # Its table has no model, so earlier tests' sign-ins would count against later tests' rate limits.
        cache.clear()

    # Nothing reads Django's permissions, and making them again would be most of a flush's time.
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(connection.ops), "execute_sql_flush", flush_unguarded)
        yield


@pytest.fixture
def clock():
    """Runs on from 12:20 yesterday: far from an hour's end, and before any sign-in. `shift(seconds)` jumps ahead."""
    start = datetime.now(UTC).replace(hour=12, minute=20, second=0) - timedelta(days=1)
    with time_machine.travel(start, tick=True) as traveller:
        yield traveller


@pytest.fixture
def frozen():
    """A clock that moves only by `shift`, for margins too narrow for a slow host."""
    with time_machine.travel(datetime.now(UTC).replace(microsecond=0), tick=False) as traveller:
        yield traveller


@pytest.fixture(scope="session")
def _sandbox():
    with Sandbox(World()) as sandbox:
        yield sandbox


@pytest.fixture
def venues(db, _sandbox, config):
    """Both venues, empty, with the product pointed at them."""
    for state in (_sandbox.world, _sandbox.faults, _sandbox.requests):
        state.clear()
    point_at(config, _sandbox)
    yield Venues(_sandbox)
    until_sent()


@pytest.fixture(scope="session")
def replay():
    """The module that serves recorded venue replies."""
    return load_replay()


@pytest.fixture
def dormant_markets_unread(monkeypatch):
    """As in a catalogue of the real venues' size."""
    monkeypatch.setattr(pairing, "SMALL_CATALOGUE", 0)


@pytest.fixture
def tenant(db):
    tenant = create_tenant("acme", "Acme", actor=COMMAND_LINE, in_house=True)
    with scope(tenant=tenant):
        yield tenant


@pytest.fixture
def other_tenant(db):
    return create_tenant("rival", "Rival", actor=COMMAND_LINE)


@pytest.fixture
def bot(tenant):
    return Bot(tenant)


@pytest.fixture(scope="session")
def _live_url():
    with serving() as url:
        yield url


@pytest.fixture
def live(transactional_db, _live_url, config, settings):
    """The address of this process's own server."""
    config.public_url = config.base_url = _live_url
    return _live_url
