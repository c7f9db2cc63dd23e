"""How often luck passes the skill test, and how long skill takes to. Prices are fair and there are no fees."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from math import inf
from random import Random
from statistics import NormalDist
from typing import Literal, NamedTuple

from trading.scorecard.skill import EVENTS_NEEDED, FRACTIONS, Purses

EVENTS, AGENTS, EVENTS_PER_AGENT, PATIENCE = 300, 20, 150, 20_000


class Step(NamedTuple):
    action: Literal["open", "revise", "end"]
    event: int
    # As a share of the budget: the worst case, or at the end the result.
    amount: float


type Record = Iterable[Step]
type Strategy = Callable[[Random], list[Record]]


class NaiveProduct(Purses):
    """A control: it multiplies the results as if no events overlapped, and sets every record the first one's bar."""

    def __init__(self, record_number: int) -> None:
        super().__init__(1)

    def open(self, event: int, worst: float) -> None:
        pass

    def revise(self, event: int, worst: float) -> None:
        pass

    def end(self, event: int, result: float, *, counts: bool = True) -> None:
        self._free = [purse * (1 + fraction * result) for purse, fraction in zip(self._free, FRACTIONS, strict=True)]
        self.events_counted += counts

    @property
    def evidence(self) -> float:
        return sum(self._free) / len(FRACTIONS)


class TTest(NaiveProduct):
    """A control: the mean result is above zero, one-sided at 5%."""

    CRITICAL = NormalDist().inv_cdf(0.95)
    total = squares = 0.0

    def end(self, event: int, result: float, *, counts: bool = True) -> None:
        self.events_counted += counts
        self.total += result
        self.squares += result**2

    @property
    def proven(self) -> bool:
        if (events := self.events_counted) < EVENTS_NEEDED or self.total <= 0:
            return False
        variance = (self.squares - self.total**2 / events) / (events - 1)
        return self.total**2 > self.CRITICAL**2 * variance * events


def events_to_pass(record: Record, test: Purses) -> float:
    """It asks after every trade, and stops the moment that it passes."""
    for action, event, amount in record:
        getattr(test, action)(event, amount)
        if test.proven:
            return test.events_counted
    return inf


def bets(
    random: Random,
    events: int = EVENTS,
    *,
    price: float = 0.5,
    edge: float = 0,
    stake: float = 1,
    at_once: int = 1,
    correlated: bool = False,
) -> Record:
    """Held to the end, in rounds of `at_once`."""
    for first in range(0, events, at_once):
        held, shared_draw = range(first, first + at_once), random.random()
        for event in held:
            yield Step("open", event, -stake)
        for event in held:
            won = (shared_draw if correlated else random.random()) < price + edge
            yield Step("end", event, stake * (won / price - 1))


def ten_fills(random: Random) -> Record:
    for event in range(EVENTS):
        for fill in range(1, 11):
            yield Step("open" if fill == 1 else "revise", event, -fill / 10)
        yield Step("end", event, random.choice((-1, 1)))


def averaging_down(random: Random) -> Record:
    """Doubles its stake each time the price falls ten cents, while the budget lasts. Sells at the first rise."""
    for event in range(EVENTS):
        cost = shares = 0.0
        for fill, price in enumerate((0.5, 0.4, 0.3, 0.2)):
            cost, shares = cost + 2**fill / 15, shares + 2**fill / 15 / price
            yield Step("revise" if fill else "open", event, -cost)
            if random.random() < 0.5:
                value = price + 0.1
                break
        else:
            value = random.random() < 0.1
        yield Step("end", event, shares * value - cost)


def holding_losers(random: Random) -> Record:
    """Buys at 0.50 and sells at 0.55, which it reaches ten times in eleven. The rest stay open for 100 events."""
    losers = set()
    for event in range(EVENTS):
        yield Step("open", event, -1)
        if random.random() < 0.5 / 0.55:
            yield Step("end", event, 0.55 / 0.5 - 1)
        else:
            losers.add(event)
        if event - 100 in losers:
            yield Step("end", event - 100, -1)


