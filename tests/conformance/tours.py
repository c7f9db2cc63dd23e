"""Drives each venue's whole API: first through the product, then the routes that only other clients use."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D
from itertools import batched, product
from unittest.mock import patch

import httpx
from django.utils import timezone
from django_scopes import scope
from websockets.sync.client import connect

from accounts.actors import COMMAND_LINE
from accounts.teams.tenants import create_tenant
from core.concurrency import caches
from core.vocabulary import Venue
from markets import health
from markets.catalogue.passes import make_quick_pass, read_busiest_first, sync_catalogue
from markets.models import Market
from markets.venues import adapter_for
from markets.venues.broker import Declined
from markets.venues.checks.runner import check_venues
from markets.venues.kalshi.keeper import KalshiKeeper
from markets.venues.polymarket import programmes
from markets.venues.polymarket.keeper import PolymarketKeeper
from markets.venues.polymarket.live.broker import PolymarketBroker
from markets.venues.transport.http import REQUEST
from tests.conformance.official import sign_in
from tests.helpers import Bot
from tests.predmarket.sandbox.traders import KalshiTrader
from tests.trading.custody.helpers import Desk
from tests.trading.live.helpers import Fund

DAY = timedelta(days=1)
BUILDER = "0x" + "ab" * 32


class Tour:
    def __init__(self, venues, tenant, config, clock, venue):
        self.venues, self.tenant, self.config, self.clock, self.venue = venues, tenant, config, clock, Venue(venue)
        self.world, self.adapter = venues.world.populate(), adapter_for(venue, REQUEST)

    def run(self):
        self.check_venues()
        self.read_catalogue()
        self.read_markets()
        self.stream()
        self.trade_live()
        for options in self.accounts:
            self.use_broker(**options)
        assert not health.skipped(self.venue).count

    def check_venues(self):
        (other,) = set(Venue) - {self.venue}
        self.world.step()
        with patch.object(self.config, f"{other}_use", "off"):
            outcomes = check_venues()
        assert [row for row in outcomes if row.verdict == "failed" and row.name != "speed"] == []

    def read_catalogue(self):
        event = self.venues.event(self.venue)
        for proposal in ("proposed", "disputed"):
            self.venues.market(event=event, status="closed").propose(1, proposal)
        self.venues.market(event=event, status="paused", bids=[], asks=[])
        self.market = self.venues.market(event=event)
        # More than a page.
        for _ in range(200):
            self.venues.market(self.venue)
        read_busiest_first([self.venue])
        sync_catalogue(self.venue)
        self.market.trade("0.39", 10)
        make_quick_pass(self.venue)
        for reference in self.references():
            assert self.adapter.find(reference).event_id == event.id
        assert self.adapter.find("nothing") is None

    def read_markets(self):
        stored, now = list(Market.objects.order_by("pk")), timezone.now()
        for batch in batched(stored, self.adapter.batch_size, strict=False):
            books = self.adapter.books(batch)
            for market in batch:
                ours, truth = books[market.pk], self.world.markets[market.market_id].shown_book
                assert [*map(tuple, ours.bids + ours.asks)] == [*truth.bids, *truth.asks]
        for market in stored[:40:4]:
            self.adapter.current_terms(market, market.terms(now))
        assert self.adapter.event(self.market.event.id, exact={self.market.id})
        assert len(self.adapter.trades(Market.objects.get(market_id=self.market.id), now - DAY)) == 1
        bot = Bot(self.tenant)
        for days in (0.1, 10, 300):
            assert self.history(bot, self.market, days)["count"]
        paid = self.world.markets_on(self.venue)[-3:]
        for market, result in zip(paid, ("1", "0.5", "0.03"), strict=True):
            market.result = D(result)
        # Long enough ago for Kalshi's archive.
        paid[0].ends_at, paid[0].event.opened_at = now - 100 * DAY, now - 120 * DAY
        assert self.history(bot, paid[0], 200)["count"]
        assert len(self.adapter.payouts(stored)) == 1 + len(paid)

    def history(self, bot, market, days):
        now = timezone.now()
        return bot.get_market_history(market_id=market.id, from_ts=str(now - days * DAY), to_ts=str(now))

    def stream(self):
        other = self.venues.market(self.venue, bids=[], version="v2")
        keeper, (first, second) = self.keeper(), map(self.stream_key, (self.market, other))
        url = self.venues.sandbox.settings()[f"{self.venue.upper()}_WS_URL"]
        with connect(url, additional_headers=self.stream_headers(), proxy=None) as socket:

            def until(done):
                for command in keeper.commands():
                    socket.send(json.dumps(command))
                while not done():
                    keeper.receive(socket.recv(timeout=30))

            keeper.follow({first})
            until(lambda: first in keeper.books)
            self.market.set_book([("0.37", 5)], [("0.41", 5)])
            until(lambda: D("0.41") in keeper.books[first].asks)
            keeper.follow({second})
            until(lambda: second in keeper.books)
            keeper.lose([second])
            until(lambda: second in keeper.books)
            if keeper.heartbeat:
                socket.send(keeper.heartbeat)
                socket.recv(timeout=30)

    def trade_live(self):
        """Through the tools: a key's test, a fill, two resting orders, a part fill, their cancels, and a win."""
        fund = Fund(self.venues, self.tenant, self.config, self.clock, self.venue)
        bot = fund.graduate()
        bot.live(fund.market, size=5)
        first = bot.live(fund.market, size=10, price="0.39", time_in_force="gtc")
        # With two, the worker lists them.
        second = bot.live(fund.market, size=5, price="0.30", time_in_force="gtc")
        fund.wait(5)
        fund.market.trade("0.39", 4)
        fund.wait(5)
        bot.cancel_order(order_id=second["order_id"])
        bot.cancel_order(order_id=first["order_id"])
        fund.wait(5)
        assert fund.truth.shares(fund.market, 0) == 9
        fund.market.result = D(1)
        fund.wait(600, 600)
        self.fund = fund

    def use_broker(self, **options):
        """Each kind of order, on both sides of both outcomes, and then the same reads months later."""
        name = f"team-{len(self.world.accounts)}"
        tenant = create_tenant(name, name, actor=COMMAND_LINE, in_house=True)
        with scope(tenant=tenant):
            desk = self.desk = Desk(self.venues, tenant, self.venue, market=self.desk_market, **options)
        for outcome in (0, 1):
            desk.truth.add_shares(desk.listed, outcome, 100)
        for kind, side, outcome in product(("gtc", "gtd", "ioc", "fok"), ("buy", "sell"), (0, 1)):
            more = {"expires_at": timezone.now() + DAY, "post_only": True} if kind == "gtd" else {}
            with suppress(Declined):
                placed = desk.place("0.60" if outcome else "0.40", 5, kind, side, outcome, **more)
                desk.cancel(placed.id)
            desk.look()
        desk.cancel(desk.place("0.30", 5).id, placed.id)
        desk.broker.cash(desk.market)
        desk.broker.holdings([desk.market])
        assert desk.place("0.42", 5).filled_size == 5
        self.clock.shift(100 * DAY)
        assert desk.look().filled_size == 5


