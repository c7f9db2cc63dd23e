"""What an owner does with webhooks. Each change is audited, with the URL's origin and never the rest of it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from accounts.actors import Actor
from accounts.alerts import raise_alert
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Lease, Membership, Tenant
from core import clock
from core.errors import Refusal, invalid
from core.ids import new_id
from core.text import one_line, redacted
from trading.activity.rows import Type
from trading.webhooks.addresses import parse_url
from trading.webhooks.models import TEST, Delivery, DeliveryState, Webhook, WebhookFormat
from trading.webhooks.secrets import Secrets

MOST_WEBHOOKS = 10
LONGEST_NAME = 100
SLACK_URLS = "https://hooks.slack.com/services/"


def create(
    tenant: Tenant,
    url: str,
    *,
    actor: Actor,
    name: str = "",
    types: Collection[str] = tuple(Type),
    format: str = WebhookFormat.STANDARD,
) -> tuple[Webhook, str]:
    """Add a webhook, which gets activity from now on. Returns its secret too, which is never shown again."""
    webhook = Webhook(tenant=tenant, format=format, types=_types(types), created_by=actor.name, created_at=clock.now())
    secrets = Secrets(webhook=webhook.uid, url="")
    with tenant_lock(tenant):
        _set_url(webhook, secrets, url, actor)
        webhook.name = _name(name) or webhook.origin.partition("://")[2][:LONGEST_NAME]
        if Webhook.objects.count() >= MOST_WEBHOOKS:
            raise Refusal("limit_exceeded", f"A team can have {MOST_WEBHOOKS} webhooks. Remove one first.")
        webhook.seq = _audit(webhook, "created", actor, format=format, types=webhook.types)
        webhook.save()
    return webhook, secrets.secret


def change(
    webhook: Webhook,
    *,
    actor: Actor,
    url: str = "",
    name: str = "",
    types: Collection[str] | None = None,
    paused: bool | None = None,
    reason: str = "",
) -> Webhook:
    """Change what is given. A new URL, or a resumed webhook, gets all that is pending at once."""
    with _locked(webhook) as webhook:
        wanted = {"name": _name(name) or None, "types": None if types is None else _types(types), "paused": paused}
        changed = {field: value for field, value in wanted.items() if value not in (None, getattr(webhook, field))}
        for field, value in changed.items():
            setattr(webhook, field, value)
        if url:
            _set_url(webhook, Secrets.of(webhook), url, actor)
            changed["url_replaced"] = True
        if url or changed.get("paused") is False:
            webhook.rests_until, webhook.failing_since, webhook.alerted = None, None, False
            Delivery.objects.filter(webhook=webhook, due_at__gt=(now := clock.now())).update(due_at=now)
        if changed:
            webhook.save()
            _audit(webhook, "changed", actor, reason, **changed)
    return webhook


def running_for(member: Membership) -> list[Webhook]:
    """The webhooks that send to a URL which this member entered."""
    return list(Webhook.objects.filter(url_entered_by=member, paused=False).order_by("pk"))


def pause_those_of(member: Membership, actor: Actor, **_: Any) -> None:
    """Pause a removed member's webhooks, or they could go on reading the team's trades."""
    for webhook in running_for(member):
        pause_with_alert(webhook, f"Its URL was entered by {member}, who was removed.", actor=actor)


def pause_with_alert(webhook: Webhook, reason: str, *, actor: Actor) -> None:
    with tenant_lock(webhook.tenant):
        change(webhook, paused=True, actor=actor, reason=reason)
        detail = f"{reason} Its activity waits until an owner resumes it, under Settings."
        raise_alert(webhook.tenant, "webhook", f"The webhook {webhook} was paused", detail)


def rotate_secret(webhook: Webhook, *, actor: Actor) -> str:
    with _locked(webhook) as webhook:
        secrets = Secrets.of(webhook).rotated(clock.now())
        Webhook.objects.filter(pk=webhook.pk).update(ciphertext=secrets.encrypted())
        _audit(webhook, "secret_rotated", actor)
    return secrets.secret


def remove(webhook: Webhook, *, actor: Actor) -> None:
    with _locked(webhook) as webhook:
        _audit(webhook, "removed", actor)
        Lease.objects.filter(name=webhook.lease_name).delete()
        webhook.delete()


def send_test(webhook: Webhook, *, actor: Actor) -> Delivery:
    """Queue a message for the worker, which tries it once."""
    with _locked(webhook) as webhook:
        _wake(webhook)
        _audit(webhook, "tested", actor)
        # Overdue, so that it goes ahead of any backlog.
        times = {"created_at": clock.now(), "due_at": min(webhook.created_at, clock.now())}
        return Delivery.objects.create(
            tenant=webhook.tenant, webhook=webhook, message_id=new_id("msg"), type=TEST, **times
        )


def redeliver(webhook: Webhook, delivery: Delivery | None = None, *, actor: Actor) -> int:
    """Send one delivery again or, given none, all that have failed. Each keeps its id. Returns how many."""
    with _locked(webhook) as webhook:
        _wake(webhook)
        own = Delivery.objects.filter(webhook=webhook)
        chosen = own.filter(pk=delivery.pk) if delivery else own.filter(state=DeliveryState.FAILED).exclude(type=TEST)
        if count := chosen.update(state=DeliveryState.PENDING, failures=0, due_at=clock.now(), ended_at=None):
            _audit(webhook, "redelivered", actor, count=count, message_id=delivery and delivery.message_id)
    return count


@contextmanager
def _locked(webhook: Webhook) -> Iterator[Webhook]:
    with tenant_lock(webhook.tenant):
        if not (current := webhook.locked()):
            raise Refusal("not_found", "There is no such webhook.")
        yield current


def _wake(webhook: Webhook) -> None:
    if webhook.paused:
        raise Refusal("webhook_paused", "This webhook is paused, so nothing is sent to it. Resume it first.")
    Webhook.objects.filter(pk=webhook.pk).update(rests_until=None)


def _set_url(webhook: Webhook, secrets: Secrets, typed: str, actor: Actor) -> None:
    url = parse_url(typed)
    if str(url).startswith(SLACK_URLS) and webhook.format != WebhookFormat.SLACK:
        raise invalid("url", "it is Slack's, which takes only a webhook whose format is slack")
    webhook.url_entered_by = Membership.objects.filter(user__email=actor.name).first()
    webhook.origin = f"{url.scheme}://{url.netloc.decode()}"
    webhook.ciphertext = secrets.model_copy(update={"url": str(url)}).encrypted()


def _name(typed: str) -> str:
    name = redacted(one_line(typed))
    if "://" in name or len(name) > LONGEST_NAME:
        raise invalid("name", f"must have at most {LONGEST_NAME} characters and be no URL, since every member sees it")
    return name


def _types(chosen: Collection[str]) -> list[str]:
    if not chosen or not set(chosen) <= set(Type):
        raise invalid("types", "choose one or more", Type)
    return [name.value for name in Type if name in chosen]


def _audit(webhook: Webhook, what: str, actor: Actor, reason: str = "", /, **data: Any) -> int:
    data = {"name": webhook.name, "origin": webhook.origin} | data
    return trail.record(webhook.tenant, actor, f"webhook.{what}", subject=webhook.uid, reason=reason, data=data).seq
