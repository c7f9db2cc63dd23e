"""Alerting a team that holds a market which is resolved but has not paid."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django_scopes import scopes_disabled

from accounts.actors import SYSTEM
from accounts.alerts import raise_alert, withdraw_alerts
from accounts.locks import tenant_lock
from accounts.models import Alert
from core import clock
from markets import health
from markets.models import Market, Resolution, SkippedRecord
from markets.pricing.terms import Status
from trading.models import TWIN, Position

# A venue may list a market as resolved a little before it publishes the payout.
PAID_WITHIN = timedelta(minutes=5)


def alert_unpaid() -> None:
    """Each team is told once of a market, and the alert is withdrawn when it is paid."""
    unreadable = SkippedRecord.objects.filter(kind="result", venue=OuterRef("venue"), record_id=OuterRef("market_id"))
    overdue = Q(status=Status.RESOLVED, updated_at__lt=clock.now() - PAID_WITHIN)
    with scopes_disabled():
        held = Position.objects.filter(size__gt=0).exclude(account__mode=TWIN)
        unpaid = Market.objects.filter(overdue | Q(Exists(unreadable), resolved=None), pk__in=held.values("market"))
        positions = held.filter(market__in=unpaid).select_related("tenant", "market")
        due = {(position.tenant, position.market) for position in positions}
        open_alerts = list(Alert.objects.filter(kind="unpaid", dismissed_at=None).select_related("tenant"))
        told = set(Alert.objects.filter(kind="unpaid").values_list("tenant", "awaits")) if due else set()
        holdings = held.filter(tenant__in=[alert.tenant_id for alert in open_alerts]).values_list("tenant", "market")
        still_held = {(tenant, _unpaid_id(pk)) for tenant, pk in holdings}
    for tenant, market in due:
        if (tenant.pk, _unpaid_id(market.pk)) not in told:
            with tenant_lock(tenant):
                title = f"A resolved market has not paid: {market.title}"
                raise_alert(
                    tenant, "unpaid", title, _why_unpaid(market), awaits=_unpaid_id(market.pk), venue=market.venue
                )
    for alert in open_alerts:
        if (alert.tenant_id, alert.awaits) not in still_held:
            with tenant_lock(alert.tenant):
                withdraw_alerts(alert.awaits, SYSTEM)


def _unpaid_id(market_pk: int) -> str:
    return f"payout_{market_pk}"


def _why_unpaid(market: Market) -> str:
    about = f"{market.venue} market {market.market_id}"
    if Resolution.objects.filter(market=market).exists():
        return f"The payout of {about} is known, but an order in its event has not ended. It is paid once that has."
    skipped = health.lately_skipped("result", market)
    cause = f"cannot be read ({skipped.problem})" if skipped else "has not been published"
    return f"The result of {about} {cause}. Nothing is guessed: it is paid once it can be read. {health.RUN_CHECK}"
