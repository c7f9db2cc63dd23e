"""Gives the demo's team accounts at the simulated venues."""

from django.utils import timezone

from accounts.actors import SYSTEM
from accounts.locks import tenant_lock
from accounts.models import Mode, Policy, Tenant
from accounts.policies import change_limits
from predmarket.sandbox import World
from predmarket.sandbox.funded import open_funded_accounts
from trading.accounting import booking
from trading.custody.credentials import enter_credential
from trading.custody.models import VenueAccount
from trading.models import Baseline, Order, Position, Submission
from trading.models.states import OrderStatus


def connect(tenant: Tenant, world: World) -> None:
    at_venues = open_funded_accounts(world)
    with tenant_lock(tenant):
        if not VenueAccount.objects.exists():
            shared = Policy.objects.get(agent=None, mode=Mode.LIVE)
            change_limits(shared, {"bankroll_usd": 500, "daily_loss_usd": 100}, actor=SYSTEM)
        _forget_the_last_sandbox()
        for held in Position.objects.filter(account__mode=Mode.LIVE, size__gt=0).select_related("market"):
            at_venues[held.market.venue].add_shares(world.markets[held.market.market_id], held.outcome, held.size)
    for venue, account in at_venues.items():
        enter_credential(tenant, venue, account.secrets, actor=SYSTEM)


def _forget_the_last_sandbox() -> None:
    """Drop the last run's live orders and baselines, which would otherwise read as a mismatch."""
    for order in Order.objects.filter(account__mode=Mode.LIVE, closed_at=None):
        booking.close(order, OrderStatus.CANCELLED, "The demo was restarted.", timezone.now())
    Submission.objects.update(check_at=None)
    Baseline.objects.all().delete()
