"""Cancels reach the venue from the process that takes them, whatever else is slow, full or dead. No worker runs."""

import sys
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal as D

import pytest
from django.db import OperationalError, connection
from django.urls import reverse
from django.utils import timezone
from django_scopes import scope

from accounts.actors import COMMAND_LINE
from accounts.locks import tenant_lock
from accounts.models import Policy
from accounts.policies import change_limits
from accounts.teams.tenants import create_tenant
from core.db.transactions import LockTimeout
from core.errors import Refusal
from markets.venues.kalshi.live.broker import KalshiBroker
from markets.venues.polymarket.live.broker import PolymarketBroker
from markets.venues.transport.signed import Rejected, SignedHttp
from predmarket.cli.operations import halt as halt_command
from predmarket.jobs import schedule
from predmarket.ops.backups.resuming import resume
from tests.helpers import Person, both_venues, pick, sync, until_sent
from tests.system.deployment import eventually
from tests.trading.live.helpers import Fund
from trading import due, tasks, venue_cancels
from trading.enrolment import retire_agent
from trading.graduation import grants
from trading.live import balances, execution, stored_cancels, tracking
from trading.models import DeploymentHalt, Halt, Order
from trading.risk import halts, marking

BROKERS = {"polymarket": PolymarketBroker, "kalshi": KalshiBroker}

with_commits = pytest.mark.django_db(transaction=True)


def rest(fund, count=1):
    """An agent with so many resting buys."""
    with scope(tenant=fund.tenant):
        bot = fund.graduate()
        bot.orders = [bot.live(fund.market, size=5 + number, price="0.30") for number in range(count)]
    assert [order.get("status") for order in bot.orders] == ["open"] * count, bot.orders
    return bot


def working(fund):
    return sum(order.working for order in fund.truth.orders)


def halt(fund, **narrowed):
    return halts.halt(fund.tenant, "full", actor=COMMAND_LINE, **narrowed).halt


@pytest.fixture
def rival(fund):
    """A second team at the same venue, with one resting order."""
    tenant = create_tenant("rival", "Rival", actor=COMMAND_LINE, in_house=True)
    with scope(tenant=tenant):
        rival = Fund(fund.venues, tenant, fund.config, fund.clock, fund.venue)
    rest(rival)
    return rival


@contextmanager
def full_disk():
    def refuse_writes(execute, sql, *rest):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse_writes):
        yield


@contextmanager
def locked_elsewhere(tenant):
    """Hold the tenant's lock in another thread. Yields a pool in which to wait for it."""
    held, release = threading.Event(), threading.Event()

    def hold():
        with tenant_lock(tenant):
            held.set()
            release.wait()

    def run(work):
        try:
            with scope(tenant=tenant):
                return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        pool.submit(run, hold)
        held.wait()
        try:
            yield lambda work: pool.submit(run, work)
        finally:
            release.set()


@both_venues
def test_cancels_go_out_in_batches_before_anything_is_read(fund, monkeypatch):
    monkeypatch.setattr(BROKERS[fund.venue], "cancels_at_once", 2)
    rest(fund, 2), fund.clock.shift(11), rest(fund, 2)
    fund.venues.sandbox.requests.clear()
    made = halt(fund)
    ((method, _), count), *others = fund.venues.sandbox.requests.items()
    assert (working(fund), method, count, others, halts.progress(made)) == (0, "DELETE", 2, [], (0, 4, 0))
    fund.wait(1)
    assert halts.progress(made) == (4, 4, 0)


@both_venues
def test_only_what_the_halt_covers_is_cancelled(fund, rival):
    halted = rest(fund)
    fund.clock.shift(11), rest(fund)
    halt(fund, mode="paper")
    assert working(fund) == 2
    halt(fund, agent=halted.agent)
    assert ([order.working for order in fund.truth.orders], working(rival)) == ([False, True], 1)


def by_page(fund, bot):
    assert fund.officer.browser.post(reverse("halt", args=["acme"]), {"kind": "full"}).status_code == 302


