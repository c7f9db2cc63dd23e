"""Having the matcher read the wording of stored markets, and keeping what it made of each."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import batched
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from markets.matching import Claim, MarketText, read_claim
from markets.matching.summary import Summary, claim_and_summary, summarize
from markets.models import Market, Reading
from markets.pricing.terms import Status
from predmarket.base.db import write_transaction
from predmarket.base.encoding import jsonable
from predmarket.base.rows import upsert

# Raise it when the matcher changes what it concludes, and every market is read again.
MATCHER_VERSION = 1
BATCH = 500

type Mapper = Callable[..., Iterable[Any]]
"""`map`, or a pool's, which spreads the reading over several cores."""
type WordedClaim = tuple[str, Claim]
"""With the wording that it was read from."""


class _Source(NamedTuple):
    pk: int
    wording: str
    text: MarketText


def read_markets(mapper: Mapper, until: Callable[[], bool] = lambda: False) -> None:
    """Stores a reading of every open market that lacks one."""
    begun: Iterable[tuple[_Source, Summary]] = ()
    for pks in batched(in_reading_order(_unread()), BATCH, strict=False):
        if until():
            return
        sources = _sources(_unread().filter(pk__in=pks))
        # A pool starts on this batch while the last is stored.
        last, begun = begun, zip(sources, mapper(summarize, [source.text for source in sources]), strict=True)
        _store(last)
    _store(begun)


def read_new_claims(pks: Iterable[int], mapper: Mapper) -> dict[int, WordedClaim]:
    """Stores a reading of those that lack one, and returns their claims."""
    sources = _sources(_unread().filter(pk__in=pks))
    read = list(zip(sources, mapper(claim_and_summary, (source.text for source in sources)), strict=True))
    _store((source, summary) for source, (_, summary) in read)
    return {source.pk: (source.wording, claim) for source, (claim, _) in read}


def read_claims(pks: Iterable[int], mapper: Mapper) -> dict[int, WordedClaim]:
    sources = _sources(Market.objects.filter(pk__in=pks))
    claims = mapper(read_claim, (source.text for source in sources))
    return {source.pk: (source.wording, claim) for source, claim in zip(sources, claims, strict=True)}


def has_current_reading() -> Q:
    return Q(reading__wording=F("wording"), reading__version=MATCHER_VERSION)


def in_reading_order(markets: QuerySet[Market]) -> dict[int, str]:
    """Each with its wording. Siblings are read together, while what they share is still cached."""
    return dict(markets.order_by("event", "pk").values_list("pk", "wording"))


def _unread() -> QuerySet[Market]:
    return Market.objects.filter(status=Status.OPEN).exclude(has_current_reading())


def _sources(markets: QuerySet[Market]) -> list[_Source]:
    rows = markets.order_by("event", "pk").values_list(
        "pk", "wording", "venue", "title", "event__title", "outcomes", "rules", "ends_at", "strike"
    )
    return [
        _Source(pk, wording, MarketText(venue, title, event_title, tuple(outcomes), rules, ends_at, **_strike(strike)))
        for pk, wording, venue, title, event_title, outcomes, rules, ends_at, strike in rows
    ]


def _strike(stored: dict[str, Any] | None) -> dict[str, Any]:
    if not stored:
        return {}
    bounds = {name: Decimal(stored[name]) for name in ("floor", "cap") if stored[name]}
    return {"strike_type": stored["kind"], "strike_subject": stored["subject"], **bounds}


def _store(summaries: Iterable[tuple[_Source, Summary]]) -> None:
    rows = [
        {
            "market_id": source.pk,
            "wording": source.wording,
            "version": MATCHER_VERSION,
            "keys": "\n".join(keys),
            "variable": rung.variable if rung else "",
            "bounds": jsonable([rung.low, rung.high, rung.low_closed, rung.high_closed]) if rung else None,
            "paired": False,
        }
        for source, (keys, rung) in summaries
    ]
    if rows:
        # In key order, so that two writers cannot deadlock.
        with write_transaction():
            upsert(Reading, ["market_id"], sorted(rows, key=itemgetter("market_id")))
