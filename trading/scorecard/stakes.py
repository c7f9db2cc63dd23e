"""The size at which a proof was earned. Pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from decimal import Decimal
from statistics import median_low

from pydantic import BaseModel, Field

from core.amounts import CENT, round_down
from core.schema import Amount
from trading.scorecard.bets import Bet
from trading.scorecard.skill import assess


class ProvedStakes(BaseModel):
    event_usd: Amount = Field(description="In one event.")
    total_usd: Amount = Field(description="In all the events open at one time.")
    events: int = Field(description="How many events they rest on.")


def proved_stakes(bets: Sequence[Bet], needed: float) -> ProvedStakes | None:
    """The typical stakes in the fewest events, largest budgets first, that pass alone at half the bar.

    A budget is fixed before its event, so choosing by it cannot pick out the winners, as choosing by stake could.
    """
    checked = [bet for bet in bets if not bet.unchecked]
    budgets = sorted({bet.budget_usd for bet in checked if bet.counts}, reverse=True)

    def passes(least: Decimal) -> bool:
        return assess([bet for bet in checked if bet.budget_usd >= least], needed / 2).test.passes

    if (found := bisect_left(budgets, True, key=passes)) == len(budgets):
        return None
    proving = [bet for bet in checked if bet.budget_usd >= budgets[found] and bet.counts and bet.ended_at]
    stake = round_down(min(budgets[found], median_low(bet.stake_usd for bet in proving)), CENT)
    return ProvedStakes(event_usd=stake, total_usd=stake * _open_at_once(proving), events=len(proving))


def _open_at_once(ended: Sequence[Bet]) -> int:
    """How many were typically open as one opened, itself included."""
    openings, endings = sorted(bet.opened_at for bet in ended), sorted(bet.ended_at for bet in ended if bet.ended_at)
    return median_low(bisect_right(openings, at) - bisect_left(endings, at) for at in openings)
