"""Forms for halting trading and dismissing alerts."""

from typing import Any

from django import forms

from accounts.models import Agent, Mode
from dashboard.forms.base import ReasonForm
from trading.models import HaltKind


class DeploymentHaltForm(ReasonForm):
    kind = forms.ChoiceField(
        label="Effect",
        choices=[
            (HaltKind.FULL, "Full halt: refuse every new order, and cancel every working one"),
            (HaltKind.REDUCE_ONLY, "Reduce only: cancel working buys, and pass only sells that lower the risk"),
        ],
        initial=HaltKind.FULL,
        widget=forms.RadioSelect,
    )
    mode = forms.ChoiceField(
        label="Trading",
        choices=[("", "Paper and live"), (Mode.LIVE, "Live only"), (Mode.PAPER, "Paper only")],
        required=False,
    )
    field_order = ["kind", "agent", "mode"]


class HaltForm(DeploymentHaltForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        agents = Agent.objects.filter(retired_at=None).order_by("name")
        self.fields["agent"] = who = forms.ModelChoiceField(
            agents, label="Who", to_field_name="uid", empty_label="All agents", required=False
        )
        who.error_messages["invalid_choice"] = "Nothing was halted. Choose an agent that is not retired, or all agents."
        self.order_fields(self.field_order)
        # Without an option of its own, a browser would show the first, and halt all agents.
        if (asked := self["agent"].value()) and asked not in {agent.uid for agent in agents}:
            who.widget.choices = [(asked, "Choose…"), *who.widget.choices]
            self["agent"].help_text = "That agent is retired, so it can place no order."


class DismissalForm(forms.Form):
    """What the Risk page had: its newest open alert, and when any was last raised or updated."""

    alert = forms.CharField()
    as_of = forms.DateTimeField(required=False)
