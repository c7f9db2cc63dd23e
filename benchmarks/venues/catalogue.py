"""Both venues' open events, with quotes, volumes and planted opportunities. The same size gives the same catalogue.

The figures come from recordings: Polymarket's whole catalogue of March 2026 (35,955 markets in 8,183 events), and
2,672 open Kalshi markets of March to August. Kalshi's are not a whole catalogue, so its mix of events is less sure.

                                      Polymarket      Kalshi
    Bytes a market                    3,360 to 4,100  2,000
    Characters of rules               860             540
    Distinct rule texts               51%             all, in their first sentence
    Markets an event: mean, most      4.4, 118        4.4, 188
    No trade in 24 hours              62%             59%
    Quoted on both sides              94%             81%
    Of those, over 10 cents wide      48%             27%

Polymarket's rows grew from the first size in March to the second in a sample of June, whose fields are used here.
The logarithm of a traded Polymarket market's 24-hour volume has mean 5.65 and deviation 2.70, or 1.62 within an event.
Kalshi's quantiles are alike. Of 2,681 neg-risk events, the bids of 5 summed to over $1, and the asks of 136 to under.
Assumed, not measured: the share of events that are on both venues, and the planted opportunities.
"""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import NamedTuple

from benchmarks.venues import topics
from benchmarks.venues.topics import Bet, Maker, Topic

POLYMARKET, KALSHI = "polymarket", "kalshi"
FULL_SIZE, FULL_KALSHI, FULL_MOST_TRADED, FULL_SERIES = 340_000, 130_000, 5_000, 14_400
SMALLEST = 3_400
CATEGORIES = ("Sports", "Politics", "Crypto")
LOG_VOLUME, BETWEEN_EVENTS, WITHIN_EVENT = 5.65, 2.15, 1.62
ON_BOTH_VENUES = 0.2
# Of neg-risk races: those that may gain outcomes, and of these, those whose favourite is not listed yet.
AUGMENTED, INCOMPLETE = 0.77, 0.3
WITH_A_GAP = 5 / 2681
# Prices are in tenths of a cent. Fees swallow the small gap, but not the planted one.
DOLLAR, CENT, SMALL_GAP, PLANTED_GAP = 1000, 10, 10, 120
# By venue, and by whether the market traded: the shares that are wide, and that lack a bid.
WIDE = {(POLYMARKET, True): 0.125, (POLYMARKET, False): 0.72, (KALSHI, True): 0.1, (KALSHI, False): 0.42}
NO_BID = {(POLYMARKET, True): 0.09, (POLYMARKET, False): 0.003, (KALSHI, True): 0.0, (KALSHI, False): 0.06}
UNQUOTED = 0.003


class Kind(NamedTuple):
    make: Maker
    recorded_events: int
    # Sizes are log-normal.
    median_size: float
    size_deviation: float
    # The share of events with a trade in 24 hours, and the share of such an event's markets.
    events_traded: float
    markets_traded: float


KINDS = {
    POLYMARKET: (
        Kind(topics.up_or_down, 2017, 1, 0, 0.26, 1),
        Kind(topics.lines, 1564, 7.3, 0.45, 0.37, 0.38),
        Kind(topics.race, 1467, 5, 0.92, 0.64, 0.98),
        Kind(topics.game, 1214, 3, 0, 0.27, 0.7),
        Kind(topics.visits, 836, 1, 0, 0.75, 1),
        Kind(topics.game, 513, 1, 0, 0.36, 1),
        Kind(topics.ladder, 286, 7, 0.7, 0.87, 0.6),
        Kind(topics.visits, 286, 7, 0.7, 0.87, 0.6),
    ),
    KALSHI: (
        Kind(topics.game, 469, 2.3, 0.15, 0.55, 0.9),
        Kind(topics.lines, 73, 6, 0.7, 0.7, 0.7),
        Kind(topics.ladder, 20, 6, 0.8, 0.7, 0.7),
        Kind(topics.race, 19, 12, 0.9, 0.7, 0.42),
        Kind(topics.visits, 19, 12, 0.9, 0.7, 0.42),
        Kind(topics.ranges, 2, 125, 0.3, 1, 0.1),
    ),
}
LARGEST_EVENT = {POLYMARKET: 118, KALSHI: 188}


