"""How an event can turn out, and the least that a set of holdings pays."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from core.amounts import ONE, ZERO
from markets.pricing.book import NO, YES


class Contract(NamedTuple):
    market: int
    outcome: int


type Scenario = frozenset[int]
"""The markets that resolve to their first outcome."""


def pays(contract: Contract, scenario: Scenario) -> bool:
    return (contract.market in scenario) == (contract.outcome == YES)


def payout(holdings: Mapping[Contract, Decimal], scenario: Scenario) -> Decimal:
    return sum((size for contract, size in holdings.items() if pays(contract, scenario)), ZERO)


@dataclass(frozen=True)
class Relation:
    """What is known of one event's markets."""

    exclusive: bool = False
    # Given only when it is proved that one of these must win.
    contenders: frozenset[int] | None = None

    def scenarios(self, markets: Iterable[int]) -> list[Scenario]:
        """The ordinary outcomes of an exclusive event, as far as these markets can tell them apart."""
        involved = set(markets)
        winners = [frozenset([market]) for market in sorted(involved)]
        one_must_win = self.contenders and self.contenders <= involved
        return winners if one_must_win else [*winners, frozenset()]

    def worst_payout(self, holdings: Mapping[Contract, Decimal]) -> Decimal:
        markets = {contract.market for contract in holdings}
        if self.exclusive:
            # Every NO pays but the winner's, whose YES pays in its place.
            swing = {pk: holdings.get(Contract(pk, YES), ZERO) - holdings.get(Contract(pk, NO), ZERO) for pk in markets}
            worst = min(sum((swing[pk] for pk in winners), ZERO) for winners in self.scenarios(markets))
            return payout(holdings, frozenset()) + worst
        pairs = ([holdings.get(Contract(market, outcome), ZERO) for outcome in (YES, NO)] for market in markets)
        return sum(map(min, pairs), ZERO)


class Strike(NamedTuple):
    kind: str
    floor: Decimal | None
    cap: Decimal | None


def covers_every_value(strikes: Sequence[Strike], labels: Iterable[str] = ()) -> bool:
    """Whether ranges have both tails and no gap wider than the finest unit in which they are written.

    Only the labels can tell 4.0 from 4: a JSON number is written either way.
    """
    written = [*labels, *(f"{bound.normalize():f}" for strike in strikes for bound in strike[1:] if bound is not None)]
    unit = ONE.scaleb(-max(map(len, re.findall(r"\d\.(\d+)", " ".join(written))), default=0))
    infinity = Decimal("Infinity")
    spans = []
    for strike in strikes:
        match strike:
            case ("less", _, Decimal() as cap):
                spans.append((-infinity, cap - unit))
            case ("less_or_equal", _, Decimal() as cap):
                spans.append((-infinity, cap))
            case ("between", Decimal() as floor, Decimal() as cap):
                spans.append((floor, cap))
            case ("greater", Decimal() as floor, _):
                spans.append((floor + unit, infinity))
            case ("greater_or_equal", Decimal() as floor, _):
                spans.append((floor, infinity))
            case _:
                return False
    spans.sort()
    has_tails = bool(spans) and spans[0][0] == -infinity and spans[-1][1] == infinity
    return has_tails and all(start <= end + unit for (_, end), (start, _) in pairwise(spans))
