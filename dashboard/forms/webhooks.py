"""Forms that add and change a webhook."""

from django import forms

from dashboard.forms.base import Form, options
from dashboard.forms.venues import PRIVATE, SecretField
from trading.activity.rows import Type
from trading.webhooks.managing import LONGEST_NAME
from trading.webhooks.models import WebhookFormat


class WebhookForm(Form):
    url = SecretField(
        label="New URL", required=False, widget=forms.TextInput(PRIVATE), help_text="Leave it empty to keep the URL."
    )
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="Every member of the team sees it.")
    types = forms.MultipleChoiceField(
        label="Activity to send", choices=options(Type), initial=list(Type), widget=forms.CheckboxSelectMultiple
    )


class NewWebhookForm(WebhookForm):
    url = SecretField(
        label="URL", widget=forms.TextInput(PRIVATE), help_text="It is stored encrypted. Only its host is shown again."
    )
    format = forms.ChoiceField(choices=WebhookFormat, help_text="For Slack, enter the URL of an incoming webhook.")
    field_order = ["url", "format"]
