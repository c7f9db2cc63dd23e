"""Every route, with every method, as everyone. A route without a rule here fails."""

import re
from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django_scopes import scope, scopes_disabled

from accounts.actors import COMMAND_LINE
from accounts.models import Alert, AuditEntry, Role, Tenant
from accounts.teams.team import invite
from dashboard.admin.site import site
from markets import health
from markets.models import Family, OpportunityLife
from markets.relations.reviews import decide_family
from mcp_gateway.calls.registry import TOOLS, TOOLSETS
from mcp_gateway.records.export import EXPORTS
from tests.downloads import downloaded
from tests.helpers import Api, Bot, Person, sync
from tests.trading.backtest.reports import publish_for
from tests.trading.custody.helpers import connect
from tests.trading.live.helpers import go_live
from trading.live import withdrawals
from trading.models import Position
from trading.risk import halts
from trading.webhooks import managing

MEMBERS = set(Role.values)
OWNER, TRADERS, OFFICERS = {"owner"}, {"owner", "developer"}, {"owner", "risk_officer"}
STOPPERS = TRADERS | OFFICERS
# Both own another tenant, and the operator is a superuser as well. A rival agent belongs to it too.
STRANGERS = {"outsider", "operator"}
AGENTS = {"agent", "rival_agent"}
PEOPLE = MEMBERS | STRANGERS
EVERYONE = PEOPLE | AGENTS | {"anonymous"}
METHODS = ("GET", "POST", "PATCH", "PUT", "DELETE")


def form(who):
    return {"GET": who, "POST": who}


PAGES = {
    **{
        key: {"GET": MEMBERS}
        for key in ("overview", "agent", "agent-progress", "orders", "markets", "market", "opportunities")
    },
    **{key: {"GET": MEMBERS} for key in ("audit", "audit-status", "audit-export", "team", "settings")},
    **{key: {"POST": OWNER} for key in ("invite", "invitation-withdraw", "rename")},
    "member": form(OWNER),
    "member-vouch": form(OFFICERS),
    "activity": {"GET": MEMBERS},
    **{key: {"GET": MEMBERS} for key in ("baskets", "basket")},
    "basket-decide": {"POST": OFFICERS},
    "venues": {"GET": MEMBERS},
    "x-token": form(OFFICERS),
    "venue-enter": form(OFFICERS),
    "venue-test": {"POST": OFFICERS},
    "venue-remove": form(OFFICERS),
    **{key: {"GET": MEMBERS} for key in ("webhooks", "webhook", "delivery")},
    **{f"webhook-{key}": form(OWNER) for key in ("new", "change", "remove")},
    **{f"webhook-{key}": {"POST": OWNER} for key in ("rotate", "pause", "resume", "test", "redeliver")},
    "delivery-redeliver": {"POST": OWNER},
    "withdrawal-new": form(OFFICERS),
    "withdrawal-cancel": {"POST": OFFICERS},
    **{key: {"GET": MEMBERS} for key in ("scorecards", "scorecard", "climb", "agent-compare")},
    **{key: {"GET": MEMBERS} for key in ("backtests", "backtest", "backtest-compare", "backtest-download")},
    "backtest-delete": form(TRADERS),
    "manual": {"GET": EVERYONE},
    "manual-contents": {"GET": EVERYONE},
    **{key: {"GET": MEMBERS} for key in ("billing", "usage-export")},
    "top-up": {"POST": OWNER},
    **{key: {"GET": {"operator"}} for key in ("revenue", "revenue-export")},
    **{f"revenue-{key}": {"POST": {"operator"}} for key in ("credit", "plan", "payment", "event")},
    **{key: {"GET": EVERYONE} for key in ("pricing", "oauth-server-metadata", "oauth-resource-metadata")},
    **{key: {"POST": EVERYONE} for key in ("dcr-register", "token", "revoke-token")},
    "authorize": form(EVERYONE),  # Without a client's request it only says so.
    "agent-new": form(TRADERS),
    "agent-limits": form(OFFICERS),
    **{key: {"GET": MEMBERS} for key in ("risk", "risk-banner")},
    **{key: form(OFFICERS) for key in ("team-limits", "halt-lift")},
    "agent-live": {"GET": MEMBERS},
    **{key: {"GET": MEMBERS} for key in ("paper-results", "live-results", "record-export")},
    "agent-live-limits": form(OFFICERS),
    "position-close": form(OFFICERS),
    "graduation": {"POST": STOPPERS},
    "halt": form(STOPPERS),
    "alerts-dismiss": {"POST": OFFICERS},
    "order-cancel": {"POST": STOPPERS},
    "agent-retire": form(STOPPERS),
    "key-new": {"POST": TRADERS},
    "key-revoke": {"POST": STOPPERS},
    **{key: {"POST": TRADERS} for key in ("ticket", "opportunity-buy")},
    **{key: {"GET": MEMBERS} for key in ("event", "opportunity", "near-miss")},
    "token-new": {"POST": MEMBERS},
    "token-revoke": {"POST": OWNER},  # The token is the owner's own.
    "home": {"GET": PEOPLE},
    "team-new": form({"operator"}),
    "setup": {},
    "join": {},
    "enter": {"GET": EVERYONE},  # A bad link leads home, and no further.
    "schema": {"GET": EVERYONE},
    "docs": {"GET": EVERYONE},
}

