"""Filters for the page of activity."""

from django import forms

from dashboard.forms.base import options
from dashboard.forms.filters import AgentFilter, Filters
from trading.activity.rows import Type


class ActivityFilters(Filters):
    agent_id = AgentFilter()
    type = forms.ChoiceField(choices=options(Type, "Any type"))
    # An audit entry's number, set by the link to older rows.
    before = forms.IntegerField(min_value=1, max_value=2**62, widget=forms.HiddenInput)

    def hidden_fields(self) -> list[forms.BoundField]:
        """None, so that new filters start again at the newest row."""
        return []
