"""Every way that a set of related markets can resolve together.

A fact that cannot be used is dropped. That leaves more scenarios, so a worst case can only get worse.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from core.amounts import ZERO
from markets.pricing.outcomes import Contract, Scenario, payout

MOST_SCENARIOS = 2000


@dataclass(frozen=True)
class World:
    markets: frozenset[int]
    scenarios: frozenset[Scenario]

    def among(self, markets: Iterable[int]) -> list[Scenario]:
        """The scenarios, as far as these markets can tell them apart."""
        seen = frozenset(markets)
        return sorted({scenario & seen for scenario in self.scenarios}, key=sorted)


class SameBet(NamedTuple):
    """Two markets that are one bet."""

    first: int
    second: int
    inverse: bool


class Interval(NamedTuple):
    low: Decimal | None
    high: Decimal | None
    low_closed: bool
    high_closed: bool

    def holds(self, value: Decimal) -> bool:
        above = self.low is None or value > self.low or (self.low_closed and value == self.low)
        return above and (self.high is None or value < self.high or (self.high_closed and value == self.high))


def ladder(rungs: Mapping[int, Interval]) -> World:
    """The world of markets on one number, which may fall on any bound, between two, or beyond them all."""
    bounds = sorted({bound for rung in rungs.values() for bound in rung[:2] if isinstance(bound, Decimal)}) or [ZERO]
    values = [bounds[0] - 1, *bounds, *((low + high) / 2 for low, high in pairwise(bounds)), bounds[-1] + 1]
    winners = (frozenset(market for market, rung in rungs.items() if rung.holds(value)) for value in values)
    return World(frozenset(rungs), frozenset(winners))


def combine(markets: Iterable[int], facts: Iterable[World], same_bets: Iterable[SameBet] = ()) -> list[World]:
    """Join facts into worlds that are independent of one another, and between them hold all the markets."""
    stand_in = _stand_ins(markets, same_bets)
    world_of: dict[int, World] = {}
    for fact in facts:
        joined: World | None = _restated(fact, stand_in)
        assert joined
        for other in {world_of[market] for market in joined.markets if market in world_of}:
            joined = joined and _join(joined, other)
        if joined and joined.scenarios:
            world_of |= dict.fromkeys(joined.markets, joined)
    stood_for = defaultdict(list)
    for market, (root, inverse) in stand_in.items():
        stood_for[root].append((market, inverse))
    free = (
        World(frozenset([root]), frozenset([frozenset(), frozenset([root])]))
        for root in stood_for
        if root not in world_of
    )
    return [_spelled_out(world, stood_for) for world in (*dict.fromkeys(world_of.values()), *free)]


def worst_payout(worlds: Sequence[World], holdings: Mapping[Contract, Decimal]) -> Decimal:
    least = ZERO
    for world in worlds:
        held = {contract: size for contract, size in holdings.items() if contract.market in world.markets}
        least += min(payout(held, scenario) for scenario in world.among(contract.market for contract in held))
    return least


type StandIns = dict[int, tuple[int, bool]]
"""For each market, the one that speaks for it and all that are the same bet, and whether the two are opposite."""


def _stand_ins(markets: Iterable[int], same_bets: Iterable[SameBet]) -> StandIns:
    stand_in = {market: (market, False) for market in markets}
    for first, second, inverse in same_bets:
        (kept, kept_inverse), (merged, merged_inverse) = stand_in[first], stand_in[second]
        flip = inverse ^ kept_inverse ^ merged_inverse
        if kept != merged:
            stand_in |= {
                market: (kept, opposite ^ flip) for market, (root, opposite) in stand_in.items() if root == merged
            }
    return stand_in


def _restated(fact: World, stand_in: StandIns) -> World:
    """A world in terms of stand-ins, without the scenarios in which one bet would go both ways."""
    roots = frozenset(stand_in[market][0] for market in fact.markets)
    scenarios = set()
    for scenario in fact.scenarios:
        values = {(stand_in[market][0], (market in scenario) ^ stand_in[market][1]) for market in fact.markets}
        if len(values) == len(roots):
            scenarios.add(frozenset(root for root, wins in values if wins))
    return World(roots, frozenset(scenarios))


def _join(first: World, second: World) -> World | None:
    shared, by_shared = first.markets & second.markets, defaultdict(list)
    for scenario in second.scenarios:
        by_shared[scenario & shared].append(scenario)
    if sum(len(by_shared[scenario & shared]) for scenario in first.scenarios) > MOST_SCENARIOS:
        return None
    scenarios = frozenset(mine | theirs for mine in first.scenarios for theirs in by_shared[mine & shared])
    return World(first.markets | second.markets, scenarios)


def _spelled_out(world: World, stood_for: Mapping[int, list[tuple[int, bool]]]) -> World:
    members = [(market, root, inverse) for root in world.markets for market, inverse in stood_for[root]]
    scenarios = (
        frozenset(market for market, root, inverse in members if (root in scenario) ^ inverse)
        for scenario in world.scenarios
    )
    return World(frozenset(market for market, _, _ in members), frozenset(scenarios))
