import html
import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.actors import COMMAND_LINE
from accounts.alerts import raise_alert
from accounts.models import AuditEntry
from mcp_gateway.models import RememberedRequest
from tests.helpers import Person, pick
from tests.trading.webhooks import conftest
from trading.webhooks import managing
from trading.webhooks.models import Delivery, Webhook

PAGE = "/t/acme/settings/webhooks/"
SLACK = "https://hooks.slack.com/services/T0000/B0000/abcdefghijklmnopqrstuvwx"
receiver = conftest.receiver


@pytest.fixture
def deliver(inside):
    def deliver():
        with inside():
            conftest.deliver()

    return deliver


def test_an_owner_runs_one_over_rest(owner, tenant, inside, receiver, deliver):
    api, asked = owner.api, {"url": receiver.url, "types": ["Alert", "fill", "alert"]}
    made, again = (api.post("webhooks", asked, Idempotency_Key="k").json() for _ in range(2))
    assert (again, made["types"]) == (made | {"secret": None}, ["fill", "alert"])
    path = f"webhooks/{made['webhook_id']}"

    test = api.post(f"{path}/test").json()
    receiver.answers = [404]
    deliver()
    assert receiver.received[0].verified(made["secret"]) == test["payload"]
    logged = api.get(f"{path}/deliveries/{test['delivery_id']}").json()
    assert (logged["state"], pick(logged["attempts"][0], "status", "error")) == ("failed", (404, "It answered 404."))
    assert api.post(f"{path}/redeliver").json() == {"queued": 0}
    assert api.post(f"{path}/deliveries/{test['delivery_id']}/redeliver").json() == {"queued": 1}

    assert api.patch(path, {"paused": True, "name": "Ops"}).json()["status"] == "paused"
    raise_alert(tenant, "kind", "Meanwhile", "")
    deliver()
    assert (len(receiver.received), api.post(f"{path}/test").json()["error"]) == (1, "webhook_paused")
    secret = api.post(f"{path}/rotate-secret", Idempotency_Key="r").json()["secret"]
    api.patch(path, {"paused": False, "url": f"{receiver.url}2"})
    deliver()
    assert [(each.path[-1], each.verified(secret)["type"]) for each in receiver.received[1:]] == [
        ("2", "test"),
        ("2", "alert"),
    ]
    log = api.get(f"{path}/deliveries?state=delivered")
    assert [row["payload"] for row in log.json()["results"]] == [each.json for each in receiver.received[:0:-1]]

    shown = log.text + api.get("webhooks").text + api.delete(path).text + api.get("audit").text
    with inside():
        shown += str(list(RememberedRequest.objects.values()))
        entries = AuditEntry.objects.filter(subject=made["webhook_id"], actor=owner.email).order_by("seq")
        actions = " ".join(entry.action.removeprefix("webhook.") for entry in entries)
        assert not Delivery.objects.exists()
    assert actions == "created tested redelivered changed secret_rotated changed removed"
    assert not any(part in shown for part in ("s3cr3t", "whsec_"))
    assert api.get(path).status_code == 404


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"url": "https://10.0.0.1/"}, "url"),
        ({"url": 5}, "url"),
        ({"url": SLACK}, "url"),
        ({"types": []}, "types"),
        ({"types": ["fills"]}, "types[0]"),
        ({"types": "fill"}, "types"),
        ({"name": SLACK}, "name"),
        ({"name": "x" * 101}, "name"),
        ({"format": "xml"}, "format"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(owner, receiver, change, field):
    path = f"webhooks/{owner.api.post('webhooks', {'url': receiver.url}).json()['webhook_id']}"
    before, good = owner.api.get("webhooks").json(), {"url": receiver.url, "name": "New"}
    for response in (owner.api.post("webhooks", good | change), owner.api.patch(path, good | change)):
        assert (response.status_code, response.json()["field"], SLACK in response.text) == (400, field, False)
    assert owner.api.get("webhooks").json() == before


def test_a_team_has_only_so_many(owner, receiver):
    statuses = [owner.api.post("webhooks", {"url": receiver.url}).status_code for _ in range(11)]
    assert statuses == [201] * 10 + [422]


def test_an_owner_runs_one_in_the_dashboard(owner, tenant, inside, receiver, deliver):
    browser, form = owner.browser, {"url": receiver.url, "format": "standard", "types": ["alert"], "name": "<Ops>"}
    refused = browser.post(f"{PAGE}new/", form | {"url": SLACK}).text
    assert ("format is slack" in refused, SLACK in refused) == (True, False)
    secret = html.unescape(re.search("whsec_[^<]+", browser.post(f"{PAGE}new/", form).text)[0])
    with inside():
        page = f"{PAGE}{Webhook.objects.get().uid}/"

    browser.post(f"{page}test/"), raise_alert(tenant, "kind", "<b>Bold</b>", "")
    receiver.answers = [200, 500]
    deliver()
    assert [each.verified(secret)["type"] for each in receiver.received] == ["test", "alert"]
    log = browser.get(page).text
    assert all(text in log for text in ("Failing", "It answered 500.", "&lt;b&gt;Bold", "Retry "))
    delivery = re.search(r'href="([^"]+/deliveries/\w+/)"', log)[1]
    browser.post(f"{delivery}redeliver/"), deliver()
    assert "It answered 200." in browser.get(delivery).text

    browser.post(f"{page}change/", {"name": "<Ops>", "types": ["halt"]}), browser.post(f"{page}pause/")
    viewer = Person(tenant, "viewer").browser
    shown = "".join(viewer.get(url).text for url in (PAGE, page, delivery, "/t/acme/audit/"))
    assert all(text in shown for text in ("&lt;Ops&gt;", "Paused", "Halt"))
    assert not any(text in shown for text in ("s3cr3t", "whsec_", "<Ops>", "<b>Bold", "Resume"))
    assert "whsec_" in browser.post(f"{page}rotate/").text
    assert "No webhooks yet" in browser.post(f"{page}remove/", follow=True).text


def test_a_url_is_not_kept_in_the_session_while_its_owner_confirms_who_they_are(owner, inside, clock):
    clock.shift(timedelta(days=2))
    response = owner.browser.post(f"{PAGE}new/", {"url": SLACK, "format": "slack", "types": ["halt"]}, follow=True)
    assert "reauthenticate" in response.redirect_chain[-1][0]
    assert SLACK[-24:] not in str([row.get_decoded() for row in Session.objects.all()])
    with inside():
        assert not Webhook.objects.exists()


def test_removing_a_member_pauses_those_whose_urls_they_entered(owner, tenant, inside, receiver):
    leaver = Person(tenant, "owner")
    for name, adder, changer in (("A", leaver, None), ("B", owner, None), ("C", leaver, owner), ("D", owner, leaver)):
        made = adder.api.post("webhooks", {"url": receiver.url, "name": name}).json()
        if changer:
            changer.api.patch(f"webhooks/{made['webhook_id']}", {"url": receiver.url})
    page = f"/t/acme/team/members/{leaver.member.pk}/"
    assert "will be paused: A; D." in owner.browser.get(page).text
    owner.browser.post(page, {"remove": "yes"})
    with inside():
        assert sorted(row.name for row in Webhook.objects.filter(paused=True)) == ["A", "D"]
    assert "The webhook A was paused" in owner.api.get("alerts").text


def test_the_log_costs_the_same_for_3_rows_and_60(owner, tenant, receiver, deliver):
    webhook, _ = managing.create(tenant, receiver.url, actor=COMMAND_LINE)

    def count(more):
        for _ in range(more):
            raise_alert(tenant, "kind", "Title", "")
        deliver()
        with CaptureQueriesContext(connection) as queries:
            assert owner.browser.get(f"{PAGE}{webhook.uid}/").status_code == 200
            assert owner.api.get(f"webhooks/{webhook.uid}/deliveries").status_code == 200
        return sum("ratelimit" not in query["sql"] for query in queries)

    count(0)
    assert count(3) == count(57)