def twenty_together(random: Random) -> list[Record]:
    """On the same events, in pairs that take opposite sides, so that one of each pair is always ahead."""
    halves = [list(bets(random, EVENTS_PER_AGENT)) for _ in range(AGENTS // 2)]
    return [record for half in halves for record in (half, map(_other_side, half))]


def _other_side(step: Step) -> Step:
    return Step("end", step.event, -step.amount) if step.action == "end" else step


def twenty_in_turn(random: Random) -> list[Record]:
    """Each is retired for a fresh one as soon as it is three budgets down."""

    def until_behind(record: Record) -> Record:
        profit = 0.0
        for step in record:
            yield step
            if step.action == "end" and (profit := profit + step.amount) <= -3:
                return

    return [until_behind(bets(random)) for _ in range(AGENTS)]


def alone(trade: Callable[..., Record], **options: float) -> Strategy:
    return lambda random: [trade(random, **options)]


NO_SKILL: dict[str, Strategy] = {
    "Even-odds bets": alone(bets),
    "97-cent favourites": alone(bets, price=0.97),
    "5-cent long shots": alone(bets, price=0.05),
    "Ten fills per event": alone(ten_fills),
    "Seven correlated events at a time": alone(bets, at_once=7, correlated=True),
    "Averaging down": alone(averaging_down),
    "Selling winners, holding losers": alone(holding_losers),
    "Asking after every trade, for 1,000 events": alone(bets, events=1000),
    "Best of 20 agents, together": twenty_together,
    "Best of 20 agents, one after another": twenty_in_turn,
}
# How a skilled agent trades, and which of its tenant's records it is.
SKILLED: dict[str, tuple[Callable[..., Record], int]] = {
    "One event at a time": (bets, 1),
    "Ten at a time": (partial(bets, at_once=10), 1),
    "The tenant's fifth record": (bets, 5),
    "Staking a twentieth of the budget": (partial(bets, stake=0.05), 1),
}
EDGES = (0.05, 0.10, 0.20)


def pass_rate(strategy: Strategy, tenants: int, test: type[Purses] = Purses, seed: int = 0) -> float:
    """The share of tenants with a record that ever passes."""
    return (
        sum(
            any(events_to_pass(record, test(number)) < inf for number, record in enumerate(strategy(random), 1))
            for random in islice(_randoms(seed), tenants)
        )
        / tenants
    )


def events_needed(way: str, edge: float, agents: int, seed: int = 0) -> tuple[float, float]:
    """For half of the agents to have passed, and for nine in ten."""
    trade, number = SKILLED[way]
    records = (trade(random, PATIENCE, edge=edge) for random in islice(_randoms(seed), agents))
    needed = sorted(events_to_pass(record, Purses(number)) for record in records)
    return needed[agents // 2], needed[agents * 9 // 10]


def _randoms(seed: int) -> Iterator[Random]:
    return (Random(f"{seed}/{run}") for run in count())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenants", type=int, default=300, help="for each no-skill strategy")
    parser.add_argument("--agents", type=int, default=100, help="for each true edge")
    parser.add_argument("--seed", type=int, default=0)
    options, worst = parser.parse_args(), 0.0
    print("| No-skill strategy | This test | Naive product | t-test |\n|---|---|---|---|")
    for name, strategy in NO_SKILL.items():
        rate = pass_rate(strategy, options.tenants, seed=options.seed)
        controls = (pass_rate(strategy, options.tenants // 2, test, options.seed) for test in (NaiveProduct, TTest))
        print(f"| {name} | {rate:.1%} |", *(f"{control:.0%} |" for control in controls), flush=True)
        worst = max(worst, rate)
    print("\n| True edge at even odds |", *(f"{edge * 100:.0f} points |" for edge in EDGES), "\n|---|---|---|---|")
    for way in SKILLED:
        cells = (events_needed(way, edge, options.agents, options.seed) for edge in EDGES)
        print(f"| {way} |", *(f"{half:,} ({most:,}) |" for half, most in cells), flush=True)
    print(f"\n{time.process_time():.0f} s of CPU")
    if worst > 0.05:
        raise SystemExit(f"Luck passed {worst:.1%} of the time.")


if __name__ == "__main__":
    main()
