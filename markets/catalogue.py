"""Keeping the stored catalogue equal to the venues', writing only what changed."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import batched
from typing import Any

from django.db import models
from django.utils import timezone

from markets import health
from markets.models import Event, Listing, Market, Reading
from markets.pricing.terms import Status
from markets.search import search_text
from markets.venues import adapter_for
from markets.venues.http import BACKGROUND, Urgency, VenueError
from markets.venues.records import EventRecord, MarketRecord, Quote
from predmarket.base.db import write_transaction
from predmarket.base.encoding import jsonable
from predmarket.base.rows import upsert
from predmarket.base.vocabulary import Venue

# Events are stored this many at a time, to keep each hold on SQLite's write lock short.
EVENTS_PER_TRANSACTION = 25
JSON_FIELDS = {"outcomes", "strike", "fee_periods", "price_ranges"}


def sync_catalogue(venue: Venue, progress: Callable[[int], None] = lambda _: None) -> int:
    """Read the venue's whole catalogue. Returns how many markets it lists."""
    started, adapter = timezone.now(), adapter_for(venue, BACKGROUND)
    listed: set[str] = set()
    try:
        for page in adapter.catalogue():
            for events in batched(page, EVENTS_PER_TRANSACTION, strict=False):
                store_events(venue, events)
            listed.update(market.market_id for event in page for market in event.markets)
            progress(len(listed))
    except VenueError as error:
        health.update(venue, catalogue_failure=str(error))
        raise
    trading = Market.objects.filter(venue=venue, status__in=[Status.OPEN, Status.PAUSED], updated_at__lt=started)
    set_status(
        [pk for pk, market_id in trading.values_list("pk", "market_id") if market_id not in listed], Status.CLOSED
    )
    health.update(
        venue,
        catalogue_at=started,
        catalogue_failure="",
        open_markets=Market.objects.filter(venue=venue, status=Status.OPEN).count(),
        skipped_records=adapter.skips.count,
        last_skipped=adapter.skips.last,
    )
    return len(listed)


def refresh_events(markets: Sequence[Market], urgency: Urgency) -> None:
    """Read these markets' events again: all their members and flags, and these markets' exact fees."""
    for event in {market.event for market in markets}:
        exact = {market.market_id for market in markets if market.event == event}
        record = adapter_for(event.venue, urgency).event(event.event_id, exact)
        if record:
            store_events(Venue(event.venue), [record])
        listed = [market.market_id for market in record.markets] if record else []
        gone = event.markets.filter(status=Status.OPEN).exclude(market_id__in=listed)
        set_status(list(gone.values_list("pk", flat=True)), Status.CLOSED)


def set_status(market_pks: Sequence[int], status: Status) -> None:
    for pks in batched(market_pks, 500, strict=False):
        with write_transaction():
            # Without its digest the row is rewritten when the venue next lists it.
            Market.objects.filter(pk__in=pks).update(status=status, digest="", updated_at=timezone.now())
            # If it reopens, it must be tried against whatever was listed meanwhile.
            Reading.objects.filter(pk__in=pks).update(paired=False)


def store_events(venue: Venue, records: Sequence[EventRecord]) -> None:
    """An event and its members are written together, so that `exhaustive` never describes half a list."""
    now = timezone.now()
    events = {record.event_id: record for record in records}
    members = {market.market_id: (event, market) for event in records for market in event.markets}
    with write_transaction():
        event_pks = _store_changed(
            Event,
            venue,
            "event_id",
            {event_id: _digest(event) for event_id, event in events.items()},
            lambda event_id: _columns(events[event_id]),
        )
        market_pks = _store_changed(
            Market,
            venue,
            "market_id",
            {market_id: _digest(event.event_id, event.title, market) for market_id, (event, market) in members.items()},
            lambda market_id: _market_columns(*members[market_id], event_pks) | {"updated_at": now},
        )
        _store_listings({market_pks[market_id]: market.quote for market_id, (_, market) in members.items()}, now)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _columns(record: EventRecord | MarketRecord) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record) if field.repr}
    return {name: jsonable(value) if name in JSON_FIELDS else value for name, value in values.items()}


def _market_columns(event: EventRecord, market: MarketRecord, event_pks: dict[str, int]) -> dict[str, Any]:
    wording = _digest(market.title, event.title, market.outcomes, market.rules, market.strike)
    text = search_text(market.title, event.title, market.outcomes, market.category)
    return _columns(market) | {"event_id": event_pks[event.event_id], "search_text": text, "wording": wording}


def _store_changed(
    model: type[Event | Market],
    venue: Venue,
    key: str,
    digests: dict[str, str],
    columns: Callable[[str], dict[str, Any]],
) -> dict[str, int]:
    """Write the rows whose digest differs, in key order so that two writers cannot deadlock. Returns every pk."""
    manager: models.Manager[Any] = model.objects
    stored = manager.filter(venue=venue, **{f"{key}__in": list(digests)})
    pks = {
        identity: pk for identity, pk, digest in stored.values_list(key, "pk", "digest") if digest == digests[identity]
    }
    changed = sorted(digests.keys() - pks.keys())
    if not changed:
        return pks
    upsert(model, [key, "venue"], [{"venue": venue, "digest": digests[name], **columns(name)} for name in changed])
    return dict(stored.values_list(key, "pk"))


def _store_listings(quotes: dict[int, Quote], now: datetime) -> None:
    stored: dict[int, dict[str, Any]] = {
        row["market_id"]: dict(row) for row in Listing.objects.filter(pk__in=quotes).values()
    }
    changed = []
    for pk, quote in sorted(quotes.items()):
        row = stored.get(pk)
        if row is None:
            row = {"market_id": pk, "since": now, "earlier_bid": None, "earlier_ask": None, "earlier_since": None}
        elif (row["bid"], row["ask"]) != (quote.bid, quote.ask):
            row |= {"earlier_bid": row["bid"], "earlier_ask": row["ask"], "earlier_since": row["since"], "since": now}
        elif (row["volume_usd"], row["volume_24h_usd"]) == (quote.volume_usd, quote.volume_24h_usd):
            continue
        changed.append(row | quote._asdict())
    upsert(Listing, ["market_id"], changed)
