import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from django_scopes import scope
from standardwebhooks import WebhookVerificationError

from accounts.actors import COMMAND_LINE
from accounts.alerts import raise_alert
from accounts.models import Alert, AuditEntry, Lease, Tenant
from core import clock as time
from core.errors import Refusal
from markets.access import view_for
from tests.helpers import Bot, sync
from tests.receiver import Receiver
from tests.system.deployment import eventually
from tests.trading.webhooks.conftest import deliver
from trading.activity import stream
from trading.activity.audience import Audience
from trading.rekeying import reencrypt, unreadable_count
from trading.risk import halts
from trading.settlement.payouts import settle_positions
from trading.webhooks import due, managing, queueing, sending, tasks
from trading.webhooks.models import Delivery, Webhook

AS = {"actor": COMMAND_LINE}


@pytest.fixture
def happen(tenant):
    def happen(count=1, reason="Why not"):
        for _ in range(count):
            halts.halt(tenant, "reduce_only", agent=Bot(tenant).agent, reason=reason, **AS)

    return happen


@pytest.fixture
def webhook(add):
    return add(types=["halt"])[0]


def states():
    return list(Delivery.objects.order_by("pk").values_list("state", flat=True))


def test_the_chosen_activity_arrives_signed_in_order_from_when_it_was_added(tenant, venues, add, receiver):
    bot, market = Bot(tenant), venues.market(asks=[("0.40", 5), ("0.41", 100)])
    sync()
    bot.buy(venues.market(), size=5)
    audience = Audience(tenant, view_for(tenant))
    cursor, (_, secret) = stream.read(audience, stream.NOW).cursor, add(types=["fill", "settlement"])
    bot.buy(market, size=10, price="0.41")
    market.result = Decimal(1)
    sync(), settle_positions(), deliver()

    rows = stream.read(audience, cursor, types=["fill", "settlement"]).rows
    assert [row.type for row in rows] == ["fill", "fill", "settlement"]
    assert [each.verified(secret) for each in receiver.received] == [
        {"type": data["type"], "timestamp": data["at"], "team": "acme", "data": data}
        for data in (row.model_dump(mode="json") for row in rows)
    ]
    assert receiver.ids == [row.id for row in rows]
    assert len({each.port for each in receiver.received}) == 1
    assert (states(), due.with_work()) == (["delivered"] * 3, [])


def test_another_teams_activity_is_never_sent(webhook, other_tenant, receiver):
    for _ in range(5):
        halts.lift(halts.halt(other_tenant, "full", **AS).halt, **AS)
    assert due.with_work() == []


def test_each_attempt_shows_what_the_team_may_see_by_then(tenant, venues, add, receiver, clock):
    bot, market = Bot(tenant), venues.market("kalshi", "A secret title")
    sync()
    add(types=["fill"]), add(types=["fill"], format="slack")
    bot.buy(market, size=10)
    receiver.answers = [500, 500]
    deliver()
    Tenant.objects.update(in_house=False)
    clock.shift(6), deliver()
    assert [b"A secret title" in each.body for each in receiver.received] == [True, True, False, False]
    row = next(each.json["data"] for each in receiver.received[2:] if "data" in each.json)
    assert (row["price"], "price" in row["withheld"]) == (None, True)


def test_the_delayed_view_withholds_a_current_loss(tenant, venues, add, receiver, config, clock):
    bot, market = Bot(tenant, daily_loss_usd=5), venues.market()
    sync()
    webhook, _ = add(types=["breach"])
    bot.buy(market, size=100)
    market.set_book([("0.10", 1000)], [("0.12", 1000)])
    bot.sell(market, size=100)
    config.paid_enabled = True
    Tenant.objects.update(in_house=False)
    deliver()
    clock.shift(config.free_tier_delay_seconds + 1)
    managing.redeliver(webhook, Delivery.objects.get(), **AS), deliver()
    assert [each.json["data"]["loss_usd"] for each in receiver.received] == [None, "30"]


def test_slack_gets_plain_text_that_mentions_and_links_nothing(add, receiver, happen):
    add(types=["halt"], format="slack")
    happen(reason="<!channel> & <https://evil.example|click> @everyone")
    deliver()
    happen(reason="&" * 900)
    deliver()
    first, long = (each.json for each in receiver.received)
    assert first["text"].startswith("Acme: Reduce-only halt")
    assert first["text"].endswith("&lt;!channel&gt; &amp; &lt;https://evil.example|click&gt; @\u200beveryone")
    assert first["blocks"][0]["text"] == {"type": "plain_text", "text": first["text"], "emoji": False}
    assert (first["mrkdwn"], first["unfurl_links"], len(long["text"]) <= 3000) == (False, False, True)


