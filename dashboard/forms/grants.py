"""Forms for requesting and deciding live grants."""

from datetime import timedelta
from typing import Any

from django import forms

from accounts.models import Mode, Policy
from accounts.policies import LIMITS, limits_of
from core import clock
from core.db.fields import AmountFormField
from core.vocabulary import Venue
from dashboard.forms.agents import CHECKLISTS, limit_fields, shown_limits
from dashboard.forms.base import Form, ReasonForm, options
from trading.live import grants
from trading.models import Grant

TEAM = "team_"


class NoteForm(Form):
    note = forms.CharField(label="Note for the risk officer", max_length=500, required=False)


class DecisionForm(ReasonForm):
    reason = forms.CharField(max_length=500, help_text="Kept on the audit trail, and shown to the agent.")


class GrantForm(DecisionForm):
    """A grant's terms, starting from the agent's present live limits, or else from probation's."""

    approval_above_usd = AmountFormField(
        label="Ask a person above ($)",
        required=False,
        help_text="Larger orders wait for approval. With 0 all do; left empty, none does.",
    )
    days = forms.IntegerField(label="Expires in (days)", min_value=1, max_value=grants.LONGEST.days - 1, initial=30)

    def __init__(self, data: Any, grant: Grant, venues: list[Venue]) -> None:
        present = Policy.objects.filter(agent=grant.agent, mode=Mode.LIVE).first()
        start = present or Policy(mode=Mode.LIVE, **grants.probation_caps(), allowed_venues=list(map(str, venues)))
        super().__init__(data, initial=shown_limits(start))
        caps = limit_fields(limits_of(start))
        caps["allowed_venues"].choices = options(venues)  # type: ignore[attr-defined]
        for name in grants.unset_tenant_limits():
            label, why = (
                f"All agents' live {LIMITS[name].label.lower()} ($)",
                "The team has none yet, and live trading needs it.",
            )
            caps[TEAM + name] = AmountFormField(label=label, help_text=why)
        self.fields = caps | self.fields
        self.fields["reason"] = self.fields.pop("reason")

    @property
    def team_limits(self) -> dict[str, Any]:
        return {name.removeprefix(TEAM): value for name, value in self.cleaned_data.items() if name.startswith(TEAM)}

    @property
    def terms(self) -> grants.Terms:
        typed = self.cleaned_data
        limits = {name: typed[name] for name in grants.CAPS}
        if len(limits["allowed_categories"]) == len(CHECKLISTS["allowed_categories"]):
            limits["allowed_categories"] = None
        expires_at = clock.now() + timedelta(days=typed["days"])
        return grants.Terms(
            limits=limits, approval_above_usd=typed["approval_above_usd"], expires_at=expires_at, reason=typed["reason"]
        )
