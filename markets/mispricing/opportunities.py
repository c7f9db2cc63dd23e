"""The opportunities that are stored: whether each still pays, and when it is put to its venues again."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from core.amounts import ZERO
from core.db.prepared import first, prepared
from markets.mispricing.demand import in_demand
from markets.mispricing.reports import Miss, Opportunity
from markets.mispricing.subjects import DUTCH_BOOK, Case, Subject
from markets.models import Group, Market, Mispricing, Screening
from markets.pricing.optimizer import MIN_PROFIT_USD

# However fast its books stream, an opportunity is not put to the venue more often than this.
CONFIRMED_FOR = timedelta(seconds=2)
# With nobody asking. Its books are watched meanwhile, and one that stops paying is ended at once.
TRADED_UNASKED_FOR, DORMANT_UNASKED_FOR = timedelta(seconds=20), timedelta(minutes=2)


def standing(kinds: Sequence[str], labels: Sequence[str]) -> dict[Subject, datetime]:
    """When each was last confirmed."""
    return {Subject(kind, pk): as_of for kind, pk, as_of in _standing(kinds, labels)}


@prepared
def _standing(kinds: Sequence[str], labels: Sequence[str]) -> QuerySet[Mispricing, tuple[str, int, datetime]]:
    rows = Mispricing.objects.filter(miss="", kind__in=kinds, venues__in=labels)
    return rows.values_list("kind", "subject_pk", "as_of")


def to_confirm(kinds: Sequence[str], labels: Sequence[str], now: datetime, *, everything: bool) -> list[Subject]:
    """Those that are due to be confirmed again, the longest unconfirmed first."""
    ages = {subject: now - as_of for subject, as_of in standing(kinds, labels).items()}
    oldest = sorted(ages, key=ages.__getitem__, reverse=True)
    if everything:
        return [subject for subject in oldest if ages[subject] > timedelta()]
    if not oldest or in_demand():
        return [subject for subject in oldest if ages[subject] > CONFIRMED_FOR]
    aged = [subject for subject in oldest if ages[subject] > TRADED_UNASKED_FOR]
    dormant = set(_dormant([subject.pk for subject in aged]))
    return [subject for subject in aged if subject not in dormant or ages[subject] > DORMANT_UNASKED_FOR]


@prepared
def _dormant(pks: list[int]) -> QuerySet[Screening, tuple[str, int]]:
    return Screening.objects.filter(subject_pk__in=pks, volume_24h_usd=0).values_list("kind", "subject_pk")


def stands_unchanged(subject: Subject, case: Case) -> bool:
    """Whether the stored basket still pays on these books, and no more than at its peak. It takes no solver."""
    if not (report := first(_report(*subject))):
        return False
    found = Opportunity.model_validate(report)
    if any(market.updated_at > found.as_of for market in case.members):
        return False
    return MIN_PROFIT_USD <= (case.profit_of(found.legs) or ZERO) <= (found.peak_profit_usd or ZERO)


@prepared
def _report(kind: str, pk: int) -> QuerySet[Mispricing, object]:
    return Mispricing.objects.filter(kind=kind, subject_pk=pk, miss="").values_list("report", flat=True)


def sized_by_depth() -> set[int]:
    """The markets where a change behind the best prices can change a finding."""
    return set(_sized_by_depth())


@prepared
def _sized_by_depth() -> QuerySet[Market, int]:
    findings = Mispricing.objects.filter(miss__in=("", Miss.TOO_THIN, Miss.STALE_BOOK))
    events, groups = findings.filter(kind=DUTCH_BOOK), findings.exclude(kind=DUTCH_BOOK)
    grouped = Group.markets.through.objects.filter(group__in=groups.values("subject_pk")).values_list("market")
    return Market.objects.filter(event__in=events.values("subject_pk")).values_list("pk", flat=True).union(grouped)
