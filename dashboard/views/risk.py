"""Halts, alerts, and the limits on all of a team's agents together."""

from django.contrib import messages
from django.db.models import Max, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from accounts import alerts
from accounts.models import Alert, Mode, Policy
from accounts.policies import LIMITS
from accounts.teams.roles import Power
from core import clock
from dashboard.auth.limits import save_limits
from dashboard.auth.second_factor import require_second_factor
from dashboard.auth.sign_in import require_fresh_sign_in
from dashboard.forms.agents import LimitsForm, changed_limits
from dashboard.forms.base import ReasonForm
from dashboard.forms.halts import DismissalForm, HaltForm
from dashboard.views.base import Visit, page
from dashboard.views.baskets import with_first_markets
from mcp_gateway.tools.limits import limit_reports
from trading.accounting.hedges import cross_venue_hedges
from trading.accounting.history import accounts, all_orders
from trading.accounting.loading import load_portfolios
from trading.baskets.decisions import awaiting_people
from trading.engine.account.usage import LimitUsage
from trading.graduation.loosening import holds_back_money
from trading.models import Grant, Halt
from trading.models.states import OrderStatus
from trading.risk import halts
from trading.risk.limits import tenant_usage


def limit_rows(usage: LimitUsage) -> list[tuple[str, object, object]]:
    return [(name, LIMITS[name], report) for name, report in limit_reports(usage).items()]


@page()
def show(visit: Visit) -> HttpResponse:
    now = clock.now()
    portfolios = load_portfolios(accounts(), visit.view, now)
    usages = [
        tenant_usage(policy, [row for row in portfolios if row.account.mode == policy.mode], visit.view, now)
        for policy in Policy.objects.filter(agent=None, mode__in=visit.modes).order_by("-mode")
    ]
    newest = alerts.open_alerts().order_by("pk").last()
    seen = newest and {"alert": newest.uid, **alerts.open_alerts().aggregate(as_of=Max("at"))}
    open_first = Alert.objects.alias(dismissed=~Q(dismissed_at=None)).order_by("dismissed", "-at", "-pk")
    return visit.render(
        "risk",
        live=True,
        requests=Grant.objects.filter(state__in=Grant.UNDECIDED).select_related("agent").order_by("pk"),
        orders=all_orders().filter(closed_at=None, status__in=[OrderStatus.PENDING_APPROVAL, OrderStatus.UNKNOWN]),
        baskets=with_first_markets(awaiting_people()),
        hedges=cross_venue_hedges(portfolios),
        halts=[(halt, *halts.progress(halt)) for halt in visit.halts],
        alerts=visit.paged(open_first.select_related("agent"), 10),
        seen_alerts=seen,
        shared=[(usage, limit_rows(usage)) for usage in usages],
    )


@page()
def banner(visit: Visit) -> HttpResponse:
    return visit.render("parts/risk_banner")


# Stopping must be quick, so unlike lifting it asks for no fresh proof of identity.
@page(Power.STOP_AGENTS, methods="GET POST")
def halt(visit: Visit) -> HttpResponse:
    form = HaltForm(visit.posted, initial={"agent": visit.request.GET.get("agent_id")})
    if form.is_valid():
        if warning := halts.halt(visit.tenant, **form.cleaned_data, actor=visit.actor).warning():
            messages.warning(visit.request, warning)
        return visit.redirect("risk")
    return visit.render("halt", form=form)


@page(Power.OVERSEE, methods="GET POST")
def lift(visit: Visit, halt_uid: str) -> HttpResponse:
    active, form = get_object_or_404(Halt, uid=halt_uid), ReasonForm(visit.posted)
    if form.is_valid():
        if holds_back_money(active):
            require_second_factor(visit.request, visit.tenant)
        else:
            require_fresh_sign_in(visit.request)
        halts.lift(active, actor=visit.actor, reason=form.cleaned_data["reason"])
        messages.success(visit.request, "The halt is lifted. Orders that it cancelled stay cancelled.")
        return visit.redirect("risk")
    return visit.render("halt_lift", halt=active, form=form)


@page(Power.OVERSEE, methods="POST")
def dismiss(visit: Visit) -> HttpResponse:
    """Dismiss the alerts that the page had. One that has come or changed since is yet to be seen."""
    form = DismissalForm(visit.posted)
    if form.is_valid() and (newest := Alert.objects.filter(uid=form.cleaned_data["alert"]).first()):
        seen = Alert.objects.filter(pk__lte=newest.pk, at__lte=form.cleaned_data["as_of"] or newest.at)
        alerts.dismiss(visit.tenant, seen, actor=visit.actor)
    return visit.redirect("risk")


@page(Power.OVERSEE, methods="GET POST")
def limits(visit: Visit, mode: str = Mode.PAPER, uid: str | None = None) -> HttpResponse:
    policy = get_object_or_404(Policy, agent__uid=uid, mode=mode)
    form = LimitsForm(visit.posted, policy)
    if form.is_valid():
        with form.showing_refusals():
            save_limits(visit.request, policy, changed_limits(form), form.cleaned_data["reason"])
            messages.success(visit.request, "Limits saved. They apply from the next order.")
            return (
                visit.redirect("agent" if mode == Mode.PAPER else "agent-live", uid) if uid else visit.redirect("risk")
            )
    return visit.render("limits", policy=policy, agent=policy.agent, form=form)
