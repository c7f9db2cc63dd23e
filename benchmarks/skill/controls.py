"""Flawed tests, to show that the simulated agents can fool one."""

from statistics import NormalDist

from trading.scorecard.bets import Bet
from trading.scorecard.purses import FRACTIONS, Purses
from trading.scorecard.skill import EVENTS_NEEDED, evidence_needed


class PursesAlone:
    """The purses and 30 events, with nothing discounted."""

    def __init__(self, needed: float) -> None:
        self.needed, self.events_counted, self.purses = needed, 0, Purses()

    def hold(self, event: int, bet: Bet) -> None:
        self.purses.hold(event, bet.share(bet.result_usd))

    def end(self, event: int, bet: Bet) -> None:
        self.purses.end(event, bet.share(bet.result_usd))
        self.events_counted += not bet.repeat

    @property
    def passes(self) -> bool:
        return self.events_counted >= EVENTS_NEEDED and self.purses.evidence >= self.needed


class NaiveProduct:
    """Multiplies the results as if no events overlapped, and sets every record the first one's bar."""

    def __init__(self, needed: float) -> None:
        self.events_counted, self.purses = 0, [1.0] * len(FRACTIONS)

    def hold(self, event: int, bet: Bet) -> None:
        pass

    def end(self, event: int, bet: Bet) -> None:
        result = bet.share(bet.result_usd)
        self.purses = [purse * (1 + fraction * result) for purse, fraction in zip(self.purses, FRACTIONS, strict=True)]
        self.events_counted += 1

    @property
    def passes(self) -> bool:
        return self.events_counted >= EVENTS_NEEDED and sum(self.purses) / len(FRACTIONS) >= evidence_needed(1)


class TTest(NaiveProduct):
    """The mean result is above zero, one-sided at 5%."""

    CRITICAL = NormalDist().inv_cdf(0.95)
    total = squares = 0.0

    def end(self, event: int, bet: Bet) -> None:
        result = bet.share(bet.result_usd)
        self.events_counted += 1
        self.total += result
        self.squares += result**2

    @property
    def passes(self) -> bool:
        if (events := self.events_counted) < EVENTS_NEEDED or self.total <= 0:
            return False
        variance = (self.squares - self.total**2 / events) / (events - 1)
        return self.total**2 > self.CRITICAL**2 * variance * events
