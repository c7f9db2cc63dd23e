from decimal import Decimal as D
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from markets.pricing.baskets import Offer, buy
from markets.pricing.book import NO, Level, OrderBook, total_size
from markets.pricing.optimizer import best_basket
from markets.pricing.outcomes import Contract, Relation
from markets.pricing.terms import Status, Terms, uniform_ticks
from markets.registry import entry_of
from markets.venues.kalshi.fees import KalshiFee
from markets.venues.polymarket.fees import PolymarketFee

EXCLUSIVE = Relation(exclusive=True)


def no_offers(books, fee=KalshiFee(D(0)), min_size=1, venue="kalshi"):  # noqa: B008
    terms = Terms(Status.OPEN, fee, uniform_ticks(D("0.01")), D(min_size), entry_of(venue).lots)
    sides = (OrderBook.of([], [Level(D(price), D(size)) for price, size in asks]).asks for asks in books)
    return [Offer(Contract(market, NO), asks, terms) for market, asks in enumerate(sides)]


def best(offers, min_edge="0"):
    return best_basket(offers, EXCLUSIVE.scenarios(range(len(offers))), D(min_edge))


ladders = st.lists(st.tuples(st.decimals("0.35", "0.75", places=2), st.integers(1, 4)), min_size=1, max_size=2)


@given(
    st.lists(ladders, min_size=2, max_size=3),
    st.sampled_from(["0", "0.07"]),
    st.sampled_from(["0", "0.05"]),
    st.integers(1, 3),
)
def test_matches_a_search_of_every_basket(books, rate, min_edge, min_size):
    offers = no_offers(books, KalshiFee(D(rate)), min_size)
    choices = [[D(0), *map(D, range(min_size, int(total_size(offer.asks)) + 1))] for offer in offers]
    baskets = [buy(offers, sizes, EXCLUSIVE.worst_payout) for sizes in product(*choices)]
    most = max(
        (row.profit for row in baskets if row.profit and row.profit >= D("0.01") and row.edge >= D(min_edge)), default=0
    )

    found = best(offers, min_edge)

    assert abs((found.profit if found else 0) - most) <= D("0.001")
    if found:
        for winner in [*range(len(offers)), None]:
            assert (
                sum(row.size for row in found.purchases if row.offer.contract.market != winner)
                >= found.cost + found.profit
            )


def test_a_higher_edge_means_a_smaller_basket():
    offers = no_offers([[("0.40", 100), ("0.48", 1000)]] * 2)
    assert (best(offers).profit, best(offers).notional) == (60, 1040)
    assert best(offers, "0.2").edge >= D("0.2")
    assert best(offers, "0.2").purchases[0].size == 126
    assert best(offers, "0.26") is None


def test_a_leg_with_an_unknown_fee_or_under_its_minimum_is_not_bought():
    assert best(no_offers([[("0.40", 100)]] * 2, fee=None)) is None
    assert best(no_offers([[("0.40", 4)]] * 2, PolymarketFee(D(0)), min_size=5, venue="polymarket")) is None
