"""While a halt comes in, its cancels have the machine. Other requests to a venue wait, but no first cancel does."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import Context

import pytest
from django.db import connection
from django_scopes import scope

from accounts.actors import COMMAND_LINE
from accounts.locks import tenant_lock
from core.concurrency import right_of_way
from core.db.transactions import lock_wait
from markets.venues import adapter_for
from markets.venues.transport.http import REQUEST, VenueHttp
from tests.system.deployment import eventually
from trading import venue_cancels
from trading.custody.vault import broker_for
from trading.live import heartbeats
from trading.models import Halt, Order, Submission
from trading.risk import halts

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("long_holds")]


@pytest.fixture
def resting(fund):
    assert fund.graduate().live(fund.market, size=10, price="0.30")["status"] == "open"
    return fund.truth.orders[0]


REQUESTS = {
    "public read": lambda fund: adapter_for(fund.venue, REQUEST).find(fund.market.id),
    "signed read": lambda fund: broker_for(fund.account).resting(),
    "heartbeat": lambda fund: heartbeats._send_in_thread(fund.account),
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_request_to_a_venue_waits_until_the_hold_ends(fund, monkeypatch, kind):
    # As for a read whose turn was reserved before the halt came in.
    monkeypatch.setattr(VenueHttp, "_wait_for_rate_limit", lambda _: None)
    (sent := fund.venues.sandbox.requests).clear()
    with ThreadPoolExecutor(1) as thread:
        with right_of_way.claimed():
            asking = thread.submit(Context().run, REQUESTS[kind], fund)
            assert (wait([asking], 0.3).done, dict(sent)) == (set(), {})
        asking.result(30)
        thread.submit(lambda: connection.close())
    assert sent


@pytest.mark.parametrize("venue", ["kalshi"])
def test_a_cancel_waits_for_no_halt_even_if_its_order_must_be_looked_for(fund, resting):
    Submission.objects.update(venue_id="")

    def cancel():
        right_of_way.observe(connection)
        with scope(tenant=fund.tenant), closing(connection):
            venue_cancels.send(Order.objects.all()).wait_until_finished(30)

    with ThreadPoolExecutor(1) as thread, right_of_way.claimed():
        thread.submit(Context().run, cancel).result(30)
        assert not resting.working


def test_a_halt_that_outlasts_its_hold_is_still_urgent():
    with right_of_way.claimed() as end:
        end()
        assert right_of_way.is_urgent()


@pytest.fixture
def two_batches(fund, monkeypatch):
    """Starts cancelling two orders, one at a time. Their thread waits until `go` is set."""
    bot, broker, go = fund.graduate(), type(broker_for(fund.account)), threading.Event()
    assert [bot.live(fund.market, size=size, price="0.30")["status"] for size in (10, 11)] == ["open", "open"]
    monkeypatch.setattr(broker, "cancels_at_once", 1)
    monkeypatch.setattr(venue_cancels, "broker_for", lambda account: go.wait(30) and broker_for(account))
    return lambda: venue_cancels.send(Order.objects.all()), go


@pytest.mark.parametrize("refused", [False, True])
def test_a_later_batch_waits_until_a_newer_halt_has_cancelled_or_is_refused(fund, two_batches, refused):
    send, go = two_batches
    sending = send()
    with right_of_way.claimed() as end:
        go.set()
        eventually(lambda: sending.acknowledged)
        sending.wait_until_finished(0.3)
        assert [order.working for order in fund.truth.orders] == [False, True]
        end() if refused else right_of_way.urgency_over()
        sending.wait_until_finished(30)
        assert sending.acknowledged == 2


def test_a_later_batch_does_not_wait_long_for_a_halt_that_stalls(two_batches, monkeypatch):
    monkeypatch.setattr(right_of_way, "HOLD_SECONDS", 0.05)
    send, go = two_batches
    sending = send()
    with right_of_way.claimed():
        go.set()
        sending.wait_until_finished(30)
        assert sending.acknowledged == 2


def test_a_later_batch_does_not_wait_for_its_own_halt(two_batches):
    send, go = two_batches
    with right_of_way.claimed():
        go.set()
        (sending := send()).wait_until_finished(30)
        assert sending.acknowledged == 2


def test_a_halt_stays_urgent_and_stores_nothing_during_its_cancels_head_start(fund, resting, monkeypatch):
    monkeypatch.setattr(halts, "HEAD_START_SECONDS", 30)
    working = []
    monkeypatch.setattr(right_of_way, "urgency_over", lambda: working.append((resting.working, Halt.objects.exists())))
    with right_of_way.claimed():
        halts.halt(fund.tenant, "full", actor=COMMAND_LINE)
    assert working == [(False, False)]


def test_a_halt_wakes_a_paused_thread_that_holds_its_lock(tenant):
    locked, claimed = threading.Event(), threading.Event()

    def work():
        with closing(connection), tenant_lock(tenant):
            locked.set(), claimed.wait(30)
            right_of_way.give_way()

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(Context().run, work)
        assert locked.wait(30)
        with right_of_way.claimed(), lock_wait(10):
            claimed.set()
            assert halts.halt(tenant, "full", actor=COMMAND_LINE).halt.pk
        working.result(30)
