"""The tool that places a basket of orders."""

from typing import Annotated

from pydantic import BaseModel, Field

from accounts.models import Mode
from core.amounts import ZERO
from core.schema import Amount
from markets.mispricing.reports import resolution_terms
from markets.pricing.outcomes import Contract
from markets.pricing.worlds import worst_payout
from mcp_gateway.calls.arguments import Arguments, Budget, Key, MaybeJson, Text
from mcp_gateway.calls.tool import Context, Reply
from mcp_gateway.tools.intelligence import LegArguments, wanted_legs
from mcp_gateway.tools.orders import OrderReport
from trading.orders import baskets


class BasketArguments(Arguments):
    opportunity_id: Text = ""
    legs: Annotated[list[LegArguments], Field(min_length=1, max_length=baskets.MOST_LEGS), MaybeJson] | None = None
    size_usd: Budget = Field(description="Dollars for all legs together, before fees")
    event_budget_usd: Budget | None = None
    idempotency_key: Key = ""
    dry_run: bool = False


class Shortfall(BaseModel):
    venue: str
    market_id: str
    outcome: str
    planned_size: Amount
    filled_size: Amount
    reason: str


class BasketReply(Reply):
    basket_id: str | None
    mode: Mode = Mode.PAPER
    status: str = Field(description="filled, partially_filled, rejected if nothing filled, or open while legs are sent")
    orders: list[OrderReport]
    missed: list[Shortfall]
    cost_usd: Amount
    worst_case_payout_usd: Amount
    worst_case_profit_usd: Amount
    guaranteed: bool = False
    resolution_risk: str | None = None
    dry_run: bool
    duplicate: bool
    note: str


def place_paper_basket(context: Context, arguments: BasketArguments) -> BasketReply:
    """Buy an opportunity, or your own legs, with paper money. Legs go one by one, as they would live, so one can
    miss: read worst_case_profit_usd, which is of what really filled. Caps count a hedge by its worst case per event.
    Retry with the same idempotency_key."""
    request = baskets.BasketRequest(
        **arguments.model_dump(exclude={"legs", "dry_run"}), legs=tuple(wanted_legs(arguments.legs or [], context.view))
    )
    if arguments.dry_run:
        outcome = baskets.preview_paper_basket(context.trader, request, context.view)
    else:
        outcome = baskets.place_paper_basket(context.trader, request, context.view, context.arrived)
    basket, markets = outcome.basket, outcome.markets
    worlds, matches = outcome.worlds
    payout = worst_payout(worlds, {order.contract: order.filled_size for order in outcome.orders})
    missed, profit = _missed(outcome), payout - outcome.cost_usd
    reports = [OrderReport.of(leg.order, leg.fills, context.view) for leg in outcome.legs]
    if outcome.in_progress:
        status = "open"
    else:
        status = "filled" if not missed else "partially_filled" if outcome.cost_usd else "rejected"
    return BasketReply(
        basket_id=basket.uid if basket.pk else None,
        status=status,
        orders=reports if basket.pk else [report.model_copy(update=UNPLACED) for report in reports],
        missed=missed,
        cost_usd=outcome.cost_usd,
        worst_case_payout_usd=payout,
        worst_case_profit_usd=profit,
        **(resolution_terms(markets, matches) if profit > 0 else {}),
        dry_run=arguments.dry_run,
        duplicate=outcome.repeated,
        note=_note(outcome, missed),
        delayed=arguments.dry_run and bool(context.view.delay),
    )


UNPLACED = {"order_id": None, "basket_id": None, "idempotency_key": None}


def _missed(outcome: baskets.BasketPlacement) -> list[Shortfall]:
    markets, sent = {row.pk: row for row in outcome.markets}, {order.contract: order for order in outcome.orders}
    missed = []
    for leg in outcome.basket.plan:
        market, order = markets[leg["market"]], sent.get(Contract(leg["market"], leg["outcome"]))
        shortfall = Shortfall(
            venue=market.venue,
            market_id=market.market_id,
            outcome=market.outcomes[leg["outcome"]],
            planned_size=leg["size"],
            filled_size=order.filled_size if order else ZERO,
            reason=(order.reason or "It was cut to match an earlier leg.") if order else "It was not sent.",
        )
        if shortfall.filled_size < shortfall.planned_size:
            missed.append(shortfall)
    return missed


def _note(outcome: baskets.BasketPlacement, missed: list[Shortfall]) -> str:
    if outcome.repeated:
        again = " Its legs are still being sent: ask again." if outcome.in_progress else ""
        return f"Duplicate: nothing new was placed. To trade again, send a new idempotency_key.{again}"
    if not outcome.basket.pk:
        return "Dry run: nothing was placed."
    if missed and outcome.cost_usd:
        return (
            "Paper basket: not every leg filled. What did fill is still held; hedge or sell it if you do not want it."
        )
    return "Paper basket: no real money moved."
