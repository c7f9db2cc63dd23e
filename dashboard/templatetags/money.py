"""How the prices of calls are written on pages."""

from decimal import Decimal

from django import template

from core.amounts import ZERO, plain
from dashboard.templatetags.figures import usd

register = template.Library()


@register.filter
def exact_usd(amount: Decimal | None) -> str:
    """Write dollars in full, since a call may cost a fraction of a cent."""
    return usd(amount, max(2, len(plain(amount or ZERO).partition(".")[2])))
