"""Finding a market and an outcome from whatever a caller typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from django.db.models import Q, QuerySet

from core.db.prepared import prepared
from core.errors import Refusal, invalid
from core.text import one_line
from core.vocabulary import Venue
from markets import cache
from markets.access import View
from markets.catalogue.store import store_events
from markets.models import Market
from markets.pricing.book import NO, YES
from markets.registry import entry_of
from markets.venues import adapter_for
from markets.venues.http import REQUEST, VenueError

MOST_CHOICES = 25
_PAGE = re.compile(r"(https?://)?(www\.)?(?P<site>[\w.-]+)/", re.IGNORECASE)
_PLAUSIBLE = re.compile(r"[\w.:+$%-]{1,300}", re.ASCII)


@dataclass(frozen=True)
class Found:
    market: Market
    # A token id names one outcome as well as its market.
    token_outcome: int | None = None

    def outcome(self, typed: str | None, *, field: str = "outcome", by_position: bool = False) -> int:
        """By name. With `by_position`, "yes" and "no" also stand for the first and second of any two names."""
        names: list[str] = self.market.outcomes
        if typed is None:
            return self.token_outcome or YES
        matches = [index for index, name in enumerate(names) if name.casefold() == typed.casefold()]
        if not matches and by_position and typed.lower() in ("yes", "no"):
            matches = [YES if typed.lower() == "yes" else NO]
        if len(matches) != 1:
            raise invalid(field, f"{typed!r} does not name one outcome of this market", names)
        if self.token_outcome not in (None, matches[0]):
            raise invalid(field, f"the token id given is that of {names[1 - matches[0]]!r}, not {typed!r}")
        return matches[0]


def find_market(typed: str, view: View, venue: Venue | None = None) -> Found:
    """By id, slug, condition id, token id or page URL. One that is not stored yet is fetched."""
    reference, venues = _reference(typed, view, venue)
    matches = _stored(reference, venues) or _fetched(reference, venues)
    # Gamma numbers events and markets alike, so an event's id is only ever answered with choices.
    members = (
        []
        if matches
        else list(Market.objects.filter(venue__in=venues, event__event_id=one_line(reference))[:MOST_CHOICES])
    )
    if not matches and not members:
        reason = f"No market on {' or '.join(venues) or 'any venue'} matches {typed!r}. Find ids with search_markets."
        raise Refusal("market_not_found", reason, field="market_id")
    if len(matches) != 1:
        choices = [{"venue": row.venue, "market_id": row.market_id, "title": row.title} for row in matches or members]
        reason = f"{typed!r} does not name one market. Give one market_id from choices, with its venue."
        raise Refusal("ambiguous_market", reason, field="market_id", choices=choices)
    tokens = [matches[0].yes_token, matches[0].no_token]
    return Found(matches[0], tokens.index(reference) if reference in tokens else None)


def stored_markets(typed: str, view: View) -> list[Market]:
    """All that an id, slug or URL names, an event's too, without asking a venue."""
    return _stored(*_reference(typed, view, None))


def _reference(typed: str, view: View, venue: Venue | None) -> tuple[str, list[Venue]]:
    page = _PAGE.match(typed)
    owner = page and next((each for each in Venue if entry_of(each).references.site == page["site"].lower()), None)
    if not (page and owner):
        return typed, view.narrowed(venue)
    if venue and venue != owner:
        raise invalid("venue", f"the URL is {owner}'s, not {venue}'s")
    path = urlsplit(f"//{typed[page.start('site') :]}").path
    return unquote(path.rstrip("/").rpartition("/")[2]), view.narrowed(owner)


def _stored(reference: str, venues: Sequence[Venue]) -> list[Market]:
    if not reference or "\0" in reference:
        return []
    slug = reference.lower()

    def load() -> list[Market]:
        ids = {reference, reference.upper()}
        conditions = {entry_of(venue).references.condition_id(slug) for venue in venues}
        return _by_id(venues, ids) or _by_alias(venues, slug, conditions, reference)

    # An event's slug is never kept, since the event may gain a market.
    return cache.markets_named((reference, *venues), load) or list(_matching(venues, Q(event__slug=slug)))


@prepared
def _by_id(venues: Sequence[Venue], ids: set[str]) -> QuerySet[Market]:
    return _matching(venues, Q(market_id__in=ids))


@prepared
def _by_alias(venues: Sequence[Venue], slug: str, conditions: set[str], token: str) -> QuerySet[Market]:
    return _matching(venues, Q(slug=slug) | Q(condition_id__in=conditions) | Q(yes_token=token) | Q(no_token=token))


def _matching(venues: Sequence[Venue], condition: Q) -> QuerySet[Market]:
    return Market.objects.filter(condition, venue__in=venues).select_related("event", "listing")[:MOST_CHOICES]


def _fetched(reference: str, venues: Sequence[Venue]) -> list[Market]:
    failure = None
    possible = (venue for venue in venues if entry_of(venue).references.is_possible(reference))
    likely_first = sorted(possible, key=lambda venue: not entry_of(venue).references.is_usual(reference))
    for venue in likely_first if _PLAUSIBLE.fullmatch(reference) else ():
        try:
            event = adapter_for(venue, REQUEST).find(reference)
        except VenueError as error:
            failure = error
            continue
        if event:
            store_events(venue, [event])
            return _stored(reference, venues)
    if failure:
        raise Refusal("venue_unavailable", f"{reference!r} is not stored, and {failure}.", retryable=True)
    return []