def test_rows_that_wait_for_slack_share_a_message_and_are_retried_together(add, receiver, happen, clock, monkeypatch):
    monkeypatch.setattr(sending, "ROWS_PER_SLACK_MESSAGE", 3)
    webhook, _ = add(types=["halt"], format="slack")
    for reason in "abcde":
        happen(reason=reason)
    managing.send_test(webhook, **AS)
    receiver.answers = [200, 500]
    deliver()
    assert states() == ["delivered", *["pending"] * 3, *["delivered"] * 2]
    clock.shift(sending.RETRY_AFTER[0] * 2), deliver()
    endings = ["".join(block["text"]["text"][-1] for block in each.json["blocks"]) for each in receiver.received]
    assert (endings, states()) == ([".", "abc", "de", "abc"], ["delivered"] * 6)


def test_a_refused_message_backs_off_under_one_id_and_holds_up_no_other(webhook, receiver, happen, clock):
    happen(2)
    receiver.answers = [500]
    deliver()
    assert states() == ["pending", "delivered"]
    for wait in sending.RETRY_AFTER:
        receiver.answers, sent = [500], len(receiver.received)
        clock.move_to(Delivery.objects.earliest("pk").due_at - wait * 0.95)
        assert due.with_work() == []
        clock.shift(wait * 0.96), deliver()
        assert len(receiver.received) == sent + 1
        managing.send_test(webhook, **AS), deliver()
    failed = Delivery.objects.get(state="failed")
    assert (receiver.ids.count(failed.message_id), [each["status"] for each in failed.attempts]) == (11, [500] * 11)

    assert managing.redeliver(webhook, **AS) == 1
    deliver()
    assert (receiver.ids[-1], set(states())) == (failed.message_id, {"delivered"})


def test_an_endpoint_that_asks_for_a_rest_gets_it_and_the_order_is_kept(webhook, receiver, happen, clock):
    happen(3)
    receiver.answers = [200, (429, {"Retry-After": "120"})]
    deliver(), clock.shift(100), deliver()
    assert len(receiver.ids) == 2
    clock.shift(21), deliver()
    first, second, third = Delivery.objects.order_by("pk").values_list("message_id", flat=True)
    assert (receiver.ids, Webhook.objects.get().status) == ([first, second, second, third], "active")


def test_a_dead_endpoint_is_spared_reported_and_paused_and_loses_nothing(webhook, receiver, happen, clock):
    def alerts():
        return [row.title.rpartition(" ")[2] for row in Alert.objects.filter(kind="webhook").order_by("pk")]

    happen(3)
    receiver.usual = 503
    for hours, told in ((0, []), (0.5, []), (0.6, ["failing"]), (24, ["failing"]), (48, ["failing", "paused"])):
        clock.shift(timedelta(hours=hours))
        sent = len(receiver.received)
        deliver()
        assert (len(receiver.received), alerts()) == (sent + 1, told)
    happen()
    assert due.with_work() == []
    with pytest.raises(Refusal, match="Resume it first"):
        managing.send_test(webhook, **AS)

    receiver.usual = 200
    managing.change(webhook, paused=False, **AS), deliver()
    assert (states(), Webhook.objects.get().status) == (["delivered"] * 4, "active")


def test_gone_pauses_it_but_not_in_answer_to_a_test(webhook, receiver, happen):
    receiver.usual = 410
    managing.send_test(webhook, **AS), deliver()
    assert (states(), Webhook.objects.get().status) == (["failed"], "active")
    happen(2), deliver()
    assert (len(receiver.received), Webhook.objects.get().status) == (2, "paused")


def test_a_backlog_waits_in_the_audit_trail_and_a_test_goes_ahead_of_it(webhook, receiver, happen, monkeypatch):
    monkeypatch.setattr(queueing, "BACKLOG", 2)
    happen(5)
    for _ in range(3):
        queueing.queue_activity(Webhook.objects.get())
    assert Delivery.objects.count() == 2
    test = managing.send_test(webhook, **AS)
    while due.with_work():
        deliver()
    assert (receiver.ids[0], len(set(receiver.ids)), len(receiver.ids)) == (test.message_id, 6, 6)


