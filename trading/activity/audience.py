"""Who reads a tenant's activity, and what of it they may see."""

from dataclasses import dataclass

from accounts.models import Agent, AuditEntry, Mode, Tenant
from core import clock
from markets.access import View
from trading.activity.rows import Activity, Type
from trading.models.states import OrderStatus

# What a venue's data, or a figure that gives its price away, can be in.
VENUE_DATA = ("market_id", "title", "outcome", "price", "payout", "cash_usd", "fee_usd", "reason", "detail")


@dataclass(frozen=True)
class Audience:
    """One agent or, with none, the team: its people and its webhooks."""

    tenant: Tenant
    view: View
    agent: Agent | None = None

    def is_told(self, row: Activity) -> bool:
        """An agent is told of its own account, and of the team's halts and breaches that bind it."""
        if self.agent is None:
            return True
        if row.agent_id:
            return row.agent_id == self.agent.uid and row.type != Type.ALERT
        return row.type in (Type.HALT, Type.BREACH) and (row.mode != Mode.LIVE or bool(self.agent.graduated_at))

    def as_seen(self, row: Activity, entry: AuditEntry) -> Activity:
        """The row with null for what this audience may not see. No row is held back, so none is late or skipped."""
        withheld = [name for name in sorted(self._hidden(row, entry)) if getattr(row, name, None) is not None]
        return row.model_copy(update=dict.fromkeys(withheld) | {"withheld": withheld}) if withheld else row

    def _hidden(self, row: Activity, entry: AuditEntry) -> set[str]:
        hidden: set[str] = set()
        if (venue := entry.data.get("venue")) and venue not in self.view.venues and row.type != Type.HALT:
            hidden.update(VENUE_DATA)
        if (cutoff := self.view.cutoff(clock.now())) and row.at > cutoff:
            # A loss is measured at current prices, and a refusal can quote the book.
            hidden.add("loss_usd")
            if row.type == Type.ORDER_ENDED and row.status == OrderStatus.REJECTED:
                hidden.add("reason")
            if row.type == Type.ALERT and row.kind == "refusal":
                hidden.add("detail")
        if self.agent and not row.agent_id:
            # The team's loss, and the balances that the system halts it for, are also its teammates'.
            hidden.add("loss_usd")
            if row.type == Type.HALT and entry.actor_kind == "system":
                hidden.add("reason")
        return hidden
