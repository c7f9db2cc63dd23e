"""The market cache, through calls made as MCP makes them. No cache is used in a transaction, so these tests commit."""

import asyncio
import threading
from datetime import timedelta
from decimal import Decimal
from functools import partial
from itertools import repeat

import pytest
import time_machine
from django.utils import timezone

from accounts.auth.callers import anonymous, authenticate
from billing.models import UsageRecord
from core import clock
from core.concurrency import batching
from core.concurrency.caches import MOMENT
from core.errors import Refusal
from markets import cache
from markets.books import store
from markets.catalogue.store import set_status
from markets.models import Book, Listing, Market, Mispricing
from markets.pricing.terms import Status
from mcp_gateway.calls import dispatch, log
from mcp_gateway.calls.thread_pools import READS
from mcp_gateway.calls.tool import error_body
from mcp_gateway.models import Call
from tests.helpers import Bot, sync

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def frozen():
    with time_machine.travel(timezone.now().replace(microsecond=0), tick=False) as traveller:
        yield traveller


@pytest.fixture(autouse=True)
def logged_at_once(monkeypatch):
    monkeypatch.setattr(log.from_loop, "_gather_seconds", 0)


@pytest.fixture
def threads(monkeypatch):
    """The names of the calls that took a thread."""
    taken, in_thread = [], dispatch._in_this_thread
    monkeypatch.setattr(
        dispatch, "_in_this_thread", lambda *args, **more: taken.append(args[1]) or in_thread(*args, **more)
    )
    return taken


def ask_at_once(count, who, tool, **arguments):
    caller = authenticate(who.secret) if isinstance(who, Bot) else who

    async def together():
        calls = (dispatch.dispatch_async(caller, tool, arguments, transport="test") for _ in range(count))
        outcomes = await asyncio.gather(*calls)
        await log.from_loop.drain()
        return outcomes

    outcomes = asyncio.run(together())
    return [error_body(each) if isinstance(each, Refusal) else each.as_json() for each in outcomes]


def ask(who, tool, **arguments):
    return ask_at_once(1, who, tool, **arguments)[0]


@pytest.fixture
def bot(tenant):
    return Bot(tenant, max_calls_per_minute=None)


@pytest.fixture
def listed(venues, bot):
    listed = venues.market("kalshi", asks=[("0.40", 5), ("0.41", 6)])
    sync()
    ask(bot, "get_orderbook", market_id=listed.id)
    return listed


def test_a_hit_takes_no_thread_whatever_its_arguments_and_is_logged(bot, listed, threads):
    assert [len(ask(bot, "get_orderbook", market_id=listed.id, depth=n)["asks"]) for n in (1, 2)] == [1, 2]
    assert ask(bot, "get_orderbook", market_id=listed.id, outcome="no")["bids"][0] == {"price": "0.6", "size": "5"}
    evaluated = ask(bot, "evaluate_market", market_id=listed.id)
    assert (threads, Call.objects.count()) == ([], 5)
    assert evaluated == bot.evaluate_market(market_id=listed.id)


def test_calls_that_lack_the_same_thing_take_one_thread(bot, listed, frozen, threads, monkeypatch):
    monkeypatch.setattr(dispatch, "RETRY_PAUSES", [60])
    run = READS.run

    async def once_all_have_tried(*args):
        await asyncio.sleep(0)
        return await run(*args)

    monkeypatch.setattr(READS, "run", once_all_have_tried)
    frozen.shift(MOMENT)
    replies = ask_at_once(8, bot, "get_orderbook", market_id=listed.id)
    assert ([reply["stale"] for reply in replies], len(threads)) == ([False] * 8, 1)


