"""The order ticket on a market's page."""

from typing import Any

from django import forms

from core.db.fields import AmountFormField
from core.ids import new_id
from dashboard.forms.base import Form, options
from markets.pricing.book import Side


class TicketForm(Form):
    side = forms.ChoiceField(choices=options(Side), initial=Side.BUY, widget=forms.RadioSelect)
    outcome = forms.ChoiceField(widget=forms.RadioSelect)
    amount = AmountFormField()
    unit = forms.ChoiceField(label="In", choices=[("size_usd", "Dollars"), ("size", "Shares")])
    price = AmountFormField(
        label="Limit price", required=False, help_text="Such as 0.40. Empty trades at the market. Fees come on top."
    )
    rests = forms.BooleanField(label="Let what does not fill rest at this price", required=False)
    # Made when the page is drawn, so a double click or a reload is the same order.
    idempotency_key = forms.CharField(initial=lambda: new_id("ticket"), widget=forms.HiddenInput)

    def __init__(self, data: Any, outcomes: list[str]) -> None:
        super().__init__(data, initial={"outcome": outcomes[0]})
        self.fields["outcome"].choices = [(name, name) for name in outcomes]  # type: ignore[attr-defined]

    def clean_rests(self) -> bool:
        rests: bool = self.cleaned_data["rests"]
        if rests and "price" not in self.errors and self.cleaned_data["price"] is None:
            self.add_error("price", "An order that rests needs a limit price.")
        return rests

    def arguments(self) -> dict[str, Any]:
        typed = dict(self.cleaned_data)
        return {
            typed.pop("unit"): typed.pop("amount"),
            "time_in_force": "gtc" if typed.pop("rests") else "ioc",
            **typed,
        }


class ExitForm(Form):
    size = AmountFormField(label="Shares")
    price = AmountFormField(label="Lowest price", help_text="Such as 0.40. What does not fill at once is cancelled.")
    idempotency_key = forms.CharField(max_length=200, initial=lambda: new_id("exit"), widget=forms.HiddenInput)

    def renew_key(self) -> None:
        """A refused order keeps its key, so the next try needs another."""
        self.data = {**dict(self.data.items()), "idempotency_key": new_id("exit")}
