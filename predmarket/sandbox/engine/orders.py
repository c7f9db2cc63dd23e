"""Orders and their fills, in neither venue's wire format."""

import time
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Protocol
from uuid import uuid4

from predmarket.sandbox.engine.fees import MICRO, ZERO, Meter, floor
from predmarket.sandbox.engine.listings import Market

type Ending = Literal["filled", "killed", "cancelled", "expired", "no_heartbeat", "self_trade", "market_closed"]

CONFIRMATION_SECONDS = 1


class Transfer(NamedTuple):
    """Shares that came or went with no trade."""

    market: Market
    outcome: int
    shares: Decimal
    at: float


class Owner(Protocol):
    """What an order needs of its account."""

    subaccount: int | None
    accepted: list["Order"]
    entries: list["Fill | Transfer"]

    def spoiled(self, kind: str, row: dict[str, Any], field: str) -> dict[str, Any]: ...


@dataclass(eq=False, kw_only=True)
class Order:
    """An order, priced in its own outcome. Every Kalshi order buys: an ask buys NO."""

    id: str
    reference: str  # what its sender knew it by beforehand: Kalshi's client id, or Polymarket's order id
    account: Owner = field(repr=False)
    market: Market = field(repr=False)
    outcome: int
    buys: bool
    price: Decimal
    size: Decimal
    budget: Decimal | None = None  # cash to spend, which then limits it in place of the size
    rests: bool
    all_or_none: bool
    displaces_own: bool = False  # on meeting its account's resting order, that one gives way
    expires_at: float | None = None
    meter: Meter = field(repr=False)
    echo: dict[str, str] = field(default_factory=dict, repr=False)  # sent fields that reads only repeat
    builder: str = field(default="", repr=False)
    created_at: float = field(default_factory=lambda: time.time())
    delayed_until: float | None = None
    hidden_until: float = 0
    failure_seconds: float | None = None  # its trades fail for this long before they confirm
    ending: Ending | None = None
    ended_at: float | None = None
    fills: list["Fill"] = field(default_factory=list)

    @property
    def working(self) -> bool:
        return self.ending is None

    @property
    def visible(self) -> bool:
        return time.time() >= self.hidden_until

    @property
    def filled(self) -> Decimal:
        return sum((fill.size for fill in self.fills), ZERO)

    @property
    def remaining(self) -> Decimal:
        return self.size - self.filled if self.working else ZERO

    @property
    def bids(self) -> bool:
        """Whether it is a bid in the first outcome's book."""
        return self.buys == (self.outcome == 0)

    @property
    def book_price(self) -> Decimal:
        return self.convert(self.price)

    def convert(self, price: Decimal) -> Decimal:
        """Convert the first outcome's price to this order's, or back."""
        return 1 - price if self.outcome else price

    def reaches(self, book_price: Decimal) -> bool:
        return book_price <= self.book_price if self.bids else book_price >= self.book_price

    def fill(self, price: Decimal, size: Decimal, *, taker: bool, at: float) -> None:
        trade_id = self.fills[0].trade_id if taker and self.fills else str(uuid4())
        fee = self.meter.charge(price, size, taker=taker)
        fill = Fill(self, len(self.account.entries), trade_id, price, size, fee, taker, at)
        self.fills.append(fill)
        self.account.entries.append(fill)

    def end(self, ending: Ending, at: float | None = None) -> None:
        self.ending, self.ended_at, self.delayed_until = ending, at or time.time(), None


@dataclass(frozen=True, eq=False)
class Fill:
    order: Order = field(repr=False)
    number: int  # its place in the account's history
    trade_id: str  # shared by the levels that one order takes
    price: Decimal
    size: Decimal
    fee: Decimal
    taker: bool
    at: float
    id: str = field(default_factory=lambda: str(uuid4()))

    @property
    def amount(self) -> Decimal:
        """The cash that the shares changed hands for, without the fee."""
        return floor(self.price * self.size, MICRO)

    @property
    def status(self) -> str:
        """How far Polymarket has got with settling it."""
        age, step = time.time() - self.at, self.order.failure_seconds
        if step is None:
            return "MATCHED" if age < CONFIRMATION_SECONDS else "CONFIRMED"
        return "MATCHED" if age < step else "FAILED" if age < 2 * step else "CONFIRMED"
