"""One whole pass, for `sync`. The worker runs each part on a schedule of its own."""

from collections.abc import Sequence

from core.vocabulary import Venue
from trading.graduation import grants, lost_proofs
from trading.live import balances, expiry, polling, stored_cancels


def reconcile(venues: Sequence[Venue]) -> None:
    grants.expire_grants()
    expiry.cancel_overlong_orders()
    # Also at a venue that is off: an order that rests there can still fill.
    for sending in [stored_cancels.send(venue) for venue in Venue]:
        sending.wait()
    for venue in Venue:
        polling.check_due(venue)
    stored_cancels.alert_overdue()
    for venue in venues:
        balances.compare_all(venue)
    lost_proofs.alert_lost_proofs()
