"""Emptying the outbox: each record is sent until it is known to have arrived."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.actors import Actor
from billing.models import Delivery
from billing.outbox.services import SERVICES, NotDelivered
from core.db.retention import forget
from core.db.transactions import release_connection, write_transaction
from core.errors import Refusal
from core.text import one_line

RETRY_REFUSED_AFTER = timedelta(minutes=10)
# Stripe knows a repeat for 24 hours. After that, sending again could bill a call twice.
STRIPE_REMEMBERS_FOR = timedelta(hours=23)
KEEP_DELIVERED_FOR = timedelta(days=90)


def waiting() -> QuerySet[Delivery]:
    return Delivery.objects.filter(delivered_at=None).order_by("pk")


def held() -> QuerySet[Delivery]:
    return waiting().filter(_too_late_to_repeat())


def deliver(backend: str) -> None:
    """Send what is waiting, oldest first. An outage ends the pass, so that it leaves only one batch in doubt."""
    rows = waiting().filter(backend=backend).select_related("usage__tenant", "usage__agent", "usage__payment")
    with scopes_disabled():
        while batch := list(
            rows.filter(due_at__lte=timezone.now()).exclude(_too_late_to_repeat())[: SERVICES[backend].batch_size]
        ):
            if not _send(backend, batch):
                return


def decide(usage_uid: str, *, arrived: bool, actor: Actor) -> None:
    """Record whether a held event arrived, as the operator found it in Stripe."""
    change = {"delivered_at": timezone.now()} if arrived else {"unsure_since": None}
    with write_transaction():
        if not held().filter(usage__uid=usage_uid).update(**change, error="", decided_by=actor.name):
            raise Refusal("not_found", "This event is no longer waiting for a decision.")


def forget_delivered() -> None:
    """Delete old deliveries. The usage records stay, and so does an operator's decision."""
    forget(Delivery.objects.filter(delivered_at__lt=timezone.now() - KEEP_DELIVERED_FOR, decided_by=""))


def _send(backend: str, batch: list[Delivery]) -> bool:
    """Send one batch, and return whether to carry on with others."""
    newly_unsure = [row for row in batch if not row.unsure_since]
    _update(newly_unsure, unsure_since=timezone.now())
    release_connection()
    try:
        SERVICES[backend].send([row.usage for row in batch])
    except NotDelivered as failure:
        if not failure.may_have_arrived:
            _update(newly_unsure, unsure_since=None)
        wait = RETRY_REFUSED_AFTER if failure.is_about_the_event else timedelta()
        _update(batch, error=one_line(failure.problem)[:300], due_at=timezone.now() + wait)
        return failure.is_about_the_event
    _update(batch, delivered_at=timezone.now(), error="")
    return True


def _update(rows: list[Delivery], **changes: object) -> None:
    with write_transaction():
        Delivery.objects.filter(pk__in=[row.pk for row in rows]).update(**changes)


def _too_late_to_repeat() -> Q:
    return Q(backend="stripe", unsure_since__lt=timezone.now() - STRIPE_REMEMBERS_FOR)
