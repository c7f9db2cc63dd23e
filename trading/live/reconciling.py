"""One whole pass, for `sync`. The worker runs each part on a schedule of its own."""

from collections.abc import Sequence

from core.vocabulary import Venue
from trading.live import balances, expiry, grants, tracking


def reconcile(venues: Sequence[Venue]) -> None:
    grants.expire_grants()
    expiry.cancel_overlong_orders()
    for venue in venues:
        tracking.check_due(venue, cancels=True)
        tracking.check_due(venue, cancels=False)
        balances.compare_all(venue)
