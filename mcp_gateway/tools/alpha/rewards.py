"""The `alpha` tools for Polymarket's liquidity rewards."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from core import clock
from core.amounts import ZERO
from core.errors import Refusal, invalid
from core.schema import Amount
from core.vocabulary import Venue
from markets.books.prices import require_books
from markets.catalogue.lookup import Found, find_market
from markets.pricing.book import Side
from markets.pricing.rewards import RewardTerms, readiness
from markets.pricing.time_in_force import TimeInForce
from markets.venues.polymarket import programmes
from mcp_gateway.calls.arguments import AnyCase, Arguments, Positive, Price, Text
from mcp_gateway.calls.tool import Context, Reply
from mcp_gateway.tools.alpha.base import AboutMarket, ByToken, about, asking_the_venue
from trading.engine import venue_rules
from trading.engine.requests import OrderRequest


class Terms(BaseModel):
    daily_usd: Amount
    min_size: Amount
    max_spread: Amount


class IdArguments(ByToken):
    market_id: Text = Field(description="A Polymarket id, slug, token id or page URL")


def _terms(context: Context, market_id: str) -> tuple[Found, RewardTerms]:
    found = find_market(market_id, context.view, Venue.POLYMARKET)
    with asking_the_venue():
        return found, programmes.reward_terms(found.market.condition_id, clock.now().date())


class ReadinessArguments(IdArguments):
    outcome: Text | None = Field(None, description="Its name; needed unless market_id is a token id")
    side: Annotated[Side, AnyCase]
    size: Positive = Field(description="Shares")
    price: Price


class ReadinessReply(AboutMarket, Terms):
    outcome: str
    scores: bool
    obstacles: list[str]
    midpoint: Amount | None
    score: Amount
    note: str


def alpha_rewards_readiness(context: Context, arguments: ReadinessArguments) -> ReadinessReply:
    """Whether this resting order would score in Polymarket's liquidity rewards, and if not, why. Places nothing."""
    found, terms = _terms(context, arguments.market_id)
    if arguments.outcome is None and found.token_outcome is None:
        raise invalid("outcome", "it is required", found.market.outcomes)
    market, outcome, now = found.market, found.outcome(arguments.outcome), clock.now()
    seen = require_books([market], context.view)[market.pk]
    order: dict[str, Any] = arguments.model_dump(include={"side", "size", "price"})
    judged = readiness(terms, seen.levels.view(outcome), **order)
    obstacles = list(judged.obstacles)
    try:
        request = OrderRequest(market=market, outcome=outcome, time_in_force=TimeInForce.GTC, **order)
        venue_rules.check_market(request, market.terms(now), now)
    except Refusal as refusal:
        obstacles.append(refusal.reason)
    return ReadinessReply(
        **about(market),
        **vars(terms),
        outcome=market.outcomes[outcome],
        scores=not obstacles,
        obstacles=obstacles,
        midpoint=judged.midpoint,
        score=ZERO if obstacles else judged.score,
        note="An estimate for this order alone. Makers share daily_usd by score, and paper orders earn nothing.",
        as_of=seen.as_of,
        stale=seen.stale,
    )


class RewardedMarket(Terms):
    market_id: str
    title: str


class ListArguments(Arguments):
    limit: int = Field(10, ge=1, le=100)


class MarketsReply(Reply):
    markets: list[RewardedMarket]
    count: int


def alpha_rewards_markets(context: Context, arguments: ListArguments) -> MarketsReply:
    """Polymarket markets that pay liquidity rewards, the largest daily pool first."""
    context.view.narrowed(Venue.POLYMARKET)
    with asking_the_venue():
        rows = programmes.richest_rewards(arguments.limit)
    markets = [
        RewardedMarket(market_id=row.market_id or row.condition_id, title=row.question, **vars(terms))
        for row in rows
        if (terms := row.terms(clock.now().date())).daily_usd
    ]
    return MarketsReply(markets=markets, count=len(markets))


class TermsReply(AboutMarket, Terms):
    rewarded: bool


def alpha_rewards_market(context: Context, arguments: IdArguments) -> TermsReply:
    """One Polymarket market's liquidity rewards: the daily pool, the fewest shares that count, and how far from the
    midpoint they may rest, in dollars."""
    found, terms = _terms(context, arguments.market_id)
    return TermsReply(**about(found.market), **vars(terms), rewarded=bool(terms.daily_usd))
