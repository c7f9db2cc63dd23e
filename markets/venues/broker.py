"""What a live broker does. Prices and sizes are always in the terms of the order's own outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, runtime_checkable

from core.amounts import round_down
from core.errors import Refusal
from markets.models import Market
from markets.pricing.book import Side
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Terms
from markets.pricing.time_in_force import RESTING, TimeInForce
from markets.venues.transport.http import FormatChanged

MOST_LISTED = 1000


@dataclass(frozen=True)
class Builder:
    """A Polymarket builder code, and the fee that its owner takes on top of the venue's."""

    code: str
    maker_bps: int
    taker_bps: int

    def rate(self, *, maker: bool) -> Decimal:
        """As a share of the cash that changes hands."""
        return Decimal(self.maker_bps if maker else self.taker_bps) / 10_000


@dataclass(frozen=True, kw_only=True)
class Ticket:
    """A limit order that has passed the gate."""

    uid: str
    market: Market
    outcome: int
    side: Side
    size: Decimal
    price: Decimal
    time_in_force: TimeInForce
    post_only: bool = False
    # When the venue must end it, whether it is `gtc` or `gtd`.
    expires_at: datetime | None = None
    created_at: datetime
    # Polymarket sizes an immediate buy in cash: this or else size times price, rounded down to a cent.
    budget_usd: Decimal | None = None
    builder: Builder | None = None

    @property
    def may_rest(self) -> bool:
        return self.time_in_force in RESTING


@dataclass(frozen=True)
class Sealed:
    """Stored before it is sent. It holds no credential."""

    # What the venue will know the order by: Polymarket's order id, or Kalshi's client_order_id.
    reference: str
    body: dict[str, Any]
    # The shares asked for, where the venue's rounding makes that differ from the ticket's size.
    size: Decimal | None = None
    # Where given, this cash limits the order in place of its size: a better price buys more shares.
    budget_usd: Decimal | None = None


class Accepted(NamedTuple):
    """A venue's answer to an order that it took."""

    venue_id: str
    # The shares that it matched on arrival, if the answer says so beyond doubt.
    matched: Decimal | None = None


class SentOrder(NamedTuple):
    """What it takes to cancel an order."""

    market_id: str
    reference: str
    # Empty until the venue has shown the order, which may then still be on its way.
    venue_id: str
    sent_at: datetime


class Finality(StrEnum):
    PROVISIONAL = "provisional"
    FINAL = "final"
    # It may yet become final.
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class VenueFill:
    # The same at every read, and unique within its order.
    id: str
    price: Decimal
    size: Decimal
    fee_usd: Decimal
    maker: bool
    finality: Finality
    at: datetime

    @property
    def cash_usd(self) -> Decimal:
        """What the shares changed hands for, without the fee."""
        return round_down(self.price * self.size)


@dataclass(frozen=True, kw_only=True)
class VenueOrder:
    id: str
    # Whether it can still fill. One that the venue is delaying can. None where only its fills were found.
    working: bool | None
    # As the venue counts it. The fills can lag behind.
    filled_size: Decimal
    fills: tuple[VenueFill, ...]


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    # What was found, and what to do about it.
    explanation: str
    # A failed check that only warns leaves the credential usable.
    blocks: bool = True


@dataclass(frozen=True)
class Inspection:
    # Names the venue account, so that two credentials for one account can be told. Not secret.
    account: str
    can_withdraw: bool
    checks: tuple[Check, ...]
    # Orders that the key sees. They tell whose account it is where the venue does not name it.
    order_ids: frozenset[str] = frozenset()

    @property
    def obstacles(self) -> list[Check]:
        return [check for check in self.checks if check.blocks and not check.passed]


class Declined(Exception):
    """The venue certainly did not take the order."""

    def __init__(
        self, reason: str, *, retryable: bool = False, stops_account: bool = False, wait_seconds: int = 0
    ) -> None:
        super().__init__(reason)
        self.details = {"retry_after_seconds": wait_seconds} if retryable and wait_seconds else {}
        self.retryable, self.stops_account = retryable, stops_account


