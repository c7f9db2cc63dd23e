"""The skill test's result in plain words. Pure."""

from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from math import floor
from statistics import median_high

from pydantic import BaseModel, Field

from core.amounts import CENT, round_up
from trading.scorecard.skill import EVENTS_NEEDED, Assessment, Bet

# Only the latest events are looked at, so that the advice goes away once it is followed.
RECENT_EVENTS = 10
# Below this share of the budget, not even the boldest purse stakes enough on a 10-point edge.
SMALL_STAKE = 0.2


class Verdict(StrEnum):
    UNPROVEN = "unproven"
    PROVEN = "proven"
    LAPSED = "lapsed"


class Skill(BaseModel):
    verdict: Verdict
    summary: str
    missing: list[str]
    advice: str | None
    evidence: float = Field(description="Starts at 1. Luck reaches N at most one time in N. Rounded down.")
    evidence_needed: int | None = Field(description="Set by the record's number, which comes with its first order.")
    events_counted: int
    events_needed: int = EVENTS_NEEDED
    record_number: int | None

    @property
    def proven(self) -> bool:
        return self.verdict == Verdict.PROVEN


def rounded(evidence: float) -> float:
    """Down, so that a record just short of the line is never shown on it."""
    return floor(round(evidence * 100, 9)) / 100


def written(evidence: float) -> str:
    return f"{evidence:,.2f}" if evidence < 100 else f"{floor(evidence):,}" if evidence < 1e9 else f"{evidence:.0e}"


def explain(found: Assessment, bets: Sequence[Bet], record_number: int | None) -> Skill:
    """`bets` are in the order that they opened."""
    traded = [bet for bet in bets if bet.traded]
    if found.proven:
        verdict, summary = Verdict.PROVEN, "This record is distinguishable from luck."
    elif found.last_proven_at:
        verdict = Verdict.LAPSED
        summary = f"This record met the test on {found.last_proven_at:%Y-%m-%d}, but does not as it stands."
    else:
        verdict, summary = Verdict.UNPROVEN, "This record cannot be told from luck."
    return Skill(
        verdict=verdict,
        summary=summary if traded else "There is no record to judge yet.",
        missing=_missing(found, bets, record_number),
        advice=_wasted_evidence(traded[-RECENT_EVENTS:]),
        evidence=rounded(found.evidence),
        evidence_needed=found.needed if record_number else None,
        events_counted=found.events_counted,
        record_number=record_number,
    )


def _missing(found: Assessment, bets: Sequence[Bet], record_number: int | None) -> list[str]:
    if not record_number:
        return [f"A first trade, then at least {EVENTS_NEEDED} events held to their end or sold."]
    missing = []
    if (short := EVENTS_NEEDED - found.events_counted) > 0:
        text = f"{short} more event{'s' * (short > 1)} must end, by settling or being sold."
        if repeats := sum(bet.repeat and bet.traded for bet in bets):
            text += f" Going back into an event does not count again ({repeats:,} so far)."
        missing.append(text)
    if found.evidence < found.needed:
        text = f"The evidence must grow from {written(rounded(found.evidence))} to {found.needed:,}."
        if record_number > 1:
            text += f" The bar rises with each agent that a team tries, and this is number {record_number}."
        if held := sum(not bet.ended_at for bet in bets):
            text += f" Open events ({held:,} now) count at their worst case."
        missing.append(text)
    return missing


def _wasted_evidence(recent: Sequence[Bet]) -> str | None:
    if not (staked := [bet for bet in recent if bet.peak_risk_usd > 0]):
        return None
    share, risk, budget = median_high(
        (bet.share(bet.peak_risk_usd), bet.peak_risk_usd, bet.budget_usd) for bet in staked
    )
    if share >= SMALL_STAKE:
        return None
    return (
        f"Small stakes are wasting evidence. A typical recent event risked {_dollars(risk)} of a {_dollars(budget)} "
        "budget, and results count as a share of the budget. There is no need to bet more: on an event's first order, "
        "set event_budget_usd to the most that will be risked there, fees included."
    )


def _dollars(amount: Decimal) -> str:
    return f"${round_up(amount, CENT):,.2f}".removesuffix(".00")
