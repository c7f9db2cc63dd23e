"""The bets that the skill test scores, and the budget that each must keep to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from core.amounts import ZERO, plain
from core.errors import Refusal


@dataclass(frozen=True)
class OpenCluster:
    """A paper account's trading in linked events, from its first order until it is flat."""

    # None until it is stored.
    pk: int | None
    events: frozenset[int]
    budget: Decimal
    realized: Decimal = ZERO
    traded: bool = False
    # The basket whose missed leg took it past its budget.
    overrun_by: int | None = None


def holding(clusters: Sequence[OpenCluster], events: frozenset[int]) -> OpenCluster | None:
    """The oldest that has any of these events."""
    return next((cluster for cluster in clusters if cluster.events & events), None)


def entered(
    clusters: Sequence[OpenCluster],
    event: int,
    linked: frozenset[int],
    declared: Decimal | None,
    cap: Decimal | None,
    means: Decimal,
) -> tuple[OpenCluster, ...]:
    """The clusters once an order has entered this event. A new one's budget is as `declared`, the `cap` or `means`."""
    if found := holding(clusters, frozenset([event])) or holding(clusters, linked):
        if declared not in (None, found.budget):
            raise _wrong_budget(f"this event's was fixed at ${plain(found.budget)} by its first order", found.budget)
        return changed(clusters, found, replace(found, events=found.events | {event}))
    if declared and cap is not None and declared > cap:
        raise _wrong_budget(f"it cannot be more than max_event_usd, which is ${plain(cap)}", cap)
    return *clusters, OpenCluster(None, frozenset([event]), declared or cap or means)


def changed(clusters: Sequence[OpenCluster], old: OpenCluster, new: OpenCluster) -> tuple[OpenCluster, ...]:
    return tuple(new if cluster is old else cluster for cluster in clusters)


def _wrong_budget(problem: str, valid: Decimal) -> Refusal:
    return Refusal("invalid_argument", f"event_budget_usd: {problem}.", field="event_budget_usd", choices=[valid])
