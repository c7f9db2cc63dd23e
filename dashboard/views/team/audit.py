"""The audit trail's page, status and export."""

from collections.abc import AsyncIterator, Iterator
from itertools import islice

from asgiref.sync import sync_to_async
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from accounts.audit.export import FORMATS
from accounts.audit.search import matching_entries
from accounts.models import Agent, AuditEntry
from core.errors import invalid
from dashboard.forms.filters import AuditFilters
from dashboard.views.base import Visit, page
from trading.accounting.verify import recent_verification

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}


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
    name = content_disposition_header(True, f"{visit.tenant.slug}-audit.{extension}")
    return StreamingHttpResponse(in_batches(lines), CONTENT_TYPES[extension], headers={"Content-Disposition": name})


async def in_batches(lines: Iterator[str]) -> AsyncIterator[str]:
    """Stream lines in batches. Given a plain iterator, Django's ASGI handler would hold them all in memory."""
    while batch := await sync_to_async(lambda: "".join(islice(lines, 500)))():
        yield batch
