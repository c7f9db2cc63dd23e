"""What is stored of a market's wording. Nothing needs to be loaded for it, so another process can work it out."""

from typing import NamedTuple

from markets.matching.claims import Claim, read_claim
from markets.matching.ladders import Rung, ladder_rung
from markets.matching.retrieval import blocking_keys
from markets.matching.text import MarketText


class Summary(NamedTuple):
    keys: set[str]
    rung: Rung | None


def claim_and_summary(text: MarketText) -> tuple[Claim, Summary]:
    claim = read_claim(text)
    return claim, Summary(blocking_keys(claim), ladder_rung(text))


def summarize(text: MarketText) -> Summary:
    """Leaves out the claim, which is slow to send between processes."""
    return claim_and_summary(text)[1]