class PolymarketTour(Tour):
    keeper = PolymarketKeeper
    desk_market = {"version": "v2"}
    accounts = ({"signature_type": 2, "prefixed_statuses": True}, {})

    def references(self):
        market = self.market
        return market.id, market.slug, market.condition_id, market.token_ids[1], market.event.slug

    def stream_key(self, market):
        return market.token_ids[0]

    def stream_headers(self):
        return {}

    def run(self):
        super().run()
        self.desk.truth.builders[BUILDER] = (10, 25)
        credential = replace(self.desk.broker.credential, builder_code=BUILDER)
        assert not PolymarketBroker(credential, REQUEST).inspect().obstacles
        # Without a node, a key's test asks the Data API.
        self.config.polygon_rpc_url = ""
        assert not self.desk.broker.inspect().obstacles
        for _ in range(2):
            self.desk.broker.heartbeat()
            caches.clear_all()
        today = timezone.now().date()
        richest, *_ = programmes.richest_rewards(5)
        assert programmes.reward_terms(richest.condition_id, today) != programmes.NO_REWARDS
        programmes.server_time()
        self.desk.truth.rewards[today, self.desk.listed] = "1.5"
        assert self.desk.broker.earnings(today)

    def run_other_clients(self):
        market = self.desk.listed
        with sign_in(self.venues.sandbox, self.desk.truth) as client:
            client.get_market(slug=market.slug)
            client.get_order_book(asset_id=market.token_ids[0])
            order = client.place_limit_order(asset_id=market.token_ids[0], price="0.10", size=10, side="BUY")
            assert client.list_open_orders().first_page().items
            client.cancel_order(order_id=order.order_id)
            client.cancel_orders(order_ids=[order.order_id])
            client.cancel_market_orders(market=market.condition_id)
            client.cancel_all()
            assert client.list_positions().first_page().items
        assert httpx.get(f"{self.venues.sandbox.url}/gamma/markets", trust_env=False).json()


class KalshiTour(Tour):
    keeper = KalshiKeeper
    desk_market = None
    accounts = ({"subaccount": 3}, {})

    def references(self):
        return self.market.id, self.market.event.id

    def stream_key(self, market):
        return market.id

    def stream_headers(self):
        return KalshiTrader(None, self.world.open_account("kalshi"), None).headers("GET", "/ws")

    def run_other_clients(self):
        with httpx.Client(base_url=self.venues.sandbox.url, trust_env=False) as http:
            trader = KalshiTrader(http, self.fund.truth, self.desk.listed)
            assert trader.get("/portfolio/settlements")["settlements"]
            assert trader.get("/historical/markets")["markets"]
            trader.get(f"/markets/{self.market.id}/orderbook")
            trader.send("DELETE", "/portfolio/events/orders")
            for method, path in (("POST", ""), ("POST", "/1/amend"), ("DELETE", "/1")):
                assert trader.send(method, f"/portfolio/orders{path}").status_code == 410


TOURS = {"polymarket": PolymarketTour, "kalshi": KalshiTour}
