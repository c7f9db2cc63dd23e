"""Forms about a team's venue accounts."""

from typing import Any

from django import forms

from core.db.fields import AmountFormField
from core.vocabulary import Venue
from dashboard.forms.base import Form, ReasonForm

# Some browsers send what is typed to a spelling service.
PRIVATE = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}


class SecretField(forms.CharField):
    """Never drawn again, even when it is refused: a key may be pasted in the wrong field."""

    def bound_data(self, data: Any, initial: Any) -> None:
        return None


class PolymarketForm(Form):
    funder = SecretField(
        label="Wallet address",
        widget=forms.TextInput(PRIVATE),
        help_text="The address that holds the funds, from your Polymarket profile. It starts with 0x.",
    )
    private_key = SecretField(
        widget=forms.PasswordInput(PRIVATE),
        help_text="A session key of that wallet, which can trade but not withdraw.",
    )
    builder_code = SecretField(
        required=False,
        widget=forms.TextInput(PRIVATE),
        help_text="Only if orders should carry one. It is public, and its owner may charge a fee on each trade.",
    )


class KalshiForm(Form):
    key_id = SecretField(
        label="Key id",
        widget=forms.TextInput(PRIVATE),
        help_text="Of a key with only the scopes read and write::trade.",
    )
    private_key = SecretField(
        max_length=10_000,
        widget=forms.Textarea(PRIVATE | {"rows": 6}),
        help_text="The whole text of the file that Kalshi gave you.",
    )


FORMS: dict[str, type[Form]] = {Venue.POLYMARKET: PolymarketForm, Venue.KALSHI: KalshiForm}


class WithdrawalForm(ReasonForm):
    amount_usd = AmountFormField(label="Amount ($)", help_text="All that will leave the account, with any fee.")
    field_order = ["amount_usd"]
