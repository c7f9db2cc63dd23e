"""What the two venues' sockets share: subscriptions, the changes to their books, and faults."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import ClassVar, NamedTuple

from starlette.websockets import WebSocket, WebSocketDisconnect

from predmarket.sandbox.engine.book import Book, Level
from predmarket.sandbox.engine.listings import Market
from predmarket.sandbox.engine.state import State
from predmarket.sandbox.protocol.faults import SOCKET_FAULTS, Faults


class Change(NamedTuple):
    is_bid: bool
    price: Decimal
    size: Decimal
    size_before: Decimal


def changes(before: Book, after: Book) -> Iterator[Change]:
    """The levels that differ between two books. Bids come first, so a book that moves up is crossed on the way."""
    for is_bid, old, new in ((True, before.bids, after.bids), (False, before.asks, after.asks)):
        if old != new:
            yield from _side_changes(is_bid, old, new)


def _side_changes(is_bid: bool, before: tuple[Level, ...], after: tuple[Level, ...]) -> Iterator[Change]:
    old, new = dict(before), dict(after)
    for price in sorted(old.keys() | new.keys()):
        if old.get(price, 0) != new.get(price, 0):
            yield Change(is_bid, price, new.get(price, Decimal(0)), old.get(price, Decimal(0)))


class Session(ABC):
    """One client's connection."""

    venue: ClassVar[str]
    path: ClassVar[str]

    def __init__(self, world: State, faults: Faults, socket: WebSocket) -> None:
        self.world, self.faults, self._socket = world, faults, socket
        # Each subscribed market's book, as this client was last told it.
        self.told: dict[Market, Book] = {}
        self._loop = asyncio.get_running_loop()
        # The client's commands and the markets that moved. None is the client leaving.
        self._inbox: asyncio.Queue[str | Market | None] = asyncio.Queue()

    async def serve(self) -> None:
        if self.faults.is_on(self.venue, "down") or not self.admits(self._socket.headers):
            await self._socket.close()
            return
        await self._socket.accept()
        reader = asyncio.create_task(self._read())
        try:
            with suppress(WebSocketDisconnect):
                while (item := await self._inbox.get()) is not None:
                    await self._handle(item)
        finally:
            reader.cancel()
            for market in list(self.told):
                self.unsubscribe(market)

    def admits(self, headers: Mapping[str, str]) -> bool:
        return True

    def subscribe(self, market: Market) -> Book:
        market.listeners.add(self._moved)
        return self.told.setdefault(market, market.shown_book)

    def unsubscribe(self, market: Market) -> None:
        market.listeners.discard(self._moved)
        self.told.pop(market, None)

    @abstractmethod
    def answer(self, text: str) -> Iterator[object]:
        """The replies to a command. A string among them is the answer to a ping, which no fault strikes."""

    @abstractmethod
    def announce(self, market: Market, before: Book, after: Book) -> Iterator[object]: ...

    def _moved(self, market: Market) -> None:
        self._loop.call_soon_threadsafe(self._inbox.put_nowait, market)

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            self._inbox.put_nowait(message.get("text") or "")
        self._inbox.put_nowait(None)

    async def _handle(self, item: str | Market) -> None:
        if isinstance(item, str):
            for reply in self.answer(item):
                await (self._socket.send_text(reply) if isinstance(reply, str) else self._send(reply))
        elif item in self.told:
            before, self.told[item] = self.told[item], item.shown_book
            for message in self.announce(item, before, self.told[item]):
                await self._send(message)

    async def _send(self, message: object) -> None:
        faults, text = self.faults.take(self.venue, SOCKET_FAULTS), json.dumps(message)
        if "disconnect" in faults or self.faults.is_on(self.venue, "down"):
            await self._socket.close(1011)
            raise WebSocketDisconnect
        if "drop_message" not in faults and not self.faults.is_on(self.venue, "silent"):
            await self._socket.send_text(text[: len(text) // 2] if "malformed_frame" in faults else text)
