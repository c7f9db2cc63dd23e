"""Confirming an opportunity with its venues, and keeping what a judgement found."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from core import clock
from core.amounts import CENT, ZERO
from markets.books.store import watch
from markets.catalogue.passes import refresh_events
from markets.mispricing import screenings
from markets.mispricing.reports import Miss, NearMiss, Verdict
from markets.mispricing.store import store
from markets.mispricing.subjects import Case, Subject, load_cases, members_of
from markets.models import Listing
from markets.pricing.terms import Status
from markets.venues.http import Urgency, VenueError

RETRY_AFTER = timedelta(seconds=10)


def confirm(subject: Subject, urgency: Urgency) -> None:
    """Nothing is stored as an opportunity until the venues have confirmed its events, and then its books."""
    try:
        refresh_events(members_of([subject]).get(subject, []), urgency)
        not_before = required = clock.now()
    except VenueError:
        # Read nothing more and trust nothing stored, which leaves a near miss that says so.
        not_before, required = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    cases = load_cases([subject], not_before, urgency)
    keep({subject: cases[subject].judge(required, ZERO) if cases else None}, cases)


def keep(verdicts: Mapping[Subject, Verdict], cases: Mapping[Subject, Case]) -> None:
    """Store the verdicts, and watch the markets of those that pay or nearly do."""
    store(verdicts)
    stale = [key for key, found in verdicts.items() if isinstance(found, NearMiss) and found.miss == Miss.STALE_BOOK]
    screenings.set_due(stale, clock.now() + RETRY_AFTER)
    for subject, verdict in verdicts.items():
        if verdict:
            pks = [market.pk for market in cases[subject].members if market.status == Status.OPEN]
            if not isinstance(verdict, NearMiss) or (_is_near_an_edge(verdict) and _any_traded(pks)):
                watch(pks)


def _is_near_an_edge(miss: NearMiss) -> bool:
    return miss.miss in (Miss.FEES, Miss.TOO_THIN) and (miss.net_gap or ZERO) > -CENT


def _any_traded(market_pks: list[int]) -> bool:
    """Dormant near misses would crowd the markets that agents hold out of the watched."""
    return Listing.objects.filter(pk__in=market_pks, volume_24h_usd__gt=0).exists()
