from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from core.errors import Refusal
from core.schema import Amount
from core.vocabulary import Venue
from markets.books.prices import SeenQuote, require_books
from markets.models import Link
from markets.pricing.book import NO, YES, midpoint
from markets.relations.comparison import compare_event
from markets.relations.graph import is_proved
from mcp_gateway.calls.arguments import Arguments, Text
from mcp_gateway.calls.tool import Context, Reply
from mcp_gateway.tools.market_data import MarketSummary

OTHERS_SHOWN = 10


class CompareArguments(Arguments):
    event: Text = Field(description="Words, or a market's id or URL")


class ComparedMarket(MarketSummary):
    # The outcome that is the shared bet, and what it costs to buy. On an inverse match Kalshi's is its No.
    same_bet_outcome: str
    same_bet_ask: Amount | None


class Pair(BaseModel):
    title: str
    polymarket_id: str
    kalshi_id: str
    verdict: str
    differences: list[str]

    @classmethod
    def of(cls, link: Link) -> "Pair":
        ids = {"polymarket_id": link.polymarket.market_id, "kalshi_id": link.kalshi.market_id}
        return cls(
            title=link.polymarket.title,
            **ids,
            verdict=link.standing,
            differences=[] if link.matched else link.differences,
        )


class CompareReply(Reply):
    matched: bool = False
    verdict: Literal["same", "inverse"] | None = None
    confidence: float | None = None
    same_contract: bool = False
    confirmed_by_person: bool = False
    spread: Amount | None = None
    cheaper_yes_venue: str | None = None
    markets: list[ComparedMarket] = []
    resolution_differences: list[str] = []
    other_pairs: list[Pair] = []
    note: str | None = None


def compare_across_venues(context: Context, arguments: CompareArguments) -> CompareReply:
    """The same bet on Polymarket and Kalshi: the spread between their midpoints, where it is cheaper to buy, and how
    their rules differ. A spread is not an edge: confirm with estimate_execution. Look-alikes are not matched."""
    if len(context.view.venues) < len(Venue):
        reason = (
            f"Comparing needs both venues, and this caller may see only {', '.join(context.view.venues) or 'none'}."
        )
        raise Refusal("venue_not_available", reason, choices=context.view.venues)
    found = compare_event(arguments.event, context.view)
    if not found.matches:
        return CompareReply(
            other_pairs=[Pair.of(link) for link in found.doubtful[:OTHERS_SHOWN]], note=found.why_unmatched
        )

    link, *others = found.matches
    seen = require_books([link.polymarket, link.kalshi], context.view)
    markets, middles = [], []
    for market, outcome in ((link.polymarket, YES), (link.kalshi, NO if link.standing == "inverse" else YES)):
        book, shared = seen[market.pk].levels, seen[market.pk].levels.view(outcome)
        quote = SeenQuote(book.best_bid, book.best_ask, seen[market.pk].as_of)
        markets.append(
            ComparedMarket.of(market, quote, same_bet_outcome=market.outcomes[outcome], same_bet_ask=shared.best_ask)
        )
        middles.append(midpoint(shared.best_bid, shared.best_ask))
    asks: dict[str, Decimal] = {row.venue: row.same_bet_ask for row in markets if row.same_bet_ask}
    return CompareReply(
        matched=True,
        verdict=link.standing,
        confidence=1 if link.decided else link.confidence,
        same_contract=is_proved(link),
        confirmed_by_person=link.decided,
        spread=None if middles[0] is None or middles[1] is None else abs(middles[0] - middles[1]),
        cheaper_yes_venue=min(asks, key=asks.__getitem__) if len(set(asks.values())) == 2 else None,
        markets=markets,
        resolution_differences=link.risks + link.differences,
        other_pairs=[Pair.of(other) for other in others[:OTHERS_SHOWN]],
        note="Several matched markets fit those words; this is the best. The rest are in other_pairs."
        if others
        else None,
        as_of=min(book.as_of for book in seen.values()),
        stale=any(book.stale for book in seen.values()),
    )
