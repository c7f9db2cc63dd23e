"""Whether a record can be told from luck: a betting test, or e-process. Pure.

Notional purses back the agent's every event. At fair prices no way of trading makes a purse grow on average, so the
chance that their mean ever reaches N is at most 1/N.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from math import sumprod
from operator import add, mul, sub
from typing import NamedTuple

# The share of its free money that each purse stakes on an event.
FRACTIONS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 0.95)
EVENTS_NEEDED = 30
# Keeps a long winning run finite. Throwing winnings away can only count against the agent.
FULLEST_PURSE = 1e100


def evidence_needed(record_number: int) -> int:
    """The reciprocals add up to 5% over all of a tenant's records, however many it starts."""
    return 20 * record_number * (record_number + 1)


class Purses:
    """The test as it runs. A result is net profit as a share of the event's budget."""

    def __init__(self, record_number: int) -> None:
        self.needed = evidence_needed(record_number)
        self.events_counted = 0
        self._free = [1.0] * len(FRACTIONS)
        # Both by open event, in the same order: each purse's stake, and what a dollar staked returns at worst.
        self._stakes: dict[int, list[float]] = {}
        self._worst_returns: dict[int, float] = {}

    def open(self, event: int, worst: float) -> None:
        self._stakes[event] = stakes = [stake if stake > 0 else 0.0 for stake in map(mul, FRACTIONS, self._free)]
        self._free = list(map(sub, self._free, stakes))
        self.revise(event, worst)

    def revise(self, event: int, worst: float) -> None:
        self._worst_returns[event] = 1 + worst

    def end(self, event: int, result: float, *, counts: bool = True) -> None:
        """A voided hedge can lose more than its budget. The purse then owes the rest."""
        del self._worst_returns[event]
        purses = map(add, self._free, [stake * (1 + result) for stake in self._stakes.pop(event)])
        self._free = [purse if purse < FULLEST_PURSE else FULLEST_PURSE for purse in purses]
        self.events_counted += counts

    @property
    def evidence(self) -> float:
        returns = [1.0, *self._worst_returns.values()]
        purses = [sumprod(parts, returns) for parts in zip(self._free, *self._stakes.values(), strict=True)]
        return sum([purse for purse in purses if purse > 0]) / len(FRACTIONS)

    @property
    def proven(self) -> bool:
        return self.events_counted >= EVENTS_NEEDED and self.evidence >= self.needed


class Bet(NamedTuple):
    """All of a record's trades in one event and those linked to it."""

    budget_usd: Decimal
    opened_at: datetime
    ended_at: datetime | None
    # Net profit. While it is open, the worst that it can come to.
    result_usd: Decimal
    peak_risk_usd: Decimal
    repeat: bool = False
    # Orders that never filled still tied up a stake while they rested.
    traded: bool = True

    def share(self, amount: Decimal) -> float:
        return float(amount / self.budget_usd) if self.budget_usd else 0.0


@dataclass(frozen=True)
class Assessment:
    evidence: float
    needed: int
    events_counted: int
    # Of the record as it stands: falling back under the line takes it away.
    proven: bool
    # The end of the latest event that is known to have left it proven.
    last_proven_at: datetime | None
    # At the start, then after each ended event that was traded.
    curve: list[float]


def assess(bets: Sequence[Bet], record_number: int) -> Assessment:
    """Past worst cases are not kept, so the curve takes each event that was then open at its deepest."""
    openings = [(bet.opened_at, False, index) for index, bet in enumerate(bets)]
    endings = [(bet.ended_at, True, index) for index, bet in enumerate(bets) if bet.ended_at]
    purses, curve, last_proven_at = Purses(record_number), [1.0], None
    # In a tie openings go first, so that no stake is sized on a result that may have come after it.
    for at, is_ending, index in sorted(openings + endings):
        bet = bets[index]
        if is_ending:
            purses.end(index, bet.share(bet.result_usd), counts=bet.traded and not bet.repeat)
            if not bet.traded:
                continue
            curve.append(purses.evidence)
            if curve[-1] >= purses.needed and purses.proven:
                last_proven_at = at
        else:
            purses.open(index, bet.share(min(-bet.peak_risk_usd, bet.result_usd)))
    for index, bet in enumerate(bets):
        if not bet.ended_at:
            purses.revise(index, bet.share(bet.result_usd))
    return Assessment(purses.evidence, purses.needed, purses.events_counted, purses.proven, last_proven_at, curve)
