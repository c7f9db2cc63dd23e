import pytest
from django.core import mail
from django_scopes import scope

from accounts import alerts
from accounts.actors import COMMAND_LINE
from accounts.models import Alert, AuditEntry
from tests.helpers import Bot, Person, follow, pick
from trading.risk import halts


@pytest.fixture
def trading(venues, bot):
    """The bot holds shares, and has a bid and an offer resting."""
    market = venues.market()
    bot.buy(market, size=100)
    bot.buy(market, size=10, price="0.30"), bot.sell(market, size=10, price="0.60")
    return market


@pytest.mark.parametrize(("kind", "left", "sale"), [("full", [], "rejected"), ("reduce_only", ["sell"], "filled")])
@pytest.mark.parametrize("whom", ["agent", "tenant", "deployment"])
def test_a_halt_refuses_and_cancels_until_it_is_lifted(trading, tenant, bot, whom, kind, left, sale):
    if whom == "deployment":
        halt = halts.halt_deployment(kind, actor=COMMAND_LINE).halt
    else:
        halt = halts.halt(tenant, kind, actor=COMMAND_LINE, agent=bot.agent if whom == "agent" else None).halt
    assert halts.progress(halt) == (0, 2 - len(left), 0)
    follow()
    assert halts.progress(halt)[:2] == (2 - len(left),) * 2
    assert [order["side"] for order in bot.list_orders(status="open")["orders"]] == left
    for dry_run in (True, False):
        assert pick(bot.buy(trading, size=10, dry_run=dry_run), "error", "halt", "scope") == ("halted", kind, whom)
    assert bot.sell(trading, size=10)["status"] == sale
    assert bot.cancel_order(all=True)["count"] == len(left)
    assert [row["scope"] for row in bot.get_position()["halts"]] == [whom]
    halts.lift(halt, actor=COMMAND_LINE)
    assert bot.buy(trading, size=10)["status"] == "filled"
    assert [entry.action for entry in AuditEntry.objects.filter(subject=halt.uid).order_by("seq")] == [
        "halt.made",
        "halt.lifted",
    ]


def test_a_halt_reaches_no_further_than_it_says(trading, tenant, other_tenant, bot):
    for narrowed in ({"agent": Bot(tenant).agent}, {"mode": "live"}, {"venue": "kalshi"}):
        halts.halt(tenant, "full", actor=COMMAND_LINE, **narrowed)
    halts.halt(other_tenant, "full", actor=COMMAND_LINE)
    follow()
    assert (bot.buy(trading, size=10)["status"], bot.list_orders(status="open")["count"]) == ("filled", 2)


def test_halting_twice_is_one_halt_and_one_alert_in_each_tenant(tenant, other_tenant):
    assert len({halts.halt_deployment("full", actor=COMMAND_LINE).halt.pk for _ in range(2)}) == 1
    assert len({halts.halt(tenant, "full", actor=COMMAND_LINE).halt.pk for _ in range(2)}) == 1
    assert Alert.objects.count() == 2
    with scope(tenant=other_tenant):
        assert Alert.objects.count() == 1


def test_alerts_are_mailed_once_to_those_who_can_act_and_survive_an_outage(tenant, other_tenant, config, monkeypatch):
    people = {role: Person(tenant, role).email for role in ("owner", "risk_officer", "developer")}
    Person(other_tenant, "owner")
    config.email_url = "smtp://127.0.0.1:1"
    halts.halt(tenant, "full", actor=COMMAND_LINE, reason="A & B\r\nBcc: someone@example.com")

    def refuse(*_):
        raise ConnectionRefusedError

    with monkeypatch.context() as outage:
        outage.setattr(alerts, "send_mail", refuse)
        alerts.mail_alerts()
    alerts.mail_alerts(), alerts.mail_alerts()
    (message,) = mail.outbox
    assert sorted(message.recipients()) == [people["owner"], people["risk_officer"]]
    assert ("Full halt" in message.subject, "A & B" in message.body) == (True, True)


def test_a_developer_halts_from_any_page_and_only_an_officer_lifts(trading, tenant, bot):
    developer, officer = Person(tenant, "developer"), Person(tenant, "risk_officer")
    for page in ("", "markets/", "orders/", "audit/", f"agents/{bot.agent.uid}/"):
        assert "/t/acme/risk/halt/" in developer.browser.get(f"/t/acme/{page}").text
    shown = developer.browser.post("/t/acme/risk/halt/", {"kind": "full", "agent": bot.agent.uid}, follow=True).text
    assert "0 of 2 cancels confirmed" in shown
    (halt,) = officer.api.get("halts").json()["results"]
    assert developer.api.post(f"halts/{halt['halt_id']}/lift").status_code == 403
    officer.browser.post(f"/t/acme/risk/halts/{halt['halt_id']}/lift/")
    (alert,) = officer.api.get("alerts").json()["results"]
    officer.browser.post("/t/acme/risk/alerts/dismiss/", {"alert": alert["alert_id"]})
    assert officer.browser.get("/t/acme/risk/banner/").text.strip() == ""
