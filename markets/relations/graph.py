"""What is known, at this moment, of how markets depend on one another."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple, Protocol, Self

from django.db.models import F, Q, QuerySet

from core.db.prepared import LONGEST_LIST, prepared
from markets.models import Event, Group, Link, Market, Reading
from markets.pricing.book import NO
from markets.pricing.outcomes import Relation
from markets.pricing.worlds import Interval, Twin, World, combine, ladder

type Rungs = dict[int, tuple[str, Interval]]
"""By market, the variable that it is about and where that must fall."""


class Flags(NamedTuple):
    exclusive: bool
    exhaustive: bool


class Member(Protocol):
    """A market, or a plain row that stands for one."""

    @property
    def pk(self) -> int: ...

    @property
    def event_id(self) -> int: ...


def relations_of(events: Iterable[Event]) -> dict[int, Relation]:
    """By event. Every member that has not finally lost is a contender, whether or not it can be traded."""
    return _relations({event.pk: Flags(event.exclusive, event.exhaustive) for event in events})


def _relations(by_pk: Mapping[int, Flags]) -> dict[int, Relation]:
    contenders = defaultdict(set)
    for event_pk, market_pk in _contenders([pk for pk, event in by_pk.items() if event.exhaustive]):
        contenders[event_pk].add(market_pk)
    return {pk: Relation(event.exclusive, frozenset(contenders[pk]) or None) for pk, event in by_pk.items()}


@prepared
def _contenders(event_pks: list[int]) -> QuerySet[Market, tuple[int, int]]:
    return Market.objects.filter(event__in=event_pks).exclude(winner=NO).values_list("event", "pk")


def with_markets(links: QuerySet[Link]) -> QuerySet[Link]:
    unneeded = (f"{side}__{text}" for side in ("polymarket", "kalshi") for text in ("rules", "search_text"))
    return links.select_related("polymarket__listing", "kalshi__listing").defer(*unneeded)


def proved_links(links: QuerySet[Link]) -> list[Link]:
    """Those that may carry an opportunity.

    Siblings in one event always differ. If the matcher gave a market two of them on the same side, neither is trusted.
    """
    return _proved(_possible(links))


def _possible(links: QuerySet[Link]) -> QuerySet[Link]:
    """With only what tells whether each is proved, and what is reported of one that is."""
    own = ("wording", "verdict", "risks", "both_rules", "decision", "decided_wording")
    theirs = (f"{side}__{name}" for side in ("polymarket", "kalshi") for name in ("wording", "event"))
    return links.exclude(verdict="unsure", decision="").select_related("polymarket", "kalshi").only(*own, *theirs)


@prepared
def _possible_links_of(market_pks: Sequence[int]) -> QuerySet[Link]:
    return _possible(Link.objects.filter(Q(polymarket__in=market_pks) | Q(kalshi__in=market_pks)))


def _proved(links: Iterable[Link]) -> list[Link]:
    proved = [link for link in links if link.proves]
    claims = Counter(claim for link in proved for claim in _claims(link))
    return [link for link in proved if link.decided or all(claims[claim] == 1 for claim in _claims(link))]


def is_proved(link: Link) -> bool:
    return link in proved_links(links_of([link.polymarket_id, link.kalshi_id]))


def _claims(link: Link) -> list[tuple[int, int, str]]:
    pairs = ((link.polymarket, link.kalshi), (link.kalshi, link.polymarket))
    return [(market.pk, other.event_id, link.standing) for market, other in pairs]


def links_of(market_pks: Iterable[int]) -> QuerySet[Link]:
    pks = list(market_pks)
    return Link.objects.filter(polymarket__in=pks) | Link.objects.filter(kalshi__in=pks)


def current_rungs() -> QuerySet[Reading]:
    return Reading.objects.exclude(variable="").filter(wording=F("market__wording"))


def rungs_of(market_pks: Iterable[int]) -> Rungs:
    batches = batched(market_pks, LONGEST_LIST, strict=False)
    return {row.pk: (row.variable, row.interval) for pks in batches for row in _rungs(pks)}


@prepared
def _rungs(market_pks: Sequence[int]) -> QuerySet[Reading]:
    return current_rungs().filter(pk__in=market_pks).only("variable", "bounds")


def linked_events(event_pk: int) -> set[int]:
    """Those that are about the same thing: on one ladder with it, or matched on the other venue, proved or not."""
    members = Market.objects.filter(event=event_pk)
    groups = Group.markets.through.objects.filter(market__in=members).values("group")
    grouped = Group.markets.through.objects.filter(group__in=groups).values_list("market__event", flat=True)
    links = with_markets(Link.objects.filter(polymarket__in=members) | Link.objects.filter(kalshi__in=members))
    matched = (market.event_id for link in links if link.matched for market in link.markets)
    # A market that has only just been read is in no group yet.
    variables = current_rungs().filter(market__in=members).values("variable")
    laddered = current_rungs().filter(variable__in=variables).values_list("market__event", flat=True)
    return {*grouped, *matched, *laddered} - {event_pk}


@dataclass(frozen=True)
class RelationGraph:
    """The facts about some markets, loaded together."""

    relations: dict[int, Relation]
    rungs: Rungs
    links: dict[int, list[Link]]

    @classmethod
    def about(cls, markets: Sequence[Market]) -> Self:
        pks = {market.pk for market in markets}
        events = {market.event_id: Flags(market.event.exclusive, market.event.exhaustive) for market in markets}
        return cls.of(pks, events, rungs_of(pks))

    @classmethod
    def of(cls, market_pks: Collection[int], events: Mapping[int, Flags], rungs: Rungs) -> Self:
        batches, links = batched(market_pks, LONGEST_LIST, strict=False), defaultdict(list)
        for link in _proved({link.pk: link for pks in batches for link in _possible_links_of(pks)}.values()):
            links[link.polymarket_id].append(link)
        return cls(_relations(events), rungs, dict(links))

    def links_among(self, markets: Sequence[Member]) -> list[Link]:
        pks = {market.pk for market in markets}
        return [link for pk in pks for link in self.links.get(pk, ()) if link.kalshi_id in pks]

    def worlds(self, markets: Sequence[Member]) -> list[World]:
        exclusive: dict[int, set[int]] = defaultdict(set)
        ladders: dict[str, dict[int, Interval]] = defaultdict(dict)
        for market in markets:
            if self.relations[market.event_id].exclusive:
                exclusive[market.event_id].add(market.pk)
            if market.pk in self.rungs:
                variable, interval = self.rungs[market.pk]
                ladders[variable][market.pk] = interval
        events = (
            World(frozenset(pks), frozenset(self.relations[event].scenarios(pks))) for event, pks in exclusive.items()
        )
        twins = (
            Twin(link.polymarket_id, link.kalshi_id, link.standing == "inverse") for link in self.links_among(markets)
        )
        return combine([market.pk for market in markets], [*events, *map(ladder, ladders.values())], twins)
