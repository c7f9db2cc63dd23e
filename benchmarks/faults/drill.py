"""The faults, one after another under steady traffic, and how soon each service is back."""

import itertools
import math
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median

from django.conf import settings
from django.db import OperationalError, connection
from django.utils import timezone
from django_scopes import scope

from accounts.actors import SYSTEM
from benchmarks.faults import books
from benchmarks.faults.cluster import Cluster, wait_for
from benchmarks.faults.stage import CALLS_PER_MINUTE, Stage
from benchmarks.faults.teams import DEPTH
from benchmarks.faults.traffic import Agent, Flow
from markets.models import Book
from markets.venues.transport.http import REQUEST
from predmarket.ops.database import migrate
from predmarket.sandbox import Sandbox
from predmarket.sandbox.polymarket import clob
from trading.models import HaltKind, Order
from trading.risk import halts

CHARGED_TOOL = "estimate_execution"
DOWN_SECONDS, HANG_SECONDS, FLOOD_SECONDS = 5, 14, 6
# More than the threads that two web processes give one tenant's reads.
CALLERS = 24
SERVICES = ("Paper order", "Live order", "Charged call", "Kill switch", "Sockets")


class Drill:
    def __init__(self, cluster: Cluster, sandbox: Sandbox) -> None:
        self.cluster, self.sandbox, self.stage = cluster, sandbox, Stage(sandbox.world)
        self.problems: list[str] = []
        self.notes: list[str] = []
        self._guard_numbers = itertools.count(1)

    def run(self) -> list[str]:
        migrate()
        self.stage.enrol()
        with scope(tenant=self.stage.tenant):
            self._start()
            with self.paper, self.live, self.charged, self.limited:
                print("Seconds until a service is back.\n")
                print(f"| Fault | {' | '.join(SERVICES)} |\n{'|---' * (len(SERVICES) + 1)}|", flush=True)
                self._measure("None", lambda: None)
                # First, while it is known which process holds the sockets.
                self._measure("The sockets' owner is killed", lambda: self.cluster.kill("streams-1"))
                self.cluster.start("streams-1")
                self._measure("Redis is killed and restarted", self._restart_redis)
                self._measure("PostgreSQL crashes and restarts", self._restart_database)
                self._measure("A web process is killed", self._kill_web)
                self._restart_web()
                self._measure("One worker is killed", lambda: self.cluster.kill("worker-1"))
                self._measure("The other is killed during a halt", self._kill_worker_during_halt)
                self._measure("Polymarket hangs, under a flood of reads", self._hang_polymarket)
                self._measure("Kalshi hangs", self._hang_kalshi)
                self._flood_reads()
            self._check_call_limit()
            self._check_books()
        self._check_shutdown()
        return self.problems

    def _start(self) -> None:
        stage, cluster = self.stage, self.cluster
        for name in ("redis", "streams-1", "web-1", "web-2", "worker-1", "worker-2", "beat"):
            cluster.start(name)
        wait_for("the web processes", lambda: all(map(cluster.is_ready, cluster.web_ports)))
        self.agents = {name: Agent(key, cluster.web_ports.values()) for name, key in stage.keys.items()}
        self.followed = stage.polymarket[0], stage.guarded_market
        read = partial(self.agents["reader"].call, "get_orderbook")
        wait_for("the books", lambda: all("bids" in read(market_id=market.id) for market in self.followed))
        wait_for("the sockets", lambda: all(market.listeners for market in self.followed))
        cluster.start("streams-2")

        def paper(number: int) -> dict[str, object]:
            return _buy(stage.polymarket[1].id, 5 + number % 40, f"paper-{number}")

        def live(number: int) -> dict[str, object]:
            return _live_buy(stage.kalshi[number % len(stage.kalshi)].id, 1 + number % 40, f"live-{number}", "0.40")

        legs = [{"venue": "polymarket", "market_id": stage.polymarket[2].id, "side": "yes"}]
        self.paper = Flow(self.agents["paper"], "place_paper_order", paper, pause=0.7)
        self.live = Flow(self.agents["live"], "place_live_order", live, pause=0.7)
        self.charged = Flow(self.agents["payer"], CHARGED_TOOL, lambda _: {"legs": legs, "size_usd": 10}, pause=0.7)
        self.limited = Flow(self.agents["limited"], "list_venues", lambda _: {}, pause=0.5)

    def _measure(self, fault: str, inflict: Callable[[], None]) -> None:
        """From the end of `inflict`, until each service has done something that was asked of it afterwards."""
        self._rest_a_live_order()
        inflict()
        since, now, back = time.monotonic(), timezone.now(), dict[str, float]()
        flows = dict(zip(SERVICES, (self.paper, self.live, self.charged), strict=False))

        def all_back() -> bool:
            for name, flow in flows.items():
                if ends := [row.ended for row in flow.served(since) if not row.reply.get("stale")]:
                    back[name] = min(ends) - since
            for name, is_back in (("Kill switch", self._is_cancelled), ("Sockets", self._is_streamed)):
                with suppress(OperationalError):
                    if name not in back and is_back(now):
                        back[name] = time.monotonic() - since
            connection.close()
            if max(len(market.listeners) for market in self.followed) > 1:
                self.problems.append("two processes held a venue's socket at once")
            return len(back) == len(SERVICES)

        try:
            wait_for(f"recovery from: {fault}", all_back)
        finally:
            print(f"| {fault} | {' | '.join(f'{back.get(name, math.inf):.1f}' for name in SERVICES)} |", flush=True)
        halts.lift(self._halt, actor=SYSTEM)

    def _rest_a_live_order(self) -> None:
        number, self._halt = next(self._guard_numbers), None
        order = _live_buy(self.stage.guarded_market.id, number, f"guarded-{number}", "0.10")
        wait_for("a resting order", lambda: self.agents["guarded"].call("place_live_order", **order).get("order_id"))
        self._resting = Order.objects.filter(idempotency_key=order["idempotency_key"])

    def _pull_kill_switch(self) -> None:
        agent = self.stage.agents["guarded"]
        self._halt = self._halt or halts.halt(self.stage.tenant, HaltKind.FULL, actor=SYSTEM, agent=agent).halt

    def _is_cancelled(self, _: object) -> bool:
        """At the venue, and known to be."""
        self._pull_kill_switch()
        at_venue = (order for order in self.stage.at_kalshi.orders if order.market is self.stage.guarded_market)
        return not any(order.working for order in at_venue) and self._resting.get().status == "cancelled"

    def _is_streamed(self, since: object) -> bool:
        """Each venue has a socket, and a book that changes is stored."""
        market = self.followed[0]
        market.set_book([("0.38", DEPTH + time.monotonic_ns() % 1000)], market.book.asks)
        stored = Book.objects.filter(market__market_id=market.id, as_of__gt=since)
        return all(market.listeners for market in self.followed) and stored.exists()

    def _await_live_order_at_venue(self) -> None:
        """The worst moment: the venue has an order, and the server has yet to book it."""
        placed = len(self.stage.at_kalshi.orders)
        wait_for("a live order", lambda: len(self.stage.at_kalshi.orders) > placed, every=0.0005)

    def _restart_redis(self) -> None:
        self.cluster.kill("redis")
        began = time.monotonic()
        time.sleep(DOWN_SECONDS)
        flows = self.paper, self.live, self.charged
        wait_for("calls to be served without Redis", lambda: all(flow.served(began) for flow in flows))
        self.cluster.start("redis")

    def _restart_database(self) -> None:
        self._await_live_order_at_venue()
        self.cluster.crash_database()
        time.sleep(DOWN_SECONDS - 2)
        if self.cluster.is_ready("web-1"):
            self.problems.append("a web process was ready without its database")
        self.cluster.start_database()

    def _kill_web(self) -> None:
        self._await_live_order_at_venue()
        (self._killed,) = (name for name, port in self.cluster.web_ports.items() if port == self.live.agent.last_port)
        self.cluster.kill(self._killed)

    def _restart_web(self) -> None:
        self.cluster.start(self._killed)
        wait_for("the web process", lambda: self.cluster.is_ready(self._killed))

    def _kill_worker_during_halt(self) -> None:
        """It dies before it confirms the cancel. Its parent starts another, and the first worker is started too."""
        self.sandbox.faults.set("kalshi", "slow", seconds=0.5)
        self._pull_kill_switch()
        self.cluster.kill_children("worker-2")
        self.sandbox.faults.clear()
        self.cluster.start("worker-1")

    def _hang_polymarket(self) -> None:
        reader, markets, catalogue = self.agents["reader"], self.stage.polymarket, f"{clob.GAMMA}/events/keyset"
        self.sandbox.faults.set("polymarket", "slow", seconds=2 * HANG_SECONDS)
        began, passes = time.monotonic(), self._requests(catalogue)
        flood = Flow(
            reader, "evaluate_market", lambda number: {"market_id": markets[3 + number % 3].id}, 2, threads=CALLERS
        )
        bystander = Flow(reader, "get_orderbook", lambda _: {"market_id": self.stage.guarded_market.id}, pause=0.2)
        with flood, bystander:
            time.sleep(HANG_SECONDS)
            # A pass is due within seconds, is offered to the workers every 2 s, and waits 15 s for its first page.
            passes = self._requests(catalogue) - passes
            self.sandbox.faults.clear()
        waits = [(row.began - began, row.ended - row.began) for row in bystander.served()]
        late = median([wait for at, wait in waits if at > HANG_SECONDS / 2] or [math.inf])
        self.notes += [
            f"While Polymarket hung under {CALLERS} callers, reading a Kalshi book took at most "
            f"{max(wait for _, wait in waits):.1f} s, and a median of {late:.2f} s in the second half."
        ]
        if passes != 1:
            self.problems.append(f"{passes} catalogue passes began while the first was waiting")
        if late > REQUEST.timeout_seconds:
            self.problems.append("a hung venue kept holding up calls about the other")

    def _hang_kalshi(self) -> None:
        self._await_live_order_at_venue()
        self.sandbox.faults.set("kalshi", "slow", seconds=2 * HANG_SECONDS)
        time.sleep(HANG_SECONDS)
        self.sandbox.faults.clear()

    def _flood_reads(self) -> None:
        markets, limit = self.stage.polymarket, settings.CONFIG.polymarket_reads_per_second

        def order(number: int) -> dict[str, object]:
            return _buy(markets[6 + number % 84].id, 5, f"flood-{number}")

        with Flow(self.agents["reader"], "place_paper_order", order, pause=0.05, threads=12):
            time.sleep(1)
            began, reads = time.monotonic(), self._requests(clob.GAMMA, clob.CLOB, clob.DATA)
            time.sleep(FLOOD_SECONDS)
            reads = self._requests(clob.GAMMA, clob.CLOB, clob.DATA) - reads
            rate = reads / (time.monotonic() - began)
        self.notes.append(
            f"Under a flood of orders, Polymarket was read {rate:.1f} times a second; the limit is {limit:g}."
        )
        # A read can leave a little after its turn.
        if rate > 1.1 * limit:
            self.problems.append("the processes together passed the venue's rate limit")

    def _check_call_limit(self) -> None:
        calls, served = self.limited.exchanges, len(self.limited.served())
        allowed = math.ceil(CALLS_PER_MINUTE * (1 + (calls[-1].ended - calls[0].began) / 60))
        self.notes.append(f"An agent that was allowed {allowed} calls tried {len(calls)}, and was served {served}.")
        if served > allowed:
            self.problems.append("the processes together passed an agent's rate limit")

    def _check_books(self) -> None:
        stage = self.stage
        with suppress(TimeoutError):
            wait_for("reconciliation", lambda: not any(books.differences_from_venue(stage)), 30)
        self.problems += [
            *books.order_losses(self.paper, stage, "paper"),
            *books.order_losses(self.live, stage, "live"),
            *books.differences_from_venue(stage),
            *books.charge_losses(self.charged, stage, CHARGED_TOOL),
        ]
        if others := [str(halt) for halt in halts.active_halts()]:
            self.problems.append(f"trading was halted: {others}")
        verified = subprocess.run(
            [sys.executable, "-m", "predmarket", "audit", "verify"], capture_output=True, text=True
        )
        if verified.returncode:
            self.problems.append(verified.stderr)
        counts = (len(flow.served()) for flow in (self.paper, self.live, self.charged))
        print(
            "",
            *self.notes,
            "Acknowledged: {} paper orders, {} live orders and {} charged calls.".format(*counts),
            f"Live orders still unknown: {Order.objects.filter(status='unknown').count()}.",
            verified.stdout,
            sep="\n",
        )

    def _check_shutdown(self) -> None:
        for name, status in self.cluster.stop().items():
            if status:
                self.problems.append(f"{name} ended with status {status} on SIGTERM")

    def _requests(self, *prefixes: str) -> int:
        seen = dict(self.sandbox.requests).items()
        return sum(count for (_, path), count in seen if path.startswith(prefixes))


def _buy(market_id: str, size: int, key: str) -> dict[str, object]:
    return {"market_id": market_id, "outcome": "Yes", "side": "buy", "size": size, "idempotency_key": key}


def _live_buy(market_id: str, size: int, key: str, price: str) -> dict[str, object]:
    return _buy(market_id, size, key) | {"mode": "live", "approved": True, "price": price}
