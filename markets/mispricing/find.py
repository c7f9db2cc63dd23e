"""Answering a caller from what the scan stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from django.db.models import Q, QuerySet

from core import clock
from core.concurrency.caches import MOMENT
from core.concurrency.single_flight import SingleFlight
from core.db.prepared import first, prepared
from core.errors import Refusal
from core.vocabulary import Venue
from markets.access import View
from markets.estimates import WantedLeg
from markets.mispricing.confirm import confirm
from markets.mispricing.demand import note_demand
from markets.mispricing.reports import UNGUARANTEED, Miss, NearMiss, Opportunity
from markets.mispricing.store import about, subject_of
from markets.mispricing.subjects import DUTCH_BOOK, load_cases
from markets.models import Episode, Market, Mispricing, ScanCursor, venue_labels
from markets.pricing.book import NO, YES
from markets.venues.http import REQUEST

FRESH_FOR = timedelta(seconds=5)
STALE_AFTER = timedelta(minutes=2)
NEAR_MISSES = 15
UNGUARANTEED_SHOWN = 3

_confirmations = SingleFlight[None]()


@dataclass(frozen=True)
class Findings:
    opportunities: list[Opportunity]
    near_misses: list[NearMiss]
    # Stored opportunities that the limit or the time left no room to confirm.
    omitted: int


def stored_mispricings(
    venues: Sequence[Venue], kind: str | None = None, category: str | None = None
) -> QuerySet[Mispricing]:
    rows = Mispricing.objects.filter(venues__in=venue_labels(venues))
    rows = rows.filter(kind=kind) if kind else rows
    return rows.filter(category=category) if category else rows


def episodes(venues: Sequence[Venue]) -> QuerySet[Episode]:
    return Episode.objects.filter(venues__in=venue_labels(venues))


def opportunity_legs(opportunity_id: str, view: View) -> tuple[WantedLeg, ...]:
    """An opportunity's legs as they last stood."""
    episode = episodes(view.venues).filter(uid=opportunity_id.lower()).first()
    if episode is None:
        reason = f"There is no opportunity {opportunity_id[:40]!r}. Take its id from find_mispricing."
        raise Refusal("not_found", reason, field="opportunity_id")
    row = Mispricing.objects.filter(about([subject_of(episode)]), miss="").first()
    if row is None or episode.ended_at:
        raise Refusal("opportunity_gone", "Nothing was placed: this opportunity has ended.")
    legs = Opportunity.model_validate(row.report).legs
    markets = {
        (row.venue, row.market_id): row for row in Market.objects.filter(market_id__in=[leg.market_id for leg in legs])
    }
    return tuple(
        WantedLeg(markets[leg.venue, leg.market_id], YES if leg.side == "yes" else NO, leg.size, leg.limit_price)
        for leg in legs
    )


def report_of(row: Mispricing) -> Opportunity | NearMiss:
    return (NearMiss if row.miss else Opportunity).model_validate(row.report)


def find_mispricing(rows: QuerySet[Mispricing], min_edge: Decimal, limit: int) -> Findings:
    """The most profitable first. None rests on a book that is over five seconds old a moment after this began."""
    note_demand()
    not_before, deadline = clock.now() - FRESH_FOR + MOMENT, clock.now() + FRESH_FOR
    standing = list(rows.filter(miss="").order_by("-profit_usd"))
    opportunities: list[Opportunity] = []
    too_small: list[NearMiss] = []
    while standing and len(opportunities) < limit and clock.now() < deadline:
        match current_report(standing.pop(0), min_edge, not_before):
            case Opportunity() as opportunity:
                opportunities.append(opportunity)
            case NearMiss() as miss:
                too_small.append(miss)
    note_overlaps(opportunities)
    opportunities.sort(key=lambda opportunity: opportunity.profit_usd, reverse=True)
    return Findings(opportunities, too_small[:NEAR_MISSES] + near_misses(rows), len(standing))


def note_overlaps(opportunities: Sequence[Opportunity]) -> None:
    books = {found.id: {(leg.venue, leg.market_id, leg.side) for leg in found.legs} for found in opportunities}
    for found in opportunities:
        found.overlaps = [other for other, shared in books.items() if other != found.id and shared & books[found.id]]


def near_misses(rows: QuerySet[Mispricing]) -> list[NearMiss]:
    """Without those that the scan has not read lately, which are dormant. Once it stops, the last ones stay and age."""
    misses = rows.exclude(miss="").order_by("-gross_gap", "pk")
    if scanned_at := first(_last_scan()):
        misses = misses.filter(Q(as_of__gt=scanned_at - STALE_AFTER * 3 / 4) | Q(miss=Miss.STALE_BOOK))
    shown = [
        *misses.exclude(miss__in=UNGUARANTEED)[:NEAR_MISSES],
        *misses.filter(miss__in=UNGUARANTEED)[:UNGUARANTEED_SHOWN],
    ]
    return [report for row in shown if isinstance(report := report_of(row), NearMiss)]


def current_report(row: Mispricing, min_edge: Decimal, not_before: datetime) -> Opportunity | NearMiss | None:
    subject = subject_of(row)
    changed_at = (_event_changed_at if subject.kind == DUTCH_BOOK else _group_changed_at)(subject.pk)
    not_before = max(not_before, first(changed_at) or clock.now())
    if row.as_of < not_before:
        _confirmations.read(subject, not_before, partial(confirm, subject, REQUEST))
        confirmed = Mispricing.objects.filter(pk=row.pk, miss="", as_of__gte=not_before).first()
        if confirmed is None:
            return None
        row = confirmed
    report = Opportunity.model_validate(row.report)
    if report.realizable_edge >= min_edge:
        return report
    # The stored basket is the most profitable of all. A smaller one may have the edge that was asked for.
    case = load_cases([subject], not_before, REQUEST).get(subject)
    resized = case.judge(not_before, min_edge) if case else None
    if isinstance(resized, Opportunity):
        resized.id, resized.first_seen_at, resized.peak_profit_usd = (
            report.id,
            report.first_seen_at,
            report.peak_profit_usd,
        )
    return resized


@prepared
def _last_scan() -> QuerySet[ScanCursor, datetime]:
    return ScanCursor.objects.order_by("-began").values_list("began", flat=True)[:1]


@prepared
def _event_changed_at(pk: int) -> QuerySet[Market, datetime]:
    return Market.objects.filter(event=pk).order_by("-updated_at").values_list("updated_at", flat=True)[:1]


@prepared
def _group_changed_at(pk: int) -> QuerySet[Market, datetime]:
    return Market.objects.filter(groups=pk).order_by("-updated_at").values_list("updated_at", flat=True)[:1]
