"""Time limits on waiting for locks, and what a held lock does not hold up."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal

import pytest
from django.db import connection, connections

from accounts.actors import COMMAND_LINE
from accounts.locks import tenant_lock
from accounts.models import AuditEntry
from billing import credits
from core.db import transactions
from core.db.transactions import LockTimeout, lock_wait
from mcp_gateway.calls import dispatch
from mcp_gateway.calls.statuses import http_status
from tests.helpers import Bot, pick, sync
from trading.models import Order

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def held_by_another_thread(tenant):
    held, done = threading.Event(), threading.Event()

    def hold():
        with tenant_lock(tenant):
            held.set()
            done.wait(60)
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(hold)
        assert held.wait(60)
        try:
            yield
        finally:
            done.set()


@contextmanager
def held_by_another_process(tenant):
    with closing(connections.create_connection("default")) as other, other.cursor() as cursor:
        if other.vendor == "sqlite":
            cursor.execute("BEGIN IMMEDIATE")
        else:
            cursor.execute("BEGIN")
            cursor.execute("SELECT 1 FROM accounts_tenant WHERE id = %s FOR NO KEY UPDATE", [tenant.pk])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@pytest.mark.parametrize("held", [held_by_another_thread, held_by_another_process])
def test_a_wait_for_the_lock_ends(tenant, held):
    with held(tenant), lock_wait(0.05), pytest.raises(LockTimeout) as timeout, tenant_lock(tenant):
        pass
    assert http_status(timeout.value) == 503
    with tenant_lock(tenant):
        assert connection.in_atomic_block


@pytest.mark.parametrize("held", [held_by_another_thread, held_by_another_process])
def test_an_order_that_cannot_get_the_lock_changes_nothing_and_can_be_sent_again(
    venues, bot, tenant, held, monkeypatch
):
    market = venues.market()
    sync()
    entries = AuditEntry.objects.count()
    with monkeypatch.context() as patch, held(tenant):
        patch.setattr(dispatch, "CALL_LOCK_WAIT_SECONDS", 0.05)
        reply = bot.buy(market, size=10, idempotency_key="once")
    assert (pick(reply, "error", "retryable"), "status" in reply) == (("busy", True), False)
    assert (Order.objects.count(), AuditEntry.objects.count()) == (0, entries)
    assert bot.buy(market, size=10, idempotency_key="once")["status"] == "filled"


def test_a_cancel_waits_as_long_as_a_halt_and_longer_than_an_order(venues, bot, monkeypatch):
    market, waits, limit_wait = venues.market(), set(), transactions._limit_wait
    monkeypatch.setattr(
        transactions, "_limit_wait", lambda db: waits.add(transactions._lock_wait.get()) or limit_wait(db)
    )
    order = bot.buy(market, size=10, price="0.2")
    (for_order,) = waits
    waits.clear()
    assert bot.cancel_order(order_id=order["order_id"])["orders"][0]["status"] == "cancelled"
    assert (waits, for_order < transactions.LOCK_WAIT_SECONDS) == ({transactions.LOCK_WAIT_SECONDS}, True)


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one lock for all writes")
def test_a_charged_read_does_not_wait_for_the_trading_lock(venues, other_tenant, config):
    config.paid_enabled = True
    sync()
    bot = Bot(other_tenant, daily_spend_usd=1)
    credits.add_credit(other_tenant, Decimal(1), reference="first", actor=COMMAND_LINE)
    with held_by_another_process(other_tenant):
        assert bot.find_mispricing(min_edge=0)["price_usd"] == "0.05"
