"""Halts and alerts. Every route here needs a person's token."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import alerts
from accounts.actors import Actor
from accounts.models import Alert, Mode
from accounts.teams.roles import Power
from core.errors import Refusal
from mcp_gateway.calls.arguments import AnyCase, Text, Venue
from mcp_gateway.rest.base import Endpoint, Reasoned, found, not_found, respond
from mcp_gateway.rest.openapi import documented
from mcp_gateway.rest.paging import Page, PageArguments, paginate
from mcp_gateway.rest.routes.management.agents import agent_by_id
from mcp_gateway.tools.account import HaltReport
from trading.models import Halt, HaltKind
from trading.risk import halts


class HaltProgress(HaltReport):
    made_by: str
    cancels_confirmed: int
    cancels: int
    orders_with_fills: int = Field(description="Of those being cancelled: wholly or in part, before the halt or since")


def _progress(halt: halts.AnyHalt) -> HaltProgress:
    confirmed, cancels, with_fills = halts.progress(halt)
    counts = {"cancels_confirmed": confirmed, "cancels": cancels, "orders_with_fills": with_fills}
    return HaltProgress.of(halt, made_by=halt.made_by, **counts)


class NewHalt(HaltProgress):
    cancels_unacknowledged: int = Field(description="Live orders that may still fill: no venue has taken their cancel")


class StandingHalts(Page[HaltProgress]):
    pass


def _shortened(reason: object) -> object:
    """A monitor may paste a whole traceback, which must not stop its halt."""
    return reason[:500] if isinstance(reason, str) else reason


class HaltArguments(Reasoned):
    reason: Annotated[Text, BeforeValidator(_shortened)] = Field("", description="Cut to 500 characters")
    kind: Annotated[HaltKind, AnyCase] = HaltKind.FULL
    agent_id: Text = Field("", description="Default: all of the tenant's agents")
    mode: Annotated[Mode, AnyCase] | None = Field(None, description="Default: both")
    venue: Venue | None = Field(None, description="Default: all")


class Halts(Endpoint):
    @documented("halts_list", "halts", StandingHalts)
    def get(self, request: Request) -> Response:
        """Those that stand, the deployment's included. Past ones are on the audit trail."""
        self.person(Power.VIEW)
        results = [_progress(halt) for halt in halts.active_halts()]
        return respond(StandingHalts(results=results, next=None, previous=None))

    @documented("halts_create", "halts", NewHalt, status=201, body=HaltArguments)
    def post(self, request: Request) -> Response:
        """Stops new orders at once. A full halt cancels every working order, and a reduce-only one the buys."""
        member, typed = self.person(Power.STOP_AGENTS), HaltArguments.read(self.body())
        agent, actor = agent_by_id(typed.agent_id) if typed.agent_id else None, Actor.of(member.user)
        narrowed = {"mode": typed.mode or "", "venue": typed.venue or "", "reason": typed.reason}
        halt, sending = halts.halt(member.tenant, typed.kind, actor=actor, agent=agent, **narrowed)
        return respond(NewHalt(**dict(_progress(halt)), cancels_unacknowledged=sending.unacknowledged().total()), 201)


class Lift(Endpoint):
    @documented("halts_lift", "halts", HaltProgress, body=Reasoned)
    def post(self, request: Request, halt_id: str) -> Response:
        """Only a halt of paper trading alone. A person lifts any other in the dashboard."""
        member, halt = self.person(Power.OVERSEE), found(Halt.objects.filter(uid=halt_id), "such halt of this tenant's")
        if halt.mode != Mode.PAPER:
            raise Refusal("forbidden", "This halt covers live trading, so no token lifts it. Lift it under Risk.")
        halts.lift(halt, actor=Actor.of(member.user), reason=Reasoned.read(self.body()).reason)
        return respond(_progress(halt))


class AlertReport(BaseModel):
    alert_id: str
    kind: str
    agent_id: str | None
    title: str
    detail: str
    at: datetime
    dismissed_at: datetime | None

    @classmethod
    def of(cls, alert: Alert) -> Self:
        copied = {name: getattr(alert, name) for name in ("kind", "title", "detail", "at", "dismissed_at")}
        return cls(alert_id=alert.uid, agent_id=alert.agent.uid if alert.agent else None, **copied)


class AlertPage(Page[AlertReport]):
    pass


class Alerts(Endpoint):
    @documented("alerts_list", "alerts", AlertPage, query=PageArguments)
    def get(self, request: Request) -> Response:
        self.person(Power.VIEW)
        page, links = paginate(request, Alert.objects.select_related("agent"), PageArguments.read(self.query()).limit)
        return respond(AlertPage(results=[AlertReport.of(alert) for alert in page], **links))


class Dismissal(Endpoint):
    @documented("alerts_dismiss", "alerts", AlertReport)
    def post(self, request: Request, alert_id: str) -> Response:
        member, chosen = self.person(Power.OVERSEE), Alert.objects.filter(uid=alert_id)
        if not chosen.exists():
            raise not_found("such alert")
        alerts.dismiss(member.tenant, chosen, actor=Actor.of(member.user))
        return respond(AlertReport.of(chosen.get()))
