"""What dashboard/parts/scorecard.html needs to draw a scorecard, fresh or stored."""

from django import template

from dashboard.charts.geometry import equity_chart, evidence_chart
from trading.scorecard.report import Scorecard
from trading.scorecard.verdict import written

register = template.Library()

register.filter("as_scorecard", lambda card: Scorecard.model_validate(card))
register.filter("evidence", written)
register.filter(equity_chart)
register.filter(evidence_chart)
