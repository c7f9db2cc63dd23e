"""Running the matcher over the catalogue. Only new or reworded markets cost anything."""

import sys
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import asdict
from itertools import batched

from cachetools import LRUCache
from django.db.models import QuerySet
from django.utils import timezone

from markets.matching import Index, compare, ruled_out
from markets.models import Link, Market, Reading
from markets.pricing.terms import Status
from markets.readings import (
    BATCH,
    Mapper,
    WordedClaim,
    has_current_reading,
    in_reading_order,
    read_claims,
    read_new_claims,
)
from markets.relations import links_of
from predmarket.base.db import write_transaction
from predmarket.base.errors import Refusal
from predmarket.base.vocabulary import Venue

# Enough for all of the smaller venue, whose markets come up again and again as candidates.
CLAIMS_KEPT = 100_000
# A doubtful pair is worth a person's time only if it is a market's best candidate, and this little stands in the way.
MOST_DOUBTS = 2

type Pair = tuple[int, int]
"""A Polymarket market and a Kalshi one."""
type Claims = LRUCache[int, WordedClaim]


def pair_markets(progress: Callable[[int], None] = lambda _: None, mapper: Mapper = map) -> int:
    """Returns how many markets were new to it."""
    unpaired = Market.objects.filter(status=Status.OPEN).exclude(has_current_reading(), reading__paired=True)
    polymarket, kalshi = (in_reading_order(unpaired.filter(venue=venue)) for venue in (Venue.POLYMARKET, Venue.KALSHI))
    claims: Claims = LRUCache(CLAIMS_KEPT)
    done = 0
    for pks in batched(polymarket, BATCH, strict=False):
        claims.update(read_new_claims(pks, mapper))
        progress(done := done + len(pks))

    # Kalshi's claims are too many to keep, so each batch is compared as soon as it is read.
    index = Index(_keys(_listed(Venue.POLYMARKET)) if kalshi else {})
    for pks in batched(kalshi, BATCH, strict=False):
        claims.update(read_new_claims(pks, mapper))
        pairs = {(other, pk): is_best for pk, other, is_best in _nominated(pks, index)}
        _compare(pairs | dict.fromkeys(_linked(pks), True), claims, mapper)
        progress(done := done + len(pks))

    index = Index(_keys(_listed(Venue.KALSHI), without=kalshi) if polymarket else {})
    for pks in batched(polymarket, BATCH, strict=False):
        pairs = {(pk, other): is_best for pk, other, is_best in _nominated(pks, index)}
        _compare(pairs | {pair: True for pair in _linked(pks) if pair[1] not in kalshi}, claims, mapper)
        progress(done)

    # Marked only at the end, so that an interrupted pass is taken up again.
    _mark_paired(polymarket | kalshi)
    return done


def _mark_paired(wordings: dict[int, str]) -> None:
    """A market that was reworded during the pass is left for the next."""
    for pks in batched(wordings, BATCH, strict=False):
        with write_transaction():
            stored = Reading.objects.select_for_update().filter(pk__in=pks).order_by("pk").values_list("pk", "wording")
            Reading.objects.filter(pk__in=[pk for pk, wording in stored if wording == wordings[pk]]).update(paired=True)


def _listed(venue: Venue) -> QuerySet[Reading]:
    return Reading.objects.filter(market__venue=venue, market__status__in=[Status.OPEN, Status.PAUSED])


def _keys(readings: QuerySet[Reading], without: Container[int] = ()) -> dict[int, list[str]]:
    rows = readings.order_by("pk").values_list("pk", "keys").iterator()
    return {pk: list(map(sys.intern, keys.splitlines())) for pk, keys in rows if pk not in without}


def _nominated(pks: Iterable[int], index: Index[int]) -> Iterator[tuple[int, int, bool]]:
    """Each market with a candidate, and whether that is its best."""
    for pk, keys in _keys(Reading.objects.filter(pk__in=pks)).items():
        for rank, other in enumerate(index.nearest(keys)):
            yield pk, other, rank == 0


def _linked(pks: Iterable[int]) -> Iterable[Pair]:
    return links_of(pks).values_list("polymarket", "kalshi")


def _compare(pairs: dict[Pair, bool], claims: Claims, mapper: Mapper) -> None:
    """Each pair comes with whether it is some market's best."""
    wanted = {pk for pair in pairs for pk in pair}
    read = {pk: claims[pk] for pk in wanted if pk in claims}
    missing = read_claims(wanted - read.keys(), mapper)
    read |= missing
    claims.update(missing)
    stored = Link.objects.filter(kalshi__in={kalshi for _, kalshi in pairs}).values_list(
        "polymarket", "kalshi", "decision", "pk"
    )
    known = {(polymarket, kalshi): (decision, pk) for polymarket, kalshi, decision, pk in stored}

    links, dropped = [], []
    for pair, is_best in pairs.items():
        (first_wording, first), (second_wording, second) = read[pair[0]], read[pair[1]]
        if pair not in known and ruled_out(first, second):
            continue
        found, (decision, pk) = compare(first, second), known.get(pair, ("", None))
        worth_review = found.verdict == "unsure" and is_best and len(found.differences) <= MOST_DOUBTS
        if decision or worth_review or found.verdict in ("same", "inverse"):
            links.append(
                Link(polymarket_id=pair[0], kalshi_id=pair[1], wording=first_wording + second_wording, **asdict(found))
            )
        elif pk:
            dropped.append(pk)
    updated = ["wording", "verdict", "confidence", "differences", "risks", "both_rules"]
    with write_transaction():
        Link.objects.filter(pk__in=dropped, decision="").delete()
        Link.objects.bulk_create(
            links, update_conflicts=True, unique_fields=["polymarket", "kalshi"], update_fields=updated
        )


def decide(link: Link, decision: str, *, wording: str, by: str, note: str = "") -> None:
    """A person's word on the texts that they were shown, which outranks the matcher's until either text changes."""
    with write_transaction():
        link = Link.objects.select_related("polymarket", "kalshi").get(pk=link.pk)
        if wording != link.current_wording:
            raise Refusal("rules_changed", "A market's text changed while you were reading. Read both again.")
        made = {"decided_wording": wording, "decided_by": by, "decided_at": timezone.now(), "note": note}
        Link.objects.filter(pk=link.pk).update(decision=decision, **made)
        # What rested on the old verdict must be confirmed again before anyone is told of it.
        Market.objects.filter(pk__in=[link.polymarket_id, link.kalshi_id]).update(updated_at=timezone.now())
