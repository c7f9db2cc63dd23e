"""The `alpha` tools that report on a team's X token."""

from datetime import datetime

from mcp_gateway.calls.arguments import Arguments
from mcp_gateway.calls.tool import Context, Reply
from trading.custody import x


class XReply(Reply):
    status: str
    detail: str


class XHealthReply(x.Usage, XReply):
    pass


def alpha_x_health(context: Context, arguments: Arguments) -> XHealthReply:
    """Whether the X API accepts your team's token, and how much of the month's cap on posts is used. status is
    not_configured without a token. No tool reads or writes posts."""
    found = x.report(context.trader.tenant)
    return XHealthReply(**found.model_dump(exclude={"usage", "rate"}), **found.usage.model_dump(), delayed=False)


class XRateReply(XReply):
    limit: int | None
    remaining: int | None
    resets_at: datetime | None


def alpha_x_rate_status(context: Context, arguments: Arguments) -> XRateReply:
    """The calls left in the X API's current window for its usage route; null where X does not say."""
    found = x.report(context.trader.tenant)
    window = {"limit": found.rate.limit, "remaining": found.rate.remaining, "resets_at": found.rate.reset}
    return XRateReply(**found.model_dump(exclude={"usage", "rate"}), **window, delayed=False)
