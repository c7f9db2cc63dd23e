"""What placing an order involves in either mode: finding its twin, and weighing it at the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import QuerySet

from accounts.auth.callers import Trader
from accounts.locks import tenant_lock
from accounts.models import Agent, Mode
from core import clock
from core.amounts import plain
from core.db.prepared import first, prepared
from core.errors import Refusal
from markets.access import View
from markets.models import Market, Resolution
from markets.pricing.book import Side
from trading.models import TWIN, Account, Fill, Order
from trading.orders import booking
from trading.orders.requests import OrderRequest
from trading.orders.states import OrderStatus
from trading.paper.queueing import in_book

DUPLICATE_WINDOW = timedelta(seconds=10)
MARKS_FRESH_FOR = timedelta(seconds=5)
QUOTES_THE_BOOK = {
    "would_cross",
    "no_liquidity",
    "invalid_size",
    "limit_exceeded",
    "insufficient_cash",
    "insufficient_position",
    "opportunity_gone",
}


@dataclass(frozen=True)
class Placement:
    order: Order
    fills: list[Fill]
    as_of: datetime
    repeated: bool = False


def accounts() -> QuerySet[Account]:
    return Account.objects.exclude(mode=TWIN).select_related("tenant", "agent")


def paper_account(trader: Trader) -> Account:
    return _paper_account(trader.agent)[0]


@prepared
def _paper_account(agent: Agent) -> QuerySet[Account]:
    return accounts().filter(agent=agent, mode=Mode.PAPER)


def all_orders() -> QuerySet[Order]:
    """Newest first, with all that is needed to show them."""
    orders = Order.objects.exclude(account__mode=TWIN).select_related("market", "account__agent", "basket")
    return orders.defer("market__rules", "market__search_text").prefetch_related("fills").order_by("-created_at", "-pk")


def order_history(status: str | None = None, mode: str | None = None) -> QuerySet[Order]:
    """Refused orders are left out unless they are asked for. `open` finds every order that can still fill."""
    if status == OrderStatus.OPEN:
        orders = all_orders().filter(closed_at=None)
    else:
        orders = all_orders().filter(status=status) if status else all_orders().exclude(status=OrderStatus.REJECTED)
    return orders.filter(account__mode=mode) if mode else orders


def place_once[Learned, Admitted](
    trader: Trader,
    account: Account,
    request: OrderRequest,
    view: View,
    arrived: datetime,
    *,
    consult: Callable[[], Learned],
    admit: Callable[[Learned], Admitted],
) -> Admitted | Placement:
    """`consult` the venue with no lock held, then `admit` the order under the tenant's. Either may refuse it.

    If the same order was booked in between, that one is returned instead.
    """
    try:
        learned: Learned | Refusal = consult()
    except Refusal as refusal:
        learned = refusal
    with tenant_lock(trader.tenant):
        if earlier := earlier_order(account, request, arrived):
            return as_placed(earlier)
        try:
            if isinstance(learned, Refusal):
                raise learned
            return admit(learned)
        except Refusal as refusal:
            rejection = booking.reject(trader, account, request, as_seen(refusal, view))
    # Raised out here, so that the refusal's record commits.
    raise rejection


def recent_duplicate(account: Account, request: OrderRequest, arrived: datetime) -> Order | None:
    recent = Order.objects.filter(account=account, created_at__gte=arrived - DUPLICATE_WINDOW, **request.contents)
    return recent.exclude(status=OrderStatus.REJECTED).order_by("created_at").first()


def earlier_order(account: Account, request: OrderRequest, arrived: datetime) -> Order | None:
    if not request.idempotency_key:
        return recent_duplicate(account, request, arrived)
    order = first(_keyed(account, request.idempotency_key))
    if order and any(getattr(order, name) != value for name, value in request.contents.items()):
        raise key_conflict(order.uid)
    return order


@prepared
def _keyed(account: Account, key: str) -> QuerySet[Order]:
    keyed = Order.objects.filter(account=account, idempotency_key=key).exclude(idempotency_key="")
    return keyed.select_related("market", "account")


def key_conflict(earlier_uid: str) -> Refusal:
    reason = f"This idempotency_key was used for a different order, {earlier_uid}. Use a new key for a new order."
    return Refusal("idempotency_conflict", reason, field="idempotency_key")


def as_placed(order: Order, *, repeated: bool = True) -> Placement:
    """A stored order as it now stands. If it was refused, that refusal is raised."""
    if stored := order.refusal:
        reason = f"This key's order was refused earlier; to try again, send a new key. {order.reason}"
        refusal = Refusal(
            stored["error"], reason if repeated else order.reason, retryable=stored["retryable"], **stored["details"]
        )
        raise booking.OrderRejected(refusal, order_id=order.uid, **({"duplicate": True} if repeated else {}))
    return Placement(order, list(order.fills.all()), clock.now(), repeated)


def as_seen(refusal: Refusal, view: View) -> Refusal:
    """A refusal costs nothing, so on the delayed view it must not quote the current book."""
    if not view.delay or refusal.code not in QUOTES_THE_BOOK:
        return refusal
    details = {name: value for name, value in refusal.details.items() if name not in ("attempted", "choices")}
    cause = details.get("limit_name", refusal.code)
    reason = (
        f"Refused ({cause}). The figures are withheld because this caller's prices are delayed; a dry_run gives them."
    )
    return Refusal(refusal.code, reason, retryable=refusal.retryable, **details)


def check_unresolved(market: Market) -> None:
    """The catalogue can go on listing a market whose payout is already known."""
    if _resolution(market):
        raise Refusal("market_closed", f"{market.market_id} is resolved and takes no orders.")


@prepared
def _resolution(market: Market) -> QuerySet[Resolution]:
    return Resolution.objects.filter(pk=market)


def check_no_cross(request: OrderRequest, reach: Decimal, working: Sequence[Order]) -> None:
    """`reach` is the worst price at which it could trade. A venue would drop an order that met its own account's."""
    is_bid, price = in_book(request.outcome, request.side, reach)
    for order in (order for order in working if order.market_id == request.market.pk and order.open_size):
        assert order.price
        other_is_bid, other_price = in_book(order.outcome, Side(order.side), order.price)
        if is_bid != other_is_bid and (price >= other_price if is_bid else price <= other_price):
            theirs = f"{order.side} of {order.outcome_name} at {plain(order.price)}"
            reason = (
                f"It would trade against {order.account.agent}'s working {theirs}, {order.uid}, on the same account."
            )
            raise Refusal("self_trade", reason, retryable=True)
