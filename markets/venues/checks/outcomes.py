"""How a check ends, and what it saw on the way."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from core.vocabulary import Venue


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNTESTED = "untested"
    SKIPPED = "skipped"


class Stop(Exception):
    """Ends a check that does not pass. Its text says why."""

    verdict: Verdict


class Failed(Stop):
    verdict = Verdict.FAILED


class Untested(Stop):
    """There was nothing to try it on."""

    verdict = Verdict.UNTESTED


class Skipped(Stop):
    """The settings leave it out."""

    verdict = Verdict.SKIPPED


@dataclass
class Exchange:
    """A request and its reply. The address is given from a setting on, whose value may hold a secret."""

    method: str
    setting: str
    path: str
    sent: Any = None
    status: int | None = None
    seconds: float | None = None
    headers: dict[str, str] = field(default_factory=dict)
    reply: str = ""
    decoded: bool = False
    error: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path.partition('?')[0] or self.setting}"


@dataclass(frozen=True)
class Outcome:
    venue: Venue
    name: str
    verdict: Verdict
    detail: str
    exchanges: tuple[Exchange, ...] = ()


def most(some: int, total: int) -> bool:
    """Listings are cached and prices move, so a few markets disagree on a healthy venue too."""
    return 2 * some > total


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