def by_operator(fund, bot):
    operator = Person(fund.tenant, "owner", operator=True)
    assert operator.browser.post(reverse("admin:trading_deploymenthalt_add"), {"kind": "full"}).status_code == 302


def by_mismatch(fund, bot):
    fund.truth.add_cash(-100)
    for _ in range(2):
        fund.clock.shift(61), balances.compare_all(fund.venue)


def by_daily_loss(fund, bot):
    market = fund.new_market()
    assert bot.live(market, size=10)["status"] == "filled"
    change_limits(Policy.objects.get(agent=None, mode="live"), {"daily_loss_usd": D("0.01")}, actor=COMMAND_LINE)
    sync(), marking.mark_accounts()


def by_grants_end(fund, bot):
    bot.grant.expires_at = timezone.now() - timedelta(seconds=1)
    bot.grant.save()
    grants.expire_grants()


WAYS = {
    "page": by_page,
    "rest": lambda fund, bot: fund.officer.api.post("halts"),
    "rest, with a long reason": lambda fund, bot: fund.officer.api.post("halts", {"reason": "Traceback\n" * 500}),
    "risk office": by_operator,
    "revoked grant": lambda fund, bot: grants.revoke(bot.grant, fund.officer.member, "No."),
    "retired agent": lambda fund, bot: retire_agent(bot.agent, actor=COMMAND_LINE),
    "cancel all": lambda fund, bot: bot.cancel_order(all=True),
    "mismatch": by_mismatch,
    "daily loss": by_daily_loss,
    "ended grant": by_grants_end,
}


@with_commits
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_stopping_cancels_without_a_worker(fund, way):
    WAYS[way](fund, rest(fund))
    until_sent()
    assert not fund.truth.orders[0].working


@with_commits
@pytest.mark.parametrize("way", ["rest", "revoked grant", "retired agent", "cancel all"])
def test_cancels_do_not_wait_for_the_tenants_lock(fund, way):
    bot = rest(fund)
    with locked_elsewhere(fund.tenant) as start:
        stopping = start(lambda: WAYS[way](fund, bot))
        eventually(lambda: not working(fund), seconds=30)
        assert not stopping.done()
    stopping.result()
    assert Order.objects.get(account__mode="live").cancel_requested_at


@with_commits
def test_a_deployments_halt_waits_for_no_tenant_before_cancelling_anothers(fund, rival):
    rest(fund)
    with locked_elsewhere(fund.tenant) as start:
        halting = start(lambda: halts.halt_deployment("full", actor=COMMAND_LINE))
        eventually(lambda: not working(fund) and not working(rival), seconds=30)
    assert halts.deployment_progress(halting.result().halt) == (0, 2, 0)


@with_commits
def test_the_command_fails_while_an_order_may_still_fill(fund, monkeypatch):
    rest(fund)
    options = Namespace(reduce_only=False, status=False, lift=False, mode=None, reason="")
    fund.fault("cancel_fails", times=None)
    monkeypatch.setattr(halt_command, "WAIT_SECONDS", 0)
    with pytest.raises(Refusal, match=r"is in force.* 1 at Polymarket"):
        halt_command.run(options)
    assert (DeploymentHalt.objects.count(), working(fund)) == (1, 1)
    fund.venues.faults.clear()
    monkeypatch.setattr(halt_command, "WAIT_SECONDS", 30)
    halt_command.run(options)
    assert not working(fund)


def test_a_tenant_that_stays_busy_keeps_no_other_from_being_halted(fund, rival, monkeypatch):
    def busy_for_one(tenant):
        if tenant == fund.tenant:
            raise LockTimeout
        return tenant_lock(tenant)

    monkeypatch.setattr(halts, "tenant_lock", busy_for_one)
    with pytest.raises(halts.PartlyStored, match="is in force"):
        halts.halt_deployment("full", actor=COMMAND_LINE)
    with scope(tenant=rival.tenant):
        assert Order.objects.get(account__mode="live").cancelling


