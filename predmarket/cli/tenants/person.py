"""`predmarket person`: help someone who is locked out."""

from argparse import ArgumentParser, Namespace

from core.errors import Refusal


def add_arguments(parser: ArgumentParser) -> None:
    remove = parser.add_subparsers(dest="action", required=True).add_parser("remove-second-factor")
    remove.add_argument("email")


def run(options: Namespace) -> None:
    from allauth.mfa.models import Authenticator

    from accounts.actors import COMMAND_LINE
    from accounts.models import User
    from accounts.teams.people import record_for_person
    from core.db.transactions import write_transaction
    from predmarket.ops.database import migrate

    migrate()
    user = User.objects.filter(email=options.email.strip().lower()).first()
    if user is None:
        raise Refusal("not_found", f"nobody has the address {options.email!r}")
    with write_transaction():
        Authenticator.objects.filter(user=user).delete()
        record_for_person(user, COMMAND_LINE, "member.second_factor_removed")
    print(f"{user.email} now signs in with a password alone.")
