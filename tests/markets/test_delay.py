import json

import pytest

from markets.books import polling
from markets.books import store as books
from tests.helpers import Bot, anonymously, sync


def reads(market):
    return [
        anonymously("search_markets"),
        anonymously("evaluate_market", market_id=market.id),
        anonymously("get_orderbook", "polymarket", market_id=market.id),
    ]


def asks(market):
    found, evaluated, book = reads(market)
    return [found["markets"][0]["best_ask"], evaluated["market"]["best_ask"], book["asks"][0]["price"]]


def move(market, ask):
    market.set_book([("0.1", 1000)], [(ask, 1000)])
    sync()
    polling.poll_watched("polymarket")
    books.forget_old_books()


def test_nothing_is_shown_until_it_is_old_enough(venues, clock):
    market = venues.market()
    sync()
    assert [(reply["error"], reply["retryable"]) for reply in reads(market)] == [("delayed_data_pending", True)] * 3
    clock.shift(45)
    assert all(0 < reply["retry_after_seconds"] <= 15 for reply in reads(market))
    clock.shift(16)
    assert all(reply["delayed"] and reply["data_age_seconds"] >= 60 for reply in reads(market))


def test_a_newer_price_is_never_shown(venues, clock):
    market = venues.market(asks=[("0.21", 1000)])
    sync()
    reads(market)
    for ask in ("0.22", "0.23", "0.24"):
        clock.shift(25)
        move(market, ask)
    assert asks(market) == ["0.21"] * 3
    clock.shift(25)
    assert asks(market) == ["0.22"] * 3
    clock.shift(50)
    assert asks(market) == ["0.24"] * 3


@pytest.mark.parametrize(("paid_enabled", "seen"), [(True, "0.4"), (False, "0.45")])
def test_a_free_plan_previews_late_but_fills_now(venues, other_tenant, config, clock, paid_enabled, seen):
    config.paid_enabled = paid_enabled
    market, bot = venues.market(), Bot(other_tenant, price_collar=None)
    bot.get_orderbook(market_id=market.id)
    clock.shift(61)
    move(market, "0.45")
    assert bot.buy(market, size=10, dry_run=True)["avg_price"] == seen
    assert bot.buy(market, size=10)["avg_price"] == "0.45"
    assert bot.paper["positions"][0]["value_usd"] == ("3.8" if paid_enabled else "1")
    assert ('"0.45"' in json.dumps(bot.evaluate_market(market_id=market.id))) is not paid_enabled


def test_refusals_and_limits_do_not_give_the_current_price_away(venues, other_tenant, config, clock):
    config.paid_enabled = True
    market, bot = venues.market(), Bot(other_tenant)
    bot.buy(market, size=100)
    clock.shift(61)
    move(market, "0.19")
    told = [bot.buy(market, size=10, price="0.01", time_in_force="ioc"), bot.buy(market, size=100_000)]
    assert [(reply["error"], reply.get("attempted")) for reply in told] == [
        ("no_liquidity", None),
        ("limit_exceeded", None),
    ]
    assert not any("19" in reply["reason"] for reply in told + bot.list_orders(status="rejected")["orders"])
    assert bot.get_position()["limits"]["daily_loss_usd"]["used"] == "2"
