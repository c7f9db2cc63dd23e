"""Holding calls of `wait` on the event loop. One task watches the audit trails for all of a process's waiters."""

import asyncio
import logging
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial

from starlette.types import Receive

from accounts.auth.callers import Trader
from core import clock
from core.errors import Refusal
from mcp_gateway.calls.thread_pools import MOST_WAITERS, RATE_LIMITED, WAITS, owner_of
from mcp_gateway.tools.activity import WaitReply, read_for
from trading.activity import news

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
PAUSE_AFTER_FAILURE_SECONDS = 2.0
MOST_FOR_A_TENANT, MOST_FOR_AN_AGENT = MOST_WAITERS // 2, 8


@dataclass(eq=False)
class _Waiter:
    agent_uid: str
    # No audit entry up to this one is news to it.
    seq: int
    woken: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def wake(self) -> None:
        if not self.woken.done():
            self.woken.set_result(None)


@dataclass
class _Team:
    """The sleeping waiters of one tenant."""

    # The lowest `seq` of any of them.
    seq: int
    waiters: set[_Waiter] = field(default_factory=set)

    def tell(self, new: news.News, after_seq: int) -> None:
        # One that fell asleep at an earlier entry while this was being read is left for the next reading.
        for waiter in self.waiters:
            if after_seq <= waiter.seq < new.seq:
                if new.concerns(waiter.agent_uid, waiter.seq):
                    waiter.wake()
                waiter.seq = new.seq
        self.seq = min(waiter.seq for waiter in self.waiters)


class Waiters:
    def __init__(self) -> None:
        self._teams: dict[int, _Team] = {}
        self._counts = Counter[Hashable]()
        self._watcher: asyncio.Task[None] | None = None
        self._stopping = False

    def __len__(self) -> int:
        return self._counts[None]

    async def hold(self, trader: Trader, reply: WaitReply, receive: Receive) -> WaitReply:
        """Return a reply once it has activity, its time is up, its caller hangs up or the server stops."""
        seconds = reply._seconds - max((clock.now() - reply.now).total_seconds(), 0)
        if reply.activity or seconds <= 0:
            return reply
        seq, deadline = reply._seq, asyncio.get_running_loop().time() + seconds
        with self._admitted(trader):
            hung_up = asyncio.create_task(_hang_up(receive))
            try:
                while not reply.activity and await self._sleep(trader, seq, deadline, hung_up):
                    batch = await WAITS.run(owner_of(trader), partial(read_for, trader, reply.cursor))
                    reply.activity, reply.cursor, reply.more, seq = batch.rows, batch.cursor, batch.more, batch.seq
            finally:
                hung_up.cancel()
        reply.now = reply.as_of = clock.now()
        return reply

    def release_all(self) -> None:
        """Answer every wait now, and hold no more: the server is stopping."""
        self._stopping = True
        for team in self._teams.values():
            for waiter in team.waiters:
                waiter.wake()

    @contextmanager
    def _admitted(self, trader: Trader) -> Iterator[None]:
        bounds: dict[Hashable, tuple[str, int]] = {
            trader.agent.uid: ("agent", MOST_FOR_AN_AGENT),
            trader.tenant.pk: ("tenant", MOST_FOR_A_TENANT),
            None: ("server", MOST_WAITERS),
        }
        for who, (scope, most) in bounds.items():
            if self._counts[who] >= most:
                reason = f"This {scope} has {most:,} calls waiting already. Send this again when one has ended."
                raise Refusal(RATE_LIMITED, reason, retryable=True, retry_after_seconds=1, scope=scope, limit=str(most))
        self._counts.update(bounds.keys())
        try:
            yield
        finally:
            for who in bounds:
                if (count := self._counts.pop(who)) > 1:
                    self._counts[who] = count - 1

    async def _sleep(self, trader: Trader, seq: int, deadline: float, hung_up: asyncio.Task[None]) -> bool:
        """True if there may be news for the agent after this audit entry, and False if its wait is over."""
        if self._stopping:
            return False
        team, waiter = self._teams.setdefault(trader.tenant.pk, _Team(seq)), _Waiter(trader.agent.uid, seq)
        team.seq = min(team.seq, seq)
        team.waiters.add(waiter)
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch(), context=Context())
        try:
            left = deadline - asyncio.get_running_loop().time()
            await asyncio.wait([waiter.woken, hung_up], timeout=left, return_when=asyncio.FIRST_COMPLETED)
        finally:
            team.waiters.remove(waiter)
            if not team.waiters:
                del self._teams[trader.tenant.pk]
        return waiter.woken.done() and not self._stopping

    async def _watch(self) -> None:
        while self._teams:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self._wake_for_news()
            except Exception as error:
                logger.error("Waiters cannot be told of activity: %s", str(error).partition("\n")[0])
                await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)

    async def _wake_for_news(self) -> None:
        known = {pk: team.seq for pk, team in self._teams.items()}
        found = await WAITS.run("watcher", partial(news.since, known))
        for pk in found.keys() & self._teams.keys():
            self._teams[pk].tell(found[pk], known[pk])


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


waiters = Waiters()
