"""A team's token for the X API."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.debug import sensitive_post_parameters

from accounts.teams.roles import Power
from core.errors import Refusal
from dashboard.forms.base import Form
from dashboard.forms.venues import PRIVATE, SecretField
from dashboard.views.base import Visit, page
from trading.custody import x
from trading.custody.models import XToken


class TokenForm(Form):
    token = SecretField(label="Bearer token", widget=forms.PasswordInput(PRIVATE))


@sensitive_post_parameters()
@page(Power.OVERSEE, methods="GET POST")
def token(visit: Visit) -> HttpResponse:
    if "remove" in visit.request.POST:
        x.remove_token(visit.tenant, actor=visit.actor)
        messages.success(visit.request, "The token is erased here. It works at X until you revoke it there.")
        return visit.redirect("x-token")
    form = TokenForm(visit.posted)
    if form.is_valid():
        with form.showing_refusals():
            x.store_token(visit.tenant, form.cleaned_data["token"], actor=visit.actor)
            messages.success(visit.request, "The token is stored, and will not be shown again.")
            return visit.redirect("x-token")
    try:
        report = x.report(visit.tenant)
    except Refusal as refusal:
        report = x.Report(status="unavailable", detail=refusal.reason)
    return visit.render("x_token", form=form, report=report, stored=XToken.objects.exists())
