"""Halting trading, and lifting a halt. A full halt is the kill switch."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import DatabaseError
from django.db.models import Q, QuerySet
from django_scopes import scope, scopes_disabled

from accounts.actors import SYSTEM, Actor
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Agent, Mode, Tenant
from core import clock
from core.concurrency import right_of_way
from core.db.transactions import LockTimeout, lock_wait, write_transaction
from core.errors import Refusal
from trading import venue_cancels
from trading.accounting import booking
from trading.engine.gate import HaltInForce
from trading.models import Account, DeploymentHalt, Halt, HaltKind, Order
from trading.models.orders import OPENING_BUY
from trading.risk.officers import as_stored

logger = logging.getLogger(__name__)

NOT_STORED = "halt_not_stored"
# A deployment's halt waits this long for a tenant's lock, and then comes back to it after the others.
BUSY_TENANT_SECONDS = 0.2
# Time to sign and send the first cancels, which storing the halt would slow.
HEAD_START_SECONDS = 0.005

type AnyHalt = Halt | DeploymentHalt


class Halted[Made: AnyHalt](NamedTuple):
    """A halt that is in force, and its cancels as the venues first answered them."""

    halt: Made
    sending: venue_cancels.Sending

    def warning(self) -> str:
        """What its maker must hear, if any order may still fill."""
        counts = sorted(self.sending.unacknowledged().items())
        where = " and ".join(f"{count} at {venue.title()}" for venue, count in counts)
        return where and (
            f"The halt is in force, but live orders may still fill, as their cancels were not acknowledged: {where}. "
            "Halt again, or have them cancelled on the venue's own site."
        )


class Progress(NamedTuple):
    """What has become of the orders that a halt cancels."""

    confirmed: int
    cancels: int
    with_fills: int

    def __str__(self) -> str:
        return f"{self.confirmed} of {self.cancels}" + (f", {self.with_fills} with fills" if self.with_fills else "")


class NotStored(Refusal):
    """A halt's cancels were sent, but the database did not take the halt."""

    def __init__(self, sending: venue_cancels.Sending) -> None:
        reason = (
            "The halt could not be stored, so it is not in force: agents can trade as soon as the database can be "
            f"written. Live orders cancelled at the venues: {sending.acknowledged} of {len(sending.cancels)}. "
            "Stop the agents, and halt again."
        )
        super().__init__(NOT_STORED, reason, retryable=True)


class PartlyStored(Refusal):
    """A deployment's halt is stored, but not every tenant's record of it."""

    def __init__(self, teams: int) -> None:
        reason = f"The halt is in force, but could not be recorded for {teams} of the teams. Halt again."
        super().__init__(NOT_STORED, reason, retryable=True)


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
    passes = "Only cancelling passes" if full else "Only cancelling, and exits that do not worsen the worst case, pass"
    reason = f"{halt}. {passes} until a person lifts it." + (halt.reason and f" Their reason: {halt.reason}")
    return HaltInForce(full, halt.venue, Refusal("halted", reason, halt=halt.kind, scope=halt.scope))


def stopped_orders(halt: AnyHalt) -> QuerySet[Order]:
    """The orders that this halt cancels."""
    narrowed = {"account__agent": halt.agent_id, "market__venue": halt.venue}
    orders = Order.objects.filter(account__mode__in=[halt.mode] if halt.mode else Mode.values)
    orders = orders.filter(**{name: value for name, value in narrowed.items() if value})
    return orders if halt.kind == HaltKind.FULL else orders.filter(OPENING_BUY)


def progress(halt: AnyHalt) -> Progress:
    ended_since = Q(closed_at__gte=halt.made_at, cancel_requested_at__isnull=False)
    ends = stopped_orders(halt).filter(Q(closed_at=None) | ended_since, created_at__lte=halt.made_at)
    rows = list(ends.values_list("closed_at", "filled_size"))
    return Progress(sum(bool(closed) for closed, _ in rows), len(rows), sum(filled > 0 for _, filled in rows))


