import pytest

from accounts.actors import COMMAND_LINE
from tests.receiver import Receiver
from trading.webhooks import due, managing, sending
from trading.webhooks.models import Webhook
from trading.webhooks.queueing import queue_activity


@pytest.fixture
def receiver(config, monkeypatch):
    config.webhook_allowed_networks = "127.0.0.1"
    monkeypatch.setattr(sending, "SECONDS_BETWEEN_SLACK_MESSAGES", 0)
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def add(tenant, receiver):
    return lambda url=receiver.url, **options: managing.create(tenant, url, actor=COMMAND_LINE, **options)


def deliver():
    """What the worker does for the tenant in scope, but on this thread."""
    for webhook in Webhook.objects.filter(pk__in=due.with_work()):
        queue_activity(webhook)
        sending.send_due(webhook.pk)
