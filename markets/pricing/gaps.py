"""Quick proofs that quotes leave no gap, which spare most groups a linear program.

There is no gap if the outcomes can be given probabilities that put every market's between its bid and its ask.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from core.amounts import ONE, ZERO
from markets.pricing.book import NO, YES
from markets.pricing.outcomes import Contract, Scenario
from markets.pricing.worlds import Interval

# Quotes in good order settle in a few.
MOST_SWEEPS = 8
_INFINITY = Decimal("Infinity")


class Spread(NamedTuple):
    bid: int
    ask: int


def ladder_has_no_gap(rungs: Sequence[tuple[Interval, Spread]], certain: int) -> bool:
    """True if a ladder's quotes provably leave no gap. `certain` is a dollar, in the spreads' unit.

    Each quote bounds a difference of cumulative probabilities, and Bellman-Ford finds whether all such bounds can hold.
    """
    spans = [(_start(interval), _end(interval), spread) for interval, spread in rungs]
    cuts = sorted({(-_INFINITY, 0), (_INFINITY, 0), *(cut for span in spans for cut in span[:2])})
    place = {cut: number for number, cut in enumerate(cuts)}
    # Each (a, b, most) says that below[b] - below[a] is at most that.
    bounds = [(0, len(cuts) - 1, certain), (len(cuts) - 1, 0, -certain)]
    for start, end, (bid, ask) in spans:
        if start >= end:
            return False
        bounds += [(place[start], place[end], ask), (place[end], place[start], -bid)]
    bounds += [(later, earlier, 0) for earlier, later in pairwise(range(len(cuts)))]
    bounds.sort(key=lambda bound: (1, -bound[0]) if bound[0] > bound[1] else (0, bound[0]))
    below = [0] * len(cuts)
    for _ in range(MOST_SWEEPS):
        before = below.copy()
        for a, b, most in bounds:
            if below[a] + most < below[b]:
                below[b] = below[a] + most
        if below == before:
            return True
    return False


def _start(interval: Interval) -> tuple[Decimal, int]:
    """Where an interval starts, as a cut just below its number (0) or just above it (1)."""
    return (-_INFINITY, 0) if interval.low is None else (interval.low, int(not interval.low_closed))


def _end(interval: Interval) -> tuple[Decimal, int]:
    return (_INFINITY, 0) if interval.high is None else (interval.high, int(interval.high_closed))


def has_no_gap(prices: Mapping[Contract, Decimal], scenarios: Sequence[Scenario]) -> bool:
    """True if the quotes provably leave no gap. False may also mean that it cannot tell."""
    return _is_orderly_ladder(prices, scenarios) or _is_fair_race(prices, scenarios)


def _is_orderly_ladder(prices: Mapping[Contract, Decimal], scenarios: Sequence[Scenario]) -> bool:
    """Whether each rung implies the next, and no bid is above a likelier rung's ask."""
    nested = sorted(scenarios, key=len)
    if nested[0] or not all(smaller < larger for smaller, larger in pairwise(nested)):
        return False
    if {contract.market for contract in prices} - nested[-1]:
        return False
    lowest_ask = ONE
    for smaller, larger in pairwise(nested):
        lowest_ask = min(lowest_ask, *(prices.get(Contract(market, YES), ONE) for market in larger - smaller))
        if any(ONE - prices.get(Contract(market, NO), ONE) > lowest_ask for market in larger - smaller):
            return False
    return True


def _is_fair_race(prices: Mapping[Contract, Decimal], scenarios: Sequence[Scenario]) -> bool:
    """Whether each market is a bet on or against one scenario, and their quotes can add up to a dollar."""
    wins = defaultdict(set)
    for number, scenario in enumerate(scenarios):
        for market in scenario:
            wins[market].add(number)
    least, most = [ZERO] * len(scenarios), [ONE] * len(scenarios)
    for (market, outcome), price in prices.items():
        if len(wins[market]) == 1:
            (number,), pays_there = wins[market], outcome == YES
        elif len(wins[market]) == len(scenarios) - 1:
            (number,), pays_there = set(range(len(scenarios))) - wins[market], outcome == NO
        else:
            return False
        if pays_there:
            most[number] = min(most[number], price)
        else:
            least[number] = max(least[number], ONE - price)
    return sum(least) <= ONE <= sum(most) and all(low <= high for low, high in zip(least, most, strict=True))