@dataclass(slots=True, eq=False)
class Market:
    event: "Event"
    id: str
    bet: Bet
    chance: float
    volume_24h: float
    # No bid is 0, and no ask is a dollar.
    bid: int = 0
    ask: int = DOLLAR
    moves: int = 0

    @property
    def tick(self) -> int:
        return 1 if self.event.venue == POLYMARKET and not 0.04 < self.chance < 0.96 else CENT

    def quote(self, pick: Random) -> None:
        """Quotes it around its fair price, so that no basket of such quotes gains."""
        case = self.event.venue, self.volume_24h > 0
        spread = pick.uniform(200, 1000) if pick.random() < WIDE[case] else pick.lognormvariate(2.5, 0.9)
        fair, tick = self.chance * DOLLAR, self.tick
        bid = math.floor(fair * max(1 - spread / DOLLAR, 0) / tick) * tick
        self.ask = min((math.floor((fair + (DOLLAR - fair) * spread / DOLLAR) / tick) + 1) * tick, DOLLAR)
        self.bid = 0 if pick.random() < NO_BID[case] else bid
        if not self.volume_24h and pick.random() < UNQUOTED:
            self.bid, self.ask = 0, DOLLAR

    def bid_at(self, bid: int) -> None:
        self.bid, self.ask = bid, bid + CENT


@dataclass(slots=True, eq=False)
class Event:
    venue: str
    id: str
    topic: Topic
    ends_at: datetime
    small_print: list[str]
    version: str
    augmented: bool
    series: str
    markets: list[Market] = field(default_factory=list)
    counterpart: "Event | None" = None
    has_gap: bool = False

    @property
    def volume_24h(self) -> float:
        return sum(market.volume_24h for market in self.markets)


class Planted(NamedTuple):
    kind: str
    legs: list[Market]


