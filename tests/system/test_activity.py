"""Activity reaches its readers whole, while the web process and the worker are killed at random."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal as D
from random import Random

import httpx
import pytest
from standardwebhooks import Webhook

from tests.receiver import Receiver
from tests.system.deployment import eventually

KILLS_OF_EACH = 3
# The schedule's own tasks, without its pauses and leases, so that each kill lands in the middle of work.
TASKS = [
    ("markets.tasks.poll_watched_books", ["polymarket"]),
    ("trading.tasks.follow_resting_orders", ["polymarket"]),
    ("trading.tasks.settle_positions", []),
    ("trading.webhooks.tasks.deliver_webhooks", []),
]
WORKER = f"""
import time, django
from django.utils.module_loading import import_string
django.setup()
print("A worker is up", flush=True)
while not time.sleep(0.05):
    for name, arguments in {TASKS!r}:
        import_string(name).run(*arguments)
"""
ROOMY = [f"--limit={name}=1000" for name in ("max_orders_per_minute", "max_open_orders")]
BOOKED = """
import json
from django_scopes import scopes_disabled
from trading.models import Fill, Settlement
with scopes_disabled():
    fills = Fill.objects.values_list("order__account__agent__name", "order__uid", "size", "cash_usd")
    paid = Settlement.objects.values_list("account__agent__name", "market__market_id", "size", "cash_usd")
    print(json.dumps({"fill": list(fills.order_by("pk")), "settlement": list(paid.order_by("pk"))}, default=str))
"""
ADD_WEBHOOK = """
from accounts.actors import COMMAND_LINE
from accounts.models import Tenant
from trading.webhooks.managing import create
print(create(Tenant.objects.get(), {url!r}, types=["fill", "settlement"], actor=COMMAND_LINE)[1])
"""


class Agent:
    """It sends a call again until it is answered, and keeps its cursor as a program would."""

    def __init__(self, deployment, name, transport):
        self.name, self.transport, self.cursor, self.rows = name, transport, "start", []
        key = deployment.agent(name, "--toolset", "desk", *ROOMY)["key"]
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        self.http = deployment.enter_context(httpx.Client(base_url=deployment.url, headers=headers, timeout=60))

    def call(self, tool, **arguments):
        return eventually(lambda: self._attempt(tool, arguments))

    def _attempt(self, tool, arguments):
        with suppress(httpx.TransportError):
            if self.transport == "rest":
                reply = self.http.post(f"/api/v1/tools/{tool}", json=arguments).json()
            else:
                call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
                call["params"] = {"name": tool, "arguments": arguments}
                reply = self.http.post("/mcp", json=call).json()["result"]["structuredContent"]
            assert "error" not in reply or reply["retryable"], reply
            return None if "error" in reply else reply

    def read_until(self, ended):
        while True:
            last, reply = ended.is_set(), self.call("wait", seconds=1, after=self.cursor)
            self.cursor, self.rows = reply["cursor"], self.rows + reply["activity"]
            if last and not reply["activity"]:
                return


def kill_at_random(start, kind, agents, dice):
    """Each lives until more rows of its kind have been read, and a random while longer. The last is left running."""

    def count():
        return sum(row["type"] == kind for agent in agents for row in agent.rows)

    for _ in range(KILLS_OF_EACH):
        process, before = start(), count()
        eventually(lambda before=before: count() > before, seconds=300)
        time.sleep(dice.uniform(0, 1))
        assert process.poll() is None
        process.kill(), process.wait()
    start()


def start_worker(deployment):
    started, process = deployment.log.read_text().count("A worker is up"), deployment.start("-c", WORKER)
    eventually(lambda: deployment.log.read_text().count("A worker is up") > started)
    return process


def trade(agents, venues, dice, killers):
    """In one market after another, each agent takes two levels and rests a bid. The bids fill, and it resolves."""
    keys, earlier = itertools.count(), None
    while not all(killer.done() for killer in killers):
        market = venues.market(bids=[("0.29", 1000)], asks=[("0.40", 5), ("0.41", 1000)])
        for agent, price in itertools.product(agents, ("0.41", "0.30")):
            order = {"market_id": market.id, "outcome": "Yes", "side": "buy", "size": dice.randint(6, 20)}
            agent.call("place_paper_order", **order, price=price, idempotency_key=next(keys))
        market.set_book([("0.20", 1000)], [("0.29", 1000)])
        time.sleep(dice.uniform(0, 0.3))
        if earlier:
            earlier.result = dice.choice([D(0), D("0.5"), D(1)])
        earlier = market
    eventually(lambda: not any(each.call("list_orders", status="open")["orders"] for each in agents))
    earlier.result = D(1)
    eventually(lambda: not any(each.call("get_position")["paper"]["positions"] for each in agents))


def run_with_kills(deployment, venues, agents, seed):
    """Returns once all is settled and the agents have read it, with a web process and a worker running."""
    deployment.log.touch()
    ended = threading.Event()
    starts = {"fill": lambda: deployment.serve("--no-worker"), "settlement": lambda: start_worker(deployment)}
    with ThreadPoolExecutor(len(agents) + len(starts)) as threads:
        readers = [threads.submit(agent.read_until, ended) for agent in agents]
        killers = [
            threads.submit(kill_at_random, starts[kind], kind, agents, Random(f"{seed}{kind}")) for kind in starts
        ]
        try:
            trade(agents, venues, Random(seed), killers)
        finally:
            ended.set()
        for each in (*killers, *readers):
            each.result()


@pytest.fixture
def agents(deployment, venues):
    deployment.env |= venues.sandbox.settings() | {"POLYMARKET_WS_URL": "", "KALSHI_USE": "off"}
    return [Agent(deployment, f"by-{transport}", transport) for transport in ("mcp", "rest")]


@pytest.fixture
def endpoint(deployment, agents):
    """A webhook's endpoint. It refuses its first message, and is slow enough for a kill to find one unanswered."""
    deployment.env["WEBHOOK_ALLOWED_NETWORKS"] = "127.0.0.1"
    with Receiver() as receiver:
        receiver.answers, receiver.usual = [500], lambda handler: time.sleep(0.1) or handler.answer(200)
        command = ADD_WEBHOOK.format(url=receiver.url)
        receiver.secret = deployment.run("shell", "--verbosity=0", "--command", command).stdout.strip()
        yield receiver


