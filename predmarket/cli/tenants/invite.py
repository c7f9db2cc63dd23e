"""`predmarket invite`: print a link with which a person joins a tenant."""

from argparse import ArgumentParser, Namespace

from predmarket.cli import flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("email")
    flags.add_tenant(parser)
    parser.add_argument("--role", default="viewer", help="owner, developer, risk_officer or viewer (the default)")


def run(options: Namespace) -> None:
    from accounts.teams.team import invite
    from dashboard.auth.links import invitation_link
    from predmarket.ops.database import existing_tenant, migrate

    migrate()
    role = options.role.strip().lower().replace("-", "_").replace(" ", "_")
    _, secret = invite(existing_tenant(options.tenant), options.email, role)
    print(invitation_link(secret))