class Catalogue:
    def __init__(self, size: int) -> None:
        self.pick, self.numbers = Random(size), count(1_000_000)
        self.made_at = datetime.now(UTC).replace(microsecond=0)
        each = range(size * FULL_SERIES // FULL_SIZE // len(CATEGORIES))
        self.series = {category: [f"KX{category[0]}{number}" for number in each] for category in CATEGORIES}
        self.events: dict[str, list[Event]] = {POLYMARKET: [], KALSHI: []}
        on_kalshi = size * FULL_KALSHI // FULL_SIZE
        self.room = {POLYMARKET: size - on_kalshi, KALSHI: on_kalshi}
        # Of each sort, half are among the most traded.
        copies = 2 * max(1, 4 * size // FULL_SIZE)
        batches = [self._plant() for _ in range(copies)]
        self.planted = [planted for batch in batches for planted in batch]
        for venue in (KALSHI, POLYMARKET):
            self._fill(venue)
        self.markets = [market for events in self.events.values() for event in events for market in event.markets]
        busy = [leg for batch in batches[::2] for planted in batch for leg in planted.legs]
        self.most_traded = self._rank(size * FULL_MOST_TRADED // FULL_SIZE, busy)
        for events in self.events.values():
            self._number(events)

    def move(self) -> list[Market]:
        """Changes a tenth of the quotes, and the volumes of those that trade. Gaps stay."""
        moved = self.pick.sample([row for row in self.markets if not row.event.has_gap], len(self.markets) // 10)
        for market in moved:
            before = market.bid, market.ask
            while (market.bid, market.ask) == before:
                market.quote(self.pick)
            if market.volume_24h:
                market.volume_24h = round(market.volume_24h * self.pick.uniform(1, 1.1) + 1, 2)
            market.moves += 1
        return moved

    def _fill(self, venue: str) -> None:
        pick, weights = self.pick, [kind.recorded_events for kind in KINDS[venue]]
        while self.room[venue]:
            (kind,) = pick.choices(KINDS[venue], weights)
            size = round(kind.median_size * pick.lognormvariate(0, kind.size_deviation))
            size = min(max(size, 2), LARGEST_EVENT[venue]) if kind.median_size > 1 else 1
            if size > self.room[venue]:
                kind, size = kind._replace(make=topics.visits), self.room[venue]
            fits = size <= LARGEST_EVENT[POLYMARKET] and kind.make is not topics.ranges
            on_both = venue == KALSHI and fits and pick.random() < ON_BOTH_VENUES
            event = self._add(kind, size, [venue, POLYMARKET] if on_both else [venue])
            if len(event.markets) > 1 and pick.random() < WITH_A_GAP:
                if event.counterpart:
                    _cross_venue_gap(event, SMALL_GAP)
                elif event.topic.exclusive:
                    _dutch_book_gap(event, SMALL_GAP)
                elif kind.make is topics.ladder:
                    _ladder_gap(event, SMALL_GAP)

    def _plant(self) -> list[Planted]:
        def add(make: Maker, size: int, *venues: str) -> Event:
            return self._add(Kind(make, 0, size, 0, 1, 1), size, list(venues))

        return [
            *(Planted("dutch_book", _dutch_book_gap(add(topics.race, 3, venue), PLANTED_GAP)) for venue in KINDS),
            *(Planted("entailment", _ladder_gap(add(topics.ladder, 6, venue), PLANTED_GAP)) for venue in KINDS),
            Planted("cross_venue", _cross_venue_gap(add(topics.race, 3, KALSHI, POLYMARKET), PLANTED_GAP)),
        ]

    def _add(self, kind: Kind, size: int, venues: list[str]) -> Event:
        """Lists one topic on these venues, and returns the first's event."""
        pick = self.pick
        ends_at = self.made_at.replace(hour=23, minute=0, second=0) + timedelta(days=pick.randrange(2, 180))
        day = f"{ends_at:%B} {ends_at.day}, {ends_at.year}"
        topic, level = kind.make(pick, size, day), pick.gauss(LOG_VOLUME, BETWEEN_EVENTS)
        augmented = kind.make is topics.race and pick.random() < AUGMENTED
        listed = pick.uniform(0.5, 0.9) if augmented and pick.random() < INCOMPLETE else 1
        events = []
        for venue in venues:
            version, series = pick.choice(("v1", "v2")), pick.choice(self.series[topic.category])
            event = Event(venue, "", topic, ends_at, topics.small_print(pick, topic, day), version, augmented, series)
            traded = kind.markets_traded if pick.random() < kind.events_traded else 0
            for bet in topic.bets:
                volume = round(pick.lognormvariate(level, WITHIN_EVENT) + 1, 2) if pick.random() < traded else 0
                event.markets.append(market := Market(event, "", bet, bet.chance * listed, volume))
                market.quote(pick)
            self.room[venue] -= len(event.markets)
            self.events[venue].append(event)
            events.append(event)
        events[0].counterpart = events[1] if len(events) > 1 else None
        return events[0]

    def _rank(self, wanted: int, busy: list[Market]) -> list[Market]:
        """The most traded markets, after giving the `busy` ones volumes from all over that range."""
        others = sorted((market.volume_24h for market in set(self.markets) - set(busy)), reverse=True)
        for market in busy:
            market.volume_24h = self.pick.choice(others[: wanted - len(busy)]) + 1
        return sorted(self.markets, key=lambda market: market.volume_24h, reverse=True)[:wanted]

    def _number(self, events: list[Event]) -> None:
        """Gives ids in an order that says nothing of volume or of what was planted."""
        self.pick.shuffle(events)
        for event in events:
            on_kalshi, number = event.venue == KALSHI, next(self.numbers)
            event.id = f"{event.series}-E{number}" if on_kalshi else str(number)
            for index, market in enumerate(event.markets):
                market.id = f"{event.id}-M{index}" if on_kalshi else str(next(self.numbers))


def _dutch_book_gap(event: Event, gap: int) -> list[Market]:
    """Makes the bids sum to more than a dollar."""
    bids = [int(market.bet.chance * 100) * CENT for market in event.markets]
    bids[bids.index(min(bids))] += DOLLAR + gap - sum(bids)
    for market, bid in zip(event.markets, bids, strict=True):
        market.bid_at(bid)
    event.has_gap = True
    return event.markets


def _ladder_gap(event: Event, gap: int) -> list[Market]:
    """Makes a rung's bid higher than the ask of the likelier rung below it."""
    middle = len(event.markets) // 2
    return _crossed(event.markets[middle - 1], event.markets[middle], gap)


def _cross_venue_gap(event: Event, gap: int) -> list[Market]:
    assert event.counterpart
    index = min(range(len(event.markets)), key=lambda index: abs(event.markets[index].chance - 0.4))
    return _crossed(event.markets[index], event.counterpart.markets[index], gap)


def _crossed(cheap: Market, dear: Market, gap: int) -> list[Market]:
    cheap.bid_at(min(max(int(cheap.chance * 100) * CENT - gap // 2 // CENT * CENT, CENT), DOLLAR - gap - 3 * CENT))
    dear.bid_at(cheap.ask + gap)
    cheap.event.has_gap = dear.event.has_gap = True
    return [cheap, dear]
