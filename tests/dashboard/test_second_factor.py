"""On real venues, whatever risks money takes a second factor, and nothing that stops it does."""

import re
import time
from argparse import Namespace
from html import unescape

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client

from accounts.actors import COMMAND_LINE
from accounts.models import Alert, AuditEntry, Policy
from accounts.policies import change_limits
from accounts.teams.team import add_member
from core.concurrency import caches
from core.config import Config
from markets import health
from markets.venues.sandbox import on_sandbox
from predmarket.cli.tenants import person as person_command
from tests.dashboard.test_sign_in import link_in
from tests.helpers import PASSWORD, Bot, Person
from tests.pages import press
from tests.trading.live.helpers import Fund, ask, terms
from trading import due
from trading.graduation import grants
from trading.live import approvals
from trading.models import Order, Position
from trading.risk import halts

SET_UP, TWO_DAYS = "/accounts/2fa/totp/activate/", 2 * 86_400


class Officer(Person):
    def code(self):
        return {"code": format_hotp_value(hotp_value(self.totp, int(time.time()) // 30))}

    def enrol(self):
        self.browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
        self.totp = re.search(r'value="([A-Z2-7]{32})"', self.browser.get(SET_UP).text)[1]
        return self.browser.post(SET_UP, self.code(), follow=True)

    def confirm(self):
        self.browser.post("/accounts/2fa/reauthenticate/", self.code())

    def send(self, url, **typed):
        """Send a page's form as it is shown, but for what is typed."""
        context = self.browser.get(url).context or {}
        form = context["adminform"].form if "adminform" in context else context.get("form", ())
        shown = {field.name: field.value() for field in form if field.value() is not None}
        shown |= {f"initial-{name}": value for name, value in shown.items()}
        return self.browser.post(url, shown | {"reason": "Why not."} | typed)


@pytest.fixture
def unlabel(monkeypatch):
    """Makes the sandbox answer as a real venue does, without saying that it is simulated."""

    def unlabel():
        monkeypatch.setattr("predmarket.sandbox.server.app.SIMULATED_HEADER", "X-Other")
        # As the restart that a change of the venues' addresses takes.
        caches.clear_all()
        health._answer_noted.clear()

    return unlabel


@pytest.fixture
def desk(clock, venues, inside, tenant, config, unlabel):
    """A team that trades live on venues that look real, and its owner, who has only a password."""
    with inside():
        fund = Fund(venues, tenant, config, clock, "polymarket")
        unlabel()
        fund.bot, fund.owner = fund.graduate(approval_above_usd=0), Officer(tenant, "owner", operator=True)
        yield fund


def grant_page(grant):
    return f"/admin/trading/grant/{grant.pk}/change/"


def order_page(desk):
    order = Order.objects.get(uid=desk.bot.live(desk.market, size=10)["order_id"])
    return f"/admin/trading/submission/{order.pk}/change/"


def sale_page(desk):
    waiting = Order.objects.get(uid=desk.bot.live(desk.market, size=10)["order_id"])
    approvals.approve_order(waiting, desk.officer.member)
    desk.wait(30, 30)
    position = Position.objects.get(account__mode="live")
    return f"/t/acme/agents/{desk.bot.agent.uid}/live/positions/{position.pk}/close/"


def team_policy():
    return Policy.objects.get(agent=None, mode="live")


def proposal(desk):
    return grants.approve(ask(Bot(desk.tenant)), desk.officer.member, terms(bankroll_usd=80))


def after_lifting_the_bankroll(_):
    change_limits(team_policy(), {"bankroll_usd": None}, actor=COMMAND_LINE)
    return "/t/acme/risk/limits/live/", {"bankroll_usd": 5}


# Each gives a page, and what to type there.
RISKS = {
    "grant.approved": lambda desk: (grant_page(ask(Bot(desk.tenant))), {"decision": "approve"}),
    "grant.approved, as the second officer": lambda desk: (grant_page(proposal(desk)), {"decision": "countersign"}),
    "order.": lambda desk: (order_page(desk), {"decision": "approve"}),
    "order.sending, by hand": lambda desk: (sale_page(desk), {"price": "0.38"}),
    "credential.added": lambda desk: ("/t/acme/venues/kalshi/key/", desk.venues.world.open_account("kalshi").secrets),
    "limits.changed": lambda _: ("/t/acme/risk/limits/live/", {"bankroll_usd": 2000}),
    "limits.changed, so that trading resumes": after_lifting_the_bankroll,
    "limits.changed, in the risk office": lambda _: (
        f"/admin/accounts/policy/{team_policy().pk}/change/",
        {"daily_loss_usd": "none"},
    ),
    "halt.lifted": lambda desk: (
        f"/t/acme/risk/halts/{halts.halt(desk.tenant, 'full', actor=COMMAND_LINE).halt.uid}/lift/",
        {},
    ),
    "halt.lifted, for the deployment": lambda _: (
        "/admin/trading/deploymenthalt/",
        {"action": "lift", "_selected_action": halts.halt_deployment("full", actor=COMMAND_LINE).halt.pk},
    ),
}
STOPS = {
    "halt.made": lambda _: ("/t/acme/risk/halt/", {"kind": "full"}),
    "grant.revoked": lambda desk: (grant_page(desk.bot.grant), {"decision": "revoke"}),
    "grant.declined": lambda desk: (grant_page(proposal(desk)), {"decision": "decline"}),
    "order.": lambda desk: (order_page(desk), {"decision": "decline"}),
    "key.revoked": lambda desk: (f"/t/acme/keys/{desk.bot.key.uid}/revoke/", {}),
    "limits.changed": lambda desk: (f"/t/acme/agents/{desk.bot.agent.uid}/live/limits/", {"max_order_usd": 1}),
    "limits.changed, in the risk office": lambda _: (
        f"/admin/accounts/policy/{team_policy().pk}/change/",
        {"daily_loss_usd": 1},
    ),
}


def did(person, action):
    return AuditEntry.objects.filter(actor=person.email, action__startswith=action.partition(",")[0]).exists()


@pytest.mark.parametrize("risk", RISKS)
def test_risking_money_takes_a_second_factor_and_leads_to_setting_one_up_and_back(desk, risk):
    url, typed = RISKS[risk](desk)
    assert desk.owner.send(url, **typed).url == SET_UP
    assert not did(desk.owner, risk)
    assert "private_key" not in str([session.get_decoded() for session in Session.objects.all()])
    assert f'href="{url}"' in desk.owner.enrol().text
    desk.owner.send(url, **typed)
    assert did(desk.owner, risk)


def test_recovery_codes_show_at_once_and_each_prompt_takes_one(clock, tenant):
    officer = Officer(tenant, "owner")
    shown = officer.enrol()
    assert shown.request["PATH_INFO"] == "/accounts/2fa/recovery-codes/"
    first, second, *_ = shown.context["unused_codes"]
    assert first in shown.text

    browser = Client()
    prompt = press(browser, "/accounts/login/", "Sign in", login=officer.email, password=PASSWORD)
    assert "recovery codes" in prompt.text
    assert press(browser, prompt, "Sign In", code=first).request["PATH_INFO"] == "/t/acme/"
    clock.shift(301)
    prompt = press(browser, "/t/acme/agents/new/", "Create paper agent", name="Scout")
    assert "recovery codes" in prompt.text
    assert "Incorrect code" in press(browser, prompt, "Confirm", code=first).text
    assert "pm_agent_" in press(browser, prompt, "Confirm", code=f"{second[:4]} {second[4:]}").text


def test_only_a_fresh_code_will_do(desk):
    desk.owner.enrol()
    desk.clock.shift(301)
    desk.owner.browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    asked = desk.owner.send("/t/acme/risk/limits/live/", bankroll_usd=2000)
    assert (asked.url.partition("?")[0], team_policy().bankroll_usd) == ("/accounts/2fa/reauthenticate/", 1000)
    desk.owner.browser.post(asked.url, desk.owner.code())
    assert team_policy().bankroll_usd == 2000


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("has_one", [False, True])
def test_stopping_never_asks_for_one(desk, stop, has_one):
    if has_one:
        desk.owner.enrol()
    url, typed = STOPS[stop](desk)
    desk.clock.shift(400)
    desk.owner.send(url, **typed)
    assert did(desk.owner, stop)


def test_paper_needs_none(tenant, inside, config):
    owner = Officer(tenant, "owner")
    with inside():
        halt = halts.halt(tenant, "full", actor=COMMAND_LINE).halt
        owner.send(f"/t/acme/agents/{Bot(tenant).agent.uid}/limits/", max_order_usd=900)
        owner.send(f"/t/acme/risk/halts/{halt.uid}/lift/")
        assert (did(owner, "limits.changed"), did(owner, "halt.lifted")) == (True, True)


@pytest.mark.parametrize("doubt", ["real", "default", "silent", "last answer", "all off"])
def test_in_any_doubt_the_venues_are_real(venues, config, unlabel, doubt):
    health.update("kalshi", simulated=True)
    assert on_sandbox()
    if doubt == "real":
        unlabel()
    elif doubt == "default":
        config.polymarket_clob_url = Config.model_fields["polymarket_clob_url"].default
    elif doubt == "silent":
        config.kalshi_api_url = "http://127.0.0.1:9"
    elif doubt == "last answer":
        config.kalshi_use = "off"
        health.note_answer("kalshi", simulated=False)
    else:
        config.kalshi_use = config.polymarket_use = "off"
    assert not on_sandbox()


def test_a_grant_that_was_made_on_the_sandbox_ends_when_a_venue_is_real(clock, venues, inside, tenant, config, unlabel):
    with inside():
        fund = Fund(venues, tenant, config, clock, "polymarket")
        assert Bot(tenant).buy(fund.market, size=10)["simulated"]
        bot = fund.graduate()
        assert not due.lapsed_grants()
        unlabel()
        clock.shift(60)
        assert bot.live(fund.market, size=10)["error"] == "no_grant"
        assert due.lapsed_grants()
        grants.expire_grants()
        assert Alert.objects.filter(detail__startswith="It was made on the sandbox").exists()
        grants.approve(ask(bot), fund.officer.member, terms())
        assert bot.live(fund.market, size=10)["status"] == "filled"


def test_officers_hear_of_a_new_key_only_for_an_agent_that_can_trade_live(desk):
    for bot in (Bot(desk.tenant), desk.bot):
        assert desk.owner.api.post(f"agents/{bot.agent.uid}/keys").status_code == 201
    assert [alert.agent for alert in Alert.objects.filter(kind="key")] == [desk.bot.agent]


class TestAThiefWithAPassword:
    def loosens(self, officer):
        before = team_policy().bankroll_usd
        self.answer = officer.send("/t/acme/risk/limits/live/", bankroll_usd=before + 1)
        return team_policy().bankroll_usd > before

    @pytest.mark.parametrize("by", ["an officer", "the operator"])
    def test_gains_nothing_by_adding_a_factor_until_someone_vouches(self, desk, by):
        colleague = Officer(desk.tenant, "risk_officer")
        colleague.enrol()
        desk.clock.shift(TWO_DAYS)
        desk.owner.enrol()
        page = f"/t/acme/team/members/{desk.owner.member.pk}/vouch/"
        assert Alert.objects.filter(title=f"{desk.owner.email}'s second factor was added").exists()
        assert desk.owner.browser.post(page).status_code == 403
        assert desk.officer.browser.post(page).url == SET_UP
        assert not self.loosens(desk.owner)
        assert f"predmarket person vouch {desk.owner.email}" in unescape(self.answer.text)
        if by == "an officer":
            assert page in colleague.browser.get("/t/acme/team/").text
            colleague.confirm()
            colleague.browser.post(page)
        else:
            person_command.run(Namespace(action="vouch", email=desk.owner.email))
        assert self.loosens(desk.owner)

    def test_or_by_inviting_someone_who_has_one(self, desk, other_tenant):
        accomplice = Officer(other_tenant, "owner")
        accomplice.enrol()
        desk.clock.shift(TWO_DAYS)
        add_member(desk.tenant, accomplice.user, "owner", actor=COMMAND_LINE)
        accomplice.confirm()
        assert not self.loosens(accomplice)

    def test_cannot_remove_one_or_read_its_recovery_codes(self, desk):
        thief = Client()
        thief.post("/accounts/login/", {"login": desk.owner.email, "password": PASSWORD})
        desk.owner.enrol()
        thief.post("/accounts/reauthenticate/", {"password": PASSWORD})
        for path in ("totp/deactivate/", "recovery-codes/", "recovery-codes/download/", "recovery-codes/generate/"):
            assert thief.get(f"/accounts/2fa/{path}").url.startswith("/accounts/2fa/reauthenticate/")
        thief.post("/accounts/2fa/totp/deactivate/")
        assert Authenticator.objects.count() == 2

    @pytest.mark.parametrize(("added_late", "counts"), [(False, True), (True, False)])
    def test_replacing_a_factor_keeps_its_standing(self, desk, added_late, counts):
        desk.clock.shift(TWO_DAYS if added_late else 0)
        desk.owner.enrol()
        desk.clock.shift(TWO_DAYS)
        desk.owner.confirm()
        desk.owner.browser.post("/accounts/2fa/totp/deactivate/")
        desk.clock.shift(60)
        desk.owner.enrol()
        assert self.loosens(desk.owner) == counts


class TestAToken:
    @pytest.mark.parametrize(
        "limits", [{"bankroll_usd": 1001}, {"daily_loss_usd": None}, {"bankroll_usd": 1, "daily_loss_usd": 1001}]
    )
    def test_tightens_live_limits_and_loosens_none(self, desk, limits):
        assert desk.owner.api.patch("limits", {"mode": "live", "limits": limits}).status_code == 403
        assert team_policy().bankroll_usd == 1000
        assert desk.owner.api.patch("limits", {"mode": "live", "limits": {"bankroll_usd": 9}}).status_code == 200

    @pytest.mark.parametrize(("mode", "status"), [("live", 403), (None, 403), ("paper", 200)])
    def test_lifts_only_a_halt_of_paper(self, owner, mode, status):
        halt = owner.api.post("halts", {"mode": mode}).json()
        assert owner.api.post(f"halts/{halt['halt_id']}/lift").status_code == status


def test_changes_of_password_and_factor_are_on_each_teams_trail(
    clock, tenant, other_tenant, client, config, mailoutbox, monkeypatch, django_capture_on_commit_callbacks
):
    owner, new = Officer(tenant, "owner"), dict.fromkeys(("password1", "password2"), "another long phrase")
    add_member(other_tenant, owner.user, "viewer", actor=COMMAND_LINE)
    owner.enrol()
    with django_capture_on_commit_callbacks(execute=True):
        owner.browser.post("/accounts/2fa/recovery-codes/generate/")
    owner.browser.post("/accounts/2fa/totp/deactivate/")
    owner.enrol()
    person_command.run(Namespace(action="remove-second-factor", email=owner.email))
    owner.browser.post("/accounts/password/change/", {"oldpassword": PASSWORD} | new)
    client.post("/accounts/password/reset/", {"email": owner.email})
    client.post(client.get(link_in(mailoutbox[-1].body)).url, new)
    monkeypatch.setattr("getpass.getpass", lambda **_: "a third long phrase")
    call_command("changepassword", owner.email)
    for team in (tenant, other_tenant):
        entries = AuditEntry._base_manager.filter(tenant=team, subject=owner.email).order_by("seq")
        assert [(row.action.removeprefix("member."), row.actor_kind, row.data) for row in entries[1:]] == [
            ("second_factor_added", "person", {}),
            ("recovery_codes_replaced", "person", {}),
            ("second_factor_removed", "person", {}),
            ("second_factor_added", "person", {}),
            ("second_factor_removed", "operator", {}),
            ("password_changed", "person", {"reset": False}),
            ("password_changed", "person", {"reset": True}),
            ("password_changed", "operator", {"reset": True}),
        ]


@pytest.mark.parametrize("risk", ["grant.approved", "order."])
def test_an_approval_page_says_beforehand_that_a_factor_is_needed(desk, risk):
    url, _ = RISKS[risk](desk)
    assert SET_UP in desk.owner.browser.get(url).text
    desk.owner.enrol()
    assert SET_UP not in desk.owner.browser.get(url).text
