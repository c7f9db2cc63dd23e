"""`predmarket person`: help someone who is locked out."""

from argparse import ArgumentParser, Namespace

from core.errors import Refusal


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("remove-second-factor", help="for someone who has lost their codes").add_argument("email")
    actions.add_parser("vouch", help="let a new second factor count in each of their teams").add_argument("email")


def run(options: Namespace) -> None:
    from allauth.mfa.models import Authenticator

    from accounts.actors import COMMAND_LINE
    from accounts.models import User
    from accounts.teams.roles import memberships_of
    from accounts.teams.vouching import vouch
    from core.db.transactions import write_transaction
    from dashboard.auth.second_factor import factor_added_at
    from predmarket.ops.database import migrate

    migrate()
    user = User.objects.filter(email=options.email.strip().lower()).first()
    if user is None:
        raise Refusal("not_found", f"nobody has the address {options.email!r}")
    if options.action == "remove-second-factor":
        with write_transaction():
            Authenticator.objects.filter(user=user).delete()
        print(f"{user.email} now signs in with a password alone.")
    elif added_at := factor_added_at(user.pk):
        for member in memberships_of(user):
            vouch(member, actor=COMMAND_LINE)
        print(f"The second factor that {user.email} added on {added_at:%Y-%m-%d %H:%M} UTC now counts.")
    else:
        raise Refusal("not_found", f"{user.email} has no second factor; they can set one up under Settings")
