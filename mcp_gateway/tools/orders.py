"""Tools that place paper orders, and list and cancel orders."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Self

from django.db.models import Model, QuerySet
from pydantic import BaseModel, Field, model_validator

from accounts.actors import Actor
from accounts.models import Mode, Tenant
from core.amounts import dollars, plain
from core.errors import Refusal, invalid
from core.schema import Amount
from markets.access import CURRENT, View, view_for
from markets.catalogue.lookup import find_market
from markets.models import Market
from markets.pricing.book import Side
from markets.pricing.time_in_force import TimeInForce
from mcp_gateway.calls.arguments import (
    AnyCase,
    Arguments,
    Budget,
    Key,
    Moment,
    Note,
    Price,
    Probability,
    Size,
    Text,
    Venue,
    also_spelled,
)
from mcp_gateway.calls.budget import Cut, Page
from mcp_gateway.calls.tool import Context, LongReply
from mcp_gateway.tools.markets.market_data import MarketArguments
from trading import cancels
from trading.accounting import history
from trading.baskets.decisions import cancel_waiting
from trading.baskets.loading import baskets
from trading.engine.requests import OrderRequest
from trading.models import Fill, Order
from trading.models.states import OrderStatus
from trading.orders import placing
from trading.orders.execution import Execution
from trading.paper.execution import PaperExecution

ORDERS_LISTED = 20
GO_ON = "Go on with offset, or give a limit."
ALL_FILLS = "list_orders gives all of an order's fills, with its order_id and a limit."


class FillReport(BaseModel):
    price: Amount
    size: Amount
    fee_usd: Amount
    maker: bool
    at: datetime


class OrderReport(BaseModel):
    order_id: str | None
    mode: Mode
    status: OrderStatus
    working: bool
    cancelling: bool
    venue: str
    market_id: str
    title: str
    outcome: str
    side: Side
    size: Amount | None
    size_usd: Amount | None
    price: Amount | None
    time_in_force: TimeInForce
    post_only: bool
    expires_at: datetime | None
    open_size: Amount
    reserved_usd: Amount
    filled_size: Amount
    filled_usd: Amount
    avg_price: Amount | None
    fees_usd: Amount
    fills: list[FillReport]
    reason: str | None
    probability: Amount | None
    note: str | None = Field(description="The agent's own words, unchecked")
    idempotency_key: str | None
    basket_id: str | None
    simulated: bool
    created_at: datetime

    @classmethod
    def of(cls, order: Order, fills: Iterable[Fill], view: View, **more: Any) -> Self:
        derived = {
            "order_id": order.uid if order.pk else None,
            "mode": order.account.mode,
            "working": order.closed_at is None,
            "venue": order.market.venue,
            "market_id": order.market.market_id,
            "title": view.title(order.market.venue, order.market.title),
            "outcome": order.outcome_name,
            "expires_at": order.expiry,
            "fills": [FillReport.model_validate(fill, from_attributes=True) for fill in fills],
            "reason": order.reason or None,
            "note": order.note or None,
            "basket_id": order.basket.uid if order.basket else None,
            "idempotency_key": order.idempotency_key or None,
        }
        copied = {name: getattr(order, name) for name in OrderReport.model_fields if name not in derived}
        return cls(**derived | copied | more)


class OrderTerms(MarketArguments):
    # An order left with neither size, or a gtd one with no expiry, is still refused.
    unused_if_zero = MarketArguments.unused_if_zero | {"size", "size_usd", "expires_at"}

    outcome: Text | None = Field(None, description="Its name, such as Yes; needed unless market_id is a token id")
    side: Annotated[Side, AnyCase]
    size: Size | None = Field(None, description="Shares, or all for a sell")
    size_usd: Budget | None = Field(None, description="Dollars before fees, instead of size")
    price: Price | None = Field(None, description="Worst price accepted; omit to trade at the market")
    time_in_force: Annotated[TimeInForce, also_spelled("fak", "ioc"), AnyCase] | None = Field(
        None, description="Default gtc with a price, ioc without"
    )
    post_only: bool = False
    expires_at: Moment | None = Field(None, description="For gtd; ISO or Unix time")
    probability: Probability | None = Field(None, description="Yours, that this outcome wins: 0 to 1. It is scored")
    note: Note = Field("", description="Why, in up to 500 characters")

    @model_validator(mode="after")
    def _nobody_buys_what_cannot_win(self) -> Self:
        """So a buy's probability of 0 is a filler, and must not be scored as a forecast."""
        if self.side == Side.BUY and self.probability == 0:
            self.probability = None
        return self