WITH_ACCOUNT = TRADERS | STRANGERS | AGENTS
API = {
    **{
        f"tools/{name}": {"POST": EVERYONE}
        for name in ("search_markets", "list_venues", "evaluate_market", "get_orderbook")
    },
    **{f"tools/{name}": {"POST": EVERYONE} for name in ("find_mispricing", "estimate_execution")},
    **{f"tools/{name}": {"POST": WITH_ACCOUNT} for name in ("place_paper_order", "list_orders", "get_position")},
    **{
        f"tools/{name}": {"POST": WITH_ACCOUNT} for name in ("place_paper_basket", "cancel_order", "request_graduation")
    },
    "tools/place_live_order": {"POST": {"agent"}},  # Only an agent that has had a grant sees it.
    "tools/place_live_basket": {"POST": {"agent"}},
    "baskets": {"GET": PEOPLE | AGENTS},
    "baskets/basket_id": {"GET": MEMBERS | {"agent"}},
    **{f"baskets/basket_id/{key}": {"POST": OFFICERS} for key in ("reject", "keep")},
    # The basket is live.
    **{f"baskets/basket_id/{key}": {"POST": set()} for key in ("complete", "unwind")},
    "agents/agent_id/graduation": {"POST": STOPPERS},
    "grants": {"GET": PEOPLE},
    "grants/grant_id/revoke": {"POST": OFFICERS},
    **{key: {"GET": EVERYONE} for key in ("markets", "markets/venue/market_id", "markets/venue/market_id/book")},
    **{key: {"GET": EVERYONE} for key in ("opportunities", "opportunities/history", "near-misses")},
    **{f"tools/{name}": {"POST": EVERYONE - AGENTS} for name in ("list_markets", "get_market")},  # Not in `core`.
    **{f"tools/{name}": {} for name in TOOLSETS["alpha"]},  # Nobody here has that toolset.
    "tools/wait": {},  # Nor `desk`.
    "tools/record_forecast": {},
    "tools/replace_orders": {},
    "tools/get_market_history": {"POST": EVERYONE},
    "tools/compare_across_venues": {"POST": EVERYONE},
    "orders": {"GET": PEOPLE | AGENTS, "POST": WITH_ACCOUNT},
    "orders/order_id": {"GET": MEMBERS | {"agent"}, "DELETE": STOPPERS | {"agent"}},
    "agents/agent_id/equity": {"GET": MEMBERS | {"agent"}},
    "limits": {"GET": PEOPLE, "PATCH": OFFICERS | STRANGERS},
    "halts": {"GET": PEOPLE, "POST": STOPPERS | STRANGERS},
    "halts/halt_id/lift": {"POST": OFFICERS},
    "webhooks": {"GET": PEOPLE, "POST": OWNER | STRANGERS},
    "webhooks/webhook_id": {"GET": MEMBERS, "PATCH": OWNER, "DELETE": OWNER},
    **{f"webhooks/webhook_id/{key}": {"GET": MEMBERS} for key in ("deliveries", "deliveries/delivery_id")},
    **{
        f"webhooks/webhook_id/{key}": {"POST": OWNER}
        for key in ("rotate-secret", "test", "redeliver", "deliveries/delivery_id/redeliver")
    },
    "withdrawals": {"GET": PEOPLE, "POST": OFFICERS | STRANGERS},
    "withdrawals/withdrawal_id/cancel": {"POST": OFFICERS},
    "activity": {"GET": PEOPLE | AGENTS},
    "forecasts": {"GET": PEOPLE | AGENTS},
    "backtests": {"GET": PEOPLE, "POST": TRADERS | STRANGERS},
    "backtests/destination": {"GET": TRADERS | STRANGERS},
    "backtests/backtest_id": {"GET": MEMBERS, "DELETE": TRADERS},
    "owed": {"GET": PEOPLE | AGENTS},
    **{key: {"GET": PEOPLE | AGENTS} for key in ("fills", "settlements", "ledger", *(f"{n}.csv" for n in EXPORTS))},
    "agents/agent_id/results": {"GET": MEMBERS | {"agent"}},
    "alerts": {"GET": PEOPLE},
    "alerts/alert_id/dismiss": {"POST": OFFICERS},
    "positions": {"GET": PEOPLE | AGENTS},
    "agents": {"GET": PEOPLE, "POST": TRADERS | STRANGERS},
    "agents/agent_id": {"GET": MEMBERS},
    "agents/agent_id/retire": {"POST": STOPPERS},
    "agents/agent_id/limits": {"GET": MEMBERS, "PATCH": OFFICERS},
    "agents/agent_id/keys": {"GET": MEMBERS, "POST": TRADERS},
    "agents/agent_id/rotate-keys": {"POST": TRADERS},
    "agents/agent_id/keys/key_id": {"DELETE": STOPPERS},
    "tools/get_scorecard": {"POST": WITH_ACCOUNT},
    "agents/agent_id/scorecard": {"GET": MEMBERS | {"agent"}},
    "scorecards": {"GET": PEOPLE},
    "agents/agent_id/climb": {"GET": MEMBERS},
    "audit": {"GET": PEOPLE},
    "audit/status": {"GET": PEOPLE},
    "pricing": {"GET": EVERYONE},
    **{key: {"GET": PEOPLE | AGENTS} for key in ("usage", "usage/summary")},
    **{key: {"GET": PEOPLE} for key in ("billing", "billing/credits")},
    "billing/checkout": {"POST": OWNER | STRANGERS},
    **{key: {} for key in ("receipts/receipt_id", "billing/stripe-webhook")},  # Nothing is sold here.
}

