"""Telling a venue account by its orders, for a key whose account the venue does not name."""

from typing import Any

from django.db.models import OuterRef, Subquery
from django_scopes import scopes_disabled

from trading.custody.credentials import taken
from trading.custody.models import VenueAccount
from trading.models import Submission


def recognise_by_orders(account: VenueAccount, order_ids: frozenset[str], **_: Any) -> bool:
    """Whether the last order sent through this account is among those that the new key sees."""
    if not order_ids:
        return False
    with scopes_disabled():
        sent = Submission.objects.filter(venue_account=OuterRef("pk")).exclude(venue_id="").order_by("-sent_at")
        in_use = VenueAccount.objects.filter(venue=account.venue).exclude(ciphertext="")
        last_orders = Submission.objects.filter(pk__in=in_use.values(last=Subquery(sent.values("pk")[:1])))
        seen = [last for last in last_orders.select_related("venue_account") if last.venue_id in order_ids]
    # Another team's order from before its present key may be of an account that it has left.
    others = (last for last in seen if last.venue_account != account)
    if any(last.sent_at and last.sent_at >= last.venue_account.entered_at for last in others):
        raise taken(account.venue)
    return any(last.venue_account == account for last in seen)