class OrderArguments(OrderTerms):
    idempotency_key: Key = ""
    dry_run: bool = False

    def request(self, view: View) -> OrderRequest:
        found = find_market(self.market_id, view, self.venue)
        if self.outcome is None and found.token_outcome is None:
            raise invalid("outcome", "it is required", found.market.outcomes)
        priced = TimeInForce.GTD if self.expires_at else TimeInForce.GTC
        return OrderRequest(
            **self.model_dump(
                include={"side", "size_usd", "price", "post_only", "expires_at", "event_budget_usd", "idempotency_key"}
            ),
            size=None if self.size == "all" else self.size,
            sell_all=self.size == "all",
            probability=self.probability,
            note=self.note,
            market=found.market,
            outcome=found.outcome(self.outcome),
            time_in_force=self.time_in_force or (priced if self.price else TimeInForce.IOC),
        )


class PaperOrderArguments(OrderArguments):
    event_budget_usd: Budget | None = Field(
        None, description="With an event's first order: the most you will lose on it, for the scorecard"
    )


class OrderReply(LongReply, OrderReport):
    cuts = (Cut("fills", ALL_FILLS),)

    dry_run: bool
    duplicate: bool
    note: str = Field(description="The server's, on what happened. list_orders gives the agent's own")

    @classmethod
    def of_placement(cls, placed: placing.Placement, note: str, context: Context, asked: OrderArguments) -> Self:
        if placed.repeated:
            why = "has this idempotency_key" if asked.idempotency_key else "was identical and under 10 s old"
            note = (
                f"Duplicate: nothing new was placed, because this earlier order {why}. To trade again, send a new key."
            )
        elif asked.dry_run:
            note = "Dry run: nothing was placed."
        if pairs := placed.netted_pairs:
            note += f" This venue nets {plain(pairs)} pairs of YES and NO into {dollars(pairs)} of cash."
        dry_run = asked.dry_run
        about = {"dry_run": dry_run, "duplicate": placed.repeated, "note": note, "as_of": placed.as_of}
        return cls.of(placed.order, placed.fills, context.view, **about, delayed=dry_run and bool(context.view.delay))


def place_or_preview(context: Context, execution: Execution, asked: OrderArguments) -> placing.Placement:
    if asked.dry_run:
        return placing.preview(context.trader, execution, context.view)
    return placing.place(context.trader, execution, context.view, context.arrived)


def place_paper_order(context: Context, arguments: PaperOrderArguments) -> OrderReply:
    """Buy or sell with paper money, against the real book after the order arrives, with the real fee, within your
    limits. No real money moves. What a gtc or gtd order cannot fill rests behind the size shown at its price. Give
    each new order a new idempotency_key and reuse it to retry; without one, an identical order within 10 s returns
    the first. dry_run previews."""
    placed = place_or_preview(context, PaperExecution(arguments.request(context.view)), arguments)
    return OrderReply.of_placement(placed, "Paper order: no real money moved.", context, arguments)


class ListArguments(Arguments):
    order_id: Text | None = None
    status: Annotated[OrderStatus, also_spelled("canceled", "cancelled"), AnyCase] | None = None
    mode: Annotated[Mode, AnyCase] | None = None
    market_id: Text | None = None
    venue: Venue | None = None
    since: Moment | None = None
    offset: int = Field(0, ge=0, le=10**9)
    limit: int | None = Field(None, ge=1, le=500)


class OrdersReply(LongReply):
    cuts = (Cut("orders.fills", ALL_FILLS, least=5), Page("orders", GO_ON))

    orders: list[OrderReport]
    count: int
    orders_omitted: int = Field(description="How many follow these. Go on with offset")
    more: bool

    @classmethod
    def of(cls, page: list[Order], omitted: int, view: View, *, full: bool = False) -> Self:
        reports = [OrderReport.of(order, order.fills.all(), view) for order in page]
        return cls(
            orders=reports, count=len(page), orders_omitted=omitted, more=bool(omitted), full=full, delayed=False
        )


def paged[Row: Model](found: QuerySet[Row], offset: int, limit: int | None) -> tuple[list[Row], int]:
    """A page, and how many rows follow it."""
    fetched = list(found[offset : limit and offset + limit + 1])
    page = fetched[:limit]
    return page, max(found.count() - offset - len(page), 1) if len(fetched) > len(page) else 0


