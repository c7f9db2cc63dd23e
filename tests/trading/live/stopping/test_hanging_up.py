"""A monitor with a short timeout hangs up before it has the answer. Its halt must stand all the same."""

import asyncio

import pytest

from predmarket.asgi import create_app
from tests.helpers import Person
from trading.models import Halt


@pytest.mark.django_db(transaction=True)
def test_a_halt_is_made_although_its_sender_has_gone(tenant):
    headers = [(b"host", b"127.0.0.1"), (b"authorization", f"Bearer {Person(tenant, 'owner').secret}".encode())]
    request = {"type": "http", "method": "POST", "path": "/api/v1/halts", "query_string": b"", "headers": headers}
    messages, answered = iter([{"type": "http.request", "body": b""}, {"type": "http.disconnect"}]), []

    async def receive():
        return next(messages)

    async def send(message):
        answered.append(message)

    asyncio.run(create_app()(request, receive, send))
    assert (Halt.objects.filter(lifted_at=None).count(), answered) == (1, [])
