"""Random groups, against a search of every way that every market could resolve."""

from decimal import Decimal as D
from itertools import combinations, product

from hypothesis import given
from hypothesis import strategies as st

from markets.pricing import worlds as module
from markets.pricing.baskets import Offer, buy
from markets.pricing.book import NO, YES, Level
from markets.pricing.optimizer import best_basket
from markets.pricing.outcomes import Contract, Relation, payout
from markets.pricing.terms import Status, Terms, uniform_ticks
from markets.pricing.worlds import Interval, SameBet, World, combine, ladder
from markets.registry import entry_of
from markets.venues.kalshi.fees import KalshiFee

MARKETS = range(4)
some = st.sets(st.sampled_from(MARKETS), min_size=2)
bounds = st.none() | st.integers(0, 3).map(D)
intervals = st.builds(Interval, bounds, bounds, st.booleans(), st.booleans())
rising = st.dictionaries(
    st.sampled_from(MARKETS), st.builds(Interval, bounds, st.none(), st.booleans(), st.just(False)), min_size=2
)
rungs = rising | st.dictionaries(st.sampled_from(MARKETS), intervals, min_size=2)
events = some.map(lambda members: World(frozenset(members), frozenset(Relation(exclusive=True).scenarios(members))))
facts = st.lists(events | rungs.map(ladder), min_size=1, max_size=2)
same_bets = st.lists(st.builds(SameBet, st.sampled_from([0, 1]), st.sampled_from([2, 3]), st.booleans()), max_size=2)


def possible(facts, same_bets):
    every = (frozenset(winners) for count in range(5) for winners in combinations(MARKETS, count))
    return {
        scenario
        for scenario in every
        if all(scenario & fact.markets in fact.scenarios for fact in facts)
        and all(((first in scenario) != (second in scenario)) == inverse for first, second, inverse in same_bets)
    }


def spelled_out(worlds):
    return {frozenset().union(*parts) for parts in product(*(world.scenarios for world in worlds))}


@given(rungs, st.decimals(-1, 4, places=1))
def test_a_ladder_has_a_scenario_for_any_value(rungs, value):
    assert frozenset(market for market, rung in rungs.items() if rung.holds(value)) in ladder(rungs).scenarios


@given(facts, same_bets)
def test_combined_worlds_are_exactly_what_is_possible(facts, same_bets):
    combined, truth = spelled_out(combine(MARKETS, facts, same_bets)), possible(facts, same_bets)
    # Facts that contradict one another prove nothing.
    assert combined == truth if truth else combined


def test_a_join_that_is_too_large_only_adds_scenarios(monkeypatch):
    overlapping = [
        World(frozenset(pair), frozenset(Relation(exclusive=True).scenarios(pair))) for pair in ((0, 1), (1, 2))
    ]
    monkeypatch.setattr(module, "MOST_SCENARIOS", 3)
    assert spelled_out(combine(MARKETS, overlapping)) > possible(overlapping, [])


quotes = st.tuples(st.decimals("0.05", "0.85", places=2), st.integers(1, 2), st.integers(1, 2))


@given(facts, same_bets, st.lists(quotes, min_size=4, max_size=4), st.sampled_from(["0", "0.07"]))
def test_the_optimizer_matches_brute_force_and_never_loses(facts, same_bets, quotes, rate):
    scenarios = sorted(possible(facts, same_bets), key=sorted)
    # A market whose result is a foregone conclusion is a bargain by itself, which is no basket.
    if not all(0 < sum(market in scenario for scenario in scenarios) < len(scenarios) for market in MARKETS):
        scenarios = [frozenset(range(count)) for count in range(5)]
    terms = Terms(Status.OPEN, KalshiFee(D(rate)), uniform_ticks(D("0.01")), D(1), entry_of("kalshi").lots)
    offers = [
        Offer(Contract(market, outcome), (Level(price, D(size)),), terms)
        for market, (bid, bid_size, ask_size) in enumerate(quotes)
        for outcome, price, size in ((YES, bid + D("0.02"), ask_size), (NO, 1 - bid, bid_size))
    ]
    # Buying both outcomes of one market only pays the spread, so each market takes one signed size.
    per_market = [
        range(-int(no.asks[0].size), int(yes.asks[0].size) + 1)
        for yes, no in zip(offers[::2], offers[1::2], strict=True)
    ]
    every_size = ([D(max(sign * size, 0)) for size in sizes for sign in (1, -1)] for sizes in product(*per_market))
    profits = (
        buy(offers, sizes, lambda held: min(payout(held, row) for row in scenarios)).profit for sizes in every_size
    )
    most = max((profit for profit in profits if profit and profit >= D("0.01")), default=0)

    found = best_basket(offers, scenarios)

    assert abs((found.profit if found else 0) - most) <= D("0.001")
    held = {purchase.offer.contract: purchase.size for purchase in found.purchases} if found else {}
    assert not found or all(payout(held, scenario) > found.cost for scenario in scenarios)
