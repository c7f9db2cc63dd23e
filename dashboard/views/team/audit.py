"""The audit trail's page, status and export."""

from django.http import Http404, HttpResponse, HttpResponseBase

from accounts.audit.export import FORMATS
from accounts.audit.search import matching_entries
from accounts.models import Agent, AuditEntry
from core.downloads import attachment
from core.errors import invalid
from dashboard.forms.filters import AuditFilters
from dashboard.views.base import Visit, page
from trading.accounting.verify import recent_verification


@page()
def entries(visit: Visit) -> HttpResponse:
    form = AuditFilters(visit.request.GET)
    found = matching_entries(**form.cleaned_data) if form.is_valid() else AuditEntry.objects.none()
    shown, names = visit.paged(found.order_by("-seq")), dict(Agent.objects.values_list("uid", "name"))
    return visit.render(
        "audit", form=form, page=shown, entries=[(entry, names.get(entry.agent_uid)) for entry in shown]
    )


@page()
def status(visit: Visit) -> HttpResponse:
    return visit.render("audit_status", live=True, result=recent_verification(visit.tenant))


@page()
def download(visit: Visit, extension: str) -> HttpResponseBase:
    form = AuditFilters(visit.request.GET)
    if extension not in FORMATS:
        raise Http404
    if not form.is_valid():
        raise invalid(next(iter(form.errors)), "this filter cannot be read")
    lines = FORMATS[extension](matching_entries(**form.cleaned_data).order_by("seq").iterator())
    return attachment(f"{visit.tenant.slug}-audit.{extension}", lines)
