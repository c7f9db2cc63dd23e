"""The clock runs 120 s fast for 12 s and is corrected: nothing waits that out, and nothing old passes for new."""

import time
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal as D
from types import SimpleNamespace

import pytest
from celery import Celery

from accounts import leases, rate_limits
from core import clock as product_clock
from core.concurrency.caches import Recent
from markets import health
from markets.books import polling
from markets.models import Book, Market
from predmarket.jobs import beat, successes, tasks
from tests.helpers import DEEP, sync
from trading.models import Account
from trading.paper.execution import wait_out


@pytest.fixture
def fast(clock, monkeypatch):
    @contextmanager
    def running_fast():
        clock.shift(120)
        yield
        clock.shift(12)
        monkeypatch.setattr(tasks._steps, "_offset", product_clock.StepWatch()._offset)
        clock.shift(-120)

    return running_fast


@pytest.fixture
def moved(venues, bot, fast):
    """A market that was bought and read at 0.40 by the fast clock, and is now offered at 0.45."""
    market = venues.market()
    sync()
    with fast():
        assert bot.buy(market, size=10)["status"] == "filled"
    market.set_book(bids=[("0.43", DEEP)], asks=[("0.45", DEEP)])
    return market


def test_a_rate_limit_starts_afresh(db, fast):
    with fast():
        assert rate_limits.reserve("reads", 0.2) == 0
        assert rate_limits.allow("calls", 1)
    assert rate_limits.reserve("reads", 0.2) == 0
    assert [rate_limits.allow("calls", 1) for _ in range(2)] == [True, False]


def test_a_lease_that_was_released_or_whose_holder_died_is_free(db, fast):
    with fast():
        with leases.lease("released"):
            pass
        stalled = leases.HeldLease("held", 8)
        assert stalled.take()
    assert [leases.HeldLease(name, 8).take() for name in ("released", "held", "held")] == [True, True, False]
    with pytest.raises(leases.LeaseLost):
        stalled.guard(None, "SELECT 1")


def test_beat_goes_on_queueing(fast, monkeypatch):
    queued, elapsed = [], [1000.5]
    monkeypatch.setattr(beat, "time", SimpleNamespace(monotonic=lambda: elapsed[0]))
    monkeypatch.setattr(beat.Beat, "apply_entry", lambda _, entry, producer: queued.append(entry.name))
    with Celery(broker="memory://", set_as_current=False, fixups=[]) as app:
        scheduler = beat.Beat(app)
        with fast():
            assert scheduler.tick() == 0.5
        for _ in range(5):
            elapsed[0] += 1
            scheduler.tick()
    assert (queued.count("poll_watched_books:kalshi"), queued.count("mark_accounts")) == (6, 2)


def test_a_jobs_success_is_noted_again(db, fast):
    noted = successes.Successes()
    with fast():
        noted.note("job"), noted.share_if_due()
    noted.note("job"), noted.share_if_due()
    assert successes.last_successes()["job"] <= time.time()


def test_an_order_in_flight_waits_no_longer_than_the_venues_delay(fast, monkeypatch):
    monkeypatch.setattr(product_clock.time, "sleep", (slept := []).append)
    with fast():
        arrived = product_clock.now()
    wait_out(D(3), arrived)
    assert sum(slept) == pytest.approx(3, abs=0.5)


def test_what_a_process_kept_is_not_served_when_its_time_comes_again(clock):
    recent = Recent(timedelta(hours=6))
    assert recent.get("key", lambda: "old") == "old"
    clock.shift(-7200)
    recent.stamp()
    clock.shift(7200)
    assert recent.get("key", lambda: "new") == "new"


def test_the_book_is_read_again_for_a_caller(bot, moved):
    book = bot.get_orderbook(market_id=moved.id)
    assert (book["asks"][0]["price"], book["stale"]) == ("0.45", False)


def test_the_old_book_is_not_served_while_the_venue_is_down(venues, bot, moved):
    venues.faults.set("polymarket", "error")
    assert bot.get_orderbook(market_id=moved.id)["error"] == "venue_unavailable"


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_order_fills_on_the_new_book(bot, moved, dry_run):
    assert bot.buy(moved, size=10, dry_run=dry_run)["fills"][0]["price"] == "0.45"


def test_polling_replaces_the_old_book(moved):
    polling.poll_watched("polymarket")
    assert Book.objects.get().best_ask == D("0.45")


def test_an_order_marks_its_account_again(venues, bot, moved):
    other = venues.market()
    assert bot.buy(other, size=10)["status"] == "filled"
    account = Account.objects.get(mode="paper")
    assert account.marked_at <= product_clock.now()
    assert account.value_usd == D("4.30") + D("3.80")


def test_the_worker_gives_what_was_stored_its_true_age(moved):
    assert tasks._steps.set_back_by()
    tasks.redate_after_clock_step.run()
    now, book = product_clock.now(), Book.objects.get()
    assert (now - book.as_of).total_seconds() == pytest.approx(12, abs=5)
    assert max(book.since, Market.objects.get().updated_at, Account.objects.get(mode="paper").marked_at) < now
    assert (health.state_of("polymarket").answered_at < now, tasks._steps.set_back_by()) == (True, None)


def test_an_opportunity_that_has_gone_is_not_served(venues, bot, fast):
    race = venues.race([("0.55", "0.57"), ("0.55", "0.57")])
    with fast():
        sync()
        assert bot.find_mispricing(min_edge=0)["count"] == 1
    race[0].set_book(bids=[("0.30", 100)], asks=[("0.57", 100)])
    assert bot.find_mispricing(min_edge=0)["count"] == 0


def test_a_position_is_valued_on_the_new_book(bot, moved):
    assert bot.get_position()["paper"]["positions"][0]["value_usd"] == "4.3"


def test_a_position_is_stale_while_the_venue_is_down(venues, bot, moved):
    venues.faults.set("polymarket", "error")
    assert bot.get_position()["stale"]
