"""When a venue does not take a halt's cancels, people hear of it, and the cancels go on with or without a worker."""

import pytest
from django.urls import reverse

from accounts.actors import COMMAND_LINE
from accounts.alerts import dismiss, open_alerts
from accounts.models import Alert
from tests.helpers import Person, both_venues, pick, until_sent
from tests.trading.live.stopping.test_kill_switch import BROKERS, halt, rest, working
from trading import venue_cancels
from trading.live import stored_cancels, tracking
from trading.models import Order, Submission
from trading.risk import halts


def halt_in_vain(fund, **narrowed):
    fund.fault("cancel_fails", times=None)
    halt(fund, **narrowed), until_sent()
    assert working(fund)


@pytest.fixture
def start_web(monkeypatch):
    """Starts a web process's watch, and returns what runs one round of it."""
    monkeypatch.setattr(stored_cancels, "repeating", lambda name, work, seconds: lambda: (work(), until_sent()))
    return stored_cancels.watching


def overdue_alerts():
    return open_alerts().filter(kind=stored_cancels.OVERDUE)


@both_venues
def test_the_answer_counts_the_cancels_that_the_venue_did_not_take(fund):
    rest(fund, 2)
    fund.fault("cancel_fails", times=None)
    assert (fund.officer.api.post("halts").json()["cancels_unacknowledged"], working(fund)) == (2, 2)
    fund.venues.faults.clear()
    assert (fund.officer.api.post("halts").json()["cancels_unacknowledged"], working(fund)) == (0, 0)


def test_an_order_that_was_given_up_is_not_counted(fund):
    rest(fund), halt_in_vain(fund)
    tracking.declare_lost(Order.objects.get(account__mode="live"), fund.officer.member, "It is not there.")
    halted = halts.halt(fund.tenant, "full", actor=COMMAND_LINE)
    assert (len(halted.sending.cancels), halted.warning()) == (1, "")


def test_the_deployments_halt_counts_an_order_that_was_admitted_as_it_was_stored(fund, monkeypatch):
    rest(fund)
    sent_at, reached = Submission.objects.get().sent_at, halts._reached
    Submission.objects.update(sent_at=None)
    monkeypatch.setattr(
        halts, "_reached", lambda *given: Submission.objects.update(sent_at=sent_at) and reached(*given)
    )
    fund.fault("cancel_fails", times=None)
    assert "1 at Polymarket" in halts.halt_deployment("full", actor=COMMAND_LINE).warning()


@pytest.mark.parametrize("page", ["team's", "operator's"])
def test_the_page_warns_of_them(fund, page):
    rest(fund, 2)
    browser = Person(fund.tenant, "owner", operator=True).browser
    url = reverse("halt", args=["acme"]) if page == "team's" else reverse("admin:trading_deploymenthalt_add")
    fund.fault("cancel_fails", times=None)
    assert "not acknowledged: 2 at Polymarket" in browser.post(url, {"kind": "full"}, follow=True).text
    fund.venues.faults.clear()
    assert "not acknowledged" not in browser.post(url, {"kind": "full"}, follow=True).text


def test_orders_that_filled_meanwhile_do_not_pass_for_cancelled(fund):
    rest(fund, 2), halt_in_vain(fund)
    fund.market.trade("0.30", 100)
    fund.wait(1, 2)
    (shown,) = fund.officer.api.get("halts").json()["results"]
    assert pick(shown, "cancels_confirmed", "cancels", "orders_with_fills") == (2, 2, 2)
    assert "2 with fills" in fund.officer.browser.get(reverse("risk", args=["acme"])).text


def test_one_alert_stands_from_a_minute_on_until_they_have_ended(fund):
    rest(fund, 2), halt_in_vain(fund)
    fund.wait(50)
    assert not overdue_alerts()
    fund.wait(11, 61)
    assert "after a minute: 2" in overdue_alerts().get().detail
    fund.venues.faults.clear()
    fund.wait(1)
    assert (working(fund), overdue_alerts().count()) == (0, 0)


def test_an_alert_that_was_dismissed_comes_again_only_for_another_order(fund):
    first = rest(fund)
    fund.clock.shift(11), rest(fund), halt_in_vain(fund, agent=first.agent), fund.wait(61)
    dismiss(fund.tenant, Alert.objects.filter(pk=overdue_alerts().get().pk), actor=COMMAND_LINE)
    halt(fund), fund.wait(30)
    assert not overdue_alerts()
    fund.wait(31)
    assert "after a minute: 2" in overdue_alerts().get().detail


def test_an_order_that_has_ended_at_the_venue_raises_no_alert(fund):
    rest(fund), halt_in_vain(fund)
    Submission.objects.update(ended=True)
    fund.clock.shift(61), stored_cancels.alert_overdue()
    assert not overdue_alerts()


@pytest.mark.parametrize("seconds", [61, -3600])
def test_a_web_process_alerts_and_sends_them_with_no_worker(fund, start_web, seconds):
    watch = start_web()
    rest(fund, 2), halt_in_vain(fund)
    fund.clock.shift(seconds), watch()
    assert overdue_alerts().count() == 1
    fund.clock.shift(61 - seconds), fund.venues.faults.clear(), watch()
    assert working(fund) == 0


def test_new_cancels_are_left_to_their_process_except_by_one_that_has_just_started(fund, start_web):
    watch = start_web()
    rest(fund), halt_in_vain(fund)
    fund.venues.faults.clear(), watch()
    assert working(fund) == 1
    fund.clock.shift(1), start_web()()
    assert working(fund) == 0


def test_a_web_process_spends_little_of_the_accounts_allowance(fund, start_web, monkeypatch):
    def requests_in_a_round():
        fund.venues.sandbox.requests.clear(), venue_cancels._acknowledged.clear(), start_web()()
        return fund.venues.sandbox.requests.total()

    rest(fund), halt_in_vain(fund), fund.clock.shift(1)
    one_try = requests_in_a_round()
    monkeypatch.setattr(venue_cancels, "RETRY_FOR_SECONDS", 5)
    assert requests_in_a_round() == one_try
    fund.venues.faults.clear()
    assert (requests_in_a_round(), requests_in_a_round()) == (1, 0)


@pytest.mark.parametrize(("fails", "batches"), [(True, 1), (False, 2)])
def test_a_process_that_is_stopping_sends_its_batches_until_one_fails(fund, monkeypatch, fails, batches):
    rest(fund, 2)
    tried, attempt = [], venue_cancels._try
    monkeypatch.setattr(BROKERS[fund.venue], "cancels_at_once", 1)
    monkeypatch.setattr(venue_cancels, "_exiting", lambda: True)
    monkeypatch.setattr(venue_cancels, "_try", lambda *given: tried.append(given) or attempt(*given))
    if fails:
        fund.fault("cancel_fails", times=None)
    venue_cancels.send(Order.objects.all()), until_sent()
    assert len(tried) == batches
