"""What one bet is worth as evidence. Pure."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from core.amounts import ZERO

# A real stake is at least this much, and at least this share of its budget.
REAL_STAKE_USD = Decimal(1)
REAL_STAKE_SHARE = Decimal("0.01")
REPEAT, SMALL_STAKE, PULLED_QUOTES, RECHECKING = "repeat", "small_stake", "pulled_quotes", "rechecking"


class Bet(NamedTuple):
    """All of a record's trades in one event and those linked to it."""

    budget_usd: Decimal
    opened_at: datetime
    ended_at: datetime | None
    # Net profit. While it is open, the worst that it can come to.
    result_usd: Decimal
    # Its deepest worst case: with working orders, and by trusted fills alone.
    peak_risk_usd: Decimal
    stake_usd: Decimal
    repeat: bool = False
    # Orders that never filled still tied up the purses' money while they rested.
    traded: bool = True
    # Of its first fill that was not trusted, and the result had it stopped trading just before.
    doubt: str = ""
    ceiling_usd: Decimal | None = None
    # It was traded before fills were checked for doubts.
    unchecked: bool = False
    # What its orders may have gained from quotes that were gone when their books were read again.
    pulled_usd: Decimal = ZERO
    # One of those books is yet to be read again.
    rechecking: bool = False

    @property
    def counts(self) -> bool:
        """Whether it is a first bet on its event, with a real stake."""
        return not self.repeat and self.stake_usd >= max(REAL_STAKE_USD, REAL_STAKE_SHARE * self.budget_usd)

    @property
    def scored_usd(self) -> Decimal:
        """Its result, less any gain that is no evidence. The 5% bound needs this to be no more than the result."""
        trusted = self.result_usd if self.ceiling_usd is None else min(self.result_usd, self.ceiling_usd)
        trusted = max(trusted - self.pulled_usd, min(trusted, -self.peak_risk_usd))
        return trusted if self.counts and not self.rechecking else min(trusted, ZERO)

    @property
    def discount(self) -> str:
        """Why it does not count in full, if it does not."""
        if self.counts:
            reason = self.doubt or (RECHECKING if self.rechecking else PULLED_QUOTES)
            return reason if self.scored_usd < self.result_usd else ""
        return REPEAT if self.repeat else self.doubt or SMALL_STAKE

    def share(self, amount: Decimal) -> float:
        return float(amount / self.budget_usd) if self.budget_usd else 0.0
