"""The page of a team's activity."""

from django.http import HttpResponse

from dashboard.forms.activity import ActivityFilters
from dashboard.views.base import ROWS_PER_PAGE, Visit, page
from trading.activity import stream
from trading.activity.audience import Audience
from trading.activity.entries import entries_of
from trading.activity.rows import Type


@page()
def activity(visit: Visit) -> HttpResponse:
    """Paged by entry number, since the page refreshes itself and counting a long trail is slow."""
    form = ActivityFilters(visit.request.GET)
    valid, wanted = form.is_valid(), form.cleaned_data
    types = [each for each in Type if valid and wanted["type"] in ("", each)]
    entries = entries_of(types, wanted.get("agent_id", "")).order_by("-seq")
    if before := wanted.get("before"):
        entries = entries.filter(seq__lt=before)
    found = list(entries[: ROWS_PER_PAGE + 1])
    oldest_first = found[:ROWS_PER_PAGE][::-1]
    rows = [row for row, _ in stream.shown(Audience(visit.tenant, visit.view), oldest_first) if row.type in types]
    older = oldest_first[0].seq if len(found) > ROWS_PER_PAGE else None
    return visit.render("activity", live=True, form=form, rows=rows[::-1], before=before, older=older)
