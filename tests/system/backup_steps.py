"""What the backup tests do inside a deployment's own process."""

import json
from argparse import Namespace
from datetime import timedelta
from decimal import Decimal as D
from pathlib import Path

from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP
from django.apps import apps
from django.conf import settings
from django.db import IntegrityError
from django.utils import timezone
from django_scopes import scope
from oauth2_provider.models import AccessToken, Application

from accounts.actors import SYSTEM
from accounts.auth.callers import authenticate
from accounts.models import Agent, AuditEntry, Tenant
from accounts.oauth.connections import connect
from accounts.teams.team import invite
from accounts.teams.tenants import create_tenant
from billing.credits import add_credit
from billing.models import Delivery, UsageRecord
from billing.outbox.delivery import waiting
from core.vocabulary import Venue
from markets.models import Market
from predmarket.cli.operations import backup
from predmarket.ops.database import migrate
from tests.helpers import Bot, Person, call, sync
from tests.trading.live.helpers import go_live
from trading.custody import x
from trading.custody.credentials import enter_credential
from trading.live.reconciling import reconcile
from trading.models import DeploymentHalt, PublicTrade
from trading.risk import halts

AWKWARD = 'Ünï\tcödé \\N "quoted" \\ 🎲'
SECOND_FACTOR = "JBSWY3DPEHPK3PXP"


def rows():
    models = apps.get_models(include_auto_created=True)
    return {
        model._meta.db_table: [json.dumps(row, default=str, sort_keys=True) for row in model._base_manager.values()]
        for model in models
    }


def trade_and_back_up(market_id, venue_secrets):
    """Then goes on trading, so that the backup is an older one."""
    migrate()
    sync()
    market = Namespace(id=market_id)
    acme = create_tenant("acme", AWKWARD, actor=SYSTEM, in_house=True)
    with scope(tenant=acme):
        owner, bot = Person(acme, "owner"), Bot(acme)
        TOTP.activate(owner.user, SECOND_FACTOR)
        invite(acme, "guest@example.com", "viewer")
        x.store_token(acme, "A" * 40, actor=SYSTEM)
        add_credit(acme, D("12.345678"), reference="invoice-1", note=AWKWARD, actor=SYSTEM)
        connect(owner.member, bot.agent, client := Application.objects.create(name="An app"))
        AccessToken.objects.create(application=client, token="t", expires=timezone.now() + timedelta(hours=1))
        opportunity = bot.find_mispricing(min_edge=0)["opportunities"][0]
        assert bot.place_paper_basket(opportunity_id=opportunity["id"], size_usd=20)["basket_id"]
        assert bot.buy(market, size=10, price="0.30")["status"] == "open"
        Delivery.objects.create(usage=UsageRecord.objects.first(), backend="stripe")
        deleted = _print("deleted")
        PublicTrade.objects.filter(pk=deleted).delete()
        enter_credential(acme, "polymarket", venue_secrets, actor=SYSTEM)
        go_live(None, acme, settings.CONFIG, bot, owner)
        resting = bot.live(market, size=10, price="0.30")
        assert resting["status"] == "open", resting
        facts = {"rows": rows(), "key": bot.secret, "resting": resting["order_id"], "deleted": deleted}
        backup.run(Namespace(file="backup.zip"))
        assert bot.live(market, size=5, time_in_force="ioc")["status"] == "filled"
        facts["entries"] = AuditEntry.objects.count()
    create_tenant("later", "Later", actor=SYSTEM)
    Path("facts.json").write_text(json.dumps(facts))


def check_restored(market_id):
    facts, now = json.loads(Path("facts.json").read_text()), rows()
    assert sum(map(bool, facts["rows"].values())) >= 50
    changed = {table for table, before in facts["rows"].items() if set(before) - set(now[table])}
    # The halt cancels the live order and its paper twin.
    assert changed == {"trading_order", "trading_submission", "trading_resting", "billing_delivery"}, changed

    def ask(tool, **arguments):
        return call(authenticate(facts["key"]), tool, **arguments)

    assert ask("search_markets", query="zeppelins")["markets"][0]["market_id"] == market_id
    order = {"market_id": market_id, "outcome": "Yes", "side": "buy", "size": 5, "price": "0.40"}
    assert ask("place_paper_order", **order)["status"] == "filled"
    order |= {"mode": "live", "approved": True}
    assert ask("place_live_order", **order, idempotency_key="new")["error"] == "halted"
    # The operator's word is not enough: the team may have revoked this key since the backup.
    halts.lift(DeploymentHalt.objects.get(lifted_at=None), actor=SYSTEM)
    assert ask("place_live_order", **order, idempotency_key="newer")["error"] == "halted"
    # Cancelling at the venue takes the decrypted credential.
    reconcile([Venue.POLYMARKET])
    assert ask("list_orders", order_id=facts["resting"])["orders"][0]["status"] == "cancelled"
    assert get_adapter().decrypt(Authenticator.objects.get(type="totp").data["secret"]) == SECOND_FACTOR
    assert _print("new") > facts["deleted"]
    with scope(tenant=Tenant.objects.get()):
        assert Agent.objects.count() == 1
        assert waiting().get().unsure_since
        assert AuditEntry.objects.get(action="backup.restored").data["lost_head"]["seq"] == facts["entries"]
        try:
            AuditEntry.objects.update(reason="rewritten")
        except IntegrityError:
            return
    raise AssertionError("the audit trail is no longer append-only")


def _print(key):
    trade = {"price": D("0.5"), "size": 1, "taker_buys": True, "at": timezone.now()}
    return PublicTrade.objects.create(market=Market.objects.first(), key=key, **trade).pk
