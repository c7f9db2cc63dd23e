"""Cancelling, which no limit and no halt refuses."""

from contextlib import suppress

from django.db.models import QuerySet

from accounts.actors import Actor
from accounts.locks import tenant_lock
from accounts.models import Mode, Tenant
from core import clock
from core.db.transactions import LockTimeout
from markets.venues.http import ORDER
from trading.accounting import booking
from trading.live import tracking
from trading.models import Order
from trading.paper import poller


def cancel_orders(tenant: Tenant, orders: QuerySet[Order], *, actor: Actor) -> list[int]:
    """Returns those that were working. Where a venue does not answer, the worker finishes the cancel."""
    with tenant_lock(tenant):
        working = booking.request_cancel(orders, actor, f"Cancelled by {actor.name}.")
    # The cancel is on record, so its sender must not hear that nothing was done.
    with suppress(LockTimeout):
        silent = set()
        for order in (order for order in working if order.account.mode == Mode.LIVE):
            if order.market.venue not in silent and not tracking.check(order):
                silent.add(order.market.venue)
        on_paper = {order.market for order in working if order.account.mode == Mode.PAPER}
        poller.catch_up(list(on_paper), clock.now(), ORDER)
    return [order.pk for order in working]
