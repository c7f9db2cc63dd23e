"""What is sent for a delivery: its body in each format, and its Standard Webhooks headers."""

import html
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from standardwebhooks import Webhook as Signer

from accounts.models import AuditEntry, Tenant
from core.text import one_line
from markets.access import view_for
from trading.activity import stream
from trading.activity.audience import Audience
from trading.activity.rows import Activity
from trading.webhooks.models import TEST, Delivery, Webhook, WebhookFormat

# Slack takes 3,000 in a section, and an escaped character can take five.
LONGEST_SLACK_TEXT = 600


def team_audience(tenant: Tenant) -> Audience:
    return Audience(tenant, view_for(tenant))


def activity_of(tenant: Tenant, deliveries: Sequence[Delivery]) -> dict[str, Activity]:
    """The rows of these deliveries, by id, as the team may see them now."""
    entries = list(AuditEntry.objects.filter(seq__in={row.seq for row in deliveries if row.seq}))
    return {row.id: row for row, _ in stream.shown(team_audience(tenant), entries)}


def payload(
    webhook: Webhook, delivery: Delivery, row: Activity | None, more: Sequence[Activity] = ()
) -> dict[str, Any]:
    """The body of a delivery. Only a test has no row, and only a message to Slack has more."""
    if webhook.format == WebhookFormat.SLACK:
        return _slack([_slack_line(webhook.tenant, each) for each in (row, *more)])
    if row is None:
        at = delivery.created_at.isoformat().replace("+00:00", "Z")
        data = {"id": delivery.message_id, "type": TEST, "at": at}
    else:
        data = row.model_dump(mode="json")
    return {"type": data["type"], "timestamp": data["at"], "team": webhook.tenant.slug, "data": data}


def _slack_line(tenant: Tenant, row: Activity | None) -> str:
    """A line in which no name or title can mention people, link or format."""
    mode = f" ({row.mode})" if row and row.mode else ""
    text = one_line(f"{tenant}{mode}: {row.summary if row else 'This is a test from Predmarket.'}")
    if len(text) > LONGEST_SLACK_TEXT:
        text = f"{text[: LONGEST_SLACK_TEXT - 1]}…"
    # Services that copy Slack's shape take a bare @everyone for a mention. A zero-width space ends that.
    return re.sub(r"(?<!\w)@", "@\u200b", html.escape(text, quote=False))


def _slack(lines: list[str]) -> dict[str, Any]:
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": line, "emoji": False}} for line in lines]
    return {"text": "\n".join(lines), "blocks": blocks, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def signed(message_id: str, content: dict[str, Any], secrets: list[str]) -> tuple[dict[str, str], bytes]:
    """The headers and body of one attempt."""
    body = json.dumps(content, separators=(",", ":"))
    now = datetime.now(UTC)  # noqa: TID251 (the receiver checks it against its own clock)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Predmarket",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Signer(secret).sign(message_id, now, body) for secret in secrets),
    }
    return headers, body.encode()
