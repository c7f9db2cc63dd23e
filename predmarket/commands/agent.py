import json
from argparse import Namespace
from datetime import datetime, timedelta

from django.utils import timezone
from django_scopes import scope, scopes_disabled

from accounts.actors import COMMAND_LINE
from accounts.agents import find_agent
from accounts.auth.keys import issue_key, revoke_keys, rotate_keys
from accounts.models import Agent, Tenant
from accounts.oauth.issuer import link_subject
from accounts.teams.tenants import clean_slug, create_tenant
from core.amounts import parse_number
from core.db.transactions import write_transaction
from core.errors import Refusal, invalid
from mcp_gateway.hosts.snippets import mcp_config
from predmarket.commands.database import existing_tenant, migrate
from trading.enrolment import enrol_agent


def run(options: Namespace) -> None:
    migrate()
    if options.action == "list":
        with scopes_disabled():
            for row in Agent.objects.filter(person=None).select_related("tenant").order_by("tenant__slug", "name"):
                print(row.tenant.slug, row.name, "retired" if row.retired_at else row.toolset, sep="\t")
        return
    if options.action == "revoke":
        revoke_keys(agent := _existing_agent(options), actor=COMMAND_LINE)
        print(f"{agent} now has no working key.")
        return
    if options.action == "link":
        key = link_subject(agent := _existing_agent(options), options.subject, actor=COMMAND_LINE)
        print(f"{key.identity} now act as {agent}, until the key {key} is revoked.")
        return
    expires_at = _expiry(options.expires_in_days)
    with write_transaction():
        if options.action == "create":
            _, secret = issue_key(agent := _create(options), actor=COMMAND_LINE, expires_at=expires_at)
        else:
            _, secret = rotate_keys(agent := _existing_agent(options), actor=COMMAND_LINE, expires_at=expires_at)
    tenant = agent.tenant
    if options.json:
        about = {"agent_id": agent.uid, "name": agent.name, "tenant": tenant.slug, "toolset": agent.toolset}
        print(json.dumps(about | {"key": secret, "mcp_url": tenant.mcp_url}))
    else:
        print(f"This is {agent}'s key, in a config for an MCP client. It is not shown again.\n")
        print(mcp_config(tenant.mcp_url, secret))


def _create(options: Namespace) -> Agent:
    limits: dict[str, str] = {}
    for typed in options.limit:
        name, equals, value = typed.partition("=")
        name = name.strip().lower().replace("-", "_")
        if not equals:
            raise invalid("--limit", f"{typed!r} is not of the form NAME=VALUE")
        if limits.setdefault(name, value) != value:
            raise invalid("--limit", f"{name} is given twice, with different values")
    settings = {"preset": options.preset, "toolset": options.toolset, "cash": options.cash, "limits": limits}
    return enrol_agent(_tenant(clean_slug(options.tenant)), options.name, actor=COMMAND_LINE, **settings)


def _tenant(slug: str) -> Tenant:
    try:
        return create_tenant(slug, slug, actor=COMMAND_LINE, in_house=True)
    except Refusal:
        return existing_tenant(slug)


def _existing_agent(options: Namespace) -> Agent:
    with scope(tenant=existing_tenant(options.tenant)):
        if agent := find_agent(options.name.strip()):
            return agent
    raise Refusal("not_found", f"{options.tenant} has no agent called {options.name!r}")


def _expiry(days: str | None) -> datetime | None:
    try:
        return None if days is None else timezone.now() + timedelta(days=float(parse_number(days)))
    except (ValueError, OverflowError):
        raise invalid("--expires-in-days", "must be a number of days, such as 90") from None
