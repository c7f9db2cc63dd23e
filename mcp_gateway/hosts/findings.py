"""The result of one of doctor's checks."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["pass", "warn", "skip", "fail"]
    detail: str
    fix: str = ""
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status != "fail"


def passed(detail: str, **figures: Any) -> Finding:
    return Finding("pass", detail, figures=figures)


def skipped(detail: str) -> Finding:
    return Finding("skip", detail)


def warned(detail: str, fix: str) -> Finding:
    return Finding("warn", detail, fix)


def failed(detail: str, fix: str) -> Finding:
    return Finding("fail", detail, fix)
