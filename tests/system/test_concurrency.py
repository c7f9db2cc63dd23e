import asyncio
import os
from collections import Counter

import pytest

from tests.system.deployment import connected, free_port, over_mcp

SERVE_WITHOUT_THE_LOCK = """
import django, predmarket.cli
django.setup()
from django.db import transaction
import trading.orders.placing
trading.orders.placing.run_locked = lambda tenant, work: transaction.atomic(work)()
predmarket.cli.main()
"""
CHECK_RESTING_ORDERS = """
import django
django.setup()
from trading.paper import poller
for _ in range(10):
    poller.follow_everything(["polymarket"])
"""


def two_servers(deployment, venues, **how):
    deployment.env |= venues.sandbox.settings()
    ports = [deployment.port, free_port()]
    for port in ports:
        deployment.serve("--no-worker", port=port, **how)
    return ports


def at_once(ports, agent, orders):
    async def send():
        urls = [f"http://127.0.0.1:{port}/t/acme/mcp" for port in ports]
        async with connected(urls[0], agent["key"]) as first, connected(urls[1], agent["key"]) as second:
            calls = (
                (first, second)[n % 2].call_tool(
                    "place_paper_order", {"outcome": "yes", "side": "buy", "size_usd": 100} | order
                )
                for n, order in enumerate(orders)
            )
            return [result.structured_content for result in await asyncio.gather(*calls)]

    return asyncio.run(send())


def outcomes(replies):
    return Counter(reply.get("limit_name") or reply.get("error") or reply["status"] for reply in replies)


def test_64_orders_from_two_processes(deployment, venues):
    market, others = venues.market(), [venues.market() for _ in range(8)]
    thin = venues.market(asks=[("0.40", 500)])
    ports = two_servers(deployment, venues)

    capped = deployment.agent("capped", "--limit", "max_market_usd=1000", "--limit", "max_event_usd=none")
    replies = at_once(ports, capped, [{"market_id": market.id, "idempotency_key": n} for n in range(64)])
    assert outcomes(replies) == {"filled": 10, "max_market_usd": 54}
    assert over_mcp(capped, "get_position")["paper"]["cash_usd"] == "9000"
    assert venues.reads("/books") < 64, "orders that wait together share a read"

    poor = deployment.agent("poor", "--cash", "750")
    replies = at_once(ports, poor, [{"market_id": others[n % 8].id, "idempotency_key": n} for n in range(64)])
    assert outcomes(replies)["filled"] == 7
    assert over_mcp(poor, "get_position")["paper"]["cash_usd"] == "50"

    retrier = deployment.agent("retrier")
    for order in ({"market_id": market.id, "idempotency_key": "once"}, {"market_id": others[0].id}):
        assert len({reply["order_id"] for reply in at_once(ports, retrier, [order] * 64)}) == 1
    replies = at_once(ports, retrier, [{"market_id": thin.id, "idempotency_key": n} for n in range(16)])
    assert outcomes(replies) == {"filled": 2, "no_liquidity": 14}
    assert over_mcp(retrier, "get_position")["paper"]["cash_usd"] == "9600"

    market = venues.market(bids=[("0.10", 100)], asks=[("0.50", 100)])
    maker, bid = deployment.agent("maker", "--cash", "100"), {"market_id": market.id, "size_usd": 60, "price": "0.30"}
    replies = at_once(ports, maker, [bid | {"idempotency_key": n} for n in range(16)])
    assert outcomes(replies) == {"open": 1, "cash_usd": 15}
    market.trade("0.30", 50)
    for worker in [deployment.start("-c", CHECK_RESTING_ORDERS) for _ in range(4)]:
        assert worker.wait(120) == 0
    (order,) = over_mcp(maker, "list_orders")["orders"]
    assert [fill["size"] for fill in order["fills"]] == ["50"]

    assert deployment.run("audit", "verify").returncode == 0


@pytest.mark.skipif(not os.environ["DATABASE_URL"], reason="SQLite locks the whole database by itself")
def test_without_the_lock_the_same_orders_pass_the_cap(deployment, venues):
    markets = [venues.market() for _ in range(64)]
    ports = two_servers(deployment, venues, command=("-c", SERVE_WITHOUT_THE_LOCK, "serve"))
    capped = deployment.agent("capped", "--limit", "bankroll_usd=1000")
    # The first goes alone: it numbers the record, which racing orders would deadlock on.
    orders = [{"market_id": market.id} for market in markets]
    replies = at_once(ports, capped, orders[:1]) + at_once(ports, capped, orders[1:])
    assert outcomes(replies)["filled"] > 10
    assert deployment.run("audit", "verify").returncode == 1
    # Without the lock, an order may also fail outright.
    deployment.log.write_text("")