def deployment_progress(halt: DeploymentHalt) -> Progress:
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
) -> Halted[Halt]:
    """Halt a tenant or one of its agents. For a halt that is already active, only the cancels are sent again."""
    which = {"tenant": tenant, "agent": agent, "kind": kind, "mode": mode, "venue": venue}
    with scope(tenant=tenant):
        with _cancelling_first(Halt(**which)), tenant_lock(tenant):
            made = _store(tenant, which, actor, reason)
        # With the orders that were placed while it was being stored.
        sending = venue_cancels.send(stopped_orders(made))
    sending.wait()
    return Halted(made, sending)


@right_of_way.exempt()
def halt_venue_account(tenant: Tenant, venue: str, reason: str) -> None:
    """Halt a tenant's live trading at a venue. Call under its lock: the cancels go out as that commits."""
    which = {"tenant": tenant, "agent": None, "kind": HaltKind.FULL, "mode": Mode.LIVE, "venue": venue}
    _store(tenant, which, SYSTEM, reason)


def halt_deployment(
    kind: HaltKind, *, actor: Actor, mode: str = "", venue: str = "", reason: str = ""
) -> Halted[DeploymentHalt]:
    """Halt every tenant. No tenant's cancels wait for another's lock."""
    which = {"kind": kind, "mode": mode, "venue": venue, "lifted_at": None}
    with scopes_disabled(), _cancelling_first(DeploymentHalt(**which)), write_transaction():
        made = DeploymentHalt.objects.filter(**which).first()
        made = made or DeploymentHalt.objects.create(**which, **_authorship(actor, reason))
    # For the orders that were placed while it was being stored.
    cancel_at_venues(made)
    # Also for one that stands, in case the first attempt was cut off before it reached every tenant.
    with lock_wait(BUSY_TENANT_SECONDS):
        busy = [tenant for tenant in Tenant.objects.order_by("pk") if not _reached(tenant, made, actor)]
    if missed := [tenant for tenant in busy if not _reached(tenant, made, actor)]:
        raise PartlyStored(len(missed))
    # Only now is no order still being admitted.
    sending = cancel_at_venues(made)
    sending.wait()
    return Halted(made, sending)


def cancel_at_venues(halt: DeploymentHalt) -> venue_cancels.Sending:
    """Start cancelling every tenant's live orders that this halt covers. It need not be stored."""
    with scopes_disabled():
        return venue_cancels.send(stopped_orders(halt))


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


@contextmanager
def _cancelling_first(wanted: AnyHalt) -> Iterator[None]:
    """Send a halt's cancels before the block that stores it. If that fails, say what was done and what was not."""
    sending = venue_cancels.send(stopped_orders(wanted))
    if right_of_way.is_urgent():
        sending.wait(HEAD_START_SECONDS)
        right_of_way.urgency_over()
    try:
        yield
    except (DatabaseError, LockTimeout) as error:
        logger.error("A halt could not be stored: %s", str(error).partition("\n")[0])
        sending.wait()
        raise NotStored(sending) from error


def _store(tenant: Tenant, which: dict[str, Any], actor: Actor, reason: str) -> Halt:
    made, new = Halt.objects.get_or_create(**which, lifted_at=None, defaults=_authorship(actor, reason))
    if new:
        _enforce(tenant, made, actor)
    return made


def _reached(tenant: Tenant, made: DeploymentHalt, actor: Actor) -> bool:
    """Enforce a deployment's halt in one tenant. False if that could not be stored."""
    try:
        with tenant_lock(tenant):
            if not trail.has(made.uid):
                _enforce(tenant, made, actor)
    except (DatabaseError, LockTimeout):
        return False
    return True


def _authorship(actor: Actor, reason: str) -> dict[str, str]:
    return {"made_by": actor.name, "reason": as_stored(reason)}


def _enforce(tenant: Tenant, made: AnyHalt, actor: Actor) -> None:
    orders = stopped_orders(made)
    _record(
        tenant, made, actor, "halt.made", made.reason, title=str(made), cancels=orders.filter(closed_at=None).count()
    )
    booking.request_cancel(orders, actor, f"{made}.")


def _record(tenant: Tenant, about: AnyHalt, actor: Actor, action: str, reason: str, **more: Any) -> None:
    data = {"kind": about.kind, "scope": about.scope, "mode": about.mode or None, "venue": about.venue or None}
    trail.record(tenant, actor, action, agent=about.agent, subject=about.uid, reason=reason, data=data | more)
