"""Brier scores and calibration, of one forecast for each event. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from statistics import mean
from typing import NamedTuple

from pydantic import BaseModel, Field

from core.amounts import MICRO, ONE, ZERO
from core.schema import Amount

# The normal quantile of a two-sided 95% interval.
Z = Decimal("1.959964")
BINS = 10


class Resolved(NamedTuple):
    probability: Decimal
    market_probability: Decimal
    # What a share of the outcome paid: 0, 1 or anything between.
    payout: Decimal


class Scores(BaseModel):
    brier: Amount = Field(description="The mean of (probability - payout) squared. Lower is better.")
    market_brier: Amount = Field(description="The same for the market's midpoint at those moments.")
    advantage: Amount = Field(description="market_brier less brier: above 0 beats the market.")
    advantage_low: Amount = Field(description="With advantage_high, its 95% interval.")
    advantage_high: Amount


class Bin(BaseModel):
    """The forecasts in one tenth of the range from 0 to 1."""

    events: int
    mean_probability: Amount
    mean_payout: Amount
    payout_low: Amount = Field(description="With payout_high, the 95% Wilson interval of mean_payout.")
    payout_high: Amount


def score(forecasts: Sequence[Resolved]) -> Scores:
    """An event's advantage is (p - m)(2y - p - m), so whatever the true chance, its variance is at most (p - m)².

    The interval uses that bound. The sample's variance would flatter whoever calls every long shot impossible: until
    one comes in, that wins a little each time, with no spread at all.
    """
    own = mean((row.probability - row.payout) ** 2 for row in forecasts)
    market = mean((row.market_probability - row.payout) ** 2 for row in forecasts)
    variance = sum(((row.probability - row.market_probability) ** 2 for row in forecasts), ZERO)
    advantage, margin = market - own, Z * variance.sqrt() / len(forecasts)
    return Scores(
        brier=_rounded(own),
        market_brier=_rounded(market),
        advantage=_rounded(advantage),
        advantage_low=_rounded(max(advantage - margin, -ONE)),
        advantage_high=_rounded(min(advantage + margin, ONE)),
    )


def calibration(forecasts: Sequence[Resolved]) -> list[Bin]:
    """Lowest first, without the bins that are empty."""
    bins = defaultdict(list)
    for row in forecasts:
        bins[min(int(row.probability * BINS), BINS - 1)].append(row)
    return [_bin(bins[place]) for place in sorted(bins)]


def _bin(rows: Sequence[Resolved]) -> Bin:
    count, paid = len(rows), mean(row.payout for row in rows)
    middle = (count * paid + Z**2 / 2) / (count + Z**2)
    margin = Z * (count * paid * (1 - paid) + Z**2 / 4).sqrt() / (count + Z**2)
    return Bin(
        events=count,
        mean_probability=_rounded(mean(row.probability for row in rows)),
        mean_payout=_rounded(paid),
        payout_low=_rounded(middle - margin),
        payout_high=_rounded(middle + margin),
    )


def _rounded(figure: Decimal) -> Decimal:
    return figure.quantize(MICRO)
