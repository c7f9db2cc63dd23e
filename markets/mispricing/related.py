"""Judging a ladder, or markets matched across venues, on their books."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal

from core.amounts import ONE, ZERO
from markets.mispricing.board import Board, Gap
from markets.mispricing.reports import NearMiss, Opportunity, Verdict
from markets.models import Mispricing
from markets.pricing.baskets import Offer
from markets.pricing.optimizer import best_basket, widest_gap
from markets.pricing.outcomes import payout
from markets.pricing.worlds import World


def judge_group(board: Board, worlds: Sequence[World], not_before: datetime, min_edge: Decimal) -> Verdict:
    """A group is one world unless a relation has lapsed since it was formed."""
    verdicts = [verdict for world in worlds if (verdict := _judge_world(board, world, not_before, min_edge))]
    if not verdicts:
        # The best basket may lie on one venue, and hide a matched pair that pays too.
        pairs = ({match.first_id, match.second_id} for match in board.matches)
        narrowed = (
            World(frozenset(pair), frozenset(world.among(pair)))
            for pair in pairs
            for world in worlds
            if pair < world.markets
        )
        verdicts = [verdict for world in narrowed if (verdict := _judge_world(board, world, not_before, min_edge))]
    return max(verdicts, key=_worth, default=None)


def _worth(found: Opportunity | NearMiss) -> tuple[Decimal, Decimal]:
    return found.profit_usd if isinstance(found, Opportunity) else ZERO, found.gross_gap


def _judge_world(board: Board, world: World, not_before: datetime, min_edge: Decimal) -> Verdict:
    offers = [offer for offer in board.offers if offer.contract.market in world.markets]
    scenarios = world.among(offer.contract.market for offer in offers)
    chosen = widest_gap({offer.contract: offer.asks[0].price for offer in offers}, scenarios)
    legs = [offer for offer in offers if offer.contract in chosen]
    if not legs:
        return None
    least = min(payout(dict.fromkeys(chosen, ONE), scenario) for scenario in scenarios)
    gap = Gap(legs, least - sum(leg.asks[0].price for leg in legs))
    if basket := best_basket(board.fresh(offers, not_before), scenarios, min_edge):
        is_own = _is_of_kind(board, (purchase.offer for purchase in basket.purchases))
        return board.opportunity(basket, gap, scenarios) if is_own else None
    return board.near_miss(gap, not_before, min_edge) if gap.gross > 0 and _is_of_kind(board, legs) else None


def _is_of_kind(board: Board, legs: Iterable[Offer]) -> bool:
    """A basket that a narrower kind finds too is left to that kind."""
    markets = [board.members[leg.contract.market] for leg in legs]
    if board.kind == Mispricing.Kind.CROSS_VENUE:
        return len({market.venue for market in markets}) > 1
    return len({market.event_id for market in markets}) > 1 or not markets[0].event.exclusive
