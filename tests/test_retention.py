import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts import alerts
from accounts.actors import SYSTEM
from accounts.models import Alert, Invitation
from accounts.tasks import forget_old_notices
from accounts.teams.team import invite
from billing.models import Delivery, Payment, UsageRecord
from billing.tasks import forget_old_deliveries, forget_old_results
from core.db import retention
from dashboard.tasks import forget_old_sessions
from markets.catalogue.store import set_status
from markets.models import Event, Market, Match
from markets.pricing.terms import Status
from mcp_gateway.models import Call
from mcp_gateway.tasks import forget_old_calls
from tests.helpers import ROOT, sync
from trading.models import Account, Basket, EquityPoint
from trading.tasks import forget_ended_events, thin_equity_history

DAY = timedelta(days=1)


def test_every_table_has_one_stated_rule():
    section = (ROOT / "docs/deploying.md").read_text().partition("## Retention")[2]
    stated = []
    for cell in re.findall(r"(?m)^\|.*\|(.*)\|$", section):
        for app, names in re.findall(r"`(\w+)`: ([^;]+)", cell):
            stated += [f"{app}.{name.strip()}" for name in names.split(",")]
    assert sorted(stated) == sorted(model._meta.label for model in apps.get_models())


def test_rows_go_a_batch_at_a_time(bot, venues, clock, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    for _ in range(5):
        bot.list_venues()
    clock.shift(8 * DAY)
    bot.list_orders()
    with CaptureQueriesContext(connection) as queries:
        forget_old_calls()
    assert sum(query["sql"].startswith("DELETE") for query in queries) == 3
    assert [call.tool for call in Call.objects.all()] == ["list_orders"]


def test_an_alert_stays_while_it_waits_for_a_decision(tenant, clock):
    for kind, awaits in (("dismissed", ""), ("unread", ""), ("waiting", "ord_1")):
        alerts.raise_alert(tenant, kind, "Title", "Detail", awaits=awaits)
    alerts.dismiss(tenant, Alert.objects.filter(kind="dismissed"), actor=SYSTEM)
    invite(tenant, "guest@example.com", "viewer")
    for days, kinds, invitations in ((89, 3, 1), (9, 2, 0), (268, 1, 0)):
        clock.shift(days * DAY)
        forget_old_notices()
        assert (Alert.objects.count(), Invitation.objects.count()) == (kinds, invitations)
    assert Alert.objects.get().kind == "waiting"


def test_only_expired_sessions_go(db, clock):
    SessionStore().create()
    clock.shift(15 * DAY)
    (current := SessionStore()).create()
    forget_old_sessions()
    assert Session.objects.get().pk == current.session_key


def test_billing_keeps_usage_and_whatever_is_open_or_was_decided(tenant, clock):
    now = timezone.now()
    for backend, more in (("sent", {"delivered_at": now}), ("waiting", {}), ("decided", {"delivered_at": now})):
        usage = UsageRecord.objects.create(tenant=tenant, tool="tool", price_usd=1, rail="postpaid")
        Delivery.objects.create(usage=usage, backend=backend, decided_by="me" * (backend == "decided"), **more)
    payments = {
        "failed": {},
        "on chain": {"transaction": "0x1"},
        "decided": {"decided_by": "me"},
        "settled": {"state": "settled"},
        "unknown": {"state": "unknown", "ended_at": None},
    }
    for nonce, more in payments.items():
        failed = {"state": "failed", "ended_at": now, "expires_at": now, "busy_until": now}
        Payment.objects.create(nonce=nonce, price_usd=1, payload={}, requirements={}, **failed | more)
    for days, gone in ((89, set()), (2, {"sent", "failed"})):
        clock.shift(days * DAY)
        forget_old_deliveries()
        forget_old_results()
        assert {row.backend for row in Delivery.objects.all()} == {"sent", "waiting", "decided"} - gone
        assert {row.nonce for row in Payment.objects.all()} == set(payments) - gone
    assert UsageRecord.objects.count() == 3


def test_an_ended_event_goes_whole_unless_a_record_needs_part_of_it(bot, venues, clock):
    unused, traded, partly_open, planned = (venues.race([("0.30", "0.34")] * 3) for _ in range(4))
    matched = venues.same_bet()
    sync()
    assert bot.buy(traded[0], size=10)["status"] == "filled"
    assert Match.objects.update(decision="same") == 1
    plan = [{"market": Market.objects.get(market_id=planned[0].id).pk, "outcome": 0, "size": "1"}]
    account = Account.objects.get(mode="paper")
    Basket.objects.create(tenant=account.tenant, account=account, plan=plan, created_at=timezone.now())
    set_status(list(Market.objects.exclude(market_id=partly_open[0].id).values_list("pk", flat=True)), Status.CLOSED)
    kept = [*traded, *partly_open, *planned, *matched]
    for days, left, events in ((364, [*kept, *unused], 6), (2, kept, 5)):
        clock.shift(days * DAY)
        forget_ended_events()
        assert {row.market_id for row in Market.objects.all()} == {market.id for market in left}
        assert Event.objects.count() == events
    connection.check_constraints()


@pytest.mark.parametrize(("age", "left"), [(timedelta(), 4), (DAY, 2), (91 * DAY, 1)])
def test_equity_thins_to_each_hours_and_then_each_days_last_point(bot, clock, age, left):
    account, noon = Account.objects.get(mode="paper"), timezone.now().replace(hour=12, minute=0)
    EquityPoint.objects.all().delete()
    for minutes in (0, 30, 60, 90):
        at = noon + timedelta(minutes=minutes)
        EquityPoint.objects.create(tenant=account.tenant, account=account, at=at, equity_usd=minutes)
    clock.shift(age)
    thin_equity_history()
    assert (EquityPoint.objects.count(), EquityPoint.objects.latest("at").equity_usd) == (left, 90)
