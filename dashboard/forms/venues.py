"""Forms about a team's venue accounts."""

from collections.abc import Iterable
from typing import Any

from django import forms

from core.db.fields import AmountFormField
from dashboard.forms.base import Form, ReasonForm
from markets.venues.broker import CredentialField

# Some browsers send what is typed to a spelling service.
PRIVATE = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}
WIDGETS: dict[str, forms.Widget] = {
    "text": forms.TextInput(PRIVATE),
    "password": forms.PasswordInput(PRIVATE),
    "file": forms.Textarea(PRIVATE | {"rows": 6}),
}


class SecretField(forms.CharField):
    """A field whose value is never drawn again, even when refused: a key may be pasted in the wrong one."""

    def bound_data(self, data: Any, initial: Any) -> None:
        return None


class CredentialForm(Form):
    """The fields that the venue's credential asks for."""

    def __init__(self, data: Any, fields: Iterable[CredentialField]) -> None:
        super().__init__(data)
        self.fields = {
            name: SecretField(
                label=label, help_text=help_text, widget=WIDGETS[kind], required=required, max_length=10_000
            )
            for name, label, help_text, kind, required in fields
        }


class WithdrawalForm(ReasonForm):
    amount_usd = AmountFormField(label="Amount ($)", help_text="All that will leave the account, with any fee.")
    field_order = ["amount_usd"]