@both_venues
def test_an_account_that_hangs_delays_no_other(fund, rival, monkeypatch):
    ours, broker, rival_done = rest(fund), BROKERS[fund.venue], threading.Event()
    hanging, cancel, waits = Order.objects.get(uid=ours.orders[0]["order_id"]).submission.reference, broker.cancel, []

    def cancel_or_hang(self, orders):
        if orders[0].reference != hanging:
            return (cancel(self, orders), rival_done.set())[0]
        waits.append(rival_done.wait(30))
        return cancel(self, orders)

    monkeypatch.setattr(broker, "cancel", cancel_or_hang)
    venue_cancels.send(Order._base_manager.all(), newest_first=True)
    until_sent()
    assert (waits, working(fund), working(rival)) == ([True], 0, 0)


def test_accounts_take_turns_at_being_confirmed(fund, rival, monkeypatch):
    rest(fund, 2)
    halt(fund), halt(rival)
    asked, check = [], tracking.check
    monkeypatch.setattr(tracking, "check", lambda order: asked.append(order.tenant.slug) or check(order))
    fund.wait(1)
    assert asked == ["acme", "rival", "acme"]


@both_venues
def test_an_order_whose_fate_is_unknown_is_cancelled(fund, monkeypatch):
    bot = fund.graduate()
    fund.fault("lost_reply")
    with monkeypatch.context() as patch:
        patch.setattr(BROKERS[fund.venue], "look_up", lambda *_: None)
        assert bot.live(fund.market, size=10, price="0.30")["status"] == "unknown"
    halt(fund)
    assert [order.working for order in fund.truth.orders] == [False]


@both_venues
def test_an_order_that_arrives_after_its_cancel_is_cancelled_by_its_sender(fund, monkeypatch):
    bot, send = fund.graduate(), BROKERS[fund.venue].send
    monkeypatch.setattr(BROKERS[fund.venue], "send", lambda *given: (halt(fund), until_sent(), send(*given))[-1])
    assert bot.live(fund.market, size=10, price="0.30")["status"] == "cancelled"


@both_venues
def test_its_cancel_does_not_wait_for_the_next_retry(fund, monkeypatch):
    bot, send = fund.graduate(), BROKERS[fund.venue].send
    monkeypatch.setattr(venue_cancels, "RETRY_FOR_SECONDS", 60)
    monkeypatch.setattr(venue_cancels, "RETRY_EVERY_SECONDS", 60)
    monkeypatch.setattr(BROKERS[fund.venue], "send", lambda *given: (halt(fund), send(*given))[-1])
    bot.live(fund.market, size=10, price="0.30")
    eventually(lambda: not working(fund), seconds=10)