# Who may list, open and change each model's rows in the admin. Nobody deletes, and only a halt is added.
ADMIN_USERS = OFFICERS | STRANGERS
RECORD = (ADMIN_USERS, OFFICERS, set())
ADMIN_MODELS = {
    **dict.fromkeys(("agent", "apikey", "order", "position", "ledgerentry", "auditentry"), RECORD),
    **dict.fromkeys(("policy", "grant", "submission", "basket"), (ADMIN_USERS, OFFICERS, OFFICERS)),
    "tenant": ({"operator"},) * 3,
    **dict.fromkeys(("match", "family"), ({"operator"},) * 3),
    "deploymenthalt": ({"operator"}, {"operator"}, set()),
    **dict.fromkeys(("venuestate", "skippedrecord", "review"), ({"operator"}, {"operator"}, set())),
}
ADMIN_PAGES = {"index", "app_list", "search", "login", "password_change"}

# allauth's own pages concern only the visitor's account. They are still tried, for faults and leaks.
ACCOUNT_PAGES = {
    *(
        f"account_{name}"
        for name in ("login", "logout", "inactive", "signup", "reauthenticate", "email", "confirm_email")
    ),
    *(
        f"account_{name}"
        for name in ("email_verification_sent", "change_password", "set_password", "confirm_login_code")
    ),
    *(f"account_reset_password{name}" for name in ("", "_done", "_from_key", "_from_key_done")),
    *(f"account_{verb}_reauthentication_code" for verb in ("request", "confirm")),
    *(f"mfa_{name}" for name in ("index", "authenticate", "reauthenticate", "activate_totp", "deactivate_totp")),
    *(f"mfa_{verb}_recovery_codes" for verb in ("view", "generate", "download")),
}
PARAMETER = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).strip("^$").removesuffix("?")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern.name


def model_of(route):
    return route.split("/")[2] if route.startswith("admin/") and route.count("/") > 2 else None


