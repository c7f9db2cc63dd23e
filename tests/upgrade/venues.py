"""The venues as they stood when the release was stopped. The release and today's code both run this."""

from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal

import httpx
import time_machine

from predmarket.sandbox import Sandbox
from tests.upgrade.world import build, move_prices, resolve

DOWNTIME = timedelta(minutes=10)


@contextmanager
def venues_after_downtime(cast):
    """Yields the sandbox and its accounts, with the clock set to when the upgraded server starts."""
    with time_machine.travel(cast["requests"][0]["at"]) as clock:
        world, accounts = build()
        move_prices(world)
        resolve(world)
        for venue, account in accounts.items():
            account.add_cash(Decimal(cast["at_venues"][venue]["cash"]) - account.cash)
            for market, outcome, shares in cast["at_venues"][venue]["shares"]:
                account.add_shares(world.markets[market], outcome, shares)
        with Sandbox(world) as sandbox, httpx.Client(base_url=sandbox.url, trust_env=False) as http:
            # The release's own signed requests make its API key and its resting orders again.
            for request in cast["requests"]:
                clock.move_to(request["at"])
                http.post(request["path"], headers=request["headers"], content=request["body"]).raise_for_status()
            for venue, account in accounts.items():
                (order,) = account.orders
                order.id = cast["at_venues"][venue]["resting_id"]
            clock.move_to(datetime.fromisoformat(cast["stopped_at"]) + DOWNTIME)
            yield sandbox, accounts
