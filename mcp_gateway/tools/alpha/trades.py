"""The `alpha` tools that place and cancel orders."""

from typing import Annotated

from pydantic import Field, StrictBool

from accounts.models import Mode
from core.errors import invalid
from mcp_gateway.calls.arguments import AnyCase, Arguments, Text
from mcp_gateway.calls.tool import Context
from mcp_gateway.tools import live, orders
from mcp_gateway.tools.alpha.base import ByToken


class PlaceArguments(orders.PaperOrderArguments, ByToken):
    mode: Annotated[Mode, AnyCase] = Mode.PAPER
    approved: StrictBool = Field(False, description="true for a live order. It states intent, and authorizes nothing")


def alpha_trade_place_order(context: Context, arguments: PlaceArguments) -> orders.OrderReply:
    """Buy or sell within your limits, with paper money against the real book and fee. With mode live it is REAL MONEY,
    and needs a risk officer's grant, approved, a price and an idempotency_key. Give each new order a new
    idempotency_key and reuse it to retry. dry_run previews. A live ioc or fok buy on Polymarket spends size times
    price, so a better price fills more shares than size."""
    if arguments.mode == Mode.PAPER:
        return orders.place_paper_order(context, arguments)
    return live.place_live_order(context, live.LiveOrderArguments.read(arguments.model_dump(exclude_unset=True)))


class OrderIdArguments(Arguments):
    order_id: Text


def alpha_trade_cancel_order(context: Context, arguments: OrderIdArguments) -> orders.CancelReply:
    """Cancel one working order, paper or live. It passes every limit and halt, and is safe to repeat."""
    return orders.cancel_order(context, orders.CancelArguments(order_id=arguments.order_id))


class CancelAllArguments(ByToken):
    market_id: Text | None = None
    all: bool = Field(False, description="In every market, instead of market_id")
    mode: Annotated[Mode, AnyCase] | None = Field(None, description="Default both")


def alpha_trade_cancel_all(context: Context, arguments: CancelAllArguments) -> orders.CancelReply:
    """Cancel all your working orders in a market, on both its outcomes. What filled first stays filled."""
    if bool(arguments.market_id) == arguments.all:
        raise invalid("market_id", "give exactly one of market_id and all")
    return orders.cancel_order(context, orders.CancelArguments(**arguments.model_dump()))
