"""The ranking of a team's agents, and each one's scorecard."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from accounts.models import Mode
from core import clock
from dashboard.views.base import Visit, page
from trading.forecasts.report import ForecastReport, all_forecasts
from trading.models import Account
from trading.scorecard.report import ranking, scorecard

LATEST_FORECASTS = 25


@page()
def leaderboard(visit: Visit) -> HttpResponse:
    return visit.render("scorecards", live=True, ranking=ranking(visit.tenant, visit.view, clock.now()))


@page()
def detail(visit: Visit, uid: str) -> HttpResponse:
    account = get_object_or_404(Account.objects.select_related("agent", "tenant"), agent__uid=uid, mode=Mode.PAPER)
    card = scorecard(account, visit.view, clock.now())
    latest = all_forecasts().filter(agent=account.agent)[:LATEST_FORECASTS]
    forecasts = [ForecastReport.of(row, visit.view, card.taken_at) for row in latest]
    return visit.render("scorecard", live=True, agent=account.agent, card=card, latest_forecasts=forecasts)