def test_activity_is_queued_once_by_two_who_read_the_same_place(webhook, happen):
    happen()
    queueing.queue_activity(webhook), queueing.queue_activity(webhook)
    assert Delivery.objects.count() == 1


def test_a_crash_after_sending_repeats_the_message(webhook, receiver, happen, monkeypatch):
    happen()
    with monkeypatch.context() as patch:
        patch.setattr(sending, "_record", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            deliver()
    deliver()
    assert receiver.ids == [Delivery.objects.get(state="delivered").message_id] * 2


def test_a_rest_from_before_the_clock_was_set_back_is_over(webhook, happen):
    happen()
    Webhook.objects.update(rests_until=time.now() + timedelta(days=1))
    assert due.with_work() == [webhook.pk]


def test_the_old_secret_signs_for_a_day_after_a_rotation(add, receiver, clock):
    webhook, old = add()
    new = managing.rotate_secret(webhook, **AS)
    managing.send_test(webhook, **AS), deliver()
    assert receiver.received[0].verified(old) == receiver.received[0].verified(new)
    clock.shift(timedelta(days=1, seconds=1))
    managing.send_test(webhook, **AS), deliver()
    assert receiver.received[1].verified(new)["type"] == "test"
    with pytest.raises(WebhookVerificationError):
        receiver.received[1].verified(old)


def test_its_secrets_are_encrypted_for_it_alone_and_follow_a_new_key(tenant, add, receiver, config):
    (webhook, secret), slack = add(), "https://hooks.slack.com/services/T0000/B0000/abcdefghijklmnopqrstuvwx"
    raise_alert(tenant, "pasted", secret, slack)
    stored = str([list(model.objects.values()) for model in (Webhook, AuditEntry)])
    assert not any(part in stored for part in (secret[6:], "s3cr3t", slack[-24:]))

    old, config.credentials_key = config.credentials_key, "a new key"
    assert (unreadable_count(), reencrypt(**AS).unreadable) == (1, [f"acme's webhook {webhook}"])
    deliver()
    assert "cannot be decrypted" in Delivery.objects.get().attempts[0]["error"]
    assert reencrypt(old, **AS).unreadable == []
    managing.redeliver(webhook, Delivery.objects.get(), **AS), deliver()
    assert receiver.received[0].verified(secret)["type"] == "alert"

    other, _ = add()
    Webhook.objects.filter(pk=other.pk).update(ciphertext=Webhook.objects.get(pk=webhook.pk).ciphertext)
    managing.send_test(other, **AS), deliver()
    assert (len(receiver.received), states()[-1]) == (1, "failed")


def test_the_log_goes_after_30_days_but_not_what_is_pending(webhook, receiver, happen, clock):
    happen(2)
    receiver.answers = [500]
    deliver()
    for days, left in ((29, ["pending", "delivered"]), (2, ["pending"])):
        clock.shift(timedelta(days=days))
        tasks.forget_old_webhook_deliveries()
        assert states() == left


def test_with_nothing_to_do_the_worker_asks_one_question(webhook, django_assert_num_queries):
    with scope(tenant=None), django_assert_num_queries(1):
        assert not type(tasks.deliver_webhooks._get_current_object()).has_work()


@pytest.mark.django_db(transaction=True)
def test_an_endpoint_that_hangs_delays_no_other_and_can_be_removed_meanwhile(
    add, receiver, happen, monkeypatch, caplog
):
    monkeypatch.setattr("trading.webhooks.client.TIMEOUT_SECONDS", 3600)
    with Receiver() as hanging:
        hanging.usual = lambda handler: hanging.closing.wait() and handler.answer(200)
        stuck, _ = add(hanging.url, types=["halt"]), add(types=["halt"])
        for count in (1, 2, 3):
            happen()
            eventually(lambda count=count: tasks.deliver_webhooks.run() or (len(receiver.ids) == count and hanging.ids))
        assert len(hanging.ids) == 1
        managing.remove(stuck[0], **AS)
    for thread in threading.enumerate():
        if thread.name.startswith("webhook:"):
            thread.join()
    assert (states(), len(hanging.ids), Lease.objects.count(), caplog.text) == (["delivered"] * 3, 1, 1, "")
