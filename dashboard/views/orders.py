"""The list of a team's orders, and cancelling one."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from accounts.teams.roles import Power
from dashboard.forms.filters import OrderFilters
from dashboard.templatetags.figures import number
from dashboard.views.base import Visit, page
from mcp_gateway.records.selection import TABLES
from trading.accounting.history import all_orders, order_history
from trading.cancels import cancel_orders
from trading.models import Order

LOOKUPS = {
    "agent_id": "account__agent__uid",
    "mode": "account__mode",
    "since": "created_at__gte",
    "until": "created_at__lte",
}


@page()
def orders(visit: Visit) -> HttpResponse:
    form = OrderFilters(visit.request.GET)
    valid, wanted = form.is_valid(), form.cleaned_data
    found = order_history(wanted["status"]) if wanted.get("status") else all_orders()
    for name, lookup in LOOKUPS.items():
        if value := wanted.get(name):
            found = found.filter(**{lookup: value})
    return visit.render("orders", form=form, orders=visit.paged(found if valid else found.none()), exports=list(TABLES))


@page(Power.STOP_AGENTS, methods="POST")
def cancel(visit: Visit, order_id: str) -> HttpResponse:
    order = get_object_or_404(all_orders(), uid=order_id)
    cancel_orders(visit.tenant, Order.objects.filter(pk=order.pk), actor=visit.actor)
    order.refresh_from_db()
    if order.cancelling:
        messages.warning(visit.request, "The cancel is recorded, and the venue has yet to confirm it.")
    else:
        messages.success(
            visit.request,
            f"The order is {order.get_status_display().lower()}, with {number(order.filled_size)} shares filled.",
        )
    return visit.go_back(reverse("orders", args=[visit.tenant.slug]))
