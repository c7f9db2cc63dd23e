"""Running simulated agents through a test."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from math import inf
from random import Random

from benchmarks.skill.controls import NaiveProduct, PursesAlone
from benchmarks.skill.luck import SKILLED, Record, Strategy
from trading.scorecard.skill import SkillTest, evidence_needed

type Test = Callable[[float], SkillTest | PursesAlone | NaiveProduct]

PATIENCE = 20_000


def events_to_pass(record: Record, record_number: int, kind: Test) -> float:
    """The events that an agent needs, if it asks after every trade and stops the moment that it passes."""
    test = kind(evidence_needed(record_number))
    for event, bet in record:
        (test.end if bet.ended_at else test.hold)(event, bet)
        if test.passes:
            return test.events_counted
    return inf


def pass_rate(strategy: Strategy, tenants: int, test: Test = SkillTest, seed: int = 0) -> float:
    """The share of tenants with a record that ever passes."""
    teams = (enumerate(strategy(random), 1) for random in islice(_randoms(seed), tenants))
    return sum(any(events_to_pass(record, number, test) < inf for number, record in team) for team in teams) / tenants


def events_needed(way: str, edge: float, agents: int, test: Test = SkillTest, seed: int = 0) -> tuple[float, float]:
    """The events after which half of the agents have passed, and nine in ten."""
    trade, number = SKILLED[way]
    records = (trade(random, PATIENCE, edge=edge) for random in islice(_randoms(seed), agents))
    needed = sorted(events_to_pass(record, number, test) for record in records)
    return needed[agents // 2], needed[agents * 9 // 10]


def _randoms(seed: int) -> Iterator[Random]:
    return (Random(f"{seed}/{run}") for run in count())