def test_no_call_waits_for_another_that_has_gone_on_to_a_slow_venue(venues, bot, listed, frozen, monkeypatch):
    slow, trader, go_on = venues.market(), authenticate(bot.secret), threading.Event()
    sync()
    assert "error" not in ask(bot, "get_orderbook", market_id=slow.id)
    frozen.shift(2)
    ask(bot, "get_orderbook", market_id=listed.id)
    fetch = store.fetch_books
    monkeypatch.setattr(store, "fetch_books", lambda *args: go_on.wait(30) and fetch(*args))
    monkeypatch.setattr(dispatch, "RETRY_PAUSES", repeat(0.01))
    frozen.shift(MOMENT)

    async def second_answered_first():
        first, second = (
            asyncio.create_task(dispatch.dispatch_async(trader, "get_orderbook", arguments, transport="test"))
            for arguments in ({"market_id": slow.id}, {"market_id": listed.id})
        )
        await second
        overtook = not first.done()
        go_on.set()
        await asyncio.gather(first, log.from_loop.drain())
        return overtook

    assert asyncio.run(second_answered_first())


def test_hits_wait_for_the_log_only_once_it_is_far_behind(bot, listed, monkeypatch):
    trader, go_on, write = authenticate(bot.secret), threading.Event(), log.from_loop._handle
    monkeypatch.setattr(batching, "MOST_BEHIND", 2)
    monkeypatch.setattr(log.from_loop, "_handle", lambda rows: go_on.wait(30) and write(rows))

    async def answered_meanwhile():
        hit = partial(dispatch.dispatch_async, trader, "get_orderbook", {"market_id": listed.id}, transport="test")
        calls = [asyncio.create_task(hit()) for _ in range(3)]
        await asyncio.sleep(0)
        answered = [call.done() for call in calls]
        go_on.set()
        await asyncio.gather(*calls)
        return answered

    assert (asyncio.run(answered_meanwhile()), Call.objects.count()) == ([True, True, False], 4)


def test_a_hit_still_counts_against_the_rate_limit(tenant, listed, threads):
    bot = Bot(tenant, max_calls_per_minute=240)
    errors = [ask(bot, "get_orderbook", market_id=listed.id).get("error") for _ in range(242)]
    assert (errors, len(threads)) == ([None] * 240 + ["rate_limited"] * 2, 122)


def test_nothing_is_served_across_venues_or_toolsets(venues, tenant, other_tenant, bot, listed):
    venues.race([("0.55", "0.57"), ("0.55", "0.57")], "kalshi")
    sync()
    outsider, reader = (
        Bot(other_tenant, max_calls_per_minute=None),
        Bot(tenant, toolset="intel", max_calls_per_minute=None),
    )
    for _ in range(2):
        assert ask(bot, "get_orderbook", market_id=listed.id)["venue"] == "kalshi"
        assert ask(outsider, "get_orderbook", market_id=listed.id)["error"] == "market_not_found"
        assert ask(reader, "get_orderbook", market_id=listed.id)["error"] == "unknown_tool"
        assert [ask(each, "find_mispricing", min_edge=0)["count"] for each in (bot, outsider)] == [1, 0]


def test_a_delayed_caller_gets_the_book_as_it_was(venues, bot, config, frozen):
    config.anonymous_calls_per_minute, config.free_tier_delay_seconds = 12_000, 60
    listed, stranger = venues.market(), anonymous("10.0.0.1", "polymarket")
    ask(bot, "get_orderbook", market_id=listed.id)
    assert ask(stranger, "get_orderbook", market_id=listed.id)["error"] == "delayed_data_pending"
    frozen.shift(61)
    listed.set_book([], [("0.7", 1)])
    best = [ask(who, "get_orderbook", market_id=listed.id)["asks"][0]["price"] for who in (bot, stranger) * 2]
    assert best == ["0.7", "0.4"] * 2