@both_venues
def test_it_is_cancelled_by_the_halt_if_its_sender_dies(fund, monkeypatch):
    bot, send = fund.graduate(), BROKERS[fund.venue].send
    monkeypatch.setattr(venue_cancels, "RETRY_FOR_SECONDS", 30)
    monkeypatch.setattr(venue_cancels, "RETRY_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(BROKERS[fund.venue], "send", lambda *given: (halt(fund), send(*given))[-1])
    monkeypatch.setattr(execution, "_record_sent", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        bot.live(fund.market, size=10, price="0.30")
    until_sent()
    assert [order.working for order in fund.truth.orders] == [False]


@both_venues
def test_a_cancel_that_fails_is_sent_again_without_a_worker(fund, monkeypatch):
    monkeypatch.setattr(venue_cancels, "RETRY_FOR_SECONDS", 30)
    monkeypatch.setattr(venue_cancels, "RETRY_EVERY_SECONDS", 0.01)
    rest(fund, 2)
    fund.fault("cancel_fails", times=8)
    halt(fund), until_sent()
    assert working(fund) == 0


@both_venues
def test_the_worker_sends_what_the_halting_process_could_not(fund):
    rest(fund, 2)
    fund.fault("cancel_fails", times=None)
    halt(fund), until_sent()
    fund.venues.faults.clear()
    assert (working(fund), due.live_cancels(fund.venue)) == (2, True)
    tasks.cancel_live_orders.run(fund.venue), until_sent()
    assert working(fund) == 0


@pytest.mark.parametrize("venue", ["kalshi"])
def test_a_batch_that_kalshi_refuses_goes_one_by_one(fund, monkeypatch):
    def refuse_batches(self, method, path, *rest, **query):
        if path.endswith("/batched"):
            raise Rejected("kalshi", 403, "forbidden")
        return ask(self, method, path, *rest, **query)

    ask = SignedHttp.ask
    monkeypatch.setattr(SignedHttp, "ask", refuse_batches)
    rest(fund, 2), halt(fund)
    assert working(fund) == 0


@both_venues
@pytest.mark.parametrize("turned_off", ["venue", "live trading"])
def test_an_order_is_cancelled_and_booked_after_its_venue_is_turned_off(fund, config, turned_off):
    bot = rest(fund)
    setattr(config, *((f"{fund.venue}_use", "off") if turned_off == "venue" else ("live_trading_enabled", False)))
    fund.market.trade("0.30", 2)
    halt(fund)
    assert working(fund) == 0
    jobs = {job.name for job in schedule.jobs("urgent")}
    assert {f"cancel_live_orders:{fund.venue}", f"track_live_orders:{fund.venue}"} <= jobs
    tasks.track_live_orders.run(fund.venue)
    assert pick(bot.order(bot.orders[0]), "status", "filled_size") == ("cancelled", "2")


@both_venues
@pytest.mark.parametrize("halted", ["while it is fast", "afterwards"])
def test_a_clock_that_ran_fast_delays_no_cancel_and_no_booking(fund, halted):
    bot = rest(fund)
    fund.wait(120)
    if halted == "while it is fast":
        fund.fault("cancel_fails", times=None)
        halt(fund), fund.wait(12)
        fund.venues.faults.clear()
    fund.market.trade("0.30", 2)
    fund.clock.shift(-120)
    assert due.live_orders(fund.venue)
    if halted == "afterwards":
        halt(fund)
    fund.wait(1)
    assert (working(fund), *pick(bot.order(bot.orders[0]), "status", "filled_size")) == (0, "cancelled", "2")


def test_with_a_full_disk_a_halt_from_the_web_cancels_and_says_that_it_is_not_in_force(fund):
    operator = Person(fund.tenant, "owner", operator=True)
    ways = (
        lambda: fund.officer.api.post("halts"),
        lambda: fund.officer.browser.post(reverse("halt", args=["acme"]), {"kind": "full"}),
        lambda: operator.browser.post(reverse("admin:trading_deploymenthalt_add"), {"kind": "full"}),
    )
    for way, status in zip(ways, (503, 503, 200), strict=True):
        rest(fund)
        with full_disk():
            response = way()
        assert (response.status_code, working(fund)) == (status, 0)
        assert "not in force" in response.text
        assert "cancelled at the venues: 1 of 1" in response.text
        fund.wait(11)
    assert not Halt.objects.exists()
    assert not DeploymentHalt.objects.exists()


def test_with_a_full_disk_an_agents_cancel_still_goes_out(fund):
    bot = rest(fund)
    with full_disk(), suppress(OperationalError):
        bot.cancel_order(all=True)
    assert working(fund) == 0


@with_commits
def test_a_restore_cancels_nothing_until_it_is_served(fund):
    rest(fund)
    resume(timezone.now(), None), until_sent()
    assert working(fund) == 1
    fund.wait(1)
    assert working(fund) == 0


def test_a_process_that_can_start_no_thread_stores_the_halt_and_cancels_later(fund, monkeypatch):
    rest(fund)
    start = threading.Thread.start

    def start_unless_it_cancels(thread):
        if thread.name == "cancels":
            raise RuntimeError("can't start new thread")
        start(thread)

    with monkeypatch.context() as patched:
        patched.setattr(threading.Thread, "start", start_unless_it_cancels)
        assert halt(fund).pk
    stored_cancels.send(fund.venue).wait()
    assert working(fund) == 0
