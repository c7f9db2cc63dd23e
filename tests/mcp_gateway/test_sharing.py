"""What a process keeps for a moment. None of it is used inside a transaction, so these tests commit."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import time_machine
from django.db import DatabaseError, connection
from django.utils import timezone

from accounts import rate_limits
from accounts.actors import COMMAND_LINE
from accounts.auth.callers import TRUSTED_FOR, authenticate
from accounts.auth.keys import revoke_key
from accounts.locks import tenant_lock
from accounts.models import ApiKey, RateLimit
from core.concurrency.batching import Batcher
from core.errors import Refusal
from mcp_gateway.calls import thread_pools
from tests.helpers import call
from tests.system.deployment import eventually

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_key_revoked_here_ends_at_once(bot, frozen):
    authenticate(bot.secret)
    revoke_key(bot.key, actor=COMMAND_LINE)
    with pytest.raises(Refusal, match="revoked"):
        authenticate(bot.secret)


def test_a_key_revoked_elsewhere_ends_in_a_moment_and_never_trades(venues, bot):
    market, trader = venues.market(), authenticate(bot.secret)
    ApiKey.objects.update(revoked_at=timezone.now())
    order = call(trader, "place_paper_order", market_id=market.id, outcome="yes", side="buy", size=10)
    assert order["error"] == "unauthorized"
    with time_machine.travel(timezone.now() + TRUSTED_FOR), pytest.raises(Refusal, match="revoked"):
        authenticate(bot.secret)


def test_drawing_tokens_in_blocks_gives_exactly_the_allowance(frozen):
    assert sum(rate_limits.allow("blocks", 1205) for _ in range(1300)) == 1205


def test_a_process_that_counts_alone_gives_the_allowance_and_refills_it(monkeypatch):
    def allowed_at(seconds):
        monkeypatch.setattr(rate_limits, "time", SimpleNamespace(monotonic=lambda: seconds))
        return sum(rate_limits.allow_in_process("alone", 120) for _ in range(200))

    assert [allowed_at(seconds) for seconds in (1000, 1000, 1005, 2000)] == [120, 0, 10, 120]


@pytest.mark.parametrize("fails", [False, True])
def test_a_group_commits_or_fails_as_one(fails):
    batches, entered, go_on = [], threading.Event(), threading.Event()

    def write(names):
        entered.set()
        go_on.wait(30)
        batches.append(len(names))
        RateLimit.objects.bulk_create(RateLimit(name=name, free_at=0) for name in names)

    def add(name):
        try:
            return group.add(name)
        except DatabaseError:
            return "failed"
        finally:
            connection.close()

    group = Batcher(write)
    with ThreadPoolExecutor(4) as pool:
        pool.submit(add, "first")
        entered.wait(30)
        outcomes = pool.map(add, ["a", "b", "first" if fails else "c"])
        eventually(lambda: len(group._items) == 3)
        go_on.set()
    assert (batches, list(outcomes)) == ([1, 3], ["failed" if fails else None] * 3)
    assert RateLimit.objects.count() == (1 if fails else 4)


def test_one_tenants_flood_leaves_room_for_another(monkeypatch):
    monkeypatch.setattr(thread_pools, "MOST_CALLS_IN_FLIGHT", 10)
    pool, release = thread_pools.ThreadPool("test", 4), threading.Event()

    async def both():
        flood = [asyncio.create_task(pool.run("flooder", lambda: release.wait(30))) for _ in range(11)]
        with pytest.raises(Refusal, match="waiting already"):
            await flood.pop()
        assert await pool.run("other", lambda: "served") == "served"
        assert not any(task.done() for task in flood)
        release.set()
        assert await asyncio.gather(*flood) == [True] * 10

    asyncio.run(both())


def test_a_tenant_has_two_dry_runs_running_at_once():
    running, release = [], threading.Event()

    def dry_run():
        running.append(True), release.wait(30)

    async def flood():
        calls = [asyncio.create_task(thread_pools.DRY_RUNS.run("flooder", dry_run)) for _ in range(5)]
        await asyncio.sleep(0)
        await thread_pools.DRY_RUNS.run("other", lambda: eventually(lambda: len(running) >= 2))
        at_once = len(running)
        release.set()
        await asyncio.gather(*calls)
        return at_once, len(running)

    assert asyncio.run(flood()) == (2, 5)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no pool of connections")
def test_a_tenants_waiting_writes_leave_connections_for_others(tenant, other_tenant):
    def write(whose):
        with tenant_lock(whose):
            pass
        connection.close()

    with ThreadPoolExecutor(31) as pool:
        with tenant_lock(tenant):
            waiting = [pool.submit(write, tenant) for _ in range(30)]
            eventually(lambda: all(each.running() for each in waiting))
            pool.submit(write, other_tenant).result()
        assert [each.exception() for each in waiting] == [None] * 30
