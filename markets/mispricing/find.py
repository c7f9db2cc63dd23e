"""Serving the opportunities that the scan stored, each confirmed with its venues, and the near misses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial

from django.db.models import Q, QuerySet

from core import clock, nonblocking
from core.concurrency.caches import MOMENT, Recent
from core.concurrency.single_flight import SingleFlight
from core.db.prepared import first, prepared
from core.errors import Refusal
from core.vocabulary import Venue
from markets.access import View
from markets.cache import markets_changed
from markets.estimates import WantedLeg
from markets.mispricing.confirm import confirm
from markets.mispricing.demand import note_demand
from markets.mispricing.reports import UNGUARANTEED, Miss, NearMiss, Opportunity, Verdict
from markets.mispricing.store import about, subject_of, verdicts_stored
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


class _Stored:
    """What the scan had stored at one moment, for one choice of venues, kind and category. Threads share it."""

    def __init__(self, venues: Sequence[Venue], kind: str | None, category: str | None) -> None:
        note_demand()
        self._not_before, self._rows = clock.now() - FRESH_FOR + MOMENT, stored_mispricings(venues, kind, category)
        self._confirmed: dict[int, Opportunity | None] = {}
        self._resized: dict[tuple[int, Decimal], Verdict] = {}
        self.opportunities = list(self._rows.filter(miss="").order_by("-profit_usd"))

    @cached_property
    def near_misses(self) -> list[NearMiss]:
        nonblocking.about_to_block()
        return near_misses(self._rows)

    def report(self, row: Mispricing, min_edge: Decimal) -> Verdict:
        """As `current_report`, once for all callers."""
        if row.pk not in self._confirmed:
            nonblocking.about_to_block()
            self._confirmed[row.pk] = _confirmed(row, self._not_before)
        if (report := self._confirmed[row.pk]) is None or report.realizable_edge >= min_edge:
            return report
        if (row.pk, min_edge) not in self._resized:
            nonblocking.about_to_block()
            self._resized[row.pk, min_edge] = _resized(row, report, min_edge, self._not_before)
        return self._resized[row.pk, min_edge]


_stored = Recent[_Stored]()
markets_changed.connect(_stored.expire)
verdicts_stored.connect(_stored.expire)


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


def find_mispricing(
    venues: Sequence[Venue], kind: str | None, category: str | None, min_edge: Decimal, limit: int
) -> Findings:
    """The best opportunities first. None rests on a book that is over five seconds old a moment after this began."""
    choice = (kind, category, *venues)
    try:
        return _findings(partial(_stored.get, choice, partial(_Stored, venues, kind, category)), min_edge, limit)
    except nonblocking.WouldBlock:
        # Whichever part is lacking, one call will read it and confirm the rest.
        raise nonblocking.WouldBlock((_stored, choice)) from None


def _findings(read: Callable[[], _Stored], min_edge: Decimal, limit: int) -> Findings:
    stored, deadline = read(), clock.now() + FRESH_FOR
    waiting = stored.opportunities[::-1]
    opportunities: list[Opportunity] = []
    too_small: list[NearMiss] = []
    while waiting and len(opportunities) < limit and clock.now() < deadline:
        match stored.report(waiting.pop(), min_edge):
            case Opportunity() as opportunity:
                opportunities.append(opportunity.model_copy())
            case NearMiss() as miss:
                too_small.append(miss)
    note_overlaps(opportunities)
    opportunities.sort(key=lambda opportunity: opportunity.profit_usd, reverse=True)
    # Confirming an opportunity can turn it into a near miss.
    return Findings(opportunities, too_small[:NEAR_MISSES] + read().near_misses, len(waiting))


def note_overlaps(opportunities: Sequence[Opportunity]) -> None:
    books = {found.id: {(leg.venue, leg.market_id, leg.side) for leg in found.legs} for found in opportunities}
    for found in opportunities:
        found.overlaps = [other for other, shared in books.items() if other != found.id and shared & books[found.id]]


def near_misses(rows: QuerySet[Mispricing]) -> list[NearMiss]:
    """Without those that the scan has not read lately, which are dormant. Once it stops, the last ones stay and age."""
    misses = rows.exclude(miss="").order_by("-gross_gap", "pk")
    if scanned_at := ScanCursor.objects.order_by("-began").values_list("began", flat=True).first():
        misses = misses.filter(Q(as_of__gt=scanned_at - STALE_AFTER * 3 / 4) | Q(miss=Miss.STALE_BOOK))
    shown = [
        *misses.exclude(miss__in=UNGUARANTEED)[:NEAR_MISSES],
        *misses.filter(miss__in=UNGUARANTEED)[:UNGUARANTEED_SHOWN],
    ]
    return [report for row in shown if isinstance(report := report_of(row), NearMiss)]


def current_report(row: Mispricing, min_edge: Decimal, not_before: datetime) -> Verdict:
    """A stored opportunity on books no older than `not_before`, at a size that has the edge. None if it has ended."""
    report = _confirmed(row, not_before)
    return _resized(row, report, min_edge, not_before) if report and report.realizable_edge < min_edge else report


def _confirmed(row: Mispricing, not_before: datetime) -> Opportunity | None:
    subject = subject_of(row)
    changed_at = (_event_changed_at if subject.kind == DUTCH_BOOK else _group_changed_at)(subject.pk)
    not_before = max(not_before, first(changed_at) or clock.now())
    if row.as_of >= not_before:
        return Opportunity.model_validate(row.report)
    # Another caller may have confirmed it since this row was read.
    current = Mispricing.objects.filter(pk=row.pk, as_of__gte=not_before)
    _confirmations.read(subject, not_before, lambda: None if current.exists() else confirm(subject, REQUEST))
    confirmed = current.filter(miss="").first()
    return Opportunity.model_validate(confirmed.report) if confirmed else None


def _resized(row: Mispricing, report: Opportunity, min_edge: Decimal, not_before: datetime) -> Verdict:
    subject = subject_of(row)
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
def _event_changed_at(pk: int) -> QuerySet[Market, datetime]:
    return Market.objects.filter(event=pk).order_by("-updated_at").values_list("updated_at", flat=True)[:1]


@prepared
def _group_changed_at(pk: int) -> QuerySet[Market, datetime]:
    return Market.objects.filter(groups=pk).order_by("-updated_at").values_list("updated_at", flat=True)[:1]
