from argparse import Namespace

from accounts.teams.team import invite
from dashboard.auth.links import invitation_link
from predmarket.commands.database import existing_tenant, migrate


def run(options: Namespace) -> None:
    migrate()
    role = options.role.strip().lower().replace("-", "_").replace(" ", "_")
    _, secret = invite(existing_tenant(options.tenant), options.email, role)
    print(invitation_link(secret))
