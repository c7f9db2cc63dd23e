"""Accounts as they stand: positions valued at the bids, exposure, and the day's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from operator import attrgetter

from django.db.models import QuerySet

from accounts.locks import tenant_lock
from accounts.models import Mode
from core.amounts import ZERO
from markets.access import View
from markets.books.prices import SeenBook, seen_books
from markets.books.store import books_since
from markets.models import Market
from markets.pricing.baskets import cash_for
from markets.pricing.book import OrderBook, Side, walk
from markets.pricing.outcomes import Relation
from markets.pricing.terms import Status
from markets.pricing.worlds import Interval
from markets.relations.graph import relations_of, rungs_of
from markets.venues.http import REQUEST
from trading.accounting import queries
from trading.models import Account, Cluster, Order, Position, Taken
from trading.paper.liquidity import available
from trading.risk.exposure import Exposure, Holding, Trade


@dataclass(frozen=True)
class Valued:
    position: Position
    value_usd: Decimal
    as_of: datetime
    stale: bool
    # On the delayed view with no price old enough to show. Its cost stands in.
    pending: bool = False

    @property
    def unrealized_usd(self) -> Decimal:
        return self.value_usd - self.position.cost_usd


@dataclass(frozen=True)
class Portfolio:
    account: Account
    # Open ones, and closed ones whose realized result still counts toward an event.
    positions: list[Position]
    valued: list[Valued]
    working: list[Order]
    # Live sales that can still fail, as the purchases that would undo them.
    unsure: list[Trade]
    # Open ones, oldest first, each with its events.
    clusters: dict[Cluster, frozenset[int]]
    relations: dict[int, Relation]
    rungs: dict[int, tuple[str, Interval]]
    # As the day began.
    opening_profit_usd: Decimal
    now: datetime
    delayed: bool

    @property
    def equity_usd(self) -> Decimal:
        return self.account.cash_usd + self.account.owed_usd + sum(row.value_usd for row in self.valued)

    @property
    def profit_usd(self) -> Decimal:
        return self.equity_usd - self.account.funded_usd

    @property
    def unrealized_usd(self) -> Decimal:
        return sum((row.unrealized_usd for row in self.valued), ZERO)

    @property
    def reserved_usd(self) -> Decimal:
        return sum((order.reserved_usd for order in self.working), ZERO)

    @property
    def free_usd(self) -> Decimal:
        return self.account.cash_usd - self.reserved_usd

    @cached_property
    def events_in_play(self) -> set[int]:
        return {row.market.event_id for row in (*self.working, *(valued.position for valued in self.valued))}

    def worst_results(self) -> dict[int, Decimal]:
        """Of each open cluster, as the skill test counts it."""
        return {
            cluster.pk: cluster.scored(self.exposure.worst_after(cluster.realized_usd, events))
            for cluster, events in self.clusters.items()
        }

    @property
    def stale(self) -> bool:
        return any(row.stale for row in self.valued)

    @property
    def pending(self) -> bool:
        return any(row.pending for row in self.valued)

    @cached_property
    def exposure(self) -> Exposure:
        holdings = {
            row.contract: Holding(row.market.event_id, row.size, row.cost_usd, row.realized_usd)
            for row in self.positions
        }
        return Exposure(
            holdings, self.relations, (*(order.pending for order in self.working), *self.unsure), self.rungs
        )


def midnight(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


def sale_value(position: Position, size: Decimal, book: OrderBook, now: datetime) -> Decimal:
    """What the bids would pay, after the fee. Shares beyond their depth are worth nothing."""
    fills, fee = walk(book.view(position.outcome).bids, size), position.market.fee(now)
    proceeds = sum((cash_for(fill, Side.SELL) for fill in fills), ZERO)
    return proceeds - sum(fee.charge(fills, Side.SELL) if fee else (), ZERO)


def refresh_held_books(account: Account, not_before: datetime, *, besides: Market | None = None) -> None:
    """This asks the venues, so do not hold a lock."""
    # With others due it is read as well, so that orders in different markets all ask the same and share one read.
    if (due := queries.unread_since(account, not_before)) != [besides]:
        books_since(due, not_before, REQUEST)


def load_portfolio(account: Account, view: View, now: datetime, *, also: Sequence[Market] = ()) -> Portfolio:
    """Under the tenant's lock, so that cash and positions agree. `also` are markets it may be about to enter."""
    with tenant_lock(account.tenant):
        return _load([account.pk], view, now, also)[0]


def load_portfolios(
    accounts: QuerySet[Account], view: View, now: datetime, *, also: Sequence[Market] = ()
) -> list[Portfolio]:
    """From stored books, in a fixed number of queries."""
    return _load(list(accounts.values_list("pk", flat=True)), view, now, also)


def _load(pks: list[int], view: View, now: datetime, also: Sequence[Market]) -> list[Portfolio]:
    stored = {account.pk: account for account in queries.accounts(pks, midnight(now))}
    loaded = {pk: stored[pk] for pk in pks}
    # Sorted here: asked to sort, a database prefers the index of all past rows to that of the open ones.
    working = sorted(queries.working_orders(pks), key=attrgetter("pk"))
    unsure = queries.unsure_sales([pk for pk, account in loaded.items() if account.mode == Mode.LIVE])
    about = (*also, *(order.market for order in (*working, *(row.order for row in unsure))))
    events = {*queries.held_events(pks), *(market.event_id for market in about)}
    positions = sorted(queries.positions_in(pks, events), key=attrgetter("pk"))
    held = {row.market_id: row.market for row in positions if row.size}
    taken = {(row.account_id, row.market_id): row for row in queries.taken(pks, list(held))}
    books = seen_books([market for market in held.values() if market.status == Status.OPEN], view, refresh=False)
    markets = {*also, *(row.market for row in (*positions, *working))}
    relations, rungs = relations_of(market.event for market in markets), rungs_of([market.pk for market in markets])
    portfolios = {
        pk: Portfolio(account, [], [], [], [], {}, relations, rungs, account.opening or ZERO, now, bool(view.delay))
        for pk, account in loaded.items()
    }
    for row in positions:
        portfolios[row.account_id].positions.append(row)
        if row.size:
            valued = _value(row, books.get(row.market_id), taken.get((row.account_id, row.market_id)), view, now)
            portfolios[row.account_id].valued.append(valued)
    for order in working:
        order.account = loaded[order.account_id]
        portfolios[order.account_id].working.append(order)
    for sale in unsure:
        order, amounts = sale.order, (sale.unconfirmed_size, sale.unconfirmed_basis_usd, ZERO)
        portfolios[order.account_id].unsure.append(Trade(order.market.event_id, order.contract, Side.BUY, *amounts))
    for entered in queries.open_entries(pks):
        clusters = portfolios[entered.cluster.account_id].clusters
        clusters[entered.cluster] = clusters.get(entered.cluster, frozenset()) | {entered.event_id}
    return list(portfolios.values())


def _value(position: Position, book: SeenBook | None, taken: Taken | None, view: View, now: datetime) -> Valued:
    if position.market.winner not in (None, position.outcome):
        return Valued(position, ZERO, now, stale=False)
    # A venue empties the book of a market that it has closed, which says nothing of what the shares are worth.
    if book and (book.levels.bids or book.levels.asks):
        return Valued(
            position, sale_value(position, position.size, available(book.levels, taken), now), book.as_of, book.stale
        )
    if position.last_valued_at > (view.cutoff(now) or position.last_valued_at):
        return Valued(position, position.cost_usd, now, stale=True, pending=True)
    return Valued(position, position.last_value_usd, position.last_valued_at, stale=True)