def rule_for(route, name):
    """Who gets through, by method; None where only faults and leaks are looked for."""
    if route.startswith("accounts/") and (name in ACCOUNT_PAGES or route == "accounts/email/"):
        return None
    if route.startswith("api/") and name is None:
        return {} if "(?!" in route else API[PARAMETER.sub(r"\2", route).removeprefix("api/v1/").rstrip("/")]
    if model := model_of(route):
        listers, openers, changers = ADMIN_MODELS[model]
        # Django answers any other method as it would a GET.
        reads = dict.fromkeys(METHODS, openers)
        page = name and name.rpartition("_")[2]
        return {
            "changelist": dict.fromkeys(METHODS, listers),
            "change": reads | {"POST": changers},
            "history": reads,
            "add": dict.fromkeys(METHODS, listers) if model == "deploymenthalt" else {},
            "delete": {},
            None: None,
        }[page]
    if route.startswith("admin/"):
        if name == "jsi18n":
            return {"GET": ADMIN_USERS}
        return dict.fromkeys(METHODS, ADMIN_USERS) if name in ADMIN_PAGES else {"logout": None, None: {}}[name]
    return PAGES[name]


@pytest.fixture
def world(venues, tenant, other_tenant, config):
    config.free_tier_delay_seconds = 0
    market, twin = venues.same_bet()
    twin.rules += " A forecast also counts."
    venues.race([("0.40", "0.42")] * 3)
    sync()
    decide_family(Family.objects.get(), "refused", by="someone@example.com")
    people = {role: Person(tenant, role) for role in MEMBERS}
    people |= {"outsider": Person(other_tenant, "owner"), "operator": Person(other_tenant, "owner", operator=True)}
    bots = {"agent": Bot(tenant, "Classified"), "rival_agent": Bot(other_tenant)}
    order_id, bot = bots["agent"].buy(market, size=10)["order_id"], bots["agent"]
    connected, _ = connect(venues, tenant, "polymarket")
    with scope(tenant=tenant):
        grant = go_live(venues, tenant, config, bot, people["owner"], approval_above_usd=0)
        withdrawal = withdrawals.declare("polymarket", Decimal(5), people["owner"].member)
    bot.live(market, size=10)
    basket = {"legs": [{"market_id": market.id, "side": "yes"}], "size_usd": 2, "idempotency_key": "basket"}
    basket_id = bot.place_live_basket(mode="live", approved=True, **basket)["basket_id"]
    halt = halts.halt(tenant, "reduce_only", actor=COMMAND_LINE, agent=bot.agent, mode="live").halt
    paper_halt = halts.halt(tenant, "reduce_only", actor=COMMAND_LINE, agent=bot.agent, mode="paper").halt
    halts.halt_deployment("reduce_only", actor=COMMAND_LINE, mode="live")
    health.note_skipped("polymarket", "market", {"1": "price: it is not a number"})
    webhook, _ = managing.create(tenant, "https://classified.invalid/", actor=COMMAND_LINE)
    delivery = managing.send_test(webhook, actor=COMMAND_LINE)
    invitation, _ = invite(tenant, "invitee@example.com", "viewer")
    with scopes_disabled():
        alert_id, position_id = Alert.objects.first().uid, Position.objects.get(account__mode="live").pk
        rows = {
            model._meta.model_name: model.objects.filter(**{"tenant": tenant} if hasattr(model, "tenant") else {})
            .first()
            .pk
            for model in site._registry
        }
    by_key = {name: Api(bot.secret).client for name, bot in bots.items()} | {"anonymous": Client()}
    return SimpleNamespace(
        browsers={name: person.browser for name, person in people.items()} | by_key,
        tokens={name: person.api.client for name, person in people.items()} | by_key,
        secrets=[
            "Classified",
            connected.identity,
            bot.agent.uid,
            bot.key.hint,
            order_id,
            basket_id,
            people["owner"].email,
            invitation.email,
            webhook.name,
        ],
        rows=rows,
        values={
            **dict.fromkeys(("uid", "agent_id"), bot.agent.uid),
            **dict.fromkeys(("key_uid", "key_id"), bot.key.uid),
            **dict.fromkeys(("token", "key", "uidb36", "url", "receipt_id", "payment_uid"), "nothing"),
            **{"slug": "acme", "venue": "polymarket", "market_id": market.id, "order_id": order_id, "extension": "csv"},
            **{"invitation_uid": invitation.uid, "member_id": people["viewer"].member.pk, "user_id": 1},
            **{"token_uid": people["owner"].token.uid, "app_label": "accounts", "name": "paper-trading"},
            **{"halt_uid": halt.uid, "halt_id": paper_halt.uid, "alert_id": alert_id, "basket_id": basket_id},
            **{"opportunity_id": (life := OpportunityLife.objects.get()).uid, "event_id": market.event.id},
            **{"kind": life.kind, "subject_pk": life.subject_pk},
            **{"webhook_id": webhook.uid, "delivery_id": delivery.uid},
            **{"usage_uid": tenant.uid, "withdrawal_id": withdrawal.uid, "position_id": position_id},
            **{"mode": "paper", "record": "ledger", "grant_id": grant.uid, "backtest_id": publish_for(bot).uid},
        },
    )


