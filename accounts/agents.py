"""Creates, finds and retires agents."""

from typing import Any

from django.db.models import Value
from django.db.models.functions import Lower
from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import trail
from accounts.auth.keys import revoke_keys
from accounts.locks import tenant_lock
from accounts.models import Agent, Mode, Policy, Tenant, Toolset, User
from accounts.teams.tenants import clean_name
from core.errors import Refusal, invalid


def create_agent(
    tenant: Tenant,
    name: str,
    *,
    toolset: str,
    limits: dict[str, Any],
    actor: Actor,
    person: User | None = None,
    experiment: bool = False,
) -> Agent:
    """Whether it is an experiment is fixed here: choosing after its results would break the skill test's bound."""
    name, toolset = clean_name(name), toolset.strip().lower()
    if toolset not in Toolset.values:
        raise invalid("toolset", f"{toolset[:40]!r} is not a toolset", Toolset.values)
    with tenant_lock(tenant):
        if not person and find_agent(name):
            raise Refusal("already_exists", f"name: this team already has an agent called {name!r}.", field="name")
        agent = Agent.objects.create(tenant=tenant, name=name, toolset=toolset, person=person, experiment=experiment)
        Policy.objects.create(tenant=tenant, agent=agent, mode=Mode.PAPER, **limits)
        data = {"name": name, "toolset": toolset, "experiment": experiment, "mode": Mode.PAPER, "limits": limits}
        trail.record(tenant, actor, "agent.created", agent=agent, subject=agent.uid, data=data)
    return agent


def find_agent(name: str) -> Agent | None:
    return Agent.objects.alias(folded=Lower("name")).filter(folded=Lower(Value(name)), person=None).first()


def end_agent(agent: Agent, *, actor: Actor, reason: str = "") -> None:
    """End an agent's record. It stays on file."""
    if agent.person_id:
        raise Refusal(
            "not_an_agent",
            "An account for trading by hand is not retired. Lower its limits, or change its person's role.",
        )
    with tenant_lock(agent.tenant):
        if Agent.objects.filter(pk=agent.pk, retired_at=None).update(retired_at=timezone.now()):
            revoke_keys(agent, actor=actor, reason="The agent was retired.")
            trail.record(agent.tenant, actor, "agent.retired", agent=agent, subject=agent.uid, reason=reason)
        agent.refresh_from_db(fields=["retired_at"])