def test_every_fill_and_settlement_is_read_once_in_order_and_reaches_a_webhook(deployment, venues, agents, endpoint):
    run_with_kills(deployment, venues, agents, seed=16)

    booked = json.loads(deployment.run("shell", "--verbosity=0", "--command", BOOKED).stdout)
    for agent in agents:
        for kind, subject in (("fill", "order_id"), ("settlement", "market_id")):
            read = [(row[subject], D(row["size"]), D(row["cash_usd"])) for row in agent.rows if row["type"] == kind]
            assert read == [(what, D(size), D(cash)) for who, what, size, cash in booked[kind] if who == agent.name]
            assert len(read) >= 2
        last_in_market = {row["market_id"]: row["type"] for row in agent.rows}
        assert set(last_in_market.values()) == {"settlement"}
        assert [row["at"][:19] for row in agent.rows] == sorted(row["at"][:19] for row in agent.rows)
        assert len({row["id"] for row in agent.rows}) == len(agent.rows)

    expected = {row["id"]: row for agent in agents for row in agent.rows if row["type"] in booked}
    eventually(lambda: set(endpoint.ids[1:]) >= set(expected))
    signer = Webhook(endpoint.secret)
    for message in endpoint.received:
        message_id, sent_at = message.headers["webhook-id"], int(message.headers["webhook-timestamp"])
        assert message.json["data"] == expected[message_id]
        # Not `verify`, which would refuse the oldest after a slow run.
        signature = signer.sign(message_id, datetime.fromtimestamp(sent_at, UTC), message.body)
        assert message.headers["webhook-signature"] == signature
    assert deployment.run("audit", "verify").returncode == 0


def test_a_server_that_is_stopped_answers_its_waiters_first(deployment, agents):
    server = deployment.serve("--no-worker")
    with ThreadPoolExecutor(18) as threads:
        calls = [[threads.submit(each._attempt, "wait", {"seconds": 25}) for _ in range(9)] for each in agents]
        # An agent's ninth is refused, so its other eight are waiting.
        eventually(lambda: all(any(call.done() for call in own) for own in calls))
        server.terminate()
        replies = [call.result() for own in calls for call in own]
    assert [reply["activity"] for reply in replies if reply] == [[]] * 16
    assert server.wait(15) == 0
