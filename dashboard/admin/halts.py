"""The operator's switch for the whole deployment. A team halts itself from its dashboard."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard.admin.base import ReadOnly
from dashboard.admin.site import actor_of, form_page, site
from dashboard.auth.second_factor import require_second_factor
from dashboard.auth.sign_in import require_fresh_sign_in
from dashboard.forms.halts import DeploymentHaltForm
from trading.graduation.loosening import holds_back_money
from trading.models import DeploymentHalt
from trading.risk import halts


@admin.register(DeploymentHalt, site=site)
class DeploymentHaltAdmin(ReadOnly):
    for_operator = True
    icon = "front_hand"
    list_display = ("__str__", "reason", "made_by", "made_at", "lifted_at", "cancels_confirmed")
    fields = ("kind", "mode", *list_display[1:])
    actions = ("lift",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = DeploymentHaltForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            with form.showing_refusals():
                if warning := halts.halt_deployment(**form.cleaned_data, actor=actor_of(request)).warning():
                    self.message_user(request, warning, "warning")
                return redirect("admin:trading_deploymenthalt_changelist")
        return form_page(request, "deployment_halt", "Halt every team", form=form)

    def cancels_confirmed(self, halt: DeploymentHalt) -> str:
        return "" if halt.lifted_at else str(halts.deployment_progress(halt))

    @admin.action(description="Lift the selected halts")
    def lift(self, request: HttpRequest, selected: QuerySet[DeploymentHalt]) -> None:
        if any(map(holds_back_money, selected)):
            require_second_factor(request, None)
        else:
            require_fresh_sign_in(request)
        for halt in selected:
            halts.lift(halt, actor=actor_of(request))
        self.message_user(request, "Lifted. Halts that teams made themselves are still active.")
