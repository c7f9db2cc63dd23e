"""What dashboard/parts/scorecard.html needs to draw a scorecard, fresh or stored."""

from django import template

from dashboard.charts.geometry import calibration_chart, equity_chart, evidence_chart
from dashboard.templatetags.figures import MINUS
from trading.scorecard.report import Scorecard
from trading.scorecard.verdict import written

register = template.Library()

register.filter("as_scorecard", lambda card: Scorecard.model_validate(card))
register.filter("evidence", written)
register.filter("brier", lambda score: f"{score:.4f}")
register.filter("advantage", lambda score: f"{score:+z.4f}".replace("-", MINUS))
register.filter(calibration_chart)
register.filter(equity_chart)
register.filter(evidence_chart)
