"""A payment's changes of state. Each is one conditional write, so that two processes never both make it."""

from datetime import timedelta

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from accounts.actors import Actor
from billing import metering
from billing.models import Payment, Rail, UsageRecord
from core.db.retention import batches, forget
from core.db.transactions import write_transaction
from core.errors import Refusal

# Longer than a tool runs, or than the facilitator is waited for.
LEASE = timedelta(seconds=75)
KEEP_RESULTS_FOR = timedelta(days=1)
KEEP_FAILED_FOR = timedelta(days=90)

State = Payment.State


def claim_on(payment: Payment) -> Payment | None:
    return Payment.objects.filter(network=payment.network, payer=payment.payer, nonce=payment.nonce).first()


def claim(payment: Payment) -> bool:
    payment.busy_until = timezone.now() + LEASE
    try:
        with write_transaction():
            payment.save()
    except IntegrityError:
        return False
    return True


def release(payment: Payment) -> bool:
    """Drop the claim on a payment that was never sent to be settled, so that its payer may still spend it."""
    with write_transaction():
        return bool(_while(payment, State.RUNNING).delete()[0])


def hold_result(payment: Payment, result: str) -> bool:
    """Store the call's result, committed before any money moves."""
    now = timezone.now()
    changes = {"state": State.UNKNOWN, "result": result, "attempted_at": now, "busy_until": now + LEASE}
    return _change(_while(payment, State.RUNNING), **changes)


def claim_retry(payment: Payment) -> bool:
    now = timezone.now()
    return _change(_while(payment, State.UNKNOWN).filter(busy_until__lte=now), attempted_at=now, busy_until=now + LEASE)


def leave_unknown(payment: Payment, reason: str, transaction: str) -> None:
    known = {"transaction": transaction} if transaction else {}
    _change(_while(payment, State.UNKNOWN), reason=reason, busy_until=timezone.now(), **known)


def mark_settled(payment: Payment, transaction: str = "", *, by: str = "") -> bool:
    known = {"transaction": transaction} if transaction else {}
    ending = {"state": State.SETTLED, "reason": "", "ended_at": timezone.now(), "decided_by": by}
    with write_transaction():
        # Even from failed: money that is seen to have moved outranks an earlier conclusion.
        if changed := _change(_while(payment, State.UNKNOWN, State.FAILED), **ending, **known):
            metering.record(
                UsageRecord(tool=payment.tool, price_usd=payment.price_usd, rail=Rail.X402, payment=payment)
            )
    return changed


def mark_failed(payment: Payment, reason: str, *, by: str = "") -> bool:
    """Mark a payment failed, unless it was sent to be settled again since `payment` was read."""
    unchanged = _while(payment, State.UNKNOWN).filter(attempted_at=payment.attempted_at)
    return _change(unchanged, state=State.FAILED, reason=reason, ended_at=timezone.now(), decided_by=by)


def undecided() -> QuerySet[Payment]:
    return Payment.objects.filter(state=State.UNKNOWN, busy_until__lte=timezone.now()).order_by("pk")


def decide(uid: str, *, settled: bool, actor: Actor) -> None:
    """Record whether a payment settled, as the operator found its nonce on the chain."""
    payment = undecided().filter(uid=uid).first()
    if not payment or not (
        mark_settled(payment, by=actor.name) if settled else mark_failed(payment, "not_collected", by=actor.name)
    ):
        raise Refusal("not_found", "This payment is no longer waiting for a decision.")


def forget_old() -> None:
    now = timezone.now()
    forget(Payment.objects.filter(state=State.RUNNING, busy_until__lt=now))
    # One that names a transaction, or that the operator decided, is evidence in a dispute.
    failed = Payment.objects.filter(state=State.FAILED, transaction="", decided_by="")
    forget(failed.filter(ended_at__lt=now - KEEP_FAILED_FOR, expires_at__lt=now))
    for batch in batches(Payment.objects.filter(ended_at__lt=now - KEEP_RESULTS_FOR).exclude(result="")):
        _change(batch, result="", sent_from="")


def _while(payment: Payment, *states: str) -> QuerySet[Payment]:
    return Payment.objects.filter(pk=payment.pk, state__in=states)


def _change(rows: QuerySet[Payment], **changes: object) -> bool:
    with write_transaction():
        return bool(rows.update(**changes))
