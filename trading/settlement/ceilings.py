"""Finishing bets with a doubted fill, once the shares that they held before it have paid."""

from django.db.models import QuerySet
from django_scopes import scopes_disabled

from accounts.locks import tenant_lock
from core import clock
from markets.models import Resolution
from trading.models import Cluster


def awaited_markets() -> set[int]:
    with scopes_disabled():
        return {contract.market for row in _waiting() for contract in row.held_at_doubt.shares}


def settle_ceilings() -> None:
    with scopes_disabled():
        bets = list(_waiting().select_related("tenant"))
    resolutions = Resolution.objects.in_bulk({held.market for row in bets for held in row.held_at_doubt.shares})
    for row in bets:
        held = row.held_at_doubt
        if all(contract.market in resolutions for contract in held.shares):
            result = held.result({each: resolutions[each.market].payout(each.outcome) for each in held.shares})
            with tenant_lock(row.tenant):
                # It ends now, so that no later bet's stake is sized on a payout that was not yet known.
                _waiting().filter(pk=row.pk).update(ceiling_usd=result, held=None, ended_at=clock.now())


def _waiting() -> QuerySet[Cluster]:
    return Cluster.objects.filter(held__isnull=False, ended_at__isnull=False)