def attempt(client, method, url, tenant):
    """Whether the request got through, what it was told, and whether it left a mark on the tenant."""
    cookies = {name: morsel.value for name, morsel in client.cookies.items()}
    with scopes_disabled():
        # An agent's attempt to trade is audited even when it is turned away.
        entries = AuditEntry.objects.filter(tenant=tenant).exclude(action="order.refused", actor="Classified")
    with transaction.atomic():
        before = entries.count()
        response = client.generic(method, url)
        text = downloaded(response) if response.streaming else response.text
        changed = entries.count() != before
        transaction.set_rollback(True)
    client.cookies.clear()
    client.cookies.load(cookies)
    assert response.status_code < 500, (method, url)
    # The admin sends someone who asks for a row that it cannot find to its front page.
    turned_back = response.get("Location", "").startswith("/accounts/login/") or (
        response.get("Location") == "/admin/" and "login" not in url
    )
    # 303 leads away from a form's address.
    return response.status_code not in (303, 401, 403, 404, 405) and not turned_back, text, changed


@pytest.mark.parametrize("section", ["t/", "api/", "admin/", ""])
def test_every_route_as_everyone(world, tenant, section):
    wrong, tried = [], 0
    for route, name in routes():
        if section != next((start for start in ("t/", "api/", "admin/") if route.startswith(start)), ""):
            continue
        # Each REST route is also served with a trailing slash, by the same view.
        if section == "api/" and route.endswith("/") and name is None:
            continue
        rule, values = rule_for(route, name), world.values | {"object_id": world.rows.get(model_of(route))}
        url = "/" + PARAMETER.sub(
            lambda match, values=values: str(values[match[1] or match[2]]), re.sub(r"\(\?!.*", "nothing", route)
        )
        for who, client in (world.tokens if section == "api/" else world.browsers).items():
            for method in METHODS:
                through, text, changed = attempt(client, method, url, tenant)
                tried += 1
                if rule is not None and through != (who in rule.get(method, ())):
                    wrong.append(f"{who} {'can' if through else 'cannot'} {method} {url}")
                is_stranger = who not in MEMBERS | {"agent"}
                if changed and (not through or (is_stranger and model_of(route) != "tenant")):
                    wrong.append(f"{who} changed something with {method} {url}")
                if is_stranger and any(secret in text for secret in world.secrets):
                    wrong.append(f"{who} sees another tenant's data at {method} {url}")
    assert tried
    assert wrong == []


def test_every_tool_and_admin_model_has_a_rule():
    assert {route.removeprefix("tools/") for route in API if route.startswith("tools/")} == set(TOOLS)
    assert {model._meta.model_name for model in site._registry} == set(ADMIN_MODELS)


@pytest.mark.parametrize(
    "route", ["t/<slug:slug>/new/", "api/v1/new", "admin/trading/new/", "admin/new/", "accounts/new/"]
)
def test_a_route_without_a_rule_fails(route):
    with pytest.raises(KeyError):
        rule_for(route, None if route.startswith("api") else "new")


def test_the_admin_finds_nothing_of_another_tenants_by_search_or_filter(world, tenant):
    browser, agent_pk = world.browsers["operator"], world.rows["agent"]
    for model in site._registry:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        for query in ("q=lassified", f"tenant__id__exact={tenant.pk}", f"account__agent__id__exact={agent_pk}"):
            text = browser.get(f"{listing}?{query}", follow=True).text
            assert not any(secret in text for secret in world.secrets)
            assert model is Tenant or "Acme" not in text
    browser.post("/admin/accounts/agent/", {"action": "retire", "_selected_action": agent_pk, "reason": "None."})
    assert world.tokens["agent"].get("/api/v1/orders").status_code == 200