class ExpiresTooSoon(Refusal):
    """The venue takes no order with so short a life."""

    def __init__(self, venue: str, seconds: int) -> None:
        self.rule = f"on {venue} it must be at least {seconds} seconds ahead"
        super().__init__("invalid_argument", f"expires_at: {self.rule}.", field="expires_at")


class OutcomeUnknown(Exception):
    """The venue may or may not have the order."""


class Unreadable(FormatChanged):
    """The venue answered, but one of the account's own records cannot be read."""

    def __init__(self, venue: str, kind: str, problem: str) -> None:
        super().__init__(f"{venue}'s format has changed: the record of one {kind} {problem}")
        self.kind, self.problem = kind, problem


class Broker(Protocol):
    """One venue account. A read or a cancel that gets no usable answer raises `VenueError`."""

    cancels_at_once: int

    def builder(self) -> Builder | None:
        """The builder code that new orders carry, at its present rates. Raises `Refusal` if it cannot be used."""

    def seal(self, ticket: Ticket, terms: Terms) -> Sealed:
        """Without the network. Raises `Refusal` for an order that the venue cannot take as it is."""

    def send(self, sealed: Sealed) -> Accepted:
        """One attempt, never repeated. If the venue does not take it, raises `Declined` or `OutcomeUnknown`."""

    def look_up(self, ticket: Ticket, reference: str, venue_id: str) -> VenueOrder | None:
        """None where the venue shows no trace of it, which proves nothing. `venue_id` is empty until it is known."""

    def resting(self) -> dict[str, Decimal]:
        """The matched size of each order that rests, by the venue's id. Any may be left out, which proves nothing.

        It reads at most `MOST_LISTED`, since the account may have many orders that are not ours.
        """

    def cancel(self, orders: Sequence[SentOrder]) -> set[str]:
        """Cancel up to `cancels_at_once` orders, without the database. Only `look_up` tells what filled first.

        Returns the references of those that the venue says no longer work.
        """

    def cash(self, market: Market | None = None) -> Decimal:
        """The account's whole balance, or the part that can be spent in this market."""

    def holdings(self, markets: Sequence[Market], *, refresh: bool = False) -> dict[Contract, Decimal]:
        """Shares held, for both outcomes of each market. Where the venue nets pairs, one of them is 0.

        With `refresh`, a venue that caches them reads them anew, which it allows far less often.
        """

    def inspect(self, *, entering: bool = False) -> Inspection:
        """Tries the credential. What the venue refuses is a failed check; only its silence is a `VenueError`."""


class CredentialField(NamedTuple):
    """One field of the form in which a credential is entered."""

    name: str
    label: str
    help_text: str
    kind: Literal["text", "password", "file"] = "text"
    required: bool = True


class Credential(Protocol):
    """A team's secret for one venue: a dataclass of strings, with no repr. The vault stores its fields, encrypted."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    form: ClassVar[tuple[CredentialField, ...]]

    @classmethod
    def parse(cls, typed: Mapping[str, str]) -> Self:
        """Read the form's values. Raises `Refusal`, which never quotes one."""

    def sees_orders_of(self, other: Self) -> bool:
        """Whether it sees the orders that another key of the same venue account placed."""


class KeyedBroker(Broker, Protocol):
    """A broker as the vault gets it."""

    @property
    def credential(self) -> Credential:
        """With whatever `inspect` has derived from it, which is stored too."""


@runtime_checkable
class RedeemingBroker(KeyedBroker, Protocol):
    """The broker of a venue that pays for winning shares only when they are redeemed."""

    def unredeemed(self, market: Market, outcome: int) -> Decimal:
        """The account's shares in a resolved market."""

    def redeems_automatically(self, market: Market) -> bool | None:
        """None where that cannot be read."""


@runtime_checkable
class HeartbeatBroker(KeyedBroker, Protocol):
    """The broker of a venue that has a dead-man switch."""

    def heartbeat(self) -> None:
        """Arm the switch, or put it off. It cannot be disarmed. Raises `VenueError` unless the venue accepts it."""
