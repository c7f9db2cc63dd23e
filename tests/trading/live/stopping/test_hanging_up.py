"""A monitor with a short timeout hangs up before it has the answer. Its halt or cancel must stand all the same."""

import asyncio
import threading
from contextlib import ExitStack

import httpx
import pytest

from mcp_gateway.calls import thread_pools
from mcp_gateway.calls.thread_pools import ThreadPool
from predmarket.asgi import create_app
from predmarket.http_protocol import TimedProtocol
from tests.helpers import Person
from tests.mcp_gateway.test_wait import Line
from tests.system.deployment import eventually
from tests.trading.live.stopping.test_kill_switch import rest, working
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


@pytest.mark.parametrize("transport", ["rest", "mcp", "older mcp"])
def test_a_cancel_that_waits_for_a_thread_goes_out_although_its_sender_has_gone(fund, live, transport, monkeypatch):
    bot, pool, gone = rest(fund), ThreadPool("cancel", 2), threading.Event()
    monkeypatch.setattr(thread_pools, "CANCELS", pool)
    lost = TimedProtocol.connection_lost
    monkeypatch.setattr(TimedProtocol, "connection_lost", lambda *given: (lost(*given), gone.set()))
    # Both of its threads are taken until the sender has gone.
    release = threading.Event()
    for _ in range(2):
        pool._pool.submit(release.wait, 30)
    with ExitStack() as stack:
        Line(live, transport, stack, tool="cancel_order").open(bot, all=True)
        eventually(lambda: pool._in_flight.total())
    assert gone.wait(30)
    httpx.get(f"{live}/health", verify=False)
    release.set()
    eventually(lambda: not working(fund) and not pool._in_flight.total(), seconds=30)
