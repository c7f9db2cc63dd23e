from datetime import timedelta

import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.actors import COMMAND_LINE
from accounts.auth.keys import issue_key
from accounts.auth.tokens import issue_token
from accounts.models import User
from accounts.teams.team import add_member, invite
from accounts.teams.tenants import create_tenant
from dashboard.admin.site import site
from markets.models import Mispricing, OpportunityLife
from markets.search import index
from tests.helpers import Bot, Person, sync
from tests.trading.backtest.reports import publish_for
from trading.risk import halts

PAGES = ("", "orders/", "markets/", "markets/?query=wins", "opportunities/", "audit/", "team/", "settings/", "risk/")
PAGES += ("activity/", "backtests/", "baskets/", "scorecards/")
RESOURCES = ("markets", "markets?query=wins", "near-misses", "orders", "positions", "agents", "audit", "alerts")
RESOURCES += ("forecasts", "fills", "ledger", "backtests", "activity?limit=20")


def test_every_list_costs_the_same_for_3_rows_and_60(venues, tenant, monkeypatch):
    monkeypatch.setattr("trading.orders.precheck.MARKS_FRESH_FOR", timedelta(hours=1))
    person, first = Person(tenant, "owner", operator=True), Bot(tenant, max_orders_per_minute=None)
    venues.race([("0.40", "0.42")] * 3)
    busiest, _ = venues.same_bet()
    busiest.set_book([("0.38", 10_000)], [("0.40", 10_000)])

    def grow(start, stop):
        markets = [venues.race([("0.51", "0.53")] * 2, fee_rate="0.07")[0] for _ in range(start, stop)]
        sync()
        for number, market in enumerate(markets, start):
            Bot(tenant).buy(market if number % 2 else busiest, size=5, probability=0.6)
            if number < 15:
                first.buy(market, size=5, probability=0.6)
                first.place_paper_basket(legs=[{"market_id": market.id, "side": "no"}], size_usd=3)
                publish_for(first)
            halts.lift(halts.halt(tenant, "full", actor=COMMAND_LINE, mode="live").halt, actor=COMMAND_LINE)
            issue_key(first.agent, actor=COMMAND_LINE)
            issue_token(person.member, "more", timezone.now())
            add_member(tenant, User.objects.create_user(f"member{number}@example.com"), "viewer", actor=COMMAND_LINE)
            invite(tenant, f"guest{number}@example.com", "viewer")
            create_tenant(f"team-{number}", "Team", actor=COMMAND_LINE)

    def counts():
        uid = first.agent.uid
        own = (f"agents/{uid}/", f"agents/{uid}/results/", f"agents/{uid}/climb/", f"scorecards/{uid}/")
        requests = [(person.browser, f"/t/acme/{page}") for page in (*PAGES, *own)]
        requests += [
            (person.browser, f"/admin/{model._meta.app_label}/{model._meta.model_name}/") for model in site._registry
        ]
        requests += [(person.api.client, f"/api/v1/{name}") for name in (*RESOURCES, f"agents/{uid}/keys")]
        found = {}
        for client, url in requests:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            found[url] = len(queries)
            connection.queries_log.clear()
        return found

    grow(0, 3)
    # The first search loads the index.
    with index.current():
        pass
    few = counts()
    grow(3, 60)
    assert Mispricing.objects.count() > 60
    assert counts() == few


def test_an_event_and_its_opportunity_make_no_query_for_each_market(venues, owner):
    races = [venues.race([("0.40", "0.42")] * 3, fee_rate="0"), venues.race([("0.05", "0.07")] * 30, fee_rate="0")]
    sync()
    lives = OpportunityLife.objects.order_by("subject_pk")

    def count(path):
        """Without the reads of a venue, which depend on how old its books are."""
        with time_machine.travel(timezone.now(), tick=False):
            owner.browser.get(url := f"/t/acme/{path}/")
            with CaptureQueriesContext(connection) as queries:
                assert owner.browser.get(url).status_code == 200
        return len(queries)

    # A cache may run out between the two, but that does not cost one query for each of 27 more markets.
    few, many = (count(f"markets/events/polymarket/{race[0].event.id}") for race in races)
    assert many - few < 27
    few, many = (count(f"opportunities/{life.uid}") for life in lives)
    assert many - few < 27
