"""Predmarket with the venue in `fairground/` registered. `test_registry.py` runs these."""

import json
import threading
import time
from decimal import Decimal as D
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from accounts.actors import COMMAND_LINE
from core.errors import Refusal
from markets.models import Match
from markets.venues.checks.runner import check_venues
from tests.helpers import Bot, Person, follow, pick, sync
from trading.accounting.verify import ledger_problems
from trading.custody.credentials import enter_credential
from trading.settlement.payouts import settle_positions

RECESSION = {
    "title": "Will Norland enter a recession in 2030?",
    "rules": "Resolves to Yes if Norland enters a recession in 2030.",
}


@pytest.fixture
def stall(venues, config):
    """Opens a stall at the fairground, and returns it to be changed."""
    stalls = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(stalls).encode())

        def log_message(self, *_):
            pass

    def open_stall(title="Will the coconut fall?", rules="", bid="0.38", ask="0.40", fee_rate="0"):
        name = f"stall-{len(stalls) + 1}"
        terms = {"bid": bid, "ask": ask, "fee_rate": fee_rate, "pays": None}
        return stalls.setdefault(name, {"id": name, "title": title, "rules": rules, **terms})

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        config.fairground_api_url = f"http://127.0.0.1:{server.server_port}"
        yield open_stall
        server.shutdown()


def pairs():
    return sorted((match.first.venue, match.second.venue, match.current_verdict) for match in Match.objects.all())


def test_search_and_books(stall, venues, bot):
    stall(), venues.market(title="Will the coconut harvest fail?")
    sync()
    assert {row["venue"] for row in bot.search_markets(query="coconut")["markets"]} == {"fairground", "polymarket"}
    (found,) = bot.search_markets(query="coconut", venue="Fairground")["markets"]
    book = bot.get_orderbook(market_id=found["market_id"])
    assert [pick(level, "price", "size") for level in book["bids"] + book["asks"]] == [("0.38", "100"), ("0.4", "100")]
    assert [row["venue"] for row in bot.list_venues()["venues"]] == ["polymarket", "kalshi", "fairground"]


def test_a_market_that_is_not_stored_is_found_by_its_page(stall, bot):
    stall()
    market = bot.evaluate_market(market_id="https://fairground.example/stalls/stall-1")["market"]
    assert pick(market, "venue", "market_id") == ("fairground", "stall-1")


def test_paper_orders_keep_its_lots_and_fee_and_are_settled(stall, tenant, bot):
    coconut, cash = stall(fee_rate="0.03"), D(bot.paper["cash_usd"])
    assert bot.buy("stall-1", size=12)["field"] == "size"
    assert pick(bot.buy("stall-1", size=10), "status", "avg_price", "fees_usd") == ("filled", "0.4", "0.08")
    coconut["pays"] = "0.75"
    sync()
    settle_positions()
    assert (bot.paper["positions"], D(bot.paper["cash_usd"]) - cash) == ([], D("3.42"))
    assert ledger_problems(tenant) == []


def test_a_resting_order_fills_when_the_book_comes_to_it(stall, bot, clock):
    coconut = stall()
    order = bot.buy("stall-1", size=10, price="0.35", time_in_force="gtc")
    assert order["status"] == "open"
    coconut.update(bid="0.30", ask="0.32")
    clock.shift(5)
    follow()
    assert bot.order(order)["status"] == "filled"


def test_a_policy_can_keep_an_agent_off_it(stall, tenant):
    stall()
    assert Bot(tenant, allowed_venues=["fairground"]).buy("stall-1", size=10)["status"] == "filled"
    assert Bot(tenant, allowed_venues=["kalshi"]).buy("stall-1", size=10)["limit"] == ["kalshi"]


@pytest.mark.parametrize("real", ["polymarket", "kalshi"])
def test_a_match_with_a_real_venue(stall, venues, tenant, bot, real):
    stall(**RECESSION, bid="0.50", ask="0.52")
    market = venues.market(real, **RECESSION)
    sync()
    compared = bot.compare_across_venues(event="stall-1")
    assert pick(compared, "same_contract", "spread", "cheaper_yes_venue") == (True, "0.12", real)
    (found,) = bot.find_mispricing(min_edge=0)["opportunities"]
    assert {(leg["market_id"], leg["side"]) for leg in found["legs"]} == {(market.id, "yes"), ("stall-1", "no")}
    assert (found["profit_usd"], "a stall can close early" in found["resolution_risk"]) == ("10", True)
    browser = Person(tenant, "viewer", operator=True).browser
    assert "Fairground: Will Norland" in browser.get("/admin/markets/match/").text
    assert "on both venues" in browser.get("/t/acme/markets/fairground/stall-1/").text


@pytest.mark.parametrize("last", ["polymarket", "kalshi", "fairground"])
def test_a_bet_on_three_venues_is_three_matches_whichever_lists_it_last(stall, venues, bot, last):
    for venue in sorted(["polymarket", "kalshi", "fairground"], key=lambda venue: venue == last):
        if venue == last:
            sync()
            assert len(pairs()) == 1
        stall(**RECESSION) if venue == "fairground" else venues.market(venue, **RECESSION)
    sync()
    assert pairs() == [
        ("kalshi", "fairground", "same"),
        ("polymarket", "fairground", "same"),
        ("polymarket", "kalshi", "same"),
    ]
    (other,) = bot.compare_across_venues(event="stall-1")["other_pairs"]
    assert (other["fairground_id"], [other["polymarket_id"], other["kalshi_id"]].count("")) == ("stall-1", 1)


def test_a_caller_is_told_nothing_of_a_venue_that_it_may_not_see(stall, venues, other_tenant):
    stall(**RECESSION, bid="0.50", ask="0.52")
    _, hidden = venues.same_bet(kalshi=("0.44", "0.46"))
    sync()
    outsider = Bot(other_tenant)
    compared, found = outsider.compare_across_venues(event="recession"), outsider.find_mispricing(min_edge=0)
    assert [row["venue"] for row in compared["markets"]] == ["polymarket", "fairground"]
    assert [row["venues"] for row in found["opportunities"]] == [["polymarket", "fairground"]]
    assert hidden.id not in str([compared, found])


def test_turning_it_off_leaves_the_others_matched(stall, venues, bot, config):
    stall(**RECESSION, bid="0.44", ask="0.46")
    venues.same_bet(kalshi=("0.50", "0.52"))
    sync()
    config.fairground_use = "off"
    sync()
    assert [row["venues"] for row in bot.find_mispricing(min_edge=0)["opportunities"]] == [["polymarket", "kalshi"]]


def test_what_it_lacks_is_left_out_or_refused_plainly(stall, tenant, bot, config):
    stall()
    bot.get_orderbook(market_id="stall-1")
    history = bot.get_market_history(market_id="stall-1", from_ts=int(time.time()) - 3600, to_ts=int(time.time()) + 1)
    assert {point["yes_price"] for point in history["points"]} == {"0.39"}
    assert config.socket_url("fairground") == ""
    browser = Person(tenant, "owner").browser
    assert "Fairground" not in browser.get("/t/acme/venues/").text
    assert browser.get("/t/acme/venues/fairground/key/").status_code == 404
    with pytest.raises(Refusal, match="only on paper"):
        enter_credential(tenant, "fairground", {}, actor=COMMAND_LINE)
    config.polymarket_use = config.kalshi_use = "off"
    assert check_venues()[-1].detail == "it has no checks"
