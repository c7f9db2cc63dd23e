"""Telling a team, once, that its venue's records cannot be read. Nothing is booked or released from such a read."""

from accounts.actors import SYSTEM
from accounts.alerts import raise_alert, withdraw_alerts
from accounts.locks import tenant_lock
from accounts.models import Alert
from markets.venues.broker import Unreadable
from trading.custody.models import VenueAccount
from trading.models import Baseline, Submission

ADVICE = "Compare with the venue's own site, and tell the operator: Predmarket may need an update."


def note_order(submission: Submission, error: Unreadable) -> None:
    """Under the tenant's lock. The caller saves the submission."""
    order = submission.order
    # What cannot be read may be this order, so the read does not count toward giving it up.
    submission.absent_since, submission.absent_reads = None, 0
    if not submission.unreadable:
        submission.unreadable = True
        title = f"A live order's {error.kind} record cannot be read"
        detail = (
            f"{order.uid} in “{order.market.title}”: it {error.problem}. Until it can be read nothing more is booked "
            f"for the order, and its funds stay reserved. It can still be cancelled. {ADVICE}"
        )
        raise_alert(order.tenant, "reconciliation", title, detail, agent=order.account.agent, venue=order.market.venue)


def note_balances(account: VenueAccount, error: Unreadable) -> None:
    with tenant_lock(account.tenant):
        agreed_at = Baseline.objects.filter(pk=account.pk).values_list("agreed_at", flat=True).first()
        if not Alert.objects.filter(awaits=account.uid, at__gte=agreed_at or account.entered_at).exists():
            title = f"A {error.kind} record from {account} cannot be read"
            detail = (
                f"It {error.problem}. Until it can be read the account is not compared with the ledgers, "
                f"and no order is sent in a new market. {ADVICE}"
            )
            raise_alert(account.tenant, "reconciliation", title, detail, awaits=account.uid)


def clear_balances(account: VenueAccount) -> None:
    withdraw_alerts(account.uid, SYSTEM)
