"""Sending one webhook's deliveries, and deciding after each attempt when to try again."""

import random
import time
from contextlib import closing
from datetime import datetime, timedelta
from http import HTTPStatus
from itertools import takewhile

from accounts.actors import SYSTEM
from accounts.alerts import raise_alert
from accounts.locks import tenant_lock
from core import clock
from core.db.transactions import release_connection, write_transaction
from core.errors import Refusal
from trading.activity.rows import Activity
from trading.webhooks import managing, messages
from trading.webhooks.client import Client, Outcome
from trading.webhooks.due import LONGEST_REST, ready
from trading.webhooks.models import TEST, Delivery, DeliveryState, Webhook, WebhookFormat
from trading.webhooks.secrets import Secrets

RETRY_AFTER = (
    *(timedelta(seconds=seconds) for seconds in (5, 30)),
    *(timedelta(minutes=minutes) for minutes in (5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
JITTER = 0.1
ATTEMPTS_KEPT = 20
SECONDS_BETWEEN_SLACK_MESSAGES = 1
# Rows that wait share a message. At one row a second, a halt would come minutes late behind a busy team's fills.
ROWS_PER_SLACK_MESSAGE = 20
# These, and no answer at all, are about the endpoint and not the message.
OVERLOADED = (None, 429, 502, 503, 504)
SHORTEST_REST, USUAL_REST = timedelta(seconds=1), timedelta(minutes=1)
ALERT_AFTER, PAUSE_AFTER = timedelta(hours=1), timedelta(days=3)


def send_due(pk: int) -> None:
    """Send until the webhook has nothing due or must rest. Each is marked only after it is sent: at least once."""
    with closing(Client()) as client:
        # Read afresh each time, so that a pause, a new URL or a narrower view applies to the very next one.
        while webhook := ready(now := clock.now()).select_related("tenant").filter(pk=pk).first():
            deliveries, rows = _next_message(webhook, now)
            if not deliveries:
                return
            began = time.monotonic()
            outcome = _attempt(client, webhook, deliveries[0], rows)
            _record(webhook, deliveries, outcome, time.monotonic() - began)
            if outcome.error and deliveries[0].type != TEST:
                _escalate(webhook, outcome)
            if webhook.format == WebhookFormat.SLACK:
                release_connection()
                time.sleep(SECONDS_BETWEEN_SLACK_MESSAGES)


def _next_message(webhook: Webhook, now: datetime) -> tuple[list[Delivery], list[Activity]]:
    """The deliveries that go out together, and their rows. One that has no row, such as a test, goes alone."""
    most = ROWS_PER_SLACK_MESSAGE if webhook.format == WebhookFormat.SLACK else 1
    due = list(Delivery.objects.filter(webhook=webhook, due_at__lte=now).order_by("due_at", "pk")[:most])
    found = messages.activity_of(webhook.tenant, due) if due else {}
    together = list(takewhile(lambda delivery: delivery.message_id in found, due))
    return together or due[:1], [found[delivery.message_id] for delivery in together]


def _attempt(client: Client, webhook: Webhook, delivery: Delivery, rows: list[Activity]) -> Outcome:
    try:
        secrets = Secrets.of(webhook)
    except Refusal as refusal:
        return Outcome(error=refusal.reason)
    if not rows and delivery.type != TEST:
        return Outcome(error="Its entry is no longer in the audit trail.")
    content = messages.payload(webhook, delivery, rows[0] if rows else None, rows[1:])
    release_connection()
    return client.post(secrets.url, *messages.signed(delivery.message_id, content, secrets.signing(clock.now())))


def _record(sent_to: Webhook, sent: list[Delivery], outcome: Outcome, seconds: float) -> None:
    with write_transaction():
        if not (webhook := sent_to.locked()):
            return
        now = clock.now()
        attempt = {"at": now.isoformat(), "status": outcome.status, "error": outcome.error or None}
        # One jitter for all, so that they are tried again together and in order.
        jitter = random.uniform(1, 1 + JITTER)
        for delivery in Delivery.objects.filter(pk__in=[each.pk for each in sent]):
            delivery.attempts = [*delivery.attempts, attempt | {"duration_ms": round(seconds * 1000)}][-ATTEMPTS_KEPT:]
            _reschedule(delivery, outcome, now, jitter)
            delivery.save(update_fields=["attempts", "state", "failures", "due_at", "ended_at"])
        # A failed test, or the failure of a URL that has since been replaced, counts for nothing.
        if not outcome.error or (sent[0].type != TEST and webhook.ciphertext == sent_to.ciphertext):
            webhook.failing_since = (webhook.failing_since or now) if outcome.error else None
            webhook.alerted &= bool(outcome.error)
            webhook.rests_until = now + rest if (rest := _rest(webhook, outcome, now)) else None
            webhook.save(update_fields=["failing_since", "alerted", "rests_until"])


def _reschedule(delivery: Delivery, outcome: Outcome, now: datetime, jitter: float) -> None:
    if outcome.error and delivery.type != TEST:
        # Asked to slow down: the whole webhook rests, and this keeps its place.
        if outcome.status == HTTPStatus.TOO_MANY_REQUESTS:
            return
        if delivery.failures < len(RETRY_AFTER):
            delivery.due_at = now + RETRY_AFTER[delivery.failures] * jitter
            delivery.failures += 1
            return
    delivery.state = DeliveryState.FAILED if outcome.error else DeliveryState.DELIVERED
    delivery.due_at, delivery.ended_at = None, now


def _rest(webhook: Webhook, outcome: Outcome, now: datetime) -> timedelta:
    """How long to send it nothing. An endpoint that is down rests for as long as it has been, up to a minute."""
    rest = timedelta()
    if webhook.failing_since and outcome.status in OVERLOADED:
        rest = min(max(now - webhook.failing_since, SHORTEST_REST), USUAL_REST)
    return min(max(rest, timedelta(seconds=outcome.retry_after_seconds)), LONGEST_REST)


def _escalate(sent_to: Webhook, outcome: Outcome) -> None:
    """Tell people of a webhook that keeps failing, and in the end pause it."""
    failing_for = clock.now() - (sent_to.failing_since or clock.now())
    give_up = outcome.status == HTTPStatus.GONE or failing_for >= PAUSE_AFTER
    if not give_up and (sent_to.alerted or failing_for < ALERT_AFTER):
        return
    with tenant_lock(tenant := sent_to.tenant):
        if not (webhook := sent_to.locked()) or not webhook.failing_since:
            return
        if give_up:
            managing.pause_with_alert(webhook, outcome.error, actor=SYSTEM)
        else:
            Webhook.objects.filter(pk=webhook.pk).update(alerted=True)
            detail = f"{outcome.error} Nothing has reached it for an hour. After three days it will be paused."
            raise_alert(tenant, "webhook", f"The webhook {webhook} is failing", detail)
