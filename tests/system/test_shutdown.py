"""SIGTERM, as a service manager sends it."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.system.deployment import eventually, has_flag_open

LEASE_IS_FREE = "from accounts import rate_limits; assert rate_limits.reserve('stream:polymarket', 1) is not None"


def queues_at_work(deployment):
    metrics = httpx.get(f"{deployment.url}/metrics", headers={"Authorization": "Bearer scraper"}).text
    return set(re.findall(r'task_success_age_seconds\{queue="(\w+)".*\} \d', metrics))


def test_an_order_in_flight_gets_its_reply_and_the_embedded_workers_end(deployment, venues):
    market = venues.market("kalshi")
    deployment.env |= venues.sandbox.settings() | {"METRICS_TOKEN": "scraper"}
    key, server = deployment.agent()["key"], deployment.serve()
    eventually(lambda: queues_at_work(deployment) == {"urgent", "background"})

    order = {"market_id": market.id, "outcome": "yes", "side": "buy", "size": 10}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    message["params"] = {"name": "place_paper_order", "arguments": order}
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    venues.faults.set("kalshi", "slow", seconds=0.7)
    with ThreadPoolExecutor(1) as thread:
        # Only an order asks about this one market by itself.
        asked = venues.reads(f"/markets/{market.id}")
        sending = thread.submit(httpx.post, f"{deployment.url}/mcp", json=message, headers=headers, timeout=60)
        while venues.reads(f"/markets/{market.id}") == asked and not sending.done():
            time.sleep(0.01)
        assert not sending.done()
        server.terminate()
        assert sending.result().json()["result"]["structuredContent"]["status"] == "filled"
    assert server.wait(60) == 0
    deployment.script(LEASE_IS_FREE)


@pytest.mark.skipif(not os.environ.get("TEST_REDIS_URL"), reason="needs TEST_REDIS_URL")
def test_a_worker_ends_although_its_task_hangs(deployment, venues):
    venues.faults.set("polymarket", "slow", seconds=600)
    # A Redis database of its own, so that it takes no other test's tasks.
    deployment.env |= venues.sandbox.settings() | {"REDIS_URL": os.environ["TEST_REDIS_URL"].removesuffix("0") + "1"}
    commands = (["worker", "--queue", "background"], ["beat"], ["streams"])
    processes = [deployment.start("-m", "predmarket", *command) for command in commands]
    eventually(lambda: venues.reads("/events/keyset") and "Streaming" in deployment.log.read_text())
    eventually(lambda: all(has_flag_open(process.pid) for process in processes))
    for process in processes:
        process.terminate()
    # The catalogue's reads would take 45 s to give up.
    assert [process.wait(30) for process in processes] == [0, 0, 0]
    deployment.script(LEASE_IS_FREE)
