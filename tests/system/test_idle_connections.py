"""Servers often close a connection after five idle seconds. A request that meets that has an unknown outcome."""

import time
from types import SimpleNamespace

import pytest
from httpcore._sync import http11

from billing.x402 import facilitator
from markets.venues.transport import signed


@pytest.mark.parametrize("make_client", [signed._client, facilitator._http], ids=["orders", "payments"])
@pytest.mark.parametrize(("idle_seconds", "reused"), [(0, True), (4.5, False)])
def test_money_is_not_sent_down_a_connection_about_to_close(venues, monkeypatch, make_client, idle_seconds, reused):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(http11, "time", clock)
    with make_client.__wrapped__() as client:
        now = time.monotonic()
        first = client.get(venues.sandbox.url).extensions["network_stream"]
        now += idle_seconds
        assert (client.get(venues.sandbox.url).extensions["network_stream"] is first) == reused