def test_what_another_process_changes_shows_within_a_moment(bot, listed, frozen):
    def shown():
        frozen.shift(MOMENT)
        return ask(bot, "evaluate_market", market_id=listed.id)

    Book.objects.update(as_of=clock.now() + MOMENT)
    assert shown()["data_age_seconds"] == 0
    Book.objects.update(asks=[["0.9", "1"]], since=clock.now())
    assert shown()["market"]["best_ask"] == "0.9"
    Listing.objects.update(volume_usd=77)
    assert shown()["market"]["volume_usd"] == "77"
    Market.objects.update(rules="New rules.", updated_at=clock.now())
    assert shown()["market"]["rules"] == "New rules."
    Market.objects.update(status=Status.CLOSED)
    assert shown()["market"]["status"] == "closed"


def test_what_this_process_changes_shows_at_once(bot, listed):
    set_status([Market.objects.get().pk], Status.PAUSED)
    assert ask(bot, "get_orderbook", market_id=listed.id)["status"] == "paused"


def test_a_kept_book_is_read_again_or_called_stale_once_it_is_old(venues, bot, listed, frozen):
    listed.set_book([], [("0.7", 1)])
    frozen.shift(2)
    assert ask(bot, "get_orderbook", market_id=listed.id)["asks"][0]["price"] == "0.7"
    venues.faults.set("kalshi", "down")
    frozen.shift(3)
    replies = [ask(bot, "get_orderbook", market_id=listed.id) for _ in range(2)]
    assert [(reply["stale"], reply["data_age_seconds"]) for reply in replies] == [(True, 3)] * 2


def test_only_so_many_are_kept(listed):
    market = Market.objects.get()
    for number in range(cache.MOST_KEPT + 10):
        cache.markets_named(number, lambda: [market])
    assert len(cache._markets.items()) == cache.MOST_KEPT


@pytest.fixture
def race(venues, bot):
    race = venues.race([("0.55", "0.57"), ("0.55", "0.57")])
    sync()
    assert [ask(bot, "find_mispricing", min_edge=0)["count"] for _ in range(2)] == [1, 1]
    return race


def test_a_priced_hit_is_metered_before_it_is_answered_and_held_to_its_budget(tenant, race, threads):
    bot = Bot(tenant, max_calls_per_minute=None, daily_spend_usd="0.15")
    replies = ask_at_once(5, bot, "find_mispricing", min_edge=0)
    assert [reply.get("limit_name") or reply["price_usd"] for reply in replies] == (
        ["0.05"] * 3 + ["daily_spend_usd"] * 2
    )
    assert (threads, UsageRecord.objects.filter(agent=bot.agent).count()) == ([], 3)
    logged = Call.objects.filter(agent=bot.agent).values_list("price_usd", "error")
    assert sorted(logged) == [(0, "limit_exceeded")] * 2 + [(Decimal("0.05"), "")] * 3


def test_a_caller_who_must_pay_for_each_call_gets_no_hit_for_free(race, config):
    config.paid_enabled, config.anonymous_calls_per_minute = True, 12_000
    stranger = anonymous("10.0.0.2", "intel")
    assert [ask(stranger, "find_mispricing", min_edge=0).get("error") for _ in range(2)] == ["payment_required"] * 2


def test_one_callers_arguments_do_not_shape_anothers_findings(bot, race):
    strict, loose = (ask(bot, "find_mispricing", min_edge=edge) for edge in (0.9, 0))
    assert (strict["count"], strict["near_misses"][0]["miss"], loose["count"]) == (0, "below_min_edge", 1)


@pytest.mark.parametrize("how", ["ended", "closed", "aged"])
def test_an_opportunity_that_is_over_is_not_served_from_memory(bot, race, frozen, how):
    for market in race:
        market.set_book([("0.49", 100)], [("0.51", 100)])
    if how == "ended":
        Mispricing.objects.all().delete()
    elif how == "closed":
        Market.objects.update(status=Status.CLOSED, updated_at=clock.now() + MOMENT / 2)
    frozen.shift(timedelta(seconds=5) if how == "aged" else MOMENT)
    assert ask(bot, "find_mispricing", min_edge=0)["count"] == 0
