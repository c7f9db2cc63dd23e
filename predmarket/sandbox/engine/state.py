"""Everything that the two simulated venues know."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any
from uuid import uuid4

from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.book import Book, Number, Pairs
from predmarket.sandbox.engine.listings import (
    POLYMARKET,
    RESULT_SHAPES,
    STATUSES,
    VENUES,
    VERSIONS,
    Event,
    Market,
    require_choice,
)
from predmarket.sandbox.engine.matching import Matcher


class State:
    """Events, markets and accounts by id, and the matcher that they share."""

    def __init__(self, seed: int = 1) -> None:
        self.seed = seed
        self.clear()

    def clear(self) -> None:
        self.random = Random(self.seed)
        self.today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        self.events: dict[str, Event] = {}
        self.markets: dict[str, Market] = {}
        self.by_token: dict[str, Market] = {}
        self.by_condition: dict[str, Market] = {}
        self.accounts: dict[str, Account] = {}
        self.matcher = Matcher()
        self.kalshi_trading = True
        self.as_documented = False
        self.series_fee_changes: list[dict[str, Any]] = []
        self.event_fee_changes: list[dict[str, Any]] = []

    def events_on(self, venue: str) -> list[Event]:
        # Copied first, because another thread may add to the world while the server reads it.
        return [event for event in list(self.events.values()) if event.venue == venue]

    def markets_on(self, venue: str) -> list[Market]:
        return [market for market in list(self.markets.values()) if market.event.venue == venue]

    def accounts_on(self, venue: str) -> list[Account]:
        return [account for account in list(self.accounts.values()) if account.venue == venue]

    def replace_key(self, account: Account) -> None:
        """Revokes the account's key and gives it a new one."""
        revoked = account.identity
        account.use_key(str(uuid4()))
        self.accounts[account.identity] = self.accounts.pop(revoked)

    def add_event(
        self,
        venue: str,
        event_id: str,
        title: str,
        *,
        exclusive: bool = False,
        augmented: bool = False,
        category: str = "politics",
        fee_rate: Number | None = "0",
        fee_multiplier: Number = "0",
        fee_type: str = "quadratic",
        series_ticker: str | None = None,
        ends_at: datetime | None = None,
    ) -> Event:
        """Add an event. Those that name one Kalshi series share the fees and category of the first."""
        require_choice("venue", venue, VENUES)
        if event_id in self.events:
            raise ValueError(f"there is already an event {event_id!r}")
        event = self.events[event_id] = Event(
            venue=venue,
            id=event_id,
            title=title,
            category=category,
            exclusive=exclusive or augmented,
            augmented=augmented,
            fee_rate=_optional_decimal(fee_rate),
            fee_multiplier=Decimal(fee_multiplier),
            fee_type=fee_type,
            series_ticker=series_ticker or f"{event_id}-SERIES",
            opened_at=self.today - timedelta(days=14),
            ends_at=ends_at or self.today + timedelta(days=30),
        )
        return event

    def add_market(
        self,
        event: Event,
        market_id: str,
        title: str,
        *,
        bids: Pairs = (),
        asks: Pairs = (),
        outcomes: tuple[str, str] = ("Yes", "No"),
        tick: Number = "0.01",
        min_size: Number = "5",
        version: str = "v1",
        volume: Number = "1000",
        volume_24h: Number | None = None,
        rules: str = "Resolves to the first outcome if the statement in the title comes true.",
        strike_type: str | None = None,
        floor_strike: Number | None = None,
        cap_strike: Number | None = None,
        seconds_delay: int = 0,
        status: str = "open",
        label: str = "",
        tapered: bool = False,
        taker_delay: bool = False,
        shard: int = 0,
        result_shape: str | None = None,
        ends_at: datetime | None = None,
    ) -> Market:
        """Add a market. `bids` and `asks` are the first outcome's, as (price, size) in any order."""
        require_choice("status", status, STATUSES)
        require_choice("version", version, VERSIONS)
        if result_shape is not None:
            require_choice("result_shape", result_shape, RESULT_SHAPES)
        if market_id in self.markets:
            raise ValueError(f"there is already a market {market_id!r}")
        market = self.markets[market_id] = Market(
            event=event,
            matcher=self.matcher,
            id=market_id,
            title=title,
            label=label,
            rules=rules,
            outcomes=outcomes,
            book=Book.of(bids, asks),
            tick=Decimal(tick),
            tapered=tapered,
            min_size=Decimal(min_size),
            version=version,
            volume=Decimal(volume),
            volume_24h=volume_24h,
            strike_type=strike_type,
            floor_strike=_optional_decimal(floor_strike),
            cap_strike=_optional_decimal(cap_strike),
            seconds_delay=seconds_delay,
            taker_delay=taker_delay,
            shard=shard,
            result_shape=result_shape,
            status=status,
            ends_at=ends_at or event.ends_at,
        )
        event.markets.append(market)
        if event.venue == POLYMARKET:
            self.by_condition[market.condition_id] = market
            self.by_token.update(dict.fromkeys(market.token_ids, market))
        return market


def _optional_decimal(number: Number | None) -> Decimal | None:
    return None if number is None else Decimal(number)
