"""Where paper and live orders differ."""

from datetime import datetime
from typing import Protocol

from accounts.actors import Actor
from accounts.models import Mode
from markets.access import View
from trading.accounting.queries import ActiveAccount
from trading.engine.decide import Controls, Decision, Snapshot
from trading.engine.requests import OrderRequest
from trading.models import Account, Fill, Order


class Execution(Protocol):
    """One order's dealings with the paper exchange or a venue. Only `restrict` and `admit` run under the lock."""

    @property
    def mode(self) -> Mode: ...

    @property
    def request(self) -> OrderRequest: ...

    @property
    def by_officer(self) -> bool:
        """An officer sends it for the agent, which may be halted or retired."""

    def consult(self, account: ActiveAccount, arrived: datetime) -> Snapshot:
        """Read the market from its venue."""

    def look(self, account: Account, view: View, now: datetime) -> Snapshot:
        """Read the market for a dry run, as this caller may see it."""

    def restrict(self, account: Account, controls: Controls) -> Controls:
        """Add the controls of this mode."""

    def rehearse(self, order: Order, decision: Decision) -> list[Fill]:
        """Fill in the order as `admit` would, and store nothing."""

    def admit(self, order: Order, decision: Decision, actor: Actor) -> list[Fill]:
        """Store the order with its audit entry. It may refuse, but only before it writes."""

    def submit(self, order: Order, fills: list[Fill]) -> tuple[Order, list[Fill]]:
        """Send the committed order, and return it as it then stands."""

    def follow_up(self, order: Order) -> Order:
        """Bring an earlier order up to date, for a retry."""
