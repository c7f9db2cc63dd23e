"""An order book, and the prices that it may hold."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import NamedTuple, Self

type Number = str | int | Decimal
type Pairs = Iterable[tuple[Number, Number]]


class Level(NamedTuple):
    price: Decimal
    size: Decimal


@dataclass(frozen=True)
class Book:
    """Bids and asks, best first. Frozen, so that the server's thread never reads half of a change."""

    bids: tuple[Level, ...] = ()
    asks: tuple[Level, ...] = ()
    changed_at: float = field(default_factory=time.time, compare=False)

    @classmethod
    def of(cls, bids: Pairs, asks: Pairs) -> Self:
        return cls(tuple(sorted(_levels(bids), reverse=True)), tuple(sorted(_levels(asks))))

    def mirrored(self) -> "Book":
        """The same orders, seen from the other outcome."""
        return Book(_complement(self.asks), _complement(self.bids), self.changed_at)


class PriceRange(NamedTuple):
    start: Decimal
    end: Decimal
    step: Decimal


TAPERED_RANGES = (
    PriceRange(Decimal(0), Decimal("0.1"), Decimal("0.001")),
    PriceRange(Decimal("0.1"), Decimal("0.9"), Decimal("0.01")),
    PriceRange(Decimal("0.9"), Decimal(1), Decimal("0.001")),
)


@cache
def valid_prices(ranges: tuple[PriceRange, ...]) -> tuple[Decimal, ...]:
    """Every price that these ranges allow, ascending, without 0 and 1."""
    return tuple(start + step * n for start, end, step in ranges for n in range(int((end - start) / step)))[1:]


def _levels(pairs: Pairs) -> list[Level]:
    return [Level(Decimal(price), Decimal(size)) for price, size in pairs]


def _complement(side: tuple[Level, ...]) -> tuple[Level, ...]:
    return tuple(Level(1 - price, size) for price, size in side)
