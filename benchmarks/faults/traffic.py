"""Agents that keep calling, as they would through a load balancer, and remember what they were told."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import httpx

type Reply = dict[str, Any]

# After these, the caller cannot tell whether its call had an effect.
NO_ANSWER = ("no_answer", "internal_error")
CONNECT_SECONDS = 10


class Agent:
    def __init__(self, key: str, ports: Iterable[int]) -> None:
        headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
        self._http = httpx.Client(headers=headers, timeout=60, limits=httpx.Limits(max_connections=None), verify=False)
        self._ports, self.last_port = itertools.cycle(ports), 0

    def call(self, tool: str, **arguments: Any) -> Reply:
        """Over MCP, to each web process in turn, skipping one that does not listen."""
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        until = time.monotonic() + CONNECT_SECONDS
        while time.monotonic() < until:
            port = self.last_port = next(self._ports)
            with suppress(httpx.TransportError, ValueError, KeyError):
                try:
                    response = self._http.post(f"http://127.0.0.1:{port}/mcp", json=message)
                except httpx.ConnectError:
                    time.sleep(0.01)
                    continue
                return response.json()["result"]["structuredContent"] if response.is_success else response.json()
            break
        return {"error": "no_answer"}


class Exchange(NamedTuple):
    began: float
    ended: float
    arguments: dict[str, Any]
    reply: Reply


class Flow:
    """One tool, called over and over. An order that got no answer is sent again under the same key."""

    def __init__(
        self, agent: Agent, tool: str, arguments: Callable[[int], dict[str, Any]], pause: float, threads: int = 1
    ) -> None:
        self.agent, self.exchanges = agent, list[Exchange]()
        self._tool, self._arguments, self._pause = tool, arguments, pause
        self._numbers, self._stopping = itertools.count(), threading.Event()
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(threads)]

    def __enter__(self) -> "Flow":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(60)

    def served(self, since: float = 0) -> list[Exchange]:
        return [row for row in self.exchanges if row.began >= since and "error" not in row.reply]

    def _run(self) -> None:
        while not self._stopping.wait(self._pause):
            arguments = self._arguments(next(self._numbers))
            while self._send(arguments).get("error") in NO_ANSWER and "idempotency_key" in arguments:
                if self._stopping.wait(self._pause):
                    return

    def _send(self, arguments: dict[str, Any]) -> Reply:
        began, reply = time.monotonic(), self.agent.call(self._tool, **arguments)
        self.exchanges.append(Exchange(began, time.monotonic(), arguments, reply))
        return reply
