"""A task that is wrongly told it has no work would never cancel, track, mark or settle."""

import pytest

from accounts.alerts import raise_alert
from trading import due


def with_work(venue):
    by_venue = (due.live_orders, due.live_balances, due.resting_orders)
    answers = {ask: ask(venue) for ask in by_venue} | {ask: ask() for ask in (due.holdings, due.lapsed_grants)}
    return {ask.__name__ for ask, answer in answers.items() if answer}


@pytest.mark.parametrize(("venue", "other"), [("polymarket", "kalshi"), ("kalshi", "polymarket")])
def test_a_live_order_gives_work_at_its_own_venue(fund, venue, other):
    assert with_work(venue) == set()
    fund.graduate().live(fund.market, size=10, price="0.30")
    fund.clock.shift(60)
    assert {"live_orders", "live_balances", "holdings"} <= with_work(venue)
    assert with_work(other) == {"holdings"}


def test_paper_orders_give_work_while_they_rest_or_are_held(fund, bot):
    resting = bot.buy(fund.market, size=20, price="0.30")
    assert with_work("polymarket") == {"resting_orders", "holdings"}
    bot.cancel_order(order_id=resting["order_id"])
    fund.wait(60)
    assert "holdings" not in with_work("polymarket")
    bot.buy(fund.market, size=20)
    assert "holdings" in with_work("polymarket")


def test_an_alert_of_an_unpaid_market_gives_work_until_it_is_withdrawn(fund):
    assert not due.settlements()
    raise_alert(fund.tenant, "unpaid", "Title", "Detail", awaits="payout_1")
    assert due.settlements()


def test_a_grant_gives_work_once_it_lapses(fund):
    fund.graduate(days=1)
    assert not due.lapsed_grants()
    fund.clock.shift(86_401)
    assert due.lapsed_grants()
