"""Halting trading, and lifting a halt. A full halt is the kill switch."""

from django.db.models import Q, QuerySet
from django_scopes import scopes_disabled

from accounts.actors import Actor
from accounts.alerts import raise_alert
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Agent, Mode, Tenant
from core import clock
from core.db.transactions import write_transaction
from core.errors import Refusal
from core.text import one_line, redacted
from markets.pricing.book import Side
from trading.accounting import booking
from trading.engine.gate import HaltInForce
from trading.models import Account, DeploymentHalt, Halt, HaltKind, Order

type AnyHalt = Halt | DeploymentHalt


def active_halts() -> list[AnyHalt]:
    """The halts that bear on the tenant in scope, the widest first."""
    own = Halt.objects.filter(lifted_at=None).select_related("agent").order_by("pk")
    return [*DeploymentHalt.objects.filter(lifted_at=None).order_by("pk"), *own]


def covers(halt: AnyHalt, account: Account) -> bool:
    return halt.agent_id in (None, account.agent_id) and halt.mode in ("", account.mode)


def halts_over(account: Account) -> tuple[HaltInForce, ...]:
    return tuple(_in_force(halt) for halt in active_halts() if covers(halt, account))


def _in_force(halt: AnyHalt) -> HaltInForce:
    full = halt.kind == HaltKind.FULL
    passes = "Only cancelling passes" if full else "Only cancelling, and sells that do not worsen the worst case, pass"
    reason = f"{halt}. {passes} until a person lifts it." + (halt.reason and f" Their reason: {halt.reason}")
    return HaltInForce(full, halt.venue, Refusal("halted", reason, halt=halt.kind, scope=halt.scope))


def stopped_orders(halt: AnyHalt) -> QuerySet[Order]:
    """The orders that this halt cancels."""
    narrowed = {"account__agent": halt.agent_id, "market__venue": halt.venue}
    orders = Order.objects.filter(account__mode__in=[halt.mode] if halt.mode else Mode.values)
    orders = orders.filter(**{name: value for name, value in narrowed.items() if value})
    return orders if halt.kind == HaltKind.FULL else orders.filter(side=Side.BUY)


def progress(halt: AnyHalt) -> tuple[int, int]:
    """How many of its cancels are confirmed, and of how many."""
    ended_since = Q(closed_at__gte=halt.made_at, cancel_requested_at__isnull=False)
    ends = stopped_orders(halt).filter(Q(closed_at=None) | ended_since, created_at__lte=halt.made_at)
    closed = list(ends.values_list("closed_at", flat=True))
    return sum(map(bool, closed)), len(closed)


def deployment_progress(halt: DeploymentHalt) -> tuple[int, int]:
    with scopes_disabled():
        return progress(halt)


def halt(
    tenant: Tenant,
    kind: HaltKind,
    *,
    actor: Actor,
    agent: Agent | None = None,
    mode: str = "",
    venue: str = "",
    reason: str = "",
) -> Halt:
    """Halt a tenant or one of its agents. Asking for a halt that is already active changes nothing."""
    with tenant_lock(tenant):
        which = {"tenant": tenant, "agent": agent, "kind": kind, "mode": mode, "venue": venue, "lifted_at": None}
        made, new = Halt.objects.get_or_create(**which, defaults=_authorship(actor, reason))
        if new:
            _enforce(tenant, made, actor)
    return made


def halt_deployment(
    kind: HaltKind, *, actor: Actor, mode: str = "", venue: str = "", reason: str = ""
) -> DeploymentHalt:
    which = {"kind": kind, "mode": mode, "venue": venue, "lifted_at": None}
    with write_transaction():
        made = DeploymentHalt.objects.filter(**which).first()
        made = made or DeploymentHalt.objects.create(**which, **_authorship(actor, reason))
    # Also for one that stands, in case the first attempt was cut off before it reached every tenant.
    for tenant in Tenant.objects.order_by("pk"):
        with tenant_lock(tenant):
            if not trail.has(made.uid):
                _enforce(tenant, made, actor)
    return made


def lift(active: AnyHalt, *, actor: Actor, reason: str = "") -> None:
    if isinstance(active, Halt):
        with tenant_lock(active.tenant):
            if Halt.objects.filter(pk=active.pk, lifted_at=None).update(lifted_at=clock.now()):
                _record(active.tenant, active, actor, "halt.lifted", reason)
    else:
        with write_transaction():
            lifted = DeploymentHalt.objects.filter(pk=active.pk, lifted_at=None).update(lifted_at=clock.now())
        for tenant in Tenant.objects.order_by("pk") if lifted else ():
            _record(tenant, active, actor, "halt.lifted", reason)
    active.refresh_from_db(fields=["lifted_at"])


def _authorship(actor: Actor, reason: str) -> dict[str, str]:
    return {"made_by": actor.name, "reason": redacted(one_line(reason))}


def _enforce(tenant: Tenant, made: AnyHalt, actor: Actor) -> None:
    _record(tenant, made, actor, "halt.made", made.reason)
    cancelled = booking.request_cancel(stopped_orders(made), actor, f"{made}.")
    detail = f"By {actor.name}. Working orders being cancelled: {len(cancelled)}. {made.reason}"
    raise_alert(tenant, "halt", str(made), detail, agent=made.agent)


def _record(tenant: Tenant, about: AnyHalt, actor: Actor, action: str, reason: str) -> None:
    data = {"kind": about.kind, "scope": about.scope, "mode": about.mode or None, "venue": about.venue or None}
    trail.record(tenant, actor, action, agent=about.agent, subject=about.uid, reason=reason, data=data)
