"""The quick proofs of no gap, against the linear program that they spare."""

from decimal import Decimal as D
from random import Random

import pytest

from markets.pricing import optimizer
from markets.pricing.book import NO, YES
from markets.pricing.gaps import Spread, has_no_gap, ladder_has_no_gap
from markets.pricing.outcomes import Contract, Relation
from markets.pricing.worlds import Interval, SameBet, World, combine, ladder

TRIALS = 150


@pytest.fixture(autouse=True)
def _always_solve(monkeypatch):
    monkeypatch.setattr(optimizer, "has_no_gap", lambda *_: False)


def near_fair(random, world):
    """Quotes in cents, around random odds and now and then a little off them."""
    weights = {scenario: random.random() for scenario in world.among(world.markets)}
    spreads = {}
    for market in sorted(world.markets):
        fair = 100 * sum(weight for won, weight in weights.items() if market in won) / sum(weights.values())
        middle = min(max(round(fair) + random.choice([0, 0, -1, 1, -20, 20]), 1), 99)
        spreads[market] = Spread(middle - 1, middle + 1)
    return spreads


def prices_of(spreads):
    cents = {
        Contract(market, side): price
        for market, (bid, ask) in spreads.items()
        for side, price in ((YES, ask), (NO, 100 - bid))
    }
    return {contract: D(price) / 100 for contract, price in cents.items() if price < 100}


def solved(spreads, world):
    return not optimizer.widest_gap(prices_of(spreads), world.among(world.markets))


def test_ladders_of_thresholds_and_buckets():
    random, answers = Random(1), []
    for _ in range(TRIALS):
        rungs = {}
        for market in range(random.randint(2, 6)):
            low, high = sorted(map(D, random.sample(range(5), 2)))
            bounds = random.choice([(low, None), (None, high), (low, high)])
            rungs[market] = Interval(*bounds, random.random() < 0.5, random.random() < 0.5)
        spreads = near_fair(random, world := ladder(rungs))
        answers.append((ladder_has_no_gap([(rungs[pk], spreads[pk]) for pk in rungs], 100), solved(spreads, world)))
    assert set(answers) == {(True, True), (False, False)}


def test_races_matched_across_venues():
    random, answers = Random(2), []
    for _ in range(TRIALS):
        runners = frozenset(range(random.randint(2, 4)))
        race = Relation(exclusive=True, contenders=random.choice([runners, None]))
        same_bets = [SameBet(pk, pk + 10, random.random() < 0.3) for pk in sorted(runners)]
        markets = [*runners, *(pair.second for pair in same_bets)]
        (world,) = combine(markets, [World(runners, frozenset(race.scenarios(runners)))], same_bets)
        spreads = near_fair(random, world)
        answers.append((has_no_gap(prices_of(spreads), world.among(markets)), solved(spreads, world)))
    assert set(answers) == {(True, True), (False, False)}
