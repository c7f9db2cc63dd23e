import random
from decimal import Decimal as D
from math import comb

import pytest

from trading.forecasts.brier import Resolved, calibration, score


def resolved(*rows):
    return [Resolved(*map(D, row)) for row in rows]


def test_the_manuals_example():
    scores = score(resolved(("0.7", "0.4", 1), ("0.2", "0.5", 0)))
    assert (scores.brier, scores.market_brier, scores.advantage) == (D("0.065"), D("0.305"), D("0.24"))
    # 1.959964 * sqrt(0.09 + 0.09) / 2 = 0.415771
    assert (scores.advantage_low, scores.advantage_high) == (D("-0.175771"), D("0.655771"))


def test_copying_the_market_gains_nothing():
    scores = score(resolved(("0.3", "0.3", 1), ("0.9", "0.9", "0.5")))
    assert (scores.brier, scores.advantage_low, scores.advantage_high) == (D("0.325"), 0, 0)


def test_an_interval_stays_within_what_is_possible():
    assert score(resolved((1, "0.01", 1))).advantage_high == 1
    assert score(resolved((1, "0.01", 0))).advantage_low == -1


def test_bins_are_tenths_and_the_last_holds_certainty():
    bins = calibration(resolved(*((p, "0.5", 1) for p in ("1", "0.9", "0.1", "0.099999", "0"))))
    assert [(row.events, row.mean_probability) for row in bins] == [(2, D("0.05")), (1, D("0.1")), (2, D("0.95"))]


# From scipy.stats.binomtest(wins, events).proportion_ci(method="wilson").
@pytest.mark.parametrize(
    ("wins", "events", "low", "high"),
    [(7, 10, "0.396778", "0.892209"), (0, 20, "0", "0.161125"), (1, 1, "0.206549", 1)],
)
def test_a_bins_interval_is_wilsons(wins, events, low, high):
    (row,) = calibration(resolved(*(("0.7", "0.5", int(place < wins)) for place in range(events))))
    assert (row.mean_payout, row.payout_low, row.payout_high) == (D(wins) / events, D(low), D(high))


@pytest.mark.parametrize("events", [30, 100])
@pytest.mark.parametrize(("price", "said"), [("0.03", "0"), ("0.03", "0.04"), ("0.5", "0.51"), ("0.2", "0.9")])
def test_at_fair_prices_luck_seldom_beats_the_market(events, price, said):
    """Exactly, over every number of wins. The first calls each long shot impossible."""
    chance = sum(
        comb(events, wins) * D(price) ** wins * (1 - D(price)) ** (events - wins)
        for wins in range(events + 1)
        if score(resolved(*((said, price, int(place < wins)) for place in range(events)))).advantage_low > 0
    )
    assert chance < D("0.03")


def test_one_who_knows_the_true_chances_beats_a_market_that_does_not():
    dice = random.Random(1)
    chances = [dice.choice(["0.25", "0.75"]) for _ in range(300)]
    scores = score(resolved(*((chance, "0.5", int(dice.random() < float(chance))) for chance in chances)))
    assert 0 < scores.advantage_low < D("0.0625") < scores.advantage_high