def list_orders(context: Context, arguments: ListArguments) -> OrdersReply:
    """Your orders with their fills, newest first, 20 by default. Status open gives all that can still fill; refused
    ones are listed only with status rejected."""
    agent = context.trader.agent
    if arguments.order_id:
        page, omitted = list(history.all_orders().filter(account__agent=agent, uid=arguments.order_id.lower())), 0
        if not page:
            raise no_such_order()
    else:
        own = history.order_history(arguments.status, arguments.mode).filter(account__agent=agent)
        found = _narrowed(own, _market(context, own, arguments.market_id, arguments.venue), arguments.venue)
        found = found.filter(created_at__gte=arguments.since) if arguments.since else found
        limit = arguments.limit or (None if arguments.status == OrderStatus.OPEN else ORDERS_LISTED)
        page, omitted = paged(found, arguments.offset, limit)
    # An agent that sees only some of its working orders would place the others again.
    return OrdersReply.of(page, omitted, context.view, full=arguments.status == OrderStatus.OPEN)


class CancelArguments(Arguments):
    order_id: Text | None = None
    market_id: Text | None = None
    venue: Venue | None = None
    all: bool = False
    mode: Annotated[Mode, AnyCase] | None = Field(None, description="Default both")


class CancelReply(LongReply):
    cuts = (Cut("orders.fills", ALL_FILLS, least=0), Cut("orders", "The cancel reached them too. See list_orders."))

    orders: list[OrderReport]
    count: int = Field(description="How many were working when the cancel arrived")
    note: str

    @classmethod
    def of_cancelling(cls, chosen: QuerySet[Order], tenant: Tenant, actor: Actor, *, named: bool) -> Self:
        """An order that is `named` is shown even if it had already ended."""
        working = cancels.cancel_orders(tenant, chosen, actor=actor)
        shown = history.all_orders().filter(pk__in=[order.pk for order in chosen] if named else working)
        view = view_for(tenant)
        reports = [OrderReport.of(order, order.fills.all(), view) for order in shown]
        if any(report.cancelling for report in reports):
            note = (
                "The venue has yet to confirm an order marked cancelling. Until it does, the order may still fill and "
                "its cash stays reserved. The cancel is sent again without your asking."
            )
        elif working:
            note = "Whatever filled before the cancel stays filled."
        else:
            note = "This order had already ended." if named else "No order was working."
        return cls(orders=reports, count=len(working), note=note, delayed=False)


def cancel_order(context: Context, arguments: CancelArguments) -> CancelReply:
    """Cancel one working order, all in a market, or all, paper or live. Give one of order_id, market_id and all.
    It always passes limits and halts, and is safe to repeat. What filled first stays filled."""
    if sum(map(bool, (arguments.order_id, arguments.market_id, arguments.all))) != 1:
        raise invalid("order_id", "give exactly one of order_id, market_id and all")
    trader = context.trader
    own = history.accounts().filter(agent=trader.agent, mode__in=[arguments.mode] if arguments.mode else Mode.values)
    chosen, waiting = Order.objects.filter(account__in=own), baskets().filter(account__in=own)
    if arguments.order_id and (basket := waiting.filter(uid=arguments.order_id.lower())).exists():
        note = "The basket is cancelled." if cancel_waiting(basket, trader.actor) else "This basket no longer waits."
        return CancelReply(orders=[], count=0, note=note, delayed=False)
    if arguments.order_id and not (chosen := chosen.filter(uid=arguments.order_id.lower())).exists():
        raise no_such_order()
    market = _market(context, chosen, arguments.market_id, arguments.venue)
    chosen = _narrowed(chosen, market, arguments.venue)
    reply = CancelReply.of_cancelling(chosen, trader.tenant, trader.actor, named=bool(arguments.order_id))
    if not arguments.order_id and (cancelled := cancel_waiting(waiting, trader.actor, arguments.venue, market)):
        reply.note += f" Baskets that waited for approval, and are cancelled: {len(cancelled)}."
    return reply


def _narrowed(own: QuerySet[Order], market: Market | None, venue: Venue | None) -> QuerySet[Order]:
    return own.filter(market=market) if market else own.filter(market__venue=venue) if venue else own


def _market(context: Context, own: QuerySet[Order], market_id: str | None, venue: Venue | None) -> Market | None:
    """Whatever this caller may now see, it can find what it placed."""
    if not market_id:
        return None
    venues = [each for each in CURRENT.venues if each in context.view.venues or own.filter(market__venue=each).exists()]
    return find_market(market_id, View(venues), venue).market


def no_such_order() -> Refusal:
    return Refusal("order_not_found", "This agent has no order with that id.", field="order_id")
