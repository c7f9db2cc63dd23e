"""Loading portfolios from stored rows and books, in a fixed number of queries and with no venue asked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from accounts.models import Mode
from core.amounts import ZERO
from core.db.snapshot import snapshot
from markets.access import View
from markets.books.prices import POLLED_WITHIN, SeenBook, seen_books
from markets.books.store import books_since
from markets.models import Market
from markets.pricing.book import Side
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Status
from markets.pricing.worlds import Interval
from markets.relations.graph import linked_events, relations_of
from markets.venues.http import REQUEST
from trading.accounting import queries
from trading.accounting.portfolio import Portfolio
from trading.accounting.queries import Moments
from trading.engine.clusters import OpenCluster
from trading.engine.state import AccountState, MarketState, Totals
from trading.engine.trades import Holding, Trade
from trading.engine.valuation import Mark
from trading.models import Account, Entered, Order, Position, Submission
from trading.models.paper import consumed_levels

# An account as `queries.with_activity` gives it.
type ActiveAccount = Any


def refresh_held_books(account: Account, not_before: datetime) -> None:
    """Ask the venues for the books of what it holds. Hold no lock meanwhile."""
    books_since(queries.unread_since(account, not_before), not_before, REQUEST)


def current(account: Account, now: datetime) -> ActiveAccount:
    return queries.accounts([account.pk], *Moments.before(now))[0]


def load_portfolio(account: Account, view: View, now: datetime, *, also: Sequence[Market] = ()) -> Portfolio:
    """All of an account. `also` are markets whose events should be there even if nothing is held in them."""
    with snapshot():
        return load([current(account, now)], also, view, now, whole=True)[0]


def load_portfolios(
    accounts: QuerySet[Account], view: View, now: datetime, *, also: Sequence[Market] = ()
) -> list[Portfolio]:
    with snapshot():
        return load(list(queries.with_activity(accounts, *Moments.before(now))), also, view, now, whole=True)


def load(
    accounts: Sequence[ActiveAccount],
    markets: Sequence[Market],
    view: View,
    now: datetime,
    *,
    whole: bool = False,
    entering: bool = False,
) -> list[Portfolio]:
    """What a change in these markets concerns: their events, and those tied to them by a ladder or a cluster.

    Call it under the tenant's lock or in a snapshot, with the accounts read there too. An order is `entering` them.
    """
    pks, events = [account.pk for account in accounts], {market.event_id for market in markets}
    scored = [account.pk for account in accounts if _is_scored(account)]
    live = [account.pk for account in accounts if account.mode == Mode.LIVE]
    if whole:
        events |= {*queries.events_in_play(pks), *queries.events_of_open_clusters(scored)}
    entered, linked = queries.entered(scored, events), {}
    if entering and scored:
        linked = linked_events({market.event_id for market in markets} - {row.event_id for row in entered})
        if others := set[int]().union(*linked.values()) - events:
            entered = queries.entered(scored, events | others)
    while True:
        events |= {row.event_id for row in entered}
        positions = sorted(queries.positions(pks, events), key=attrgetter("pk"))
        submissions = queries.live_orders(live, events)
        busy = {row.account_id for row in positions if row.open_orders} if not whole else set(pks)
        working = queries.working_orders(list(busy - {*live}), events)
        working += (row.order for row in submissions if not row.order.closed_at)
        loaded = {row.market_id: row.market for row in positions}
        missing = {*(market.pk for market in markets), *(order.market_id for order in working)} - loaded.keys()
        loaded |= {market.pk: market for market in queries.markets(missing)}
        variables = {rung[0] for market in loaded.values() if (rung := _rung(market))}
        if whole or not (tied := set(queries.events_on_ladders(pks, variables)) - events):
            break
        events |= tied
        entered += queries.entered(scored, tied)

    parts = {pk: _Rows() for pk in pks}
    sending = [account.pk for account in accounts if account.sending_basket]
    for position in positions:
        parts[position.account_id].positions[position.contract] = position
    for order in sorted(working, key=attrgetter("pk")):
        parts[order.account_id].working.append(order)
    for row in entered:
        parts[row.cluster.account_id].entered.append(row)
    for submission in (row for row in submissions if row.unconfirmed_size):
        parts[submission.order.account_id].unconfirmed.append(submission)
    for leg in queries.basket_legs(sending, Moments.before(now).baskets_since) if sending else ():
        parts[leg.account_id].legs.append(leg)
    shared = _shared_state(loaded, view, now, linked)
    asked = [market.pk for market in markets]
    return [_portfolio(account, parts[account.pk], shared, loaded, asked, whole) for account in accounts]


@dataclass
class _Rows:
    positions: dict[Contract, Any] = field(default_factory=dict)
    working: list[Order] = field(default_factory=list)
    entered: list[Entered] = field(default_factory=list)
    unconfirmed: list[Submission] = field(default_factory=list)
    legs: list[Order] = field(default_factory=list)


def _is_scored(account: Account) -> bool:
    return account.mode == Mode.PAPER and not account.agent.person_id


def _rung(market: Market) -> tuple[str, Interval] | None:
    reading = getattr(market, "reading", None)
    return (
        (reading.variable, reading.interval)
        if reading and reading.variable and reading.wording == market.wording
        else None
    )


def _books(markets: Iterable[Market], view: View, now: datetime) -> dict[int, SeenBook]:
    trading = [market for market in markets if market.status == Status.OPEN]
    if view.delay:
        return seen_books(trading, view, refresh=False)
    stored = (book for market in trading if (book := getattr(market, "book", None)))
    return {book.pk: SeenBook(book.levels, book.as_of, book.as_of < now - POLLED_WITHIN) for book in stored}


def _shared_state(markets: dict[int, Market], view: View, now: datetime, linked: Any) -> AccountState:
    """What is the same for every account."""
    books, states = _books(markets.values(), view, now), {}
    for pk, market in markets.items():
        book, resolved = books.get(pk), hasattr(market, "resolved")
        seen: dict[str, Any] = {"book": book.levels, "book_as_of": book.as_of, "stale": book.stale} if book else {}
        # Once it has closed, its pairs are settled with the rest.
        nets = market.lots.nets_pairs and market.status in (Status.OPEN, Status.PAUSED) and not resolved
        states[pk] = MarketState(
            event=market.event_id, fee=market.fee(now), winner=market.winner, resolved=resolved, nets_pairs=nets, **seen
        )
    rungs = {pk: (f"{row.venue} {rung[0]}", rung[1]) for pk, row in markets.items() if (rung := _rung(row))}
    relations = relations_of(market.event for market in markets.values())
    facts = {"markets": states, "relations": relations, "rungs": rungs, "linked_events": linked}
    return AccountState(mode="", now=now, cash=ZERO, cutoff=view.cutoff(now), **facts)


def _portfolio(
    account: ActiveAccount,
    rows: _Rows,
    shared: AccountState,
    markets: dict[int, Market],
    asked: Collection[int],
    whole: bool,
) -> Portfolio:
    positions: dict[Contract, Position] = rows.positions
    own = {pk: shared.markets[pk] for pk in (*asked, *(row.market_id for row in (*positions.values(), *rows.working)))}
    for row in (row for row in rows.positions.values() if row.consumed_bids or row.consumed_asks):
        own[row.market_id] = replace(own[row.market_id], consumed=consumed_levels(row.consumed_bids, row.consumed_asks))
    for order in rows.working:
        order.account, order.market = account, markets[order.market_id]
    events: dict[int, set[int]] = defaultdict(set)
    for entry in rows.entered:
        events[entry.cluster_id].add(entry.event_id)
    clusters = {entry.cluster_id: entry.cluster for entry in sorted(rows.entered, key=attrgetter("cluster_id"))}
    unconfirmed_buys: dict[Contract, Decimal] = defaultdict(Decimal)
    for row in (row for row in rows.unconfirmed if row.order.side == Side.BUY):
        unconfirmed_buys[row.order.contract] += row.unconfirmed_size

    def purchase(order: Order, size: Decimal, cash: Decimal) -> Trade:
        return Trade(markets[order.market_id].event_id, order.contract, Side.BUY, size, cash, ZERO)

    here = zip(account.totals, *(row.totals for row in positions.values()), strict=True)
    state = replace(
        shared,
        mode=account.mode,
        cash=account.cash_usd,
        owed=account.owed_usd,
        funded=account.funded_usd,
        fees=account.fees_usd,
        realized=account.realized_usd,
        opening_profit=account.opening_profit or ZERO,
        orders_in_last_minute=account.recent_orders,
        elsewhere=Totals() if whole else Totals(*(total - sum(parts) for total, *parts in here)),
        markets=own,
        holdings={
            held: Holding(row.market.event_id, row.size, row.cost_usd, row.realized_usd)
            for held, row in positions.items()
        },
        last_marks={held: Mark(row.last_value_usd, row.last_valued_at) for held, row in positions.items()},
        working=tuple(order.working for order in rows.working),
        unconfirmed_sales=tuple(
            purchase(row.order, row.unconfirmed_size, row.unconfirmed_basis_usd)
            for row in rows.unconfirmed
            if row.unconfirmed_basis_usd
        ),
        unconfirmed_buys=dict(unconfirmed_buys),
        legs=tuple(
            purchase(leg, leg.filled_size, leg.filled_usd + leg.fees_usd) for leg in rows.legs if leg.market_id in own
        ),
        scored=_is_scored(account),
        clusters=tuple(
            OpenCluster(pk, frozenset(events[pk]), row.budget_usd, row.realized_usd, row.traded, row.overrun_by_id)
            for pk, row in clusters.items()
        ),
    )
    return Portfolio(account, state, markets, positions, clusters)
