"""Repeating each live order on paper, in a book of its own, to show how far paper flatters."""

from dataclasses import replace

from django.db.models import Sum
from pydantic import BaseModel, Field

from accounts.actors import SYSTEM
from accounts.locks import tenant_lock
from accounts.models import Agent, Mode
from core import clock
from core.amounts import CENT, ZERO, plain
from core.schema import Amount
from markets.access import CURRENT, View
from markets.pricing.book import Side
from trading.accounting import marking
from trading.accounting.portfolio import Portfolio, load_portfolio, load_portfolios
from trading.live.vetting import Conditions
from trading.models import TWIN, Account, Order
from trading.orders import booking, placing
from trading.orders.requests import OrderRequest
from trading.paper import liquidity, matching


def place_twin(live: Order, given: Conditions) -> None:
    """Against the book as it was just before the live order was sent. A `Refusal` is paper filling nothing."""
    with tenant_lock(live.tenant):
        account = Account.objects.get(agent=live.account.agent_id, mode=TWIN)
        portfolio, request = load_portfolio(account, CURRENT, clock.now()), OrderRequest.of(live)
        if request.side == Side.SELL:
            if not (size := min(live.submission.size, portfolio.exposure.sellable(request.contract))):
                return
            request = replace(request, size=size, size_usd=None)
        elif live.submission.budget_usd:
            request = replace(request, size=None, size_usd=live.submission.budget_usd)
        request = replace(request, idempotency_key="")
        matched = matching.match(request, given.terms, given.book.levels, None)
        matching.check_fillable(request, matched)
        taken = liquidity.lock(account, live.market)
        twin = placing.book_match(portfolio.account, request, matched, given.book, taken, SYSTEM).order
        Order.objects.filter(pk=twin.pk).update(twin_of=live)
        if Order.objects.filter(pk=live.pk).exclude(cancel_requested_at=None, closed_at=None).exists():
            booking.request_cancel(Order.objects.filter(pk=twin.pk), SYSTEM, "Its live order ended.")
        marking.mark(account)


class Results(BaseModel):
    filled_size: Amount
    filled_usd: Amount
    fees_usd: Amount
    profit_usd: Amount


class TwinComparison(BaseModel):
    live: Results
    twin: Results
    flattery_usd: Amount = Field(description="The twin's profit less the live profit")
    summary: str


def compare_with_twin(agent: Agent, view: View) -> TwinComparison | None:
    accounts = Account.objects.filter(agent=agent, mode__in=[Mode.LIVE, TWIN])
    with tenant_lock(agent.tenant):
        portfolios = load_portfolios(accounts, view, clock.now()) if agent.graduated_at else []
        results = {row.account.mode: _results(row) for row in portfolios}
    if not results or any(row.pending for row in portfolios):
        return None
    live, twin = results[Mode.LIVE], results[TWIN]
    flattery = twin.profit_usd - live.profit_usd
    if not live.filled_size and not twin.filled_size:
        summary = "No live order has filled yet."
    elif abs(flattery) < CENT:
        summary = "So far paper and live agree to the cent."
    else:
        summary = (
            f"On the same orders, paper {'flattered by' if flattery > 0 else 'did worse by'} ${abs(flattery):,.2f}."
        )
    if live.filled_size != twin.filled_size:
        summary += f" Paper filled {plain(twin.filled_size)} shares, and live {plain(live.filled_size)}."
    return TwinComparison(live=live, twin=twin, flattery_usd=flattery, summary=summary)


def _results(portfolio: Portfolio) -> Results:
    filled = Order.objects.filter(account=portfolio.account).aggregate(size=Sum("filled_size"), usd=Sum("filled_usd"))
    return Results(
        filled_size=filled["size"] or ZERO,
        filled_usd=filled["usd"] or ZERO,
        fees_usd=portfolio.account.fees_usd,
        profit_usd=portfolio.profit_usd,
    )
