"""When a venue does not take a halt's cancels, people hear of it, and the cancels go on with or without a worker."""

import pytest
from django.urls import reverse

from accounts.models import Alert
from tests.helpers import Person, both_venues, until_sent
from tests.system.deployment import eventually
from tests.trading.live.stopping.test_kill_switch import halt, rest, with_commits, working
from trading import due, tasks
from trading.live import stored_cancels

TITLE = "Cancels on Polymarket are not confirmed"


def halt_in_vain(fund):
    fund.fault("cancel_fails", times=None)
    halt(fund), until_sent()
    assert working(fund)


@both_venues
def test_the_answer_counts_the_cancels_that_the_venue_did_not_take(fund):
    rest(fund, 2)
    fund.fault("cancel_fails", times=None)
    assert (fund.officer.api.post("halts").json()["cancels_unacknowledged"], working(fund)) == (2, 2)
    fund.venues.faults.clear()
    assert (fund.officer.api.post("halts").json()["cancels_unacknowledged"], working(fund)) == (0, 0)


@pytest.mark.parametrize("page", ["team's", "operator's"])
def test_the_page_warns_of_them(fund, page):
    rest(fund, 2)
    browser = Person(fund.tenant, "owner", operator=True).browser
    url = reverse("halt", args=["acme"]) if page == "team's" else reverse("admin:trading_deploymenthalt_add")
    fund.fault("cancel_fails", times=None)
    assert "not acknowledged 2 of 2 cancels" in browser.post(url, {"kind": "full"}, follow=True).text
    fund.venues.faults.clear()
    assert "not acknowledged" not in browser.post(url, {"kind": "full"}, follow=True).text


def test_a_team_is_alerted_once_when_they_are_a_minute_overdue(fund):
    def alerts_after(seconds):
        fund.wait(seconds)
        return list(Alert.objects.filter(title=TITLE).values_list("detail", flat=True))

    rest(fund, 2), halt_in_vain(fund)
    assert alerts_after(50) == []
    (detail,) = alerts_after(11)
    assert "over a minute: 2" in detail
    assert due.any_live_cancels()
    tasks.alert_overdue_cancels.run()
    assert alerts_after(61) == [detail]


def test_cancels_that_the_venue_took_raise_no_alert(fund):
    rest(fund), halt(fund)
    fund.wait(61)
    assert (Alert.objects.filter(title=TITLE).exists(), due.any_live_cancels()) == (False, False)


@with_commits
@pytest.mark.parametrize("seconds", [16, -120])
def test_a_web_process_sends_what_an_earlier_one_could_not(fund, seconds):
    rest(fund, 2), halt_in_vain(fund)
    fund.venues.faults.clear()
    fund.clock.shift(seconds)
    with stored_cancels.resending():
        eventually(lambda: not working(fund), seconds=30)
    until_sent()


def test_it_leaves_new_cancels_to_the_process_that_took_them(fund):
    rest(fund), halt_in_vain(fund)
    fund.venues.faults.clear()
    stored_cancels._send_stale(), until_sent()
    assert working(fund) == 1
