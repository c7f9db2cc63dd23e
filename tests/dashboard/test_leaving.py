"""What ends with a membership, and that an OAuth connection ends at once and for good."""

import re

import pytest
from oauth2_provider.models import AccessToken, Grant, RefreshToken

from accounts.actors import COMMAND_LINE, Actor
from accounts.auth.callers import authenticate
from accounts.auth.keys import revoke_key
from accounts.models import ApiKey, User
from accounts.teams.people import record_for_person
from accounts.teams.team import add_member, change_role, remove_member
from tests.billing.test_oauth import ENDPOINT, App, acts_as
from tests.helpers import Api, Bot, Person


@pytest.fixture
def developer(tenant):
    return Person(tenant, "developer")


def works(key):
    return Api(key).get("orders").status_code == 200


def page_of(person):
    return f"/t/acme/team/members/{person.member.pk}/"


def test_removing_a_member_revokes_the_keys_they_were_shown_but_those_kept(tenant, owner, developer, inside):
    by_command = Bot(tenant)
    by_rest, kept, owners = (
        person.api.post("agents", {"name": name}).json()
        for person, name in ((developer, "Rest"), (developer, "Kept"), (owner, "Owners"))
    )
    issued = developer.browser.post(f"/t/acme/agents/{by_command.agent.uid}/keys/new/").text
    by_page, tokens = re.search(r"pm_agent_\w{40}", issued)[0], App().connect(developer, by_command)

    page = owner.browser.get(page_of(developer))
    listed = {key.agent.name: key.uid for key in page.context["keys"]}
    assert (set(listed), "Desk app" in page.text) == ({"Rest", "Kept", by_command.agent.name}, True)
    assert "checked" not in page.text
    owner.browser.post(page_of(developer), {"remove": "yes", "keep": listed["Kept"]})
    assert not any([works(by_rest["key"]), works(by_page), acts_as(tokens)])
    assert all(map(works, [kept["key"], owners["key"], by_command.secret]))
    assert owner.api.get("audit?action=member.removed").json()["results"][0]["data"]["kept_keys"] == [listed["Kept"]]


def test_a_new_address_hides_no_key_and_claims_none(tenant, owner, developer):
    def move(person, address):
        before, person.user.email = person.user.email, address
        person.user.save()
        record_for_person(person.user, Actor.of(person.user), "member.email_changed", {"from": before, "to": address})

    theirs = developer.api.post("agents", {"name": "Theirs"}).json()["key"]
    move(developer, "moved@example.com")
    move(owner, developer.email)
    owners = owner.api.post("agents", {"name": "Owners"}).json()["key"]
    owner.browser.post(page_of(developer), {"remove": "yes"})
    assert (works(theirs), works(owners)) == (False, True)


def test_the_operator_was_shown_the_keys_that_commands_printed(tenant, owner):
    operator, bot = Person(tenant, "owner", operator=True), Bot(tenant)
    owner.browser.post(page_of(operator), {"remove": "yes"})
    assert not works(bot.secret)


def save(person, **changes):
    user = User.objects.get(pk=person.user.pk)
    vars(user).update(changes)
    user.save()


def new_password(person):
    user = User.objects.get(pk=person.user.pk)
    user.set_password("another")
    user.save()


# Each ends a connection, and then undoes what it can.
ENDINGS = {
    "demoted": lambda person, *_: [
        change_role(person.member, role, actor=COMMAND_LINE) for role in ("viewer", "owner")
    ],
    "deactivated": lambda person, *_: [save(person, is_active=active) for active in (False, True)],
    "password": lambda person, *_: (new_password(person), save(person, password=person.user.password)),
    "removed": lambda person, *_: (
        remove_member(person.member, actor=COMMAND_LINE),
        add_member(person.member.tenant, person.user, "owner", actor=COMMAND_LINE),
    ),
    "access token revoked": lambda _, app, tokens: app.post("revoke", token=tokens["access_token"]),
    "refresh token revoked": lambda _, app, tokens: app.post("revoke", token=tokens["refresh_token"]),
    "refresh token reused": lambda _, app, tokens: (app.refresh(tokens), app.refresh(tokens)),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_connection_ends_at_once_and_for_good(tenant, developer, ending):
    app, bot = App(), Bot(tenant)
    tokens = app.connect(developer, bot)
    key = authenticate(tokens["access_token"], ENDPOINT).key
    ENDINGS[ending](developer, app, tokens)
    assert ApiKey._base_manager.get(pk=key.pk).status == "revoked"
    assert not any(rows.exists() for rows in (AccessToken.objects, RefreshToken.objects.filter(revoked=None)))
    later = app.connect(developer, bot)
    assert (acts_as(tokens), app.refresh(tokens)["error"]) == (None, "invalid_grant")
    app.post("revoke", token=tokens["refresh_token"])
    assert acts_as(later) == bot.agent


@pytest.mark.parametrize("ending", ["demoted", "removed", "password", "key revoked"])
def test_so_does_a_code_that_was_not_redeemed(tenant, developer, ending):
    app = App()
    code = app.code(developer, Bot(tenant))
    if ending == "key revoked":
        revoke_key(ApiKey._base_manager.get(connection__isnull=False), actor=COMMAND_LINE)
    else:
        ENDINGS[ending](developer)
        assert not Grant.objects.exists()
    assert app.swap(code)["error"] == "invalid_grant"


def test_another_process_does_not_remember_a_token(transactional_db, tenant, developer):
    tokens = App().connect(developer, Bot(tenant))
    assert acts_as(tokens)
    # As another process would, without telling this one's cache.
    AccessToken.objects.all().delete()
    assert acts_as(tokens) is None


def test_another_client_cannot_end_it(tenant, developer):
    tokens = App().connect(developer, Bot(tenant))
    App().post("revoke", token="pm_oauth_unknown")
    App().refresh(tokens)
    assert acts_as(tokens)
