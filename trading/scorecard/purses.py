"""The evidence of skill: a betting test, or e-process. Pure.

Notional purses back the agent's every event. At fair prices no way of trading makes a purse grow on average, so the
chance that their mean ever reaches N is at most 1/N.
"""

from math import sumprod
from operator import add, mul, sub

# The share of its free money that each purse stakes on an event.
FRACTIONS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 0.95)
# Keeps a long winning run finite. Throwing winnings away can only count against the agent.
FULLEST_PURSE = 1e100


class Purses:
    """A result is net profit as a share of the event's budget."""

    def __init__(self) -> None:
        self._free = [1.0] * len(FRACTIONS)
        # Both by open event, in the same order: each purse's stake, and what a dollar staked returns at worst.
        self._stakes: dict[int, list[float]] = {}
        self._worst_returns: dict[int, float] = {}

    def hold(self, event: int, worst: float) -> None:
        """Stake on an event if it is new, and take it at this worst case."""
        if event not in self._stakes:
            self._stakes[event] = stakes = [stake if stake > 0 else 0.0 for stake in map(mul, FRACTIONS, self._free)]
            self._free = list(map(sub, self._free, stakes))
        self._worst_returns[event] = 1 + worst

    def end(self, event: int, result: float) -> None:
        """Pay out an event's stakes. A voided hedge can lose more than its budget, and the purse then owes the rest."""
        del self._worst_returns[event]
        purses = map(add, self._free, [stake * (1 + result) for stake in self._stakes.pop(event)])
        self._free = [purse if purse < FULLEST_PURSE else FULLEST_PURSE for purse in purses]

    @property
    def evidence(self) -> float:
        returns = [1.0, *self._worst_returns.values()]
        purses = [sumprod(parts, returns) for parts in zip(self._free, *self._stakes.values(), strict=True)]
        return sum([purse for purse in purses if purse > 0]) / len(FRACTIONS)
